//! Lines of output, code or diff, each behind a gutter, that can be laid out at any width.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::Span;

use crate::ink;
use crate::row::{Piece, Row, Wash};
use crate::syntax::Code;
use crate::text::{Wrap, cells, clean, columns, rows};

#[derive(Default)]
pub(crate) struct Listing(Vec<(Entry, Option<Entry>)>);

#[derive(Clone)]
pub(crate) struct Entry {
    gutter: Span<'static>,
    text: String,
    style: Style,
    wrap: Wrap,
    /// The line of code that it is.
    pub syntax: Option<(Code, usize)>,
    pub ground: Option<Style>,
    /// Cells that stand out.
    pub marks: Vec<(Range<usize>, Style)>,
}

impl Listing {
    pub(crate) fn add(&mut self, entry: Entry) {
        self.0.push((entry, None));
    }

    pub(crate) fn side_by_side(&mut self, left: Entry, right: Entry) {
        self.0.push((left, Some(right)));
    }

    pub(crate) fn push(&mut self, gutter: Span<'static>, text: &str, style: Style, wrap: Wrap) {
        self.add(Entry::new(gutter, text, style, wrap));
    }

    pub(crate) fn prose(&mut self, text: &str, style: Style) {
        self.push(Span::default(), text, style, Wrap::Words);
    }

    pub(crate) fn verbatim(&mut self, text: &str, style: Style) {
        text.lines().for_each(|line| self.push(Span::default(), line, style, Wrap::Exact));
    }

    /// The lines of a file of this `name`, each behind the gutter for its index.
    pub(crate) fn code(&mut self, name: &str, text: &str, gutter: impl Fn(usize) -> Span<'static>) {
        let text = clean(text.strip_suffix('\n').unwrap_or(text)) + "\n";
        let code = Code::of_file(name, &text);
        for (index, line) in text.lines().enumerate() {
            let entry = Entry::new(gutter(index), line, ink::TEXT, Wrap::Exact);
            self.add(Entry { syntax: Some((code.clone(), index)), ..entry });
        }
    }

    pub(crate) fn blank(&mut self) {
        self.prose("", Style::new());
    }

    pub(crate) fn rows(&self, width: usize) -> Vec<Row> {
        self.start(width, usize::MAX).0
    }

    /// The first `max_rows` rows, and how many entries they leave out or cut short.
    pub(crate) fn start(&self, width: usize, max_rows: usize) -> (Vec<Row>, usize) {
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
            let shown = columns(&entry.text, from..from + width);
            let is_cut = entry.text.len() > columns(&entry.text, 0..from + width).len();
            let shown =
                if is_cut { format!("{}…", columns(shown, 0..width.saturating_sub(1))) } else { shown.into() };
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
        self.0.iter().map(|(entry, _)| cells(&entry.text)).max().unwrap_or(0)
    }
}

fn beside<'a>(left: &'a Entry, right: &'a Entry, width: usize) -> impl Iterator<Item = Row> + 'a {
    let half = width.saturating_sub(1) / 2;
    let (mut lefts, mut rights) = (left.rows(half), right.rows(half));
    std::iter::from_fn(move || match (lefts.next(), rights.next()) {
        (None, None) => None,
        (one, other) => Some(one.unwrap_or_default().then(half + 1, other.unwrap_or_default())),
    })
}

impl Entry {
    pub(crate) fn new(gutter: Span<'static>, text: &str, style: Style, wrap: Wrap) -> Self {
        Self { gutter, text: clean(text).into_owned(), style, wrap, syntax: None, ground: None, marks: Vec::new() }
    }

    fn rows(&self, width: usize) -> impl Iterator<Item = Row> {
        // In a very narrow window the text matters more than its gutter.
        let crowded = cells(&self.gutter.content) + 4 > width;
        let gutter = if crowded { Span::default() } else { self.gutter.clone() };
        let indent = cells(&gutter.content);
        let gutters = std::iter::once(gutter).chain(std::iter::repeat_with(move || Span::raw(" ".repeat(indent))));
        let mut end = 0;
        rows(&self.text, width - indent, self.wrap).zip(gutters).map(move |(bytes, gutter)| {
            let text = &self.text[bytes];
            let from = end;
            end += cells(text);
            let column = |cell: usize| cell.clamp(from, end) - from + indent;
            let mut row = Row::from(vec![gutter, Span::styled(text.to_owned(), self.style)]);
            row.piece = (self.wrap == Wrap::Exact).then_some(Piece { column: indent, continues: from > 0 });
            if let Some((code, line)) = self.syntax.clone() {
                row.wash(column(from)..column(end), Wash::Syntax { code, line, from });
            }
            for (cells, style) in &self.marks {
                row.wash(column(cells.start)..column(cells.end), Wash::Style(*style));
            }
            match self.ground {
                Some(ground) => row.on(ground, width),
                None => row,
            }
        })
    }
}
