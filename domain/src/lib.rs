//! The rules of crush-rs, as plain data and pure functions.
//!
//! Nothing here does I/O, reads a clock, draws a random number or needs an async runtime.
//! Times, ids and resolved paths arrive as arguments.

pub mod attribution;
pub mod checkpoint;
pub mod client_variables;
pub mod code;
pub mod command;
pub mod compaction;
pub mod cost;
pub mod deferral;
pub mod edit;
pub mod failure;
pub mod history;
pub mod hook;
pub mod info;
pub mod init;
pub mod integration;
pub mod json;
pub mod launcher;
pub mod limits;
pub mod masking;
pub mod mcp;
pub mod message;
pub mod mission;
pub mod model;
pub mod permission;
pub mod plan;
pub mod preferences;
pub mod project;
pub mod provider;
pub mod question;
pub mod recall;
pub mod retry;
pub mod sandbox;
pub mod secret;
pub mod selection;
pub mod session;
pub mod settings;
pub mod skill;
pub mod slow_command;
pub mod specialist;
pub mod stats;
pub mod summary;
pub mod system_prompt;
pub mod text;
pub mod title;
pub mod tools;
pub mod transfer;
pub mod turn;
pub mod undo;
pub mod verification;
pub mod window;
pub mod worktree;

#[cfg(any(test, fuzzing))]
pub use self::edit::fuzz::edits as fuzz;
