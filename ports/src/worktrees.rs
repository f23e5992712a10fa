//! Which git worktree each session works in.

use crush_domain::failure::Failure;
use crush_domain::session::SessionId;

pub trait Worktrees: Send + Sync {
    /// Is called before a session works in this workspace. A workspace in a worktree records that the session
    /// belongs there. One in the main checkout refuses a session that belongs to a worktree.
    fn admit(&self, session: &SessionId) -> Result<(), Failure>;
}
