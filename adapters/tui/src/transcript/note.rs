//! A note: something that the interface itself says in the transcript, rather than the user, the model or a tool.

use crush_domain::failure::Failure;
use ratatui::text::{Line, Span};

use crate::theme::styles;
use crate::widgets::text::wrap_hanging;

/// A short message with an optional hint. Notes are not stored with the session.
#[derive(PartialEq)]
pub(crate) struct Note {
    level: Level,
    content: Failure,
}

#[derive(PartialEq)]
enum Level {
    Info,
    Warning,
    Error,
}

impl Note {
    pub(super) fn info(text: &str) -> Self {
        Self { level: Level::Info, content: Failure::new(text) }
    }

    pub(crate) fn warning(content: Failure) -> Self {
        Self { level: Level::Warning, content }
    }

    pub(crate) fn error(content: Failure) -> Self {
        Self { level: Level::Error, content }
    }

    /// Returns the message without its hint.
    pub(super) fn text(&self) -> &str {
        &self.content.message
    }

    /// Lays out the message behind the mark for its level, with the hint below it.
    pub(crate) fn lines(&self, width: usize) -> Vec<Line<'static>> {
        let mark = match self.level {
            Level::Info => Span::styled("◇ ", styles::MUTED),
            Level::Warning => Span::styled("! ", styles::WARNING),
            Level::Error => Span::styled("✗ ", styles::BAD),
        };
        let style = mark.style;
        let mut lines = wrap_hanging(mark, &self.content.message, style, width);
        if let Some(hint) = &self.content.hint {
            lines.extend(wrap_hanging(Span::raw("  "), &format!("hint: {hint}"), styles::TEXT, width));
        }
        lines
    }
}
