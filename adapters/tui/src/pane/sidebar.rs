//! The column beside the transcript in a large window. It shows the session's title, model, usage and lists.

use ratatui::Frame;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::text::{Line, Span};

use super::status_info::StatusInfo;
use super::{logo, others};
use crate::keys::Scroll;
use crate::state::SessionSummary;
use crate::theme::styles;
use crate::widgets::text::{draw_lines, shorten, wrap_hanging};

/// The sidebar is as wide as the logo, with two columns on each side.
const WIDTH: u16 = logo::WIDTH as u16 + 4;
const TITLE_ROWS: usize = 2;
const MAX_LIST_ROWS: usize = 100;

/// Where the sidebar stands, and how far it is scrolled.
#[derive(Default)]
pub(crate) struct Sidebar {
    /// It is empty while the sidebar is hidden.
    area: Rect,
    top: usize,
    max_top: usize,
}

impl Sidebar {
    /// Takes the right edge of a window that is wide enough, and returns the rest.
    pub(crate) fn place_in(&mut self, window: Rect) -> Rect {
        let rest = Rect { width: window.width - WIDTH, ..window };
        self.area = Rect { x: rest.right(), width: WIDTH, ..window };
        rest
    }

    pub(crate) fn hide(&mut self) {
        self.area = Rect::ZERO;
    }

    pub(crate) fn contains(&self, at: Position) -> bool {
        self.area.contains(at)
    }

    /// Whether the sidebar is shown and has more rows than fit, which is the only reason to give it the focus.
    pub(crate) fn overflows(&self) -> bool {
        self.max_top > 0 && !self.area.is_empty()
    }

    pub(crate) fn scroll(&mut self, scroll: Scroll) {
        self.top = self.top.saturating_add_signed(scroll.rows(self.area.height.into())).min(self.max_top);
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame, status: &StatusInfo, others: &[SessionSummary], has_focus: bool) {
        let inside = self.area.inner(Margin::new(2, 1));
        let lines = content(status, others, inside.width.into());
        self.max_top = lines.len().saturating_sub(inside.height.into());
        self.top = self.top.min(self.max_top);

        frame.buffer_mut().set_style(self.area, styles::PANEL);
        draw_lines(frame, inside, &lines[self.top..]);
        if self.top < self.max_top {
            let row = Rect { y: inside.bottom(), height: 1, ..inside };
            frame.render_widget(Line::from(Span::styled("↓", styles::MUTED)).right_aligned(), row);
        }
        if has_focus {
            let left_edge = Rect { width: 1, ..self.area };
            for cell in left_edge.rows() {
                frame.render_widget(Span::styled("▎", styles::CODE), cell);
            }
        }
    }
}

fn content(status: &StatusInfo, others: &[SessionSummary], width: usize) -> Vec<Line<'static>> {
    // Wrapping between words leaves part of a row unused, so the title is cut somewhat short of its rows.
    let title = shorten(status.title(), width * TITLE_ROWS - width / 3);
    let mut lines = logo::large();
    lines.extend(wrap_hanging("".into(), &title, styles::STRONG, width).into_iter().take(TITLE_ROWS));
    lines.push(status.folder(width));
    lines.push(Line::default());
    lines.extend(status.model_lines(width));
    lines.extend(status.usage_lines(width));
    if !others.is_empty() {
        lines.push(Line::default());
        lines.extend(others::list(others, width));
    }
    for list in status.lists().each(width, MAX_LIST_ROWS) {
        lines.push(Line::default());
        lines.extend(list);
    }
    lines
}
