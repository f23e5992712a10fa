//! The port to git worktrees: which session works in which, and what has changed in one.

use std::path::PathBuf;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::project::apply::Applied;
use crush_domain::session::SessionId;

/// Remembers which worktree each session works in, and finds a worktree's changes.
#[async_trait]
pub trait Worktrees: Send + Sync {
    /// Checks that a session may work in this workspace, before it does. A workspace in a worktree records that the
    /// session belongs there. A workspace in the main checkout refuses a session that belongs to a worktree.
    fn admit(&self, session: &SessionId) -> Result<(), Failure>;

    /// The name of the worktree in which `session` works, if it has one.
    fn worktree_of(&self, session: &SessionId) -> Option<String>;

    /// The applies that a worktree has had, oldest first.
    fn applies(&self, worktree: &str) -> Vec<Applied>;

    fn record_apply(&self, worktree: &str, applied: Applied) -> Result<(), Failure>;

    /// Compares a worktree's files, committed or not, with an earlier [`WorktreeChanges::version`] of them, or else
    /// with those that it started from. Ignored files are left out.
    async fn changes(&self, worktree: String, since: Option<String>) -> Result<WorktreeChanges, Failure>;
}

/// The files and folders that have changed in a worktree.
pub struct WorktreeChanges {
    /// Identifies the present state of the worktree's files.
    pub version: String,
    /// The top folder of the main checkout.
    pub main_checkout: PathBuf,
    pub paths: Vec<ChangedPath>,
    /// The ignored files that were copied to the worktree, and now differ from those of the main checkout.
    pub left_out: Vec<PathBuf>,
    /// Holds the earlier versions on disk, which are removed when this is dropped.
    pub earlier_copies: Box<dyn Send + Sync>,
}

/// One path that differs between two versions of a worktree.
pub struct ChangedPath {
    /// The path, relative to the top of a checkout.
    pub path: PathBuf,
    /// Where the earlier version can be read, or `None` if there was none.
    pub before: Option<PathBuf>,
    /// Where the present version can be read, or `None` if there is none.
    pub after: Option<PathBuf>,
}
