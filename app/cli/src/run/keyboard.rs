//! Questions on the terminal, without the TUI.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::sync::{Arc, Weak};
use std::time::Duration;

use crush_domain::text::printable;

use crate::platform;

const CHECK_EVERY: Duration = Duration::from_millis(200);

pub(super) struct Keyboard(BufReader<Keys>);

/// Gives up when the question is dropped, so that it does not take the answer to the next.
struct Keys {
    keyboard: File,
    screen: File,
    is_wanted: Weak<()>,
}

/// `None` if there is no terminal, or it fails.
pub(super) async fn converse<T: Send + 'static>(
    talk: impl FnOnce(&mut Keyboard) -> io::Result<T> + Send + 'static,
) -> Option<T> {
    let wanted = Arc::new(());
    let is_wanted = Arc::downgrade(&wanted);
    let on_terminal = move || {
        // The terminal is opened by name, since stdin may have been the prompt.
        let is_attended = io::stdin().is_terminal() || io::stderr().is_terminal();
        let (keyboard, screen) = is_attended.then(platform::terminal)??;
        talk(&mut Keyboard(BufReader::new(Keys { keyboard, screen, is_wanted }))).ok()
    };
    tokio::task::spawn_blocking(on_terminal).await.ok()?
}

impl Keyboard {
    pub(super) fn screen(&self) -> &File {
        &self.0.get_ref().screen
    }

    /// Reads the answer to a question, in lower case. `None` marks the end of input.
    ///
    /// The question appears by itself, perhaps while the user types their next shell command. So only a line that was
    /// begun after the question can answer it. Other text is shown again, since we cannot give it back to the shell.
    pub(super) fn choice(&mut self) -> io::Result<Option<String>> {
        let mut earlier = String::from_utf8_lossy(self.0.buffer()).into_owned();
        self.0.consume(self.0.buffer().len());
        earlier += &platform::take_typed(&self.0.get_ref().keyboard)?;
        if !earlier.is_empty() && !earlier.ends_with('\n') {
            let prompt = format!("You were typing. Press Enter to end that line, and then answer: {earlier}");
            let Some(rest) = self.answer(&printable(&prompt))? else { return Ok(None) };
            earlier += &rest;
        }
        if !earlier.trim().is_empty() {
            writeln!(self.screen(), "Not taken as an answer: {}", printable(earlier.trim_end()))?;
        }
        Ok(self.answer("Your answer: ")?.map(|line| line.trim().to_lowercase()))
    }

    /// Reads a line. `None` marks the end of input.
    pub(super) fn answer(&mut self, prompt: &str) -> io::Result<Option<String>> {
        self.screen().write_all(prompt.as_bytes())?;
        self.0.by_ref().lines().next().transpose()
    }
}

impl Read for Keys {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let has_typed = platform::has_typed(&self.keyboard, CHECK_EVERY)?;
            if self.is_wanted.strong_count() == 0 {
                return Ok(0);
            }
            if has_typed {
                return self.keyboard.read(buffer);
            }
        }
    }
}
