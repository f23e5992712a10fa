//! One row of laid-out text, with the highlights that are applied over it when it is drawn.

use std::fmt;
use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::text::{display_width, draw_line};
use crate::widgets::syntax::HighlightedCode;

/// A row that is ready to draw. Its highlights are kept apart from its text, so that syntax colours can arrive later
/// without a new layout.
#[derive(Clone, Default)]
pub(crate) struct Row {
    line: Line<'static>,
    /// Each highlight, with the columns that it covers. Later ones are applied over earlier ones.
    highlights: Vec<(Range<usize>, Highlight)>,
    /// This is set if the row shows a line of code or output, or a part of one.
    pub source_line: Option<SourceLine>,
}

/// How a row relates to the line of code or output that it shows, so that copying can restore the original line.
#[derive(Clone, Copy)]
pub(crate) struct SourceLine {
    /// The column where the line's own text starts. Everything before it is a gutter.
    pub column: usize,
    /// Whether the line was wrapped, and this row continues the one above.
    pub continues: bool,
}

/// Styling for some columns of a row.
#[derive(Clone)]
pub(crate) enum Highlight {
    Style(Style),
    /// The syntax colours of line number `line` of `code`. The row shows that line from `first_column` on.
    Syntax {
        code: HighlightedCode,
        line: usize,
        first_column: usize,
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

    /// Applies `style` to the first `width` columns, beneath all other highlights.
    pub(crate) fn with_background(mut self, style: Style, width: usize) -> Self {
        self.highlights.insert(0, (0..width, Highlight::Style(style)));
        self
    }

    /// Pads this row up to `column`, and appends `right` there.
    pub(crate) fn followed_by(mut self, column: usize, right: Self) -> Self {
        self.source_line = match (self.source_line, right.source_line) {
            (None, Some(source)) => Some(SourceLine { column: source.column + column, ..source }),
            // A row with two lines side by side is copied as it looks.
            _ => None,
        };
        let gap = column.saturating_sub(self.width());
        if gap > 0 {
            self.line.push_span(" ".repeat(gap));
        }
        for span in right.line.spans {
            self.line.push_span(Span { style: right.line.style.patch(span.style), ..span });
        }
        for (columns, highlight) in right.highlights {
            self.highlight(columns.start + column..columns.end + column, highlight);
        }
        self
    }

    pub(crate) fn indented(self, columns: usize) -> Self {
        Self::default().followed_by(columns, self)
    }

    /// Draws the row in `area`. Code whose syntax colours are not ready is drawn plain and added to `uncolored`.
    pub(crate) fn draw(&self, buffer: &mut Buffer, area: Rect, uncolored: &mut Vec<HighlightedCode>) {
        draw_line(&self.line, area, buffer);
        for (columns, highlight) in &self.highlights {
            match highlight {
                Highlight::Style(style) => style_columns(buffer, area, columns.clone(), *style),
                Highlight::Syntax { code, line, first_column } => {
                    let in_row =
                        |column: usize| (column.saturating_sub(*first_column) + columns.start).min(columns.end);
                    code.visit_tokens(*line, uncolored, |token| {
                        let token_columns = in_row(token.columns.start)..in_row(token.columns.end);
                        style_columns(buffer, area, token_columns, Style::new().fg(token.role.color()));
                    });
                }
            }
        }
    }
}

/// Applies `style` to some columns of `area`, which is one row high. Columns past its edge are ignored.
pub(crate) fn style_columns(buffer: &mut Buffer, area: Rect, columns: Range<usize>, style: Style) {
    let start = columns.start.min(area.width.into()) as u16;
    let end = columns.end.min(area.width.into()) as u16;
    buffer.set_style(Rect { x: area.x + start, width: end.saturating_sub(start), ..area }, style);
}

pub(crate) fn into_rows(lines: Vec<Line<'static>>) -> Vec<Row> {
    lines.into_iter().map(Row::from).collect()
}
