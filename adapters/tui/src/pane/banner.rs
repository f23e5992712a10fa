//! The message that takes the place of the help line: a hint, a confirmation, a warning or a failure.

use std::time::Duration;

use crush_domain::failure::Failure;
use ratatui::text::{Line, Span};
use tokio::time::Instant;

use crate::theme::styles;
use crate::transcript::Note;
use crate::widgets::text::wrap_hanging;

const SHOWN_FOR: Duration = Duration::from_secs(5);

/// Holds the latest message. A new one replaces it.
#[derive(Default)]
pub(crate) struct Banner {
    message: Option<Message>,
    /// When the message goes away. A failure has no such time, and stays until the user moves on.
    expires_at: Option<Instant>,
    /// Why the workspace cannot be reached. It shows whenever there is no other message.
    outage: Option<Note>,
    /// What the user is waiting for. It shows whenever there is neither a message nor an outage.
    progress: Option<String>,
}

enum Message {
    Info(String),
    Success(String),
    Problem(Note),
}

impl Banner {
    pub(crate) fn info(&mut self, text: &str) {
        self.show_briefly(Message::Info(text.to_owned()));
    }

    pub(crate) fn succeed(&mut self, text: &str) {
        self.show_briefly(Message::Success(text.to_owned()));
    }

    pub(crate) fn warn(&mut self, text: &str) {
        self.show_briefly(Message::Problem(Note::warning(Failure::new(text))));
    }

    pub(crate) fn fail(&mut self, failure: Failure) {
        self.message = Some(Message::Problem(Note::error(failure)));
        self.expires_at = None;
    }

    /// Returns the value of `result`, or shows its failure and returns `None`.
    pub(crate) fn ok_or_show<T>(&mut self, result: Result<T, Failure>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(failure) => {
                self.fail(failure);
                None
            }
        }
    }

    fn show_briefly(&mut self, message: Message) {
        self.message = Some(message);
        self.expires_at = Some(Instant::now() + SHOWN_FOR);
    }

    pub(crate) fn dismiss(&mut self) {
        self.message = None;
        self.expires_at = None;
    }

    /// Dismisses the message if its time is up.
    pub(crate) fn expire(&mut self) {
        if self.expires_at.is_some_and(|at| at <= Instant::now()) {
            self.dismiss();
        }
    }

    pub(crate) fn expires_at(&self) -> Option<Instant> {
        self.expires_at
    }

    pub(crate) fn start_outage(&mut self, failure: Failure) {
        self.outage = Some(Note::error(failure));
    }

    pub(crate) fn end_outage(&mut self) {
        self.outage = None;
    }

    pub(crate) fn start_progress(&mut self, text: &str) {
        self.progress = Some(text.to_owned());
    }

    pub(crate) fn end_progress(&mut self) {
        self.progress = None;
    }

    /// Returns the rows to show, which are none if there is nothing to say.
    pub(crate) fn lines(&self, width: usize) -> Vec<Line<'static>> {
        let info = |text| wrap_hanging(Span::styled("• ", styles::ACCENT), text, styles::TEXT, width);
        match &self.message {
            Some(Message::Info(text)) => info(text),
            Some(Message::Success(text)) => wrap_hanging(Span::styled("✓ ", styles::GOOD), text, styles::TEXT, width),
            Some(Message::Problem(note)) => note.lines(width),
            None => match (&self.outage, &self.progress) {
                (Some(outage), _) => outage.lines(width),
                (None, Some(progress)) => info(progress),
                (None, None) => Vec::new(),
            },
        }
    }
}
