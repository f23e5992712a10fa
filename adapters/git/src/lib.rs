//! Git worktrees for `--worktree`, the record of which session works in which of them, the repository's status, and
//! the download of plugins.
//!
//! This crate runs the user's `git` program. It prints nothing, and hands its warnings to the caller.

mod changes;
mod command;
mod download;
mod ignored;
mod location;
mod origin;
mod sessions;
mod snapshot;
mod status;
mod worktree;

pub use self::command::off_thread;
pub use self::download::GitDownloader;
pub use self::sessions::{WorktreeSessions, folder_of_session};
pub use self::snapshot::Snapshot;
pub use self::status::GitStatusReader;
pub use self::worktree::{KeptWorktree, Setup, Worktree, find_repository};
