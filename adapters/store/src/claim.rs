//! What all stores' claims have in common. A claim is the right to run a turn in a session, and one process at a time
//! holds it.

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::SessionId;
use crush_domain::text;

/// Describes this process as the holder of a claim, so that a user who is refused can find it.
pub(crate) fn this_process() -> String {
    format!("process {} on {}", std::process::id(), gethostname::gethostname().to_string_lossy())
}

/// Builds the failure for a session that `holder` has claimed. The holder is empty if it left no description.
pub(crate) fn in_use(session: &SessionId, holder: &str) -> Failure {
    let holder = if holder.is_empty() { "another process".into() } else { text::one_line(holder, 200) };
    Failure::new(format!("session {} is in use by {holder}", session.short()))
        .hint("wait for its turn to end, or start a new session; `crush agents` shows what the turn is doing")
        .of(Kind::Conflict)
}
