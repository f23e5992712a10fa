//! What systems do differently for a process: its variables, signals, input and terminal.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub(crate) use self::system::*;

/// The number of the signal that Ctrl+C sends.
pub(crate) const INTERRUPT: u8 = 2;

/// Waits for one kind of signal, and has its number.
pub(crate) type Listener = (u8, Box<dyn FnMut(&mut std::task::Context<'_>) -> std::task::Poll<Option<()>>>);

#[derive(PartialEq)]
pub(crate) enum Stdin {
    /// A file or a pipe.
    Data,

    Socket,
    /// A terminal or another device.
    Other,
}
