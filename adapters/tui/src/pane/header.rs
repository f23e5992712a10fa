//! What takes the sidebar's place in a compact window: one row, and the details under it.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Padding};

use super::{StatusInfo, logo};
use crate::dialog::{BORDER_COLUMNS, BORDER_ROWS};
use crate::theme::styles;
use crate::widgets::text::{display_width, draw_lines, pluralize, shorten};

const SHORTEST_TITLE: usize = 18;
const MAX_DETAILS_HEIGHT: u16 = 20;
const SEPARATOR: &str = " · ";

pub(crate) fn line(status_info: &StatusInfo, details_key: &str, width: usize) -> Line<'static> {
    let mut line = if width >= 40 { logo::small() } else { Line::default() };
    line.extend((width >= 40).then(|| Span::raw("  ")));
    let width = width - line.width();
    let mut all = vec![(status_info.folder(24).to_string(), styles::MUTED)];
    all.extend(status_info.model.map(|view| (shorten(view.model.display_name(), 28), styles::MUTED)));
    let errors: usize = status_info.workspace.language_servers.iter().map(|server| server.errors).sum();
    all.extend((errors > 0).then(|| (pluralize(errors, "error"), styles::BAD)));
    all.extend(status_info.context().map(|(_, share, style)| (share, style)));
    all.push((status_info.credits().unwrap_or_else(|| status_info.cost()), styles::MUTED));
    all.extend((width >= 60 && !details_key.is_empty()).then(|| (details_key.to_owned(), styles::MUTED.bold())));
    // The first give way in a narrow window.
    let size =
        |all: &[(String, _)]| all.iter().map(|(text, _)| display_width(text) + display_width(SEPARATOR)).sum::<usize>();
    while all.len() > 2 && size(&all) + SHORTEST_TITLE > width {
        all.remove(0);
    }
    let room = width.saturating_sub(size(&all));
    let title = shorten(status_info.chat.map_or("", |chat| &chat.session.title), room);
    let gap = " ".repeat((width + display_width(SEPARATOR)).saturating_sub(size(&all) + display_width(&title)));
    line.push_span(Span::styled(title, styles::STRONG));
    for (index, (text, style)) in all.into_iter().enumerate() {
        line.push_span(if index == 0 { Span::raw(gap.clone()) } else { Span::styled(SEPARATOR, styles::SUBTLE) });
        line.push_span(Span::styled(text, style));
    }
    line
}

/// Covers the top of `area`.
pub(crate) fn draw_details(frame: &mut Frame, area: Rect, status_info: &StatusInfo) {
    let width = usize::from(area.width.saturating_sub(BORDER_COLUMNS));
    let height = usize::from(area.height.min(MAX_DETAILS_HEIGHT).saturating_sub(BORDER_ROWS));
    let mut lines =
        [vec![status_info.folder(width)], status_info.model(width), status_info.usage(width.min(32))].concat();
    lines.push(Line::default());
    lines.extend(status_info.columns(width, height.saturating_sub(lines.len())));
    let area = Rect { height: (lines.len().min(height) as u16 + BORDER_ROWS).min(area.height), ..area };
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(styles::SUBTLE);
    let block = block.padding(Padding::horizontal(1));
    frame.render_widget(Clear, area);
    draw_lines(frame, block.inner(area), &lines);
    frame.render_widget(block, area);
}
