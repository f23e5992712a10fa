//! Asks the user a question on the terminal and reads the answer as a line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::sync::{Arc, Weak};
use std::time::Duration;

use crush_domain::text::printable;

use crate::platform::{self, Terminal};

/// How often a waiting read checks whether its question has been withdrawn.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Runs `ask` on a thread that may block. Returns `None` if there is no terminal, or if using it fails.
///
/// Dropping the future withdraws the question.
pub(crate) async fn prompt_user<T: Send + 'static>(
    ask: impl FnOnce(&mut Keyboard) -> io::Result<T> + Send + 'static,
) -> Option<T> {
    let open_question = Arc::new(());
    let question = Arc::downgrade(&open_question);
    let ask_on_terminal = move || {
        if !io::stdin().is_terminal() && !io::stderr().is_terminal() {
            return None;
        }
        // The terminal is opened by name, since stdin may have carried the prompt.
        let terminal = platform::open_terminal()?;
        let mut keyboard = Keyboard { reader: BufReader::new(TerminalReader { terminal, question }) };
        ask(&mut keyboard).ok()
    };
    tokio::task::spawn_blocking(ask_on_terminal).await.ok()?
}

/// The terminal, for as long as one question is open.
pub(crate) struct Keyboard {
    reader: BufReader<TerminalReader>,
}

impl Keyboard {
    pub(crate) fn screen(&self) -> &File {
        &self.reader.get_ref().terminal.screen
    }

    /// Reads the answer to a question, in lower case. Returns `None` at the end of input.
    ///
    /// The question appears by itself, perhaps while the user types their next shell command. So only a line that was
    /// begun after the question can answer it. Other text is shown again, since we cannot give it back to the shell.
    pub(crate) fn read_choice(&mut self) -> io::Result<Option<String>> {
        let mut typed_ahead = String::from_utf8_lossy(self.reader.buffer()).into_owned();
        self.reader.consume(self.reader.buffer().len());
        typed_ahead += &platform::take_typed(&self.reader.get_ref().terminal.keyboard)?;
        if !typed_ahead.is_empty() && !typed_ahead.ends_with('\n') {
            let prompt = format!("You were typing. Press Enter to end that line, and then answer: {typed_ahead}");
            let Some(rest) = self.read_line(&printable(&prompt))? else { return Ok(None) };
            typed_ahead += &rest;
        }
        if !typed_ahead.trim().is_empty() {
            writeln!(self.screen(), "Not taken as an answer: {}", printable(typed_ahead.trim_end()))?;
        }
        let answer = self.read_line("Your answer: ")?;
        Ok(answer.map(|line| line.trim().to_lowercase()))
    }

    /// Shows `prompt` and reads a line. Returns `None` at the end of input.
    pub(crate) fn read_line(&mut self, prompt: &str) -> io::Result<Option<String>> {
        self.screen().write_all(prompt.as_bytes())?;
        self.reader.by_ref().lines().next().transpose()
    }
}

/// Reads keys until its question is withdrawn, so that it does not take the answer to the next question.
struct TerminalReader {
    terminal: Terminal,
    /// This is alive for as long as somebody waits for the answer.
    question: Weak<()>,
}

impl Read for TerminalReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let has_input = platform::wait_for_key(&self.terminal.keyboard, POLL_INTERVAL)?;
            if self.question.strong_count() == 0 {
                return Ok(0);
            }
            if has_input {
                return self.terminal.keyboard.read(buffer);
            }
        }
    }
}
