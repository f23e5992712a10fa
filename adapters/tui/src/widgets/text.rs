//! Cleaning, measuring and wrapping text. Widths are in cells, and cuts fall between graphemes.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crush_domain::text::{head, printable};
use ratatui::buffer::Buffer;
use ratatui::buffer::CellWidth;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::{Frame, widgets::Widget};
use unicode_segmentation::UnicodeSegmentation;

/// Outside text as it may be drawn. Newlines stay.
pub(crate) fn sanitize(text: &str) -> Cow<'_, str> {
    let text = printable(text);
    if text.contains('\t') { Cow::Owned(text.replace('\t', "    ")) } else { text }
}

/// Drops the sequences with which a command colours its output and erases lines.
pub(crate) fn strip_colors(output: &str) -> String {
    let mut pieces = output.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.trim_start_matches(|c| matches!(c, '0'..=';')).strip_prefix(['m', 'K']) {
            Some(rest) => plain.push_str(rest),
            None => plain.extend(["\x1b[", piece]),
        }
    }
    plain
}

/// A command's output as a terminal would have left it, where a progress bar writes over its line.
pub(crate) fn plain_output(output: &str) -> String {
    let plain = strip_colors(output);
    let lines = plain.trim_end().lines().filter_map(|line| line.trim_end_matches('\r').rsplit('\r').next());
    lines.collect::<Vec<_>>().join("\n")
}

pub(crate) fn display_width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(grapheme_cells).sum() }
}

fn grapheme_cells(grapheme: &str) -> usize {
    if grapheme.len() == 1 { 1 } else { grapheme.cell_width().into() }
}

/// The length in bytes of the longest start of `text` that fits in `width`.
fn fitting(text: &str, width: usize) -> usize {
    // One byte more, since a combining mark may follow.
    if text.as_bytes()[..text.len().min(width + 1)].is_ascii() {
        return text.len().min(width);
    }
    let mut used = 0;
    let overflows = |(_, grapheme): &(usize, &str)| {
        used += grapheme_cells(grapheme);
        used > width
    };
    text.grapheme_indices(true).find(overflows).map_or(text.len(), |(at, _)| at)
}

/// The graphemes of `text` that lie in these columns.
pub(crate) fn slice_columns(text: &str, columns: Range<usize>) -> &str {
    let text = &text[..fitting(text, columns.end.min(text.len() * 2))];
    &text[fitting(text, columns.start)..]
}

/// Outside text as one line of at most `width` cells.
pub(crate) fn shorten(text: &str, width: usize) -> String {
    let start = head(text, 4096);
    let line = sanitize(start).replace('\n', " ");
    if start.len() == text.len() && fitting(&line, width) == line.len() {
        return line;
    }
    width.checked_sub(1).map_or_else(String::new, |room| format!("{}…", &line[..fitting(&line, room)]))
}

/// The end of a clean line, such as a path, in at most `width` cells.
pub(crate) fn shorten_start(line: &str, width: usize) -> String {
    let mut used = 0;
    let fits = |(_, grapheme): &(usize, &str)| {
        used += grapheme_cells(grapheme);
        used < width
    };
    match line.grapheme_indices(true).rev().take_while(fits).last() {
        _ if display_width(line) <= width => line.to_owned(),
        Some((start, _)) => format!("…{}", &line[start..]),
        None => String::new(),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wrap {
    /// Between words, dropping the spaces there.
    Words,
    /// At the edge, keeping every character.
    Exact,
}

/// The rows that clean `text` fills, found as they are asked for.
pub(crate) fn wrap_ranges(text: &str, width: usize, wrap: Wrap) -> impl Iterator<Item = Range<usize>> {
    let mut offset = 0;
    text.split('\n').flat_map(move |line| {
        let base = offset;
        offset += line.len() + 1;
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let start = next?;
            let rest = &line[start..];
            let mut end = match fitting(rest, width) {
                0 => rest.graphemes(true).next().map_or(0, str::len),
                end => end,
            };
            let mut after = end;
            if wrap == Wrap::Words && end < rest.len() {
                if !rest[end..].starts_with(' ') {
                    let space = rest[..end].rfind(' ').filter(|&at| !rest[..at].trim_start().is_empty());
                    end = space.unwrap_or(end);
                }
                after = rest.len() - rest[end..].trim_start_matches(' ').len();
            }
            next = (after < rest.len()).then_some(start + after);
            Some(base + start..base + start + end)
        })
    })
}

/// Wraps outside text between words, with `mark` before the first row and its width before the others.
pub(crate) fn wrap_hanging(mark: Span<'static>, text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    let (text, indent) = (sanitize(text), display_width(&mark.content));
    let marks = std::iter::once(mark).chain(std::iter::repeat(Span::raw(" ".repeat(indent))));
    let rows = wrap_ranges(&text, width.saturating_sub(indent), Wrap::Words);
    rows.zip(marks).map(|(row, mark)| Line::from(vec![mark, Span::styled(text[row].to_owned(), style)])).collect()
}

