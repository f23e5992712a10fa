//! The parts of terminal handling that are specific to Unix: signals, job control and waiting for input.
//! `windows.rs` has the same items.

use std::io::{self, IsTerminal, PipeReader, PipeWriter};
use std::os::fd::AsRawFd;

use filedescriptor::{POLLIN, pollfd};
use rustix::termios::LocalModes;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::sequences::{DISABLE_MOUSE, ENABLE_MOUSE};

/// The signals after which the screen must be redrawn.
pub(super) struct TerminalSignals {
    resized: Signal,
    continued: Signal,
}

impl TerminalSignals {
    pub(super) fn listen() -> io::Result<Self> {
        let continued = signal(SignalKind::from_raw(rustix::process::Signal::CONT.as_raw()))?;
        let resized = signal(SignalKind::window_change())?;
        Ok(Self { resized, continued })
    }

    /// Waits for a signal, and returns whether the terminal has left raw mode. That happens when another process stops
    /// this one, and the shell has the terminal until it continues.
    pub(super) async fn next(&mut self) -> io::Result<bool> {
        tokio::select! {
            _ = self.resized.recv() => Ok(false),
            _ = self.continued.recv() => {
                let attributes = rustix::termios::tcgetattr(io::stdin())?;
                Ok(attributes.local_modes.contains(LocalModes::ICANON))
            }
        }
    }
}

/// Stops the whole process group, as the terminal itself would on Ctrl+Z. The shell then gets control back even if a
/// wrapper script started this process.
pub(super) fn suspend() -> io::Result<()> {
    Ok(rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?)
}

pub(super) fn enable_mouse() -> impl crossterm::Command {
    crossterm::style::Print(ENABLE_MOUSE)
}

pub(super) fn disable_mouse() -> impl crossterm::Command {
    crossterm::style::Print(DISABLE_MOUSE)
}

/// Dropping this handle closes a pipe, which wakes and stops its [`InputWaiter`].
pub(super) type StopHandle = PipeWriter;

/// Waits for input on stdin. Crossterm's own wait cannot be interrupted, and it spins when the terminal is lost.
pub(super) struct InputWaiter {
    stop_pipe: PipeReader,
}

impl InputWaiter {
    pub(super) fn new() -> io::Result<(Self, StopHandle)> {
        let (stop_pipe, stop_handle) = io::pipe()?;
        Ok((Self { stop_pipe }, stop_handle))
    }

    /// Sleeps until there is input and returns `true`, or until the [`StopHandle`] is dropped and returns `false`.
    pub(super) fn wait(&self) -> io::Result<bool> {
        let descriptors = [io::stdin().as_raw_fd(), self.stop_pipe.as_raw_fd()];
        let mut watched = descriptors.map(|fd| pollfd { fd, events: POLLIN, revents: 0 });
        while let Err(error) = filedescriptor::poll(&mut watched, None) {
            if !is_interrupted(&error) {
                return Err(io::Error::other(error));
            }
        }
        let [_, stop_pipe] = watched;
        if stop_pipe.revents != 0 {
            return Ok(false);
        }
        // A terminal that has hung up also wakes the poll.
        if !io::stdin().is_terminal() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(true)
    }
}

fn is_interrupted(error: &filedescriptor::Error) -> bool {
    match error {
        filedescriptor::Error::Poll(error) | filedescriptor::Error::Io(error) => {
            error.kind() == io::ErrorKind::Interrupted
        }
        _ => false,
    }
}
