//! A block of prose, output, code or diff that is built once and can then be laid out at any width.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::Span;

use super::row::{Highlight, Row, SourceLine};
use super::text::{Wrap, display_width, sanitize, slice_columns, wrap_ranges};
use crate::theme::styles;
use crate::widgets::syntax::HighlightedCode;

/// A gutter is left out if it would leave the text fewer columns than this.
const MIN_TEXT_WIDTH: usize = 4;

/// Lines of text that are not wrapped yet.
#[derive(Default)]
pub(crate) struct Listing {
    lines: Vec<ListingLine>,
}

/// A line holds one entry, or two that stand side by side.
struct ListingLine {
    left: Entry,
    right: Option<Entry>,
}

/// A piece of text behind a gutter, such as a line number or a bullet.
#[derive(Clone)]
pub(crate) struct Entry {
    gutter: Span<'static>,
    text: String,
    style: Style,
    wrap: Wrap,
    /// The code that gives the text its syntax colours, and the index of the text's line in that code.
    pub syntax: Option<(HighlightedCode, usize)>,
    pub background: Option<Style>,
    /// Columns of the text that get a style of their own, such as the changed words in a diff.
    pub emphasis: Vec<(Range<usize>, Style)>,
}

impl Listing {
    pub(crate) fn push_entry(&mut self, entry: Entry) {
        self.lines.push(ListingLine { left: entry, right: None });
    }

    /// Adds two entries that stand side by side, each in half of the width.
    pub(crate) fn push_pair(&mut self, left: Entry, right: Entry) {
        self.lines.push(ListingLine { left, right: Some(right) });
    }

    pub(crate) fn push(&mut self, gutter: Span<'static>, text: &str, style: Style, wrap: Wrap) {
        self.push_entry(Entry::new(gutter, text, style, wrap));
    }

    /// Adds text that wraps between words.
    pub(crate) fn push_prose(&mut self, text: &str, style: Style) {
        self.push(Span::default(), text, style, Wrap::Words);
    }

    /// Adds each line of `text`, to be wrapped at the edge so that every character is kept.
    pub(crate) fn push_verbatim(&mut self, text: &str, style: Style) {
        for line in text.lines() {
            self.push(Span::default(), line, style, Wrap::Exact);
        }
    }

    /// Adds code with the syntax colours that suit `file_name`. `gutter` is called with the index of each line.
    pub(crate) fn push_code(&mut self, file_name: &str, text: &str, gutter: impl Fn(usize) -> Span<'static>) {
        let text = sanitize(text.strip_suffix('\n').unwrap_or(text)) + "\n";
        let code = HighlightedCode::for_file(file_name, &text);
        for (index, line) in text.lines().enumerate() {
            let mut entry = Entry::new(gutter(index), line, styles::TEXT, Wrap::Exact);
            entry.syntax = Some((code.clone(), index));
            self.push_entry(entry);
        }
    }

    pub(crate) fn push_blank(&mut self) {
        self.push_prose("", Style::new());
    }

    /// Lays out the whole listing.
    pub(crate) fn rows(&self, width: usize) -> Vec<Row> {
        let (rows, _) = self.first_rows(width, usize::MAX);
        rows
    }

    /// Lays out at most `max_rows` rows. It also returns how many lines these leave out or cut short.
    pub(crate) fn first_rows(&self, width: usize, max_rows: usize) -> (Vec<Row>, usize) {
        let mut rows = Vec::new();
        for (index, line) in self.lines.iter().enumerate() {
            // One row more than is wanted shows that this line does not fit.
            let limit = (max_rows - rows.len()).saturating_add(1);
            line.lay_out(&mut rows, width, limit);
            if rows.len() > max_rows {
                rows.pop();
                return (rows, self.lines.len() - index);
            }
        }
        (rows, 0)
    }

    /// Lays out each line in the range `lines` as one row without its gutter, starting at `first_column`.
    pub(crate) fn unwrapped_rows(&self, lines: Range<usize>, first_column: usize, width: usize) -> Vec<Row> {
        let lines = self.lines.iter().take(lines.end).skip(lines.start);
        lines.map(|line| line.left.unwrapped_row(first_column, width)).collect()
    }

    /// Returns the number of lines before wrapping.
    pub(crate) fn len(&self) -> usize {
        self.lines.len()
    }

