//! Who runs a turn in a session.

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::SessionId;
use crush_domain::text;

/// This process, as another user of the store would look for it.
pub(crate) fn this_process() -> String {
    format!("process {} on {}", std::process::id(), gethostname::gethostname().to_string_lossy())
}

pub(crate) fn taken(session: &SessionId, holder: &str) -> Failure {
    let holder = if holder.is_empty() { "another process".into() } else { text::one_line(holder, 200) };
    Failure::new(format!("session {} is in use by {holder}", session.short()))
        .hint("wait for its turn to end, or start a new session")
        .of(Kind::Conflict)
}
