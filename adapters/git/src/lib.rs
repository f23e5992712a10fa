//! Git worktrees for `--worktree`, and the record of which session works in which of them.
//!
//! This crate runs the user's `git` program. It prints nothing, and hands its warnings to the caller.

mod command;
mod location;
mod sessions;
mod worktree;

pub use self::sessions::{WorktreeSessions, folder_of_session};
pub use self::worktree::{KeptWorktree, Worktree, find_repository};
