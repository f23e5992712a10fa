//! The rules of crush-rs, as plain data and pure functions.
//!
//! Nothing here does I/O, reads a clock, draws a random number or needs an async runtime. Times, ids and resolved paths
//! arrive as arguments.
//!
//! The modules are grouped by subject. Each imports only those that come before it in this list:
//!
//! - [`environment`], [`failure`], [`json`], [`secret`], [`text`], [`template`] and [`worktree`] are small shared helpers.
//! - [`prompt_files`] has the user's files that replace Crush's prompts.
//! - [`model`] describes models and providers, and picks which to use.
//! - [`session`] holds sessions and their messages.
//! - [`tool`] has the table of built-in tools and the rules that tools share.
//! - [`permission`] decides whether a tool call may run.
//! - [`extension`] covers hooks, skills, commands and sub-agents.
//! - [`call_repair`] turns a call as a model wrote it into one that fits its tool.
//! - [`project`] covers checkpoints and undo.
//! - [`context`] builds what a model is sent, and keeps it within the context window.
//! - [`live_check`] tries a model with a few small requests, and judges its answers.
//! - [`recall`] searches earlier sessions.
//! - [`turn`] picks the next step of a turn.
//! - [`settings`] gathers the settings of all of these.

pub mod agents;
pub mod call_repair;
pub mod context;
pub mod environment;
pub mod extension;
pub mod failure;
pub mod json;
pub mod live_check;
pub mod model;
pub mod permission;
pub mod project;
pub mod prompt_files;
pub mod race;
pub mod recall;
pub mod secret;
pub mod session;
pub mod settings;
pub mod template;
pub mod text;
pub mod tool;
pub mod turn;
pub mod worktree;

#[cfg(any(test, fuzzing))]
pub use self::tool::edit::fuzz::edits as fuzz;
