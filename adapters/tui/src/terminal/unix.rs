//! What a Unix terminal has of its own: signals, job control and a descriptor to wait on.

use std::io::{self, IsTerminal, PipeReader, PipeWriter};
use std::os::fd::AsRawFd;

use filedescriptor::{POLLIN, pollfd};
use rustix::termios::LocalModes;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::sequences::{MOUSE_OFF, MOUSE_ON};

pub(super) struct TerminalSignals {
    resizes: Signal,
    continuations: Signal,
}

impl TerminalSignals {
    pub(super) fn listen() -> io::Result<Self> {
        let continuations = signal(SignalKind::from_raw(rustix::process::Signal::CONT.as_raw()))?;
        Ok(Self { resizes: signal(SignalKind::window_change())?, continuations })
    }

    /// Waits for a reason to draw anew. Returns whether we were stopped from outside, and the shell has had the terminal.
    pub(super) async fn next(&mut self) -> io::Result<bool> {
        tokio::select! {
            _ = self.resizes.recv() => Ok(false),
            _ = self.continuations.recv() => {
                Ok(rustix::termios::tcgetattr(io::stdin())?.local_modes.contains(LocalModes::ICANON))
            }
        }
    }
}

/// The whole group, as the terminal itself would, so that the shell also gets back from a wrapper.
pub(super) fn suspend() -> io::Result<()> {
    Ok(rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?)
}

pub(super) fn report_mouse(is_on: bool) -> impl crossterm::Command {
    crossterm::style::Print(if is_on { MOUSE_ON } else { MOUSE_OFF })
}

/// Dropping it ends the wait of its [`Waiter`].
pub(super) type Stop = PipeWriter;

/// Crossterm's own wait cannot be ended, and spins on a lost terminal.
pub(super) struct Waiter(PipeReader);

impl Waiter {
    pub(super) fn new() -> io::Result<(Self, Stop)> {
        io::pipe().map(|(reader, writer)| (Self(reader), writer))
    }

    /// Sleeps until there is input, or returns false once stopped.
    pub(super) fn wait(&self) -> io::Result<bool> {
        let mut watched =
            [io::stdin().as_raw_fd(), self.0.as_raw_fd()].map(|fd| pollfd { fd, events: POLLIN, revents: 0 });
        while let Err(error) = filedescriptor::poll(&mut watched, None) {
            match error {
                filedescriptor::Error::Poll(error) | filedescriptor::Error::Io(error)
                    if error.kind() == io::ErrorKind::Interrupted => {}
                error => return Err(io::Error::other(error)),
            }
        }
        match watched[1].revents {
            0 if io::stdin().is_terminal() => Ok(true),
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(false),
        }
    }
}
