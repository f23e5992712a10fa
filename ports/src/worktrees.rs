//! The port that keeps each session in the git worktree that it belongs to.

use crush_domain::failure::Failure;
use crush_domain::session::SessionId;

/// Remembers which worktree each session works in.
pub trait Worktrees: Send + Sync {
    /// Checks that a session may work in this workspace, before it does. A workspace in a worktree records that the
    /// session belongs there. A workspace in the main checkout refuses a session that belongs to a worktree.
    fn admit(&self, session: &SessionId) -> Result<(), Failure>;
}
