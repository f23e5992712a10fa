//! The screen without a session.

use crush_domain::failure::Failure;
use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use super::{StatusInfo, logo};
use crate::theme::styles;
use crate::transcript::Note;
use crate::widgets::text::draw_lines;

const MAX_LISTED: usize = 12;

pub(crate) fn draw(frame: &mut Frame, area: Rect, status_info: &StatusInfo, warnings: &[String]) {
    let area = area.inner(Margin::new(2, 0));
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let mut lines = vec![status_info.folder(width), Line::default()];
    lines.extend(status_info.model(width));
    for warning in warnings {
        lines.push(Line::default());
        lines.extend(Note::warning(Failure::new(warning)).lines(width));
    }

    if lines.len() + logo::HEIGHT + 2 <= height && width >= logo::WIDTH {
        let mut logo = logo::large();
        logo[logo::HEIGHT - 2]
            .push_span(Span::styled(concat!("  crush-rs ", env!("CARGO_PKG_VERSION")), styles::MUTED));
        lines.splice(..0, [Line::default()].into_iter().chain(logo));
    }
    let room = height.saturating_sub(lines.len() + 2).min(MAX_LISTED);
    if room >= 2 {
        lines.push(Line::default());
        lines.extend(status_info.columns(width, room));
    }
    draw_lines(frame, area, &lines);
}
