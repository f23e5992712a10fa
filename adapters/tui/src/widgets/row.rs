//! A row of the screen: its text, and the colours that are laid over it.

use std::fmt;
use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::syntax::HighlightedCode;
use crate::widgets::text::{display_width, draw_line};

#[derive(Clone, Default)]
pub(crate) struct Row {
    line: Line<'static>,
    /// Over these columns, in order.
    highlights: Vec<(Range<usize>, Highlight)>,
    pub source_line: Option<SourceLine>,
}

/// Marks a row as showing a line of code or output, or a part of one, so that a copy can give back the line.
#[derive(Clone, Copy)]
pub(crate) struct SourceLine {
    /// What stands before this is a gutter.
    pub column: usize,
    pub continues: bool,
}

#[derive(Clone)]
pub(crate) enum Highlight {
    Style(Style),
    /// The columns show a line of code from its cell `from` on.
    Syntax {
        code: HighlightedCode,
        line: usize,
        from: usize,
    },
}

impl<T: Into<Line<'static>>> From<T> for Row {
    fn from(line: T) -> Self {
        Self { line: line.into(), highlights: Vec::new(), source_line: None }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.line.fmt(f)
    }
}

impl Row {
    pub(crate) fn width(&self) -> usize {
        self.line.spans.iter().map(|span| display_width(&span.content)).sum()
    }

    pub(crate) fn highlight(&mut self, columns: Range<usize>, highlight: Highlight) {
        self.highlights.push((columns, highlight));
    }

    /// Puts `style` under the first `width` columns.
    pub(crate) fn with_background(mut self, style: Style, width: usize) -> Self {
        self.highlights.insert(0, (0..width, Highlight::Style(style)));
        self
    }

    /// This row, and then `rest` from `column` on.
    pub(crate) fn followed_by(mut self, column: usize, rest: Self) -> Self {
        let moved =
            rest.source_line.map(|source_line| SourceLine { column: source_line.column + column, ..source_line });
        self.source_line = moved.filter(|_| self.source_line.is_none());
        let gap = column.saturating_sub(self.width());
        self.line.extend((gap > 0).then(|| Span::raw(" ".repeat(gap))));
        self.line
            .extend(rest.line.spans.into_iter().map(|span| Span { style: rest.line.style.patch(span.style), ..span }));
        self.highlights
            .extend(rest.highlights.into_iter().map(|(at, highlight)| (at.start + column..at.end + column, highlight)));
        self
    }

    pub(crate) fn indented(self, columns: usize) -> Self {
        Self::default().followed_by(columns, self)
    }

    /// Code that has no colours yet is added to `wanted`.
    pub(crate) fn draw(&self, buffer: &mut Buffer, area: Rect, wanted: &mut Vec<HighlightedCode>) {
        draw_line(&self.line, area, buffer);
        for (columns, highlight) in &self.highlights {
            match highlight {
                Highlight::Style(style) => style_columns(buffer, area, columns.clone(), *style),
                Highlight::Syntax { code, line, from } => code.tint(*line, wanted, |cells, role| {
                    let column = |cell: usize| (cell.saturating_sub(*from) + columns.start).min(columns.end);
                    style_columns(buffer, area, column(cells.start)..column(cells.end), Style::new().fg(role.color()));
                }),
            }
        }
    }
}

/// Styles some columns of a one-row `area`.
pub(crate) fn style_columns(buffer: &mut Buffer, area: Rect, columns: Range<usize>, style: Style) {
    let [start, end] = [columns.start, columns.end].map(|column| column.min(area.width.into()) as u16);
    buffer.set_style(Rect { x: area.x + start, width: end.saturating_sub(start), ..area }, style);
}

pub(crate) fn into_rows(lines: Vec<Line<'static>>) -> Vec<Row> {
    lines.into_iter().map(Row::from).collect()
}
