//! A box of scrolling text above a few rows that stay put.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{BORDER_COLUMNS, BORDER_ROWS, draw_box};
use crate::keys::Scroll;
use crate::syntax::HighlightedCode;
use crate::theme::styles;
use crate::widgets::listing::Listing;
use crate::widgets::row::Row;
use crate::widgets::text::draw_lines;

pub(super) struct Pager {
    pub max_width: u16,
    /// Whether it is as tall as the screen, however short its text.
    pub fills_screen: bool,
    pub uncolored: Vec<HighlightedCode>,
    title: String,
    listing: Listing,
    /// The listing at `width`.
    lines: Vec<Row>,
    width: Option<u16>,
    height: usize,
    top: usize,
}

impl Pager {
    pub(super) fn new(title: String, listing: Listing, max_width: u16) -> Self {
        let (lines, uncolored) = Default::default();
        Self { max_width, fills_screen: false, uncolored, title, listing, lines, width: None, height: 0, top: 0 }
    }

    pub(super) fn show(&mut self, listing: Listing) {
        (self.listing, self.width) = (listing, None);
    }

    pub(super) fn scroll(&mut self, scroll: Scroll) {
        self.top = self.top.saturating_add_signed(scroll.rows(self.height)).min(self.last_top());
    }

    fn last_top(&self) -> usize {
        self.lines.len().saturating_sub(self.height)
    }

    /// `footer` makes the fixed rows for a width and a greatest height. Returns where they are.
    pub(super) fn draw(
        &mut self,
        frame: &mut Frame,
        screen: Rect,
        footer: impl FnOnce(u16, u16) -> Vec<Line<'static>>,
    ) -> Rect {
        let outer_width = self.max_width.min(screen.width);
        let (width, room) = (outer_width.saturating_sub(BORDER_COLUMNS), screen.height.saturating_sub(BORDER_ROWS));
        if self.width.replace(width) != Some(width) {
            self.lines = self.listing.rows(width.into());
        }
        let footer = footer(width, room / 2);
        let footer_rows = (footer.len() as u16).min(room);
        let gap = u16::from(footer_rows > 0 && room > footer_rows + 3);
        self.height =
            if self.fills_screen { usize::MAX } else { self.lines.len() }.min((room - footer_rows - gap).into());
        self.top = self.top.min(self.last_top());

        let height = self.height as u16;
        let inside = draw_box(frame, screen, &self.title, (outer_width, height + gap + footer_rows + BORDER_ROWS));
        for (line, row) in self.lines[self.top..].iter().zip(Rect { height, ..inside }.rows()) {
            line.draw(frame.buffer_mut(), row, &mut self.uncolored);
        }
        if self.last_top() > 0 {
            let (end, total) = (self.top + self.height, self.lines.len());
            let (arrow, style) = if end < total { ("↓", styles::WARNING.bold()) } else { ("↑", styles::MUTED) };
            let border = Rect { y: inside.bottom(), height: 1, ..inside }.intersection(screen);
            frame.render_widget(
                Line::from(Span::styled(format!(" {arrow} {end}/{total} "), style)).right_aligned(),
                border,
            );
        }
        let area = Rect { y: inside.y + height + gap, height: footer_rows, ..inside };
        draw_lines(frame, area, &footer);
        area
    }
}
