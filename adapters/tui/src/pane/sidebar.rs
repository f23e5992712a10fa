//! Where a session stands, beside its transcript.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use super::{StatusInfo, logo};
use crate::keys::Scroll;
use crate::theme::styles;
use crate::widgets::text::{draw_lines, shorten, wrap_hanging};

const TITLE_ROWS: usize = 2;
const MAX_LISTED: usize = 100;

#[derive(Default)]
pub(crate) struct Sidebar {
    /// Empty while it is not shown.
    pub area: Rect,
    top: usize,
    last_top: usize,
}

impl Sidebar {
    /// The logo, and two columns on each side.
    pub(crate) const WIDTH: u16 = logo::WIDTH as u16 + 4;

    pub(crate) fn overflows(&self) -> bool {
        self.last_top > 0 && !self.area.is_empty()
    }

    pub(crate) fn scroll(&mut self, scroll: Scroll) {
        self.top = self.top.saturating_add_signed(scroll.rows(self.area.height.into())).min(self.last_top);
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame, status_info: &StatusInfo, focused: bool) {
        let inside = self.area.inner(Margin::new(2, 1));
        let width = usize::from(inside.width);
        let title = shorten(status_info.chat.map_or("", |chat| &chat.session.title), width * TITLE_ROWS - width / 3);
        let mut lines = logo::large();
        lines.extend(wrap_hanging("".into(), &title, styles::STRONG, width).into_iter().take(TITLE_ROWS));
        lines.extend(
            [vec![status_info.folder(width), Line::default()], status_info.model(width), status_info.usage(width)]
                .concat(),
        );
        for list in status_info.lists(width, MAX_LISTED) {
            lines.extend([Line::default()].into_iter().chain(list));
        }
        self.last_top = lines.len().saturating_sub(inside.height.into());
        self.top = self.top.min(self.last_top);

        frame.buffer_mut().set_style(self.area, styles::PANEL);
        draw_lines(frame, inside, &lines[self.top..]);
        if self.top < self.last_top {
            let row = Rect { y: inside.bottom(), height: 1, ..inside };
            frame.render_widget(Line::from(Span::styled("↓", styles::MUTED)).right_aligned(), row);
        }
        for row in (Rect { width: focused.into(), ..self.area }).rows() {
            frame.render_widget(Span::styled("▎", styles::CODE), row);
        }
    }
}
