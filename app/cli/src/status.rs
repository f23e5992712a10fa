//! How the process ends.

use std::process::ExitCode;

use crush_domain::failure::Failure;

use crate::console;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Done,
    Error,
    Usage,
    /// Stopped by a limit, a loop or a missing approval.
    Stopped,
    Signalled(u8),
}

impl Status {
    /// Tells the user why.
    pub(crate) fn because(self, failure: &Failure) -> Self {
        console::note(&format!("{}: {failure}", if self == Self::Stopped { "stopped" } else { "error" }));
        self
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::Done => 0,
            Status::Error => 1,
            Status::Usage => 2,
            Status::Stopped => 3,
            Status::Signalled(number) => 128 + number,
        })
    }
}
