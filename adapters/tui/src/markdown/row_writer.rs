//! Places rendered rows on the page: behind the margins of the open quotes and list items, and with blank rows between
//! blocks.

use ratatui::text::Span;

use crate::widgets::row::Row;
use crate::widgets::text::display_width;

/// What a quote or a list item puts before each of its rows.
#[derive(Default)]
pub(super) struct Margin {
    /// A list item's bullet or number. It replaces `prefix` in the item's first row, and is `None` after that.
    pub bullet: Option<Span<'static>>,
    pub prefix: Span<'static>,
}

/// Appends rows to a list.
pub(super) struct RowWriter<'a> {
    rows: &'a mut Vec<Row>,
    width: usize,
    /// The open margins, with the outermost first.
    margins: Vec<Margin>,
    /// Whether a blank row must come before the next one. Writing it late keeps it off the end of the text.
    is_gap_pending: bool,
}

impl<'a> RowWriter<'a> {
    pub(super) fn new(rows: &'a mut Vec<Row>, width: usize) -> Self {
        Self { rows, width, margins: Vec::new(), is_gap_pending: false }
    }

    /// Returns the width that the margins leave for text.
    pub(super) fn text_width(&self) -> usize {
        self.width.saturating_sub(self.margins.iter().map(|margin| display_width(&margin.prefix.content)).sum())
    }

    /// Asks for a blank row before the next one.
    pub(super) fn request_gap(&mut self) {
        self.is_gap_pending = true;
    }

    pub(super) fn cancel_gap(&mut self) {
        self.is_gap_pending = false;
    }

    pub(super) fn push_margin(&mut self, margin: Margin) {
        self.write_pending_gap();
        // Deep nesting stops indenting when the text would be left with less than a third of the width.
        let is_too_deep = self.text_width() < self.width / 3 + display_width(&margin.prefix.content);
        self.margins.push(if is_too_deep { Margin::default() } else { margin });
    }

    /// Closes the innermost margin. An empty list item gets a row here, so that its bullet is shown.
    pub(super) fn pop_margin(&mut self) {
        if self.margins.last().is_some_and(|margin| margin.bullet.is_some()) {
            self.write(Row::default());
        }
        self.margins.pop();
    }

    pub(super) fn write(&mut self, row: impl Into<Row>) {
        self.write_pending_gap();
        let mut prefixes = Vec::new();
        for margin in &mut self.margins {
            let prefix = margin.bullet.take().unwrap_or_else(|| margin.prefix.clone());
            if !prefix.content.is_empty() {
                prefixes.push(prefix);
            }
        }
        if prefixes.is_empty() {
            self.rows.push(row.into());
        } else {
            let indent = self.width - self.text_width();
            self.rows.push(Row::from(prefixes).followed_by(indent, row.into()));
        }
    }

    fn write_pending_gap(&mut self) {
        if self.is_gap_pending && !self.rows.is_empty() {
            let prefixes: Vec<_> = self.margins.iter().map(|margin| margin.prefix.clone()).collect();
            self.rows.push(Row::from(prefixes));
        }
        self.is_gap_pending = false;
    }
}