/// A row with `right` at its end, and as much of `left` as then fits. `right` gets half at most.
pub(crate) fn justify(left: (&str, Style), right: (&str, Style), width: usize) -> Vec<Span<'static>> {
    let end = shorten(right.0, width / 2);
    let start = shorten(left.0, width.saturating_sub(display_width(&end) + usize::from(!end.is_empty())));
    let gap = " ".repeat(width.saturating_sub(display_width(&start) + display_width(&end)));
    vec![Span::styled(start + &gap, left.1), Span::styled(end, right.1)]
}

/// Draws lines from the top of `area`, as many as fit.
pub(crate) fn draw_lines<'a>(frame: &mut Frame, area: Rect, lines: impl IntoIterator<Item = &'a Line<'a>>) {
    for (line, row) in lines.into_iter().zip(area.rows()) {
        draw_line(line, row, frame.buffer_mut());
    }
}

/// As ratatui does. Most of a frame's time would go to finding graphemes and widths, which plain text does without.
pub(crate) fn draw_line(line: &Line<'_>, row: Rect, buffer: &mut Buffer) {
    let row = row.intersection(buffer.area);
    let is_plain = |span: &Span<'_>| span.content.chars().all(|c| matches!(c, ' '..='~' | '─'..='▟' | '•' | '·'));
    if row.is_empty()
        || line.alignment.is_some()
        || !line.spans.iter().all(is_plain)
        || line.spans.iter().all(|span| span.content.is_empty())
    {
        return line.render(row, buffer);
    }
    let start = buffer.index_of(row.x, row.y);
    let cells = &mut buffer.content[start..start + usize::from(row.width)];
    if line.style != Style::new() {
        cells.iter_mut().for_each(|cell| _ = cell.set_style(line.style));
    }
    let characters = line.spans.iter().flat_map(|span| span.content.chars().map(|c| (c, span.style)));
    cells.iter_mut().zip(characters).for_each(|(cell, (c, style))| _ = cell.set_char(c).set_style(style));
}

/// What paths are shown relative to.
#[derive(Debug, Clone, Default)]
pub(crate) struct BaseDirs {
    pub cwd: Option<PathBuf>,
    pub home: Option<PathBuf>,
}

impl BaseDirs {
    pub(crate) fn abbreviate(&self, path: &Path) -> String {
        let below = |base: &Option<PathBuf>| path.strip_prefix(base.as_ref()?).ok();
        match (below(&self.cwd), below(&self.home)) {
            (Some(rest), _) if !rest.as_os_str().is_empty() => rest.display().to_string(),
            (_, Some(rest)) if rest.as_os_str().is_empty() => "~".to_owned(),
            (_, Some(rest)) => format!("~/{}", rest.display()),
            _ => path.display().to_string(),
        }
    }
}

/// A number of tokens in at most four characters and a unit.
pub(crate) fn format_tokens(tokens: u64) -> String {
    match tokens {
        0..1000 => tokens.to_string(),
        1000..10_000 => format!("{}K", (tokens / 100) as f64 / 10.0),
        10_000..1_000_000 => format!("{}K", tokens / 1000),
        _ => format!("{}M", (tokens / 100_000) as f64 / 10.0),
    }
}

/// Such as `3 lines`.
pub(crate) fn pluralize(count: usize, noun: &str) -> String {
    let ending = if count == 1 {
        ""
    } else if noun.ends_with("ch") {
        "es"
    } else {
        "s"
    };
    format!("{count} {noun}{ending}")
}

/// A span of time in its largest one or two units.
pub(crate) fn format_duration(seconds: u64) -> String {
    match seconds {
        0..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        _ => format!("{}h {}m", seconds / 3600, seconds % 3600 / 60),
    }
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

    #[test]
    fn shortening_counts_cells() {
        assert_eq!(shorten("한국어", 6), "한국어");
        assert_eq!(shorten("한국어", 4), "한…");
        assert_eq!(shorten("a\n\x1b", 9), "a ␛");
        assert_eq!(shorten("abc", 0), "");
    }

    #[test]
    fn only_colours_are_dropped_from_output() {
        assert_eq!(strip_colors("\x1b[1;31m\x1b[Kred\x1b[m \x1b[2J"), "red \x1b[2J");
    }

    #[test]
    fn a_line_is_drawn_as_ratatui_draws_it() {
        let boxes: String = ('─'..='▟').collect();
        for text in ["", "plain", "│ a • b · c", "宽 e\u{301}", "a\tb", &boxes] {
            for width in [0, 1, 4, 200] {
                for style in [Style::new(), Style::new().bold().on_red()] {
                    let line = Line::from(vec![Span::raw(text), Span::styled(text, Style::new().green())]).style(style);
                    let [mut ours, mut theirs] = [(); 2].map(|()| Buffer::empty(Rect::new(0, 0, 190, 2)));
                    draw_line(&line, Rect::new(2, 1, width, 1), &mut ours);
                    (&line).render(Rect::new(2, 1, width, 1), &mut theirs);
                    assert_eq!(ours, theirs, "{text:?} in {width}");
                }
            }
        }
    }
}
