//! The styled text of a paragraph, a heading or a table cell, before it is wrapped.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::Span;

use crate::widgets::text::{Wrap, sanitize, wrap_ranges};

/// Sanitized text, and the style of each part of it.
#[derive(Default)]
pub(super) struct InlineText {
    text: String,
    runs: Vec<StyleRun>,
}

/// A part of the text that has one style. It starts where the run before it ends.
struct StyleRun {
    end: usize,
    style: Style,
}

impl InlineText {
    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn push(&mut self, text: &str, style: Style) {
        // The text is sanitized after parsing, because the parser turns an entity such as `&#27;` into a control
        // character.
        self.text.push_str(&sanitize(text));
        let end = self.text.len();
        match self.runs.last_mut() {
            Some(last) if last.style == style => last.end = end,
            _ => self.runs.push(StyleRun { end, style }),
        }
    }

    /// Wraps the text between words, and returns the spans of each row.
    pub(super) fn rows(&self, width: usize) -> impl Iterator<Item = Vec<Span<'static>>> {
        let text = self.text.strip_suffix('\n').unwrap_or(&self.text);
        wrap_ranges(text, width, Wrap::Words).map(|bytes| self.spans(bytes))
    }

    fn spans(&self, bytes: Range<usize>) -> Vec<Span<'static>> {
        let first_run = self.runs.partition_point(|run| run.end <= bytes.start);
        let mut spans = Vec::new();
        let mut start = bytes.start;
        for run in &self.runs[first_run..] {
            if start == bytes.end {
                break;
            }
            let end = run.end.min(bytes.end);
            spans.push(Span::styled(self.text[start..end].to_owned(), run.style));
            start = end;
        }
        spans
    }
}
