//! Writes the model's answer to stdout.

use std::io::IsTerminal;

use crush_domain::failure::Failure;
use crush_domain::session::message::{FinishReason, Message, Role};
use crush_domain::text::printable;
use tokio::io::{AsyncWriteExt, Stdout};

use crate::console;

/// Whether `message` is a reply that the model finished. A summary does not count.
pub(crate) fn is_finished_reply(message: &Message) -> bool {
    let Some(finish) = &message.finish else { return false };
    let was_cut_short = matches!(finish.reason, FinishReason::Error | FinishReason::Canceled);
    message.role == Role::Assistant && !was_cut_short && !message.is_summary
}

/// Writes replies to stdout, with a blank line between them.
///
/// A terminal sees text as it streams. A pipe gets each reply once it is complete, so that a retry never doubles it.
/// Writes are asynchronous, so that a signal can still end the run while the reader is stuck.
pub(crate) struct AnswerWriter {
    stdout: Stdout,
    is_terminal: bool,
    has_written: bool,
    /// Whether the last text that was written did not end in a newline.
    is_line_open: bool,
    /// Whether some text of the current reply has been written.
    is_reply_open: bool,
}

impl AnswerWriter {
    pub(crate) fn new() -> Self {
        Self {
            stdout: tokio::io::stdout(),
            is_terminal: std::io::stdout().is_terminal(),
            has_written: false,
            is_line_open: false,
            is_reply_open: false,
        }
    }

    /// Writes a piece of a reply that is still streaming, if stdout is a terminal.
    pub(crate) async fn write_delta(&mut self, text: &str) -> Result<(), Failure> {
        if self.is_terminal {
            self.write_text(&printable(text)).await?;
        }
        Ok(())
    }

    /// Handles a reply that has started, restarted or ended. The next text begins a new paragraph.
    pub(crate) async fn write_reply(&mut self, reply: &Message) -> Result<(), Failure> {
        if is_finished_reply(reply) && !self.is_terminal {
            self.write_text(reply.text().trim_end()).await?;
        }
        self.end_line().await?;
        self.is_reply_open = false;
        Ok(())
    }

    /// Moves the cursor to the start of a line, where a note on stderr can begin.
    pub(crate) async fn end_line(&mut self) -> Result<(), Failure> {
        if self.is_line_open {
            self.write_text("\n").await?;
        }
        Ok(())
    }

    async fn write_text(&mut self, text: &str) -> Result<(), Failure> {
        let starts_reply = !self.is_reply_open;
        let text = if starts_reply { text.trim_start() } else { text };
        if text.is_empty() {
            return Ok(());
        }
        let separator = if starts_reply && self.has_written { "\n" } else { "" };
        self.has_written = true;
        self.is_reply_open = true;
        self.is_line_open = !text.ends_with('\n');
        self.write_raw(&[separator, text].concat()).await
    }

    /// Writes `text` unchanged, and flushes it.
    pub(crate) async fn write_raw(&mut self, text: &str) -> Result<(), Failure> {
        self.stdout.write_all(text.as_bytes()).await.map_err(|error| console::stdout_failure(&error))?;
        self.stdout.flush().await.map_err(|error| console::stdout_failure(&error))
    }
}
