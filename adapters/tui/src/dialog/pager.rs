//! A box of scrolling text, above a footer that stays put. Most dialogs that are not lists are made of one.

use std::mem;

use ratatui::Frame;
use ratatui::layout::{Rect, Size};
use ratatui::text::{Line, Span};

use super::buttons::Buttons;
use super::frame::draw_box;
use crate::keys::Scroll;
use crate::pane::border::{BORDER_COLUMNS, BORDER_ROWS};
use crate::theme::styles;
use crate::widgets::listing::Listing;
use crate::widgets::row::Row;
use crate::widgets::syntax::HighlightedCode;
use crate::widgets::text::draw_lines;

/// A titled text, laid out for the width that it was last drawn at, and how far it is scrolled.
#[derive(Default)]
pub(super) struct Pager {
    title: String,
    listing: Listing,
    max_width: u16,
    /// Whether the box is as tall as the screen, however short its text.
    fills_screen: bool,
    rows: Vec<Row>,
    /// The width that `rows` were laid out for. It is `None` when they are out of date.
    layout_width: Option<u16>,
    visible_rows: usize,
    top: usize,
    uncolored: Vec<HighlightedCode>,
}

impl Pager {
    pub(super) fn new(title: &str, listing: Listing, max_width: u16) -> Self {
        Self { title: title.to_owned(), listing, max_width, ..Self::default() }
    }

    pub(super) fn show(&mut self, listing: Listing) {
        self.listing = listing;
        self.layout_width = None;
    }

    pub(super) fn set_max_width(&mut self, max_width: u16) {
        self.max_width = max_width;
    }

    pub(super) fn fills_screen(&self) -> bool {
        self.fills_screen
    }

    pub(super) fn toggle_full_screen(&mut self) {
        self.fills_screen = !self.fills_screen;
    }

    pub(super) fn scroll(&mut self, scroll: Scroll) {
        self.top = self.top.saturating_add_signed(scroll.rows(self.visible_rows)).min(self.max_top());
    }

    fn max_top(&self) -> usize {
        self.rows.len().saturating_sub(self.visible_rows)
    }

    /// Returns the code that was drawn without colours since the last call.
    pub(super) fn take_uncolored(&mut self) -> Vec<HighlightedCode> {
        mem::take(&mut self.uncolored)
    }

    pub(super) fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.draw_with_footer(frame, screen, &[]);
    }

    /// The buttons may take up to half of the height.
    pub(super) fn draw_with_buttons(&mut self, frame: &mut Frame, screen: Rect, buttons: &Buttons) {
        let room = self.room_in(screen);
        self.draw_with_footer(frame, screen, &buttons.lines(room.width, room.height / 2));
    }

    /// Draws the box with `footer` under the text, and returns where the footer is.
    pub(super) fn draw_with_footer(&mut self, frame: &mut Frame, screen: Rect, footer: &[Line<'static>]) -> Rect {
        let room = self.room_in(screen);
        if self.layout_width != Some(room.width) {
            self.layout_width = Some(room.width);
            self.rows = self.listing.rows(room.width.into());
        }
        let footer_rows = (footer.len() as u16).min(room.height);
        let gap = u16::from(footer_rows > 0 && room.height > footer_rows + 3);
        let max_text_rows = usize::from(room.height - footer_rows - gap);
        self.visible_rows = if self.fills_screen { max_text_rows } else { self.rows.len().min(max_text_rows) };
        self.top = self.top.min(self.max_top());

        let text_rows = self.visible_rows as u16;
        let size = Size::new(self.max_width.min(screen.width), text_rows + gap + footer_rows + BORDER_ROWS);
        let inside = draw_box(frame, screen, &self.title, size);
        let text_area = Rect { height: text_rows, ..inside };
        for (row, area) in self.rows[self.top..].iter().zip(text_area.rows()) {
            row.draw(frame.buffer_mut(), area, &mut self.uncolored);
        }
        if self.max_top() > 0 {
            let bottom_border = Rect { y: inside.bottom(), height: 1, ..inside }.intersection(screen);
            frame.render_widget(self.position_label(), bottom_border);
        }
        let footer_area = Rect { y: inside.y + text_rows + gap, height: footer_rows, ..inside };
        draw_lines(frame, footer_area, footer);
        footer_area
    }

    /// Returns the most room that the inside of the box can have.
    fn room_in(&self, screen: Rect) -> Size {
        let width = self.max_width.min(screen.width).saturating_sub(BORDER_COLUMNS);
        Size::new(width, screen.height.saturating_sub(BORDER_ROWS))
    }

    /// The label stands out while there is more to read, since the user may be about to approve what they have not seen.
    fn position_label(&self) -> Line<'static> {
        let end = self.top + self.visible_rows;
        let total = self.rows.len();
        let label = if end < total {
            Span::styled(format!(" ↓ {end}/{total} "), styles::WARNING.bold())
        } else {
            Span::styled(format!(" ↑ {end}/{total} "), styles::MUTED)
        };
        Line::from(label).right_aligned()
    }
}
