//! Git worktrees for `--worktree`, the record of which session works in which of them, the repository's status, and
//! the download of plugins.
//!
//! This crate runs the user's `git` program. It prints nothing, and hands its warnings to the caller.

mod command;
mod download;
mod location;
mod sessions;
mod status;
mod worktree;

pub use self::download::GitDownloader;
pub use self::sessions::{WorktreeSessions, folder_of_session};
pub use self::status::GitStatusReader;
pub use self::worktree::{KeptWorktree, Worktree, find_repository};
