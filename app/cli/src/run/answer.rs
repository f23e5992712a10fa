//! The answer on stdout.

use std::io::IsTerminal;

use crush_domain::failure::Failure;
use crush_domain::session::message::Message;
use crush_domain::text::printable;
use tokio::io::{AsyncWriteExt, Stdout};

use super::report::is_answer;
use crate::console;

/// A terminal sees text as it streams. A pipe gets each step's text once it is complete, so that a
/// retry never doubles it. Writes are asynchronous, so a stuck reader cannot keep a signal from us.
pub(super) struct AnswerWriter {
    stdout: Stdout,
    is_terminal: bool,
    has_written: bool,
    is_line_open: bool,
    is_step_open: bool,
}

impl AnswerWriter {
    pub(super) fn new() -> Self {
        let is_terminal = std::io::stdout().is_terminal();
        Self { stdout: tokio::io::stdout(), is_terminal, has_written: false, is_line_open: false, is_step_open: false }
    }

    pub(super) async fn stream(&mut self, text: &str) -> Result<(), Failure> {
        if self.is_terminal { self.write(&printable(text)).await } else { Ok(()) }
    }

    /// Takes a reply that has started, restarted or ended.
    pub(super) async fn reply(&mut self, reply: &Message) -> Result<(), Failure> {
        if is_answer(reply) && !self.is_terminal {
            self.write(reply.text().trim_end()).await?;
        }
        self.end_line().await?;
        self.is_step_open = false;
        Ok(())
    }

    /// Leaves the cursor where a note on stderr can start.
    pub(super) async fn end_line(&mut self) -> Result<(), Failure> {
        if self.is_line_open { self.write("\n").await } else { Ok(()) }
    }

    async fn write(&mut self, text: &str) -> Result<(), Failure> {
        let (gap, text) = match self.is_step_open {
            true => ("", text),
            false => (if self.has_written { "\n" } else { "" }, text.trim_start()),
        };
        if text.is_empty() {
            return Ok(());
        }
        (self.has_written, self.is_step_open, self.is_line_open) = (true, true, !text.ends_with('\n'));
        self.put(&[gap, text].concat()).await
    }

    /// As it is.
    pub(super) async fn put(&mut self, text: &str) -> Result<(), Failure> {
        let written = async {
            self.stdout.write_all(text.as_bytes()).await?;
            self.stdout.flush().await
        };
        written.await.map_err(|error| console::unwritable(&error))
    }
}
