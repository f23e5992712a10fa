//! Lays out Markdown tables. Cells wrap when the columns do not fit.

use std::mem;

use pulldown_cmark::Alignment;
use ratatui::text::Span;

use super::inline::InlineText;
use crate::theme::styles;
use crate::widgets::text::display_width;

const COLUMN_SEPARATOR: &str = " │ ";
/// A column is never squeezed to less than this.
const MIN_COLUMN_WIDTH: usize = 4;

/// The content of one row of the screen. A row of the table is called a record here, and may take several of these.
type Spans = Vec<Span<'static>>;

pub(super) struct Table {
    alignments: Vec<Alignment>,
    /// The cells of one record after another. The parser gives every record as many cells as the head has.
    cells: Vec<InlineText>,
}

impl Table {
    pub(super) fn new(alignments: Vec<Alignment>) -> Self {
        Self { alignments, cells: Vec::new() }
    }

    pub(super) fn push_cell(&mut self, cell: InlineText) {
        self.cells.push(cell);
    }

    pub(super) fn rows(&self, width: usize) -> Vec<Spans> {
        match self.column_widths(width) {
            Some(column_widths) => self.grid_rows(&column_widths),
            None => self.stacked_rows(width),
        }
    }

    fn records(&self) -> impl Iterator<Item = &[InlineText]> {
        self.cells.chunks(self.alignments.len().max(1))
    }

    /// Gives narrow columns all the width that they need, and shares the rest equally among the others. Returns `None`
    /// if the columns cannot stand side by side in `width`.
    fn column_widths(&self, width: usize) -> Option<Vec<usize>> {
        let mut needed = vec![1; self.alignments.len()];
        for record in self.records() {
            for (needed, cell) in needed.iter_mut().zip(record) {
                *needed = cell.text().lines().map(display_width).fold(*needed, usize::max);
            }
        }
        let separators_width = display_width(COLUMN_SEPARATOR) * needed.len().saturating_sub(1);
        let available = width.checked_sub(separators_width)?;
        for limit in (MIN_COLUMN_WIDTH..=available).rev() {
            let limited = needed.iter().map(|&needed| needed.min(limit));
            if limited.clone().sum::<usize>() <= available {
                return Some(limited.collect());
            }
        }
        None
    }

    /// Lays out the columns side by side, with a rule under the head.
    fn grid_rows(&self, column_widths: &[usize]) -> Vec<Spans> {
        let mut rows = Vec::new();
        for (index, record) in self.records().enumerate() {
            self.push_record(&mut rows, record, column_widths);
            if index == 0 {
                let rules: Vec<_> = column_widths.iter().map(|&width| "─".repeat(width)).collect();
                rows.push(vec![Span::styled(rules.join("─┼─"), styles::SUBTLE)]);
            }
        }
        rows
    }

    /// Lays out one cell under another, with a rule between the records.
    fn stacked_rows(&self, width: usize) -> Vec<Spans> {
        let mut rows = Vec::new();
        for (index, record) in self.records().enumerate() {
            if index > 0 {
                rows.push(vec![Span::styled("─".repeat(width), styles::SUBTLE)]);
            }
            for cell in record {
                rows.extend(cell.rows(width));
            }
        }
        rows
    }

    /// Appends as many rows as the record's tallest cell needs.
    fn push_record(&self, rows: &mut Vec<Spans>, record: &[InlineText], column_widths: &[usize]) {
        let mut wrapped_cells: Vec<Vec<Spans>> =
            record.iter().zip(column_widths).map(|(cell, &width)| cell.rows(width).collect()).collect();
        let height = wrapped_cells.iter().map(Vec::len).max().unwrap_or(0);
        for line in 0..height {
            let mut row = Vec::new();
            for (column, cell) in wrapped_cells.iter_mut().enumerate() {
                if column > 0 {
                    row.push(Span::styled(COLUMN_SEPARATOR, styles::SUBTLE));
                }
                let content = cell.get_mut(line).map(mem::take).unwrap_or_default();
                push_aligned(&mut row, content, column_widths[column], self.alignments[column]);
            }
            rows.push(row);
        }
    }
}

/// Appends `content` to `row`, padded with spaces to `width`.
fn push_aligned(row: &mut Spans, content: Spans, width: usize, alignment: Alignment) {
    let padding = width.saturating_sub(content.iter().map(|span| display_width(&span.content)).sum());
    let left_padding = match alignment {
        Alignment::Right => padding,
        Alignment::Center => padding / 2,
        Alignment::Left | Alignment::None => 0,
    };
    row.push(Span::raw(" ".repeat(left_padding)));
    row.extend(content);
    row.push(Span::raw(" ".repeat(padding - left_padding)));
}