    /// Returns every entry with its gutter on a line of its own, for copying.
    pub(crate) fn text(&self) -> String {
        let mut text = String::new();
        for line in &self.lines {
            line.left.append_text_to(&mut text);
            if let Some(right) = &line.right {
                right.append_text_to(&mut text);
            }
        }
        text
    }

    /// Returns the width of the widest row that [`Listing::unwrapped_rows`] could show.
    pub(crate) fn max_line_width(&self) -> usize {
        self.lines.iter().map(|line| display_width(&line.left.text)).max().unwrap_or(0)
    }
}

impl ListingLine {
    /// Appends at most `limit` of this line's rows to `rows`.
    fn lay_out(&self, rows: &mut Vec<Row>, width: usize, limit: usize) {
        let Some(right) = &self.right else {
            self.left.lay_out(rows, width, limit);
            return;
        };
        let half = width.saturating_sub(1) / 2;
        let mut left_rows = Vec::new();
        let mut right_rows = Vec::new();
        self.left.lay_out(&mut left_rows, half, limit);
        right.lay_out(&mut right_rows, half, limit);

        let height = left_rows.len().max(right_rows.len());
        left_rows.resize_with(height, Row::default);
        right_rows.resize_with(height, Row::default);
        for (left_row, right_row) in left_rows.into_iter().zip(right_rows) {
            rows.push(left_row.followed_by(half + 1, right_row));
        }
    }
}

impl Entry {
    /// Makes an entry from `text`, which it sanitizes.
    pub(crate) fn new(gutter: Span<'static>, text: &str, style: Style, wrap: Wrap) -> Self {
        let text = sanitize(text).into_owned();
        Self { gutter, text, style, wrap, syntax: None, background: None, emphasis: Vec::new() }
    }

    /// Appends at most `limit` of this entry's rows to `rows`. Only the first of them shows the gutter.
    fn lay_out(&self, rows: &mut Vec<Row>, width: usize, limit: usize) {
        let gutter_width = display_width(&self.gutter.content);
        let shows_gutter = gutter_width + MIN_TEXT_WIDTH <= width;
        let indent = if shows_gutter { gutter_width } else { 0 };

        let mut first_column = 0;
        for (index, bytes) in wrap_ranges(&self.text, width - indent, self.wrap).take(limit).enumerate() {
            let gutter = if index == 0 && shows_gutter { self.gutter.clone() } else { Span::raw(" ".repeat(indent)) };
            let text = &self.text[bytes];
            let end_column = first_column + display_width(text);
            let mut row = Row::from(vec![gutter, Span::styled(text.to_owned(), self.style)]);
            if self.wrap == Wrap::Exact {
                row.source_line = Some(SourceLine { column: indent, continues: first_column > 0 });
            }
            self.add_highlights(&mut row, first_column..end_column, indent);
            if let Some(background) = self.background {
                row = row.with_background(background, width);
            }
            rows.push(row);
            first_column = end_column;
        }
    }

    /// Adds the syntax colours and the emphasis to a row that shows the columns `shown` of the text, after `indent`.
    fn add_highlights(&self, row: &mut Row, shown: Range<usize>, indent: usize) {
        let in_row = |column: usize| column.clamp(shown.start, shown.end) - shown.start + indent;
        if let Some((code, line)) = self.syntax.clone() {
            row.highlight(indent..indent + shown.len(), Highlight::Syntax { code, line, first_column: shown.start });
        }
        for (columns, style) in &self.emphasis {
            row.highlight(in_row(columns.start)..in_row(columns.end), Highlight::Style(*style));
        }
    }

    /// Returns `width` columns of the text from `first_column` on. The row ends in `…` if more text follows.
    fn unwrapped_row(&self, first_column: usize, width: usize) -> Row {
        let end_column = first_column + width;
        let visible = slice_columns(&self.text, first_column..end_column);
        let is_cut = slice_columns(&self.text, 0..end_column).len() < self.text.len();
        let text = if is_cut {
            format!("{}…", slice_columns(visible, 0..width.saturating_sub(1)))
        } else {
            visible.to_owned()
        };
        Row::from(Span::styled(text, self.style))
    }

    fn append_text_to(&self, text: &mut String) {
        text.extend([&*self.gutter.content, &self.text, "\n"]);
    }
}
