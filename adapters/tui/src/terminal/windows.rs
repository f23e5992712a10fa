//! The parts of terminal handling that are specific to a Windows console. `unix.rs` has the same items.

use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crossterm::Command;
use crossterm::event::{DisableMouseCapture, EnableMouseCapture};

/// How often an [`InputWaiter`] checks whether it has been stopped.
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// A console has no signals. It reports a resize as part of its input.
pub(super) struct TerminalSignals;

impl TerminalSignals {
    pub(super) fn listen() -> io::Result<Self> {
        Ok(Self)
    }

    pub(super) async fn next(&mut self) -> io::Result<bool> {
        std::future::pending().await
    }
}

/// This does nothing, because Windows has no job control.
pub(super) fn suspend() -> io::Result<()> {
    Ok(())
}

pub(super) fn enable_mouse() -> impl Command {
    MouseCapture::Enable
}

pub(super) fn disable_mouse() -> impl Command {
    MouseCapture::Disable
}

/// Mouse capture is a mode of the console, so this command always calls the Windows API and writes no escape sequence.
enum MouseCapture {
    Enable,
    Disable,
}

impl Command for MouseCapture {
    fn write_ansi(&self, _: &mut impl std::fmt::Write) -> std::fmt::Result {
        Ok(())
    }

    fn execute_winapi(&self) -> io::Result<()> {
        match self {
            Self::Enable => EnableMouseCapture.execute_winapi(),
            Self::Disable => DisableMouseCapture.execute_winapi(),
        }
    }

    fn is_ansi_code_supported(&self) -> bool {
        false
    }
}

/// Dropping this handle stops its [`InputWaiter`].
pub(super) type StopHandle = Arc<()>;

/// Waits for input from the console.
pub(super) struct InputWaiter {
    stop_handle: Weak<()>,
}

impl InputWaiter {
    pub(super) fn new() -> io::Result<(Self, StopHandle)> {
        let stop_handle = Arc::new(());
        Ok((Self { stop_handle: Arc::downgrade(&stop_handle) }, stop_handle))
    }

    /// Sleeps until there is input and returns `true`, or until the [`StopHandle`] is dropped and returns `false`.
    pub(super) fn wait(&self) -> io::Result<bool> {
        while !self.is_stopped() {
            if crossterm::event::poll(STOP_CHECK_INTERVAL)? {
                break;
            }
        }
        Ok(!self.is_stopped())
    }

    fn is_stopped(&self) -> bool {
        self.stop_handle.strong_count() == 0
    }
}
