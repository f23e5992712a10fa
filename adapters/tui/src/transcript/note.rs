//! Something that the interface says, rather than the user, the model or a tool.

use crush_domain::failure::Failure;
use ratatui::text::{Line, Span};

use crate::theme::styles;
use crate::widgets::text::wrap_hanging;

#[derive(PartialEq)]
pub(crate) struct Note {
    level: Level,
    content: Failure,
}

#[derive(PartialEq)]
enum Level {
    Aside,
    Warning,
    Error,
}

impl Note {
    fn new(level: Level, content: Failure) -> Self {
        Self { level, content }
    }

    pub(super) fn aside(text: &str) -> Self {
        Self::new(Level::Aside, Failure::new(text))
    }

    pub(crate) fn warning(content: Failure) -> Self {
        Self::new(Level::Warning, content)
    }

    pub(crate) fn error(content: Failure) -> Self {
        Self::new(Level::Error, content)
    }

    pub(super) fn text(&self) -> &str {
        &self.content.message
    }

    pub(super) fn repeats(&self, message: &str) -> bool {
        self.content.message.contains(message)
    }

    pub(crate) fn lines(&self, width: usize) -> Vec<Line<'static>> {
        let (mark, style) = match self.level {
            Level::Aside => ("◇ ", styles::MUTED),
            Level::Warning => ("! ", styles::WARNING),
            Level::Error => ("✗ ", styles::BAD),
        };
        let mut lines = wrap_hanging(Span::styled(mark, style), &self.content.message, style, width);
        if let Some(hint) = &self.content.hint {
            lines.extend(wrap_hanging(Span::raw("  "), &format!("hint: {hint}"), styles::TEXT, width));
        }
        lines
    }
}
