//! Breaks text into rows that fit a width.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use super::sanitize::sanitize;
use super::width::{display_width, fitting_len};

/// Where a line that is too long is broken.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wrap {
    /// The line breaks between words, and the spaces at the break are dropped.
    Words,
    /// The line breaks at the edge, and every character is kept.
    Exact,
}

/// Returns the byte range of each row that sanitized `text` fills. The rows are found lazily, so a caller that takes
/// only a few does not pay for a long text.
pub(crate) fn wrap_ranges(text: &str, width: usize, wrap: Wrap) -> impl Iterator<Item = Range<usize>> {
    WrappedRows { text, width, wrap, rest_of_line: Some(line_at(text, 0)) }
}

/// Sanitizes `text` and wraps it between words with a hanging indent: `mark` stands before the first row, and the
/// other rows are indented by its width.
pub(crate) fn wrap_hanging(mark: Span<'static>, text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    let text = sanitize(text);
    let indent = display_width(&mark.content);
    let prefixes = std::iter::once(mark).chain(std::iter::repeat(Span::raw(" ".repeat(indent))));
    let mut lines = Vec::new();
    for (row, prefix) in wrap_ranges(&text, width.saturating_sub(indent), Wrap::Words).zip(prefixes) {
        lines.push(Line::from(vec![prefix, Span::styled(text[row].to_owned(), style)]));
    }
    lines
}

/// The iterator that [`wrap_ranges`] returns.
struct WrappedRows<'a> {
    text: &'a str,
    width: usize,
    wrap: Wrap,
    /// The bytes of the current line that are in no row yet. It is `None` after the last line.
    rest_of_line: Option<Range<usize>>,
}

impl Iterator for WrappedRows<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let Range { start, end } = self.rest_of_line.take()?;
        let row_break = first_break(&self.text[start..end], self.width, self.wrap);
        let next_start = start + row_break.end;
        if next_start < end {
            self.rest_of_line = Some(next_start..end);
        } else if end < self.text.len() {
            self.rest_of_line = Some(line_at(self.text, end + 1));
        }
        Some(start..start + row_break.start)
    }
}

/// Returns the bytes from `start` to the next newline, or to the end of `text`.
fn line_at(text: &str, start: usize) -> Range<usize> {
    let end = text[start..].find('\n').map_or(text.len(), |newline| start + newline);
    start..end
}

/// Returns the bytes that lie between the first row of `line` and the second. They are the spaces that are dropped,
/// so the range is often empty.
fn first_break(line: &str, width: usize, wrap: Wrap) -> Range<usize> {
    let mut end = fitting_len(line, width);
    if end == 0 {
        // A row takes at least one grapheme, even if that is too wide, or wrapping would never finish.
        end = line.graphemes(true).next().map_or(0, str::len);
    }
    if wrap == Wrap::Exact || end == line.len() {
        return end..end;
    }
    // A word that would be split moves to the next row, unless it is the first word of this one.
    if !line[end..].starts_with(' ')
        && let Some(space) = line[..end].rfind(' ')
        && !line[..space].trim_start().is_empty()
    {
        end = space;
    }
    end..line.len() - line[end..].trim_start_matches(' ').len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, width: usize, wrap: Wrap) -> Vec<&str> {
        wrap_ranges(text, width, wrap).map(|row| &text[row]).collect()
    }

    #[test]
    fn words_wrap_at_spaces_and_long_ones_at_the_edge() {
        assert_eq!(wrapped("one two three\n\nabcdefghij", 7, Wrap::Words), ["one two", "three", "", "abcdefg", "hij"]);
        assert_eq!(wrapped("한국어 말", 5, Wrap::Words), ["한국", "어 말"]);
        assert_eq!(wrapped("한국", 0, Wrap::Words), ["한", "국"]);
    }

    #[test]
    fn exact_rows_lose_nothing_and_split_no_grapheme() {
        let pieces = ["a", " ", "한", "e\u{301}", "👩‍👩‍👧", "🇰🇷"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let text: String = (0..30).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let width = random.usize(2..12);
            let rows = wrapped(&text, width, Wrap::Exact);
            assert!(rows.iter().all(|row| display_width(row) <= width));
            assert!(rows.iter().flat_map(|row| row.graphemes(true)).eq(text.graphemes(true)));
        }
    }
}
