//! Windows has no fork, so there only the turns in a server can outlive their terminal.

use std::io;

/// The ability to leave the terminal. It has no value on Windows.
pub(crate) enum Detacher {}

impl Detacher {
    pub(crate) fn prepare() -> Option<Self> {
        None
    }

    pub(crate) fn detach(self) -> io::Result<()> {
        match self {}
    }
}
