//! What takes the sidebar's place in a compact window: one row, and the details under it.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Padding};

use super::{Facts, logo};
use crate::dialog::{BORDER_COLUMNS, BORDER_ROWS};
use crate::ink;
use crate::text::{cells, counted, draw_lines, shorten};

const SHORTEST_TITLE: usize = 18;
const MAX_DETAILS_HEIGHT: u16 = 20;
const SEPARATOR: &str = " · ";

pub(crate) fn line(facts: &Facts, details_key: &str, width: usize) -> Line<'static> {
    let mut line = if width >= 40 { logo::small() } else { Line::default() };
    line.extend((width >= 40).then(|| Span::raw("  ")));
    let width = width - line.width();
    let mut all = vec![(facts.folder(24).to_string(), ink::MUTED)];
    all.extend(facts.model.map(|view| (shorten(view.model.display_name(), 28), ink::MUTED)));
    let errors: usize = facts.workspace.language_servers.iter().map(|server| server.errors).sum();
    all.extend((errors > 0).then(|| (counted(errors, "error"), ink::BAD)));
    all.extend(facts.context().map(|(_, share, style)| (share, style)));
    all.push((facts.credits().unwrap_or_else(|| facts.cost()), ink::MUTED));
    all.extend((width >= 60 && !details_key.is_empty()).then(|| (details_key.to_owned(), ink::MUTED.bold())));
    // The first give way in a narrow window.
    let size = |all: &[(String, _)]| all.iter().map(|(text, _)| cells(text) + cells(SEPARATOR)).sum::<usize>();
    while all.len() > 2 && size(&all) + SHORTEST_TITLE > width {
        all.remove(0);
    }
    let room = width.saturating_sub(size(&all));
    let title = shorten(facts.chat.map_or("", |chat| &chat.session.title), room);
    let gap = " ".repeat((width + cells(SEPARATOR)).saturating_sub(size(&all) + cells(&title)));
    line.push_span(Span::styled(title, ink::STRONG));
    for (index, (text, style)) in all.into_iter().enumerate() {
        line.push_span(if index == 0 { Span::raw(gap.clone()) } else { Span::styled(SEPARATOR, ink::SUBTLE) });
        line.push_span(Span::styled(text, style));
    }
    line
}

/// Covers the top of `area`.
pub(crate) fn draw_details(frame: &mut Frame, area: Rect, facts: &Facts) {
    let width = usize::from(area.width.saturating_sub(BORDER_COLUMNS));
    let height = usize::from(area.height.min(MAX_DETAILS_HEIGHT).saturating_sub(BORDER_ROWS));
    let mut lines = [vec![facts.folder(width)], facts.model(width), facts.usage(width.min(32))].concat();
    lines.push(Line::default());
    lines.extend(facts.columns(width, height.saturating_sub(lines.len())));
    let area = Rect { height: (lines.len().min(height) as u16 + BORDER_ROWS).min(area.height), ..area };
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(ink::SUBTLE);
    let block = block.padding(Padding::horizontal(1));
    frame.render_widget(Clear, area);
    draw_lines(frame, block.inner(area), &lines);
    frame.render_widget(block, area);
}
