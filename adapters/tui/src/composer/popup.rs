//! Draws the popup that lists the paths matching an `@`.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear};

use crate::theme::styles;
use crate::widgets::text::{display_width, draw_lines, shorten, shorten_start};

const MAX_ROWS: usize = 10;
const MIN_WIDTH: usize = 24;
const MAX_WIDTH: usize = 100;
/// The border and one space stand on each side of a path.
const SIDE_COLUMNS: u16 = 2;
/// The top and the bottom border together take this many rows.
const BORDER_ROWS: u16 = 2;
/// A path is cut at this width while it is sanitized, before its start is cut to fit the popup.
const MAX_PATH_WIDTH: usize = 4096;

/// Draws the popup just above the row `bottom`, with its text starting at the column `x` if there is room. The list is
/// scrolled so that the match at the index `selected` is in view.
pub(super) fn draw_popup(frame: &mut Frame, matches: &[String], selected: usize, x: u16, bottom: u16) {
    let row_count = matches.len().clamp(1, MAX_ROWS).min(bottom.saturating_sub(BORDER_ROWS).into());
    let first_visible = (selected + 1).saturating_sub(row_count);
    let visible = matches.iter().enumerate().skip(first_visible).take(row_count);

    let screen_width = frame.area().width;
    let widest_path = visible.clone().map(|(_, path)| display_width(path)).max().unwrap_or(0);
    let wanted_width = (widest_path + usize::from(2 * SIDE_COLUMNS)).clamp(MIN_WIDTH, MAX_WIDTH);
    let width = (wanted_width as u16).min(screen_width);
    let height = (row_count as u16 + BORDER_ROWS).min(bottom);
    let left = x.saturating_sub(SIDE_COLUMNS).min(screen_width - width);
    let area = Rect::new(left, bottom - height, width, height);

    let path_width = usize::from(width.saturating_sub(2 * SIDE_COLUMNS));
    let mut lines: Vec<_> = visible.map(|(index, path)| path_line(path, path_width, index == selected)).collect();
    if matches.is_empty() {
        lines.push(Line::styled(" Looking for files…", styles::MUTED));
    }

    let block = Block::bordered().border_type(BorderType::Rounded).border_style(styles::SUBTLE);
    let inside = block.inner(area);
    frame.render_widget(Clear, area);
    frame.render_widget(block, area);
    draw_lines(frame, inside, &lines);
}

/// Shows a path in `width` cells with a space on each side. Its folders are dimmed unless it is selected.
fn path_line(path: &str, width: usize, is_selected: bool) -> Line<'static> {
    let path = shorten_start(&shorten(path, MAX_PATH_WIDTH), width);
    let name_start = path.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1);
    let (folders, name) = path.split_at(name_start);
    let padding = " ".repeat(width.saturating_sub(display_width(&path)));
    let folders_style = if is_selected { styles::SELECTED } else { styles::MUTED };
    let name_style = if is_selected { styles::SELECTED } else { styles::TEXT };
    Line::from(vec![
        Span::styled(format!(" {folders}"), folders_style),
        Span::styled(format!("{name}{padding} "), name_style),
    ])
}
