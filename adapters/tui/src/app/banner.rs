//! A message in place of the help line.

use std::time::Duration;

use crush_domain::failure::Failure;
use ratatui::text::{Line, Span};
use tokio::time::Instant;

use super::App;
use crate::theme::styles;
use crate::transcript::Note;
use crate::widgets::text::wrap_hanging;

const SHOWN_FOR: Duration = Duration::from_secs(5);

pub(super) struct Banner {
    message: Message,
    /// A failure has no such time: it stays until the user moves on.
    pub until: Option<Instant>,
}

enum Message {
    Info(String),
    Success(String),
    Trouble(Note),
}

impl Banner {
    pub(super) fn lasting(failure: Failure) -> Self {
        Self { message: Message::Trouble(Note::error(failure)), until: None }
    }

    pub(super) fn lines(&self, width: usize) -> Vec<Line<'static>> {
        match &self.message {
            Message::Info(text) => wrap_hanging(Span::styled("• ", styles::ACCENT), text, styles::TEXT, width),
            Message::Success(text) => wrap_hanging(Span::styled("✓ ", styles::GOOD), text, styles::TEXT, width),
            Message::Trouble(note) => note.lines(width),
        }
    }
}

impl App {
    pub(crate) fn info(&mut self, text: &str) {
        self.flash(Message::Info(text.to_owned()));
    }

    pub(crate) fn succeed(&mut self, text: &str) {
        self.flash(Message::Success(text.to_owned()));
    }

    pub(crate) fn warn(&mut self, text: &str) {
        self.flash(Message::Trouble(Note::warning(Failure::new(text))));
    }

    pub(crate) fn fail(&mut self, failure: Failure) {
        self.banner = Some(Banner::lasting(failure));
    }

    fn flash(&mut self, message: Message) {
        self.banner = Some(Banner { message, until: Some(Instant::now() + SHOWN_FOR) });
    }
}
