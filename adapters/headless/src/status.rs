//! The ways in which a command can end, and their exit codes.

use std::process::ExitCode;

use crush_domain::failure::Failure;

use crate::console;

/// How a command ended. Scripts rely on the exit codes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Done,
    Error,
    /// The command line or a file that it names was wrong.
    Usage,
    /// A limit, a loop or a missing approval stopped the turn.
    Stopped,
    /// The signal with this number ended the command.
    Signalled(u8),
}

impl Status {
    /// Prints `failure` on stderr as the reason for this status, and returns the status.
    pub fn explain(self, failure: &Failure) -> Self {
        let label = if self == Self::Stopped { "stopped" } else { "error" };
        console::note(&format!("{label}: {failure}"));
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
