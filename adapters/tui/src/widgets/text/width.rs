//! Measures text in terminal cells, and cuts it to fit a width.

use std::ops::Range;

use crush_domain::text::head;
use ratatui::buffer::CellWidth;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;

use super::sanitize::sanitize;

/// [`shorten`] reads no more of a text than this, so that a huge text costs no more than a long one.
const MAX_SHORTENED_BYTES: usize = 4096;

/// Returns how many cells a sanitized line takes on the screen.
pub(crate) fn display_width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(grapheme_width).sum() }
}

fn grapheme_width(grapheme: &str) -> usize {
    if grapheme.len() == 1 { 1 } else { grapheme.cell_width().into() }
}

/// Returns the length in bytes of the longest prefix of `text` that fits in `width` cells.
pub(super) fn fitting_len(text: &str, width: usize) -> usize {
    // The shortcut for ASCII checks one byte more than fits, because a combining mark may follow the last letter.
    if text.as_bytes()[..text.len().min(width + 1)].is_ascii() {
        return text.len().min(width);
    }
    let mut used = 0;
    for (offset, grapheme) in text.grapheme_indices(true) {
        used += grapheme_width(grapheme);
        if used > width {
            return offset;
        }
    }
    text.len()
}

/// Returns the part of a sanitized line that lies in `columns`. The range may end at `usize::MAX`.
pub(crate) fn slice_columns(text: &str, columns: Range<usize>) -> &str {
    let end_column = columns.end.min(text.len() * 2);
    let text = &text[..fitting_len(text, end_column)];
    &text[fitting_len(text, columns.start)..]
}

/// Sanitizes `text` and makes it one line of at most `width` cells. The line ends in `…` if it was cut.
pub(crate) fn shorten(text: &str, width: usize) -> String {
    let start = head(text, MAX_SHORTENED_BYTES);
    let line = sanitize(start).replace('\n', " ");
    if start.len() == text.len() && fitting_len(&line, width) == line.len() {
        return line;
    }
    if width == 0 {
        return String::new();
    }
    format!("{}…", &line[..fitting_len(&line, width - 1)])
}

/// Cuts the start off a sanitized line until it fits in `width` cells. This suits a path, whose end matters most.
pub(crate) fn shorten_start(line: &str, width: usize) -> String {
    if display_width(line) <= width {
        return line.to_owned();
    }
    let mut start = line.len();
    // The ellipsis takes the first cell.
    let mut used = 1;
    for (offset, grapheme) in line.grapheme_indices(true).rev() {
        used += grapheme_width(grapheme);
        if used > width {
            break;
        }
        start = offset;
    }
    if start == line.len() { String::new() } else { format!("…{}", &line[start..]) }
}

/// Fills a row of `width` cells with one styled text at its left edge and another at its right edge. Both are
/// sanitized. The right text gets at most half of the row, and the left text gets what remains.
pub(crate) fn justify(left: (&str, Style), right: (&str, Style), width: usize) -> Vec<Span<'static>> {
    let (left_text, left_style) = left;
    let (right_text, right_style) = right;
    let right_text = shorten(right_text, width / 2);
    let right_width = display_width(&right_text);
    let min_gap = if right_text.is_empty() { 0 } else { 1 };
    let left_text = shorten(left_text, width.saturating_sub(right_width + min_gap));
    let gap = " ".repeat(width.saturating_sub(display_width(&left_text) + right_width));
    vec![Span::styled(left_text + &gap, left_style), Span::styled(right_text, right_style)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_counts_cells() {
        assert_eq!(shorten("한국어", 6), "한국어");
        assert_eq!(shorten("한국어", 4), "한…");
        assert_eq!(shorten("a\n\x1b", 9), "a ␛");
        assert_eq!(shorten("abc", 0), "");
    }
}
