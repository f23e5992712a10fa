//! Lines of output, code or diff, each behind a gutter, that can be laid out at any width.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::Span;

use crate::syntax::HighlightedCode;
use crate::theme::styles;
use crate::widgets::row::{Highlight, Row, SourceLine};
use crate::widgets::text::{Wrap, display_width, sanitize, slice_columns, wrap_ranges};

#[derive(Default)]
pub(crate) struct Listing(Vec<(Entry, Option<Entry>)>);

#[derive(Clone)]
pub(crate) struct Entry {
    gutter: Span<'static>,
    text: String,
    style: Style,
    wrap: Wrap,
    /// The line of code that it is.
    pub syntax: Option<(HighlightedCode, usize)>,
    pub ground: Option<Style>,
    /// Cells that stand out.
    pub marks: Vec<(Range<usize>, Style)>,
}

impl Listing {
    pub(crate) fn push_entry(&mut self, entry: Entry) {
        self.0.push((entry, None));
    }

    pub(crate) fn push_pair(&mut self, left: Entry, right: Entry) {
        self.0.push((left, Some(right)));
    }

    pub(crate) fn push(&mut self, gutter: Span<'static>, text: &str, style: Style, wrap: Wrap) {
        self.push_entry(Entry::new(gutter, text, style, wrap));
    }

    pub(crate) fn push_prose(&mut self, text: &str, style: Style) {
        self.push(Span::default(), text, style, Wrap::Words);
    }

    pub(crate) fn push_verbatim(&mut self, text: &str, style: Style) {
        text.lines().for_each(|line| self.push(Span::default(), line, style, Wrap::Exact));
    }

    /// The lines of a file of this `name`, each behind the gutter for its index.
    pub(crate) fn push_code(&mut self, name: &str, text: &str, gutter: impl Fn(usize) -> Span<'static>) {
        let text = sanitize(text.strip_suffix('\n').unwrap_or(text)) + "\n";
        let code = HighlightedCode::of_file(name, &text);
        for (index, line) in text.lines().enumerate() {
            let entry = Entry::new(gutter(index), line, styles::TEXT, Wrap::Exact);
            self.push_entry(Entry { syntax: Some((code.clone(), index)), ..entry });
        }
    }

    pub(crate) fn push_blank(&mut self) {
        self.push_prose("", Style::new());
    }

    pub(crate) fn rows(&self, width: usize) -> Vec<Row> {
        self.first_rows(width, usize::MAX).0
    }

    /// The first `max_rows` rows, and how many entries they leave out or cut short.
    pub(crate) fn first_rows(&self, width: usize, max_rows: usize) -> (Vec<Row>, usize) {
        let mut rows = Vec::new();
        for (index, (left, right)) in self.0.iter().enumerate() {
            let room = (max_rows - rows.len()).saturating_add(1);
            match right {
                None => rows.extend(left.rows(width).take(room)),
                Some(right) => rows.extend(beside(left, right, width).take(room)),
            }
            if rows.len() > max_rows {
                rows.pop();
                return (rows, self.0.len() - index);
            }
        }
        (rows, 0)
    }

    /// One row for each of these `entries`, from its cell `from` on.
    pub(crate) fn unwrapped(&self, entries: Range<usize>, from: usize, width: usize) -> Vec<Row> {
        let row = |(entry, _): &(Entry, _)| {
            let shown = slice_columns(&entry.text, from..from + width);
            let is_cut = entry.text.len() > slice_columns(&entry.text, 0..from + width).len();
            let shown =
                if is_cut { format!("{}…", slice_columns(shown, 0..width.saturating_sub(1))) } else { shown.into() };
            Span::styled(shown, entry.style).into()
        };
        self.0.iter().take(entries.end).skip(entries.start).map(row).collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn text(&self) -> String {
        let entries = self.0.iter().flat_map(|(left, right)| [left].into_iter().chain(right));
        entries.flat_map(|entry| [&*entry.gutter.content, &entry.text, "\n"]).collect()
    }

    pub(crate) fn widest(&self) -> usize {
        self.0.iter().map(|(entry, _)| display_width(&entry.text)).max().unwrap_or(0)
    }
}

fn beside<'a>(left: &'a Entry, right: &'a Entry, width: usize) -> impl Iterator<Item = Row> + 'a {
    let half = width.saturating_sub(1) / 2;
    let (mut lefts, mut rights) = (left.rows(half), right.rows(half));
    std::iter::from_fn(move || match (lefts.next(), rights.next()) {
        (None, None) => None,
        (one, other) => Some(one.unwrap_or_default().followed_by(half + 1, other.unwrap_or_default())),
    })
}

impl Entry {
    pub(crate) fn new(gutter: Span<'static>, text: &str, style: Style, wrap: Wrap) -> Self {
        Self { gutter, text: sanitize(text).into_owned(), style, wrap, syntax: None, ground: None, marks: Vec::new() }
    }

    fn rows(&self, width: usize) -> impl Iterator<Item = Row> {
        // In a very narrow window the text matters more than its gutter.
        let crowded = display_width(&self.gutter.content) + 4 > width;
        let gutter = if crowded { Span::default() } else { self.gutter.clone() };
        let indent = display_width(&gutter.content);
        let gutters = std::iter::once(gutter).chain(std::iter::repeat_with(move || Span::raw(" ".repeat(indent))));
        let mut end = 0;
        wrap_ranges(&self.text, width - indent, self.wrap).zip(gutters).map(move |(bytes, gutter)| {
            let text = &self.text[bytes];
            let from = end;
            end += display_width(text);
            let column = |cell: usize| cell.clamp(from, end) - from + indent;
            let mut row = Row::from(vec![gutter, Span::styled(text.to_owned(), self.style)]);
            row.source_line = (self.wrap == Wrap::Exact).then_some(SourceLine { column: indent, continues: from > 0 });
            if let Some((code, line)) = self.syntax.clone() {
                row.highlight(column(from)..column(end), Highlight::Syntax { code, line, from });
            }
            for (cells, style) in &self.marks {
                row.highlight(column(cells.start)..column(cells.end), Highlight::Style(*style));
            }
            match self.ground {
                Some(ground) => row.with_background(ground, width),
                None => row,
            }
        })
    }
}
