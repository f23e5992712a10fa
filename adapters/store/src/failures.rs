//! The failures that every store reports in the same words.

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::SessionId;

pub(crate) fn no_such_session(id: &SessionId) -> Failure {
    Failure::new(format!("session {} no longer exists", id.short())).hint("start a new session").of(Kind::NotFound)
}

pub(crate) fn session_exists(id: &SessionId) -> Failure {
    Failure::new(format!("session {} already exists", id.short()))
}

/// An undo or a redo names something that is no longer in the session.
pub(crate) fn changed_by_another_program() -> Failure {
    Failure::new("another program has changed the session").hint("try again").of(Kind::Conflict)
}
