//! A Windows console. It tells of a resize among its input, and has no job control.

use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crossterm::Command;
use crossterm::event::{DisableMouseCapture, EnableMouseCapture};

const CHECK_EVERY: Duration = Duration::from_millis(100);

pub(super) struct TerminalSignals;

impl TerminalSignals {
    pub(super) fn listen() -> io::Result<Self> {
        Ok(Self)
    }

    pub(super) async fn next(&mut self) -> io::Result<bool> {
        std::future::pending().await
    }
}

pub(super) fn suspend() -> io::Result<()> {
    Ok(())
}

/// It is a mode of the console, and not a sequence.
pub(super) fn report_mouse(is_on: bool) -> impl Command {
    struct Mouse(bool);
    impl Command for Mouse {
        fn write_ansi(&self, _: &mut impl std::fmt::Write) -> std::fmt::Result {
            Ok(())
        }

        fn execute_winapi(&self) -> io::Result<()> {
            if self.0 { EnableMouseCapture.execute_winapi() } else { DisableMouseCapture.execute_winapi() }
        }

        fn is_ansi_code_supported(&self) -> bool {
            false
        }
    }
    Mouse(is_on)
}

/// Dropping it ends the wait of its [`Waiter`].
pub(super) type Stop = Arc<()>;

pub(super) struct Waiter(Weak<()>);

impl Waiter {
    pub(super) fn new() -> io::Result<(Self, Stop)> {
        let stop = Arc::new(());
        Ok((Self(Arc::downgrade(&stop)), stop))
    }

    /// Sleeps until there is input, or returns false once stopped.
    pub(super) fn wait(&self) -> io::Result<bool> {
        while self.0.strong_count() > 0 && !crossterm::event::poll(CHECK_EVERY)? {}
        Ok(self.0.strong_count() > 0)
    }
}
