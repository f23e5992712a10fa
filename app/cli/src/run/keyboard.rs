//! Questions on the terminal, without the TUI.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::sync::{Arc, Weak};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{self, QueueSelector};

const CHECK_EVERY: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };

pub(super) struct Keyboard(BufReader<Keys>);

/// Gives up when the question is dropped, so that it does not take the answer to the next.
struct Keys {
    terminal: File,
    is_wanted: Weak<()>,
}

/// `None` if there is no terminal, or it fails.
pub(super) async fn converse<T: Send + 'static>(
    talk: impl FnOnce(&mut Keyboard) -> io::Result<T> + Send + 'static,
) -> Option<T> {
    let wanted = Arc::new(());
    let is_wanted = Arc::downgrade(&wanted);
    let on_terminal = move || {
        let terminal = terminal()?;
        // What was typed before the question appeared must not answer it.
        termios::tcflush(&terminal, QueueSelector::IFlush).ok()?;
        talk(&mut Keyboard(BufReader::new(Keys { terminal, is_wanted }))).ok()
    };
    tokio::task::spawn_blocking(on_terminal).await.ok()?
}

/// The terminal is opened by name, since stdin may have been the prompt. A background job has none to ask on.
fn terminal() -> Option<File> {
    let is_attended = io::stdin().is_terminal() || io::stderr().is_terminal();
    let terminal = is_attended.then(|| File::options().read(true).write(true).open("/dev/tty"))?.ok()?;
    (termios::tcgetpgrp(&terminal).ok()? == rustix::process::getpgrp()).then_some(terminal)
}

impl Keyboard {
    pub(super) fn screen(&self) -> &File {
        &self.0.get_ref().terminal
    }

    /// `None` at the end of input.
    pub(super) fn answer(&mut self, prompt: &str) -> io::Result<Option<String>> {
        self.screen().write_all(prompt.as_bytes())?;
        self.0.by_ref().lines().next().transpose()
    }
}

impl Read for Keys {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let ready = poll(&mut [PollFd::new(&self.terminal, PollFlags::IN)], Some(&CHECK_EVERY))?;
            if self.is_wanted.strong_count() == 0 {
                return Ok(0);
            }
            if ready > 0 {
                return self.terminal.read(buffer);
            }
        }
    }
}
