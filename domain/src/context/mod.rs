//! The context: all that a model is sent in a request. That is the system prompt, and the history after it has been
//! repaired and compacted.

pub mod attribution;
pub mod caching;
pub mod compaction;
pub mod git_status;
pub mod history;
pub mod init;
pub mod prefix;
pub mod summary;
pub mod system_prompt;
pub mod tokens;
