//! Helpers for the system calls that both the keeper and the entry process make.

use std::fmt::Display;
use std::io;

use rustix::thread::UnshareFlags;

/// Adds to a system call's error what was being attempted.
pub(super) trait IoContext<T> {
    /// `attempt` completes the phrase "cannot …".
    fn context(self, attempt: impl Display) -> io::Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn context(self, attempt: impl Display) -> io::Result<T> {
        self.map_err(|error| io::Error::other(format!("cannot {attempt}: {}", error.into())))
    }
}

/// Moves this process into new namespaces. Only the keeper and the entry process may call it.
#[expect(unsafe_code, reason = "unsharing is unsafe only beside other threads")]
pub(super) fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: this process has one thread, and keeps its table of files.
    unsafe { rustix::thread::unshare_unsafe(flags) }.context("make a namespace")
}
