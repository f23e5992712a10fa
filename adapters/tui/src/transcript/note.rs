//! Something that the interface says, rather than the user, the model or a tool.

use crush_domain::failure::Failure;
use ratatui::text::{Line, Span};

use crate::ink;
use crate::text::hanging;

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
            Level::Aside => ("◇ ", ink::MUTED),
            Level::Warning => ("! ", ink::WARNING),
            Level::Error => ("✗ ", ink::BAD),
        };
        let mut lines = hanging(Span::styled(mark, style), &self.content.message, style, width);
        if let Some(hint) = &self.content.hint {
            lines.extend(hanging(Span::raw("  "), &format!("hint: {hint}"), ink::TEXT, width));
        }
        lines
    }
}
