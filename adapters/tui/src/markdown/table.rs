//! Tables, whose cells wrap when the columns do not fit.

use pulldown_cmark::Alignment;
use ratatui::text::Span;

use super::render::Inline;
use crate::theme::styles;
use crate::widgets::text::display_width;

const SEPARATOR: &str = " │ ";
const NARROWEST_COLUMN: usize = 4;

type Row = Vec<Span<'static>>;

pub(super) struct Table {
    alignments: Vec<Alignment>,
    /// Row by row. The parser makes every row as long as the head.
    cells: Vec<Inline>,
}

impl Table {
    pub(super) fn new(alignments: Vec<Alignment>) -> Self {
        Self { alignments, cells: Vec::new() }
    }

    pub(super) fn push(&mut self, cell: Inline) {
        self.cells.push(cell);
    }

    pub(super) fn rows(&self, width: usize) -> Vec<Row> {
        let records = self.cells.chunks(self.alignments.len().max(1));
        let Some(widths) = self.column_widths(width) else {
            // Too many columns to stand side by side: one cell under another.
            let rule = vec![Span::styled("─".repeat(width), styles::SUBTLE)];
            let cells = |record: &[Inline]| record.iter().flat_map(|cell| cell.rows(width)).collect();
            return records.map(cells).collect::<Vec<Vec<Row>>>().join(&rule);
        };
        let mut rows = Vec::new();
        for (index, record) in records.enumerate() {
            self.write_record(record, &widths, &mut rows);
            if index == 0 {
                let rules: Vec<_> = widths.iter().map(|&width| "─".repeat(width)).collect();
                rows.push(vec![Span::styled(rules.join("─┼─"), styles::SUBTLE)]);
            }
        }
        rows
    }

    /// Narrow columns get all that they need, and the others share the rest.
    fn column_widths(&self, width: usize) -> Option<Vec<usize>> {
        let mut widths = vec![1; self.alignments.len()];
        for (cell, column) in self.cells.iter().zip((0..widths.len()).cycle()) {
            widths[column] = cell.text.lines().map(display_width).fold(widths[column], usize::max);
        }
        let room = width.checked_sub(display_width(SEPARATOR) * widths.len().saturating_sub(1))?;
        let fits = |cap: &usize| widths.iter().map(|width| width.min(cap)).sum::<usize>() <= room;
        let cap = (NARROWEST_COLUMN..=room).rev().find(fits)?;
        Some(widths.iter().map(|&width| width.min(cap)).collect())
    }

    fn write_record(&self, record: &[Inline], widths: &[usize], rows: &mut Vec<Row>) {
        let mut wrapped: Vec<Vec<Row>> =
            record.iter().zip(widths).map(|(cell, &width)| cell.rows(width).collect()).collect();
        for line in 0..wrapped.iter().map(Vec::len).max().unwrap_or(0) {
            let mut row = Vec::new();
            for (column, cell) in wrapped.iter_mut().enumerate() {
                let spans = cell.get_mut(line).map(std::mem::take).unwrap_or_default();
                let spare = widths[column].saturating_sub(spans.iter().map(|span| display_width(&span.content)).sum());
                let before = match self.alignments[column] {
                    Alignment::Right => spare,
                    Alignment::Center => spare / 2,
                    Alignment::Left | Alignment::None => 0,
                };
                row.extend((column > 0).then(|| Span::styled(SEPARATOR, styles::SUBTLE)));
                row.push(Span::raw(" ".repeat(before)));
                row.extend(spans);
                row.push(Span::raw(" ".repeat(spare - before)));
            }
            rows.push(row);
        }
    }
}
