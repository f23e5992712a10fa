//! The page that a screen shows before it has a session: the logo, the folder, the model and any warnings.

use crush_domain::failure::Failure;
use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use super::logo;
use super::status_info::StatusInfo;
use crate::theme::styles;
use crate::transcript::Note;
use crate::widgets::text::draw_lines;

const MAX_LIST_ROWS: usize = 12;

/// Draws the page. The logo and the lists are left out where there is no room for them.
pub(crate) fn draw(frame: &mut Frame, area: Rect, status: &StatusInfo, warnings: &[String]) {
    let area = area.inner(Margin::new(2, 0));
    let width = usize::from(area.width);
    let height = usize::from(area.height);
    let mut essentials = vec![status.folder(width), Line::default()];
    essentials.extend(status.model_lines(width));
    for warning in warnings {
        essentials.push(Line::default());
        essentials.extend(Note::warning(Failure::new(warning)).lines(width));
    }

    let mut lines = Vec::new();
    if essentials.len() + logo::HEIGHT + 2 <= height && width >= logo::WIDTH {
        lines.push(Line::default());
        lines.extend(logo_with_version());
    }
    lines.extend(essentials);
    let list_rows = height.saturating_sub(lines.len() + 2).min(MAX_LIST_ROWS);
    if list_rows >= 2 {
        lines.push(Line::default());
        lines.extend(status.lists().columns(width, list_rows));
    }
    draw_lines(frame, area, &lines);
}

fn logo_with_version() -> Vec<Line<'static>> {
    let mut logo = logo::large();
    logo[logo::HEIGHT - 2].push_span(Span::styled(concat!("  crush-rs ", env!("CARGO_PKG_VERSION")), styles::MUTED));
    logo
}
