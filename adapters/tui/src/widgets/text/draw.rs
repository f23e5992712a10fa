//! Draws lines of text into a frame, with a fast path for text in which every character takes one cell.

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

/// Draws as many of `lines` as fit, from the top of `area`.
pub(crate) fn draw_lines<'a>(frame: &mut Frame, area: Rect, lines: impl IntoIterator<Item = &'a Line<'a>>) {
    for (line, row) in lines.into_iter().zip(area.rows()) {
        draw_line(line, row, frame.buffer_mut());
    }
}

/// Draws a line exactly as ratatui would. Ratatui spends most of a frame finding graphemes and their widths, so
/// simple text is written straight into the cells instead.
pub(crate) fn draw_line(line: &Line<'_>, row: Rect, buffer: &mut Buffer) {
    let row = row.intersection(buffer.area);
    if row.is_empty() || !can_draw_directly(line) {
        line.render(row, buffer);
        return;
    }
    let start = buffer.index_of(row.x, row.y);
    let cells = &mut buffer.content[start..start + usize::from(row.width)];
    if line.style != Style::new() {
        for cell in cells.iter_mut() {
            cell.set_style(line.style);
        }
    }
    let characters = line.spans.iter().flat_map(|span| span.content.chars().map(|c| (c, span.style)));
    for (cell, (character, style)) in cells.iter_mut().zip(characters) {
        cell.set_char(character).set_style(style);
    }
}

/// An empty line is left to ratatui too, because it does not apply the style of such a line.
fn can_draw_directly(line: &Line<'_>) -> bool {
    line.alignment.is_none()
        && line.spans.iter().all(has_one_cell_per_char)
        && line.spans.iter().any(|span| !span.content.is_empty())
}

/// Whether the span holds only printable ASCII, box-drawing characters and bullets.
fn has_one_cell_per_char(span: &Span<'_>) -> bool {
    span.content.chars().all(|c| matches!(c, ' '..='~' | '─'..='▟' | '•' | '·'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_drawn_as_ratatui_draws_it() {
        let boxes: String = ('─'..='▟').collect();
        for text in ["", "plain", "│ a • b · c", "宽 e\u{301}", "a\tb", &boxes] {
            for width in [0, 1, 4, 200] {
                for style in [Style::new(), Style::new().bold().on_red()] {
                    let line = Line::from(vec![Span::raw(text), Span::styled(text, Style::new().green())]).style(style);
                    let row = Rect::new(2, 1, width, 1);
                    let mut ours = Buffer::empty(Rect::new(0, 0, 190, 2));
                    let mut theirs = ours.clone();
                    draw_line(&line, row, &mut ours);
                    (&line).render(row, &mut theirs);
                    assert_eq!(ours, theirs, "{text:?} in {width}");
                }
            }
        }
    }
}
