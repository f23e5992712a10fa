//! The rules of crush-rs, as plain data and pure functions.
//!
//! Nothing here does I/O, reads a clock, draws a random number or needs an async runtime.
//! Times, ids and resolved paths arrive as arguments.

pub mod context;
pub mod environment;
pub mod extension;
pub mod failure;
pub mod json;
pub mod model;
pub mod permission;
pub mod project;
pub mod recall;
pub mod secret;
pub mod session;
pub mod settings;
pub mod text;
pub mod tool;
pub mod turn;
pub mod worktree;

#[cfg(any(test, fuzzing))]
pub use self::tool::edit::fuzz::edits as fuzz;
