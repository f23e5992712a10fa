//! Lines of output, code or diff, each behind a gutter, that can be laid out at any width.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::text::{Wrap, cells, clean, rows};

#[derive(Default)]
pub(crate) struct Listing(Vec<Entry>);

struct Entry {
    gutter: Span<'static>,
    text: String,
    style: Style,
    wrap: Wrap,
}

impl Listing {
    pub(crate) fn push(&mut self, gutter: Span<'static>, text: &str, style: Style, wrap: Wrap) {
        self.0.push(Entry { gutter, text: clean(text).into_owned(), style, wrap });
    }

    pub(crate) fn prose(&mut self, text: &str, style: Style) {
        self.push(Span::default(), text, style, Wrap::Words);
    }

    pub(crate) fn verbatim(&mut self, text: &str, style: Style) {
        text.lines().for_each(|line| self.push(Span::default(), line, style, Wrap::Exact));
    }

    pub(crate) fn blank(&mut self) {
        self.prose("", Style::new());
    }

    pub(crate) fn lines(&self, width: usize) -> Vec<Line<'static>> {
        self.0.iter().flat_map(|entry| entry.lines(width)).collect()
    }

    /// The first `max_rows` rows, and how many entries they leave out or cut short.
    pub(crate) fn start(&self, width: usize, max_rows: usize) -> (Vec<Line<'static>>, usize) {
        let mut lines = Vec::new();
        for (index, entry) in self.0.iter().enumerate() {
            for line in entry.lines(width) {
                if lines.len() == max_rows {
                    return (lines, self.0.len() - index);
                }
                lines.push(line);
            }
        }
        (lines, 0)
    }
}

impl Entry {
    fn lines(&self, width: usize) -> impl Iterator<Item = Line<'static>> {
        // In a very narrow window the text matters more than its gutter.
        let crowded = cells(&self.gutter.content) + 4 > width;
        let gutter = if crowded { Span::default() } else { self.gutter.clone() };
        let indent = cells(&gutter.content);
        let gutters = std::iter::once(gutter).chain(std::iter::repeat_with(move || Span::raw(" ".repeat(indent))));
        rows(&self.text, width - indent, self.wrap)
            .zip(gutters)
            .map(|(row, gutter)| Line::from(vec![gutter, Span::styled(self.text[row].to_owned(), self.style)]))
    }
}
