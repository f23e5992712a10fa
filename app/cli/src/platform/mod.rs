//! What the process gets from the operating system: its variables, signals and the time.

mod clock;
#[cfg_attr(unix, path = "detach_unix.rs")]
#[cfg_attr(windows, path = "detach_windows.rs")]
mod detach;
mod signals;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::task::{Context, Poll};

pub(crate) use self::clock::SystemClock;
pub(crate) use self::detach::Detacher;
pub(crate) use self::signals::{EditorWatch, Signals};
pub(crate) use self::system::{DEFAULT_PAGER, SYSTEM_CONFIG, environment};

/// The number of the signal that Ctrl+C sends.
pub(crate) const INTERRUPT: u8 = 2;
/// The number of the signal that a closing terminal sends.
pub(crate) const HANGUP: u8 = 1;

/// Waits for one kind of signal.
struct SignalListener {
    /// The signal's number on Unix, which becomes part of the exit code.
    number: u8,
    poll: PollSignal,
}

type PollSignal = Box<dyn FnMut(&mut Context<'_>) -> Poll<Option<()>>>;
