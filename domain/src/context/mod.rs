//! What a model is sent: the system prompt, and the history after repair and compaction.

pub mod attribution;
pub mod compaction;
pub mod history;
pub mod init;
pub mod summary;
pub mod system_prompt;
pub mod tokens;
