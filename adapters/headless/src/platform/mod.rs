//! Access to stdin and the terminal, which differs between Unix and Windows.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::fs::File;

pub(crate) use self::system::{open_terminal, stdin_kind, take_typed, wait_for_key};

/// What stdin is connected to.
#[derive(PartialEq)]
pub(crate) enum StdinKind {
    FileOrPipe,
    Socket,
    /// A terminal or another device, which is never read for a prompt.
    Other,
}

/// The user's terminal, whatever stdin and stdout have been redirected to.
pub(crate) struct Terminal {
    pub keyboard: File,
    pub screen: File,
}
