//! Which part of the transcript is in view, and which item is selected.

use std::mem;

use ratatui::layout::Rect;

use super::layout::{Layout, Position};
use crate::keys::Scroll;

/// The scroll position and the selected item.
///
/// Scrolling needs a layout, so most requests are only recorded. [`Viewport::update`] applies them before each frame.
#[derive(Default)]
pub(super) struct Viewport {
    /// Where on the screen the items were last drawn.
    area: Rect,
    /// The first row in view.
    top: Position,
    /// Whether the view stays at `top`. Otherwise it follows the bottom of the transcript as that grows.
    is_pinned: bool,
    /// The rows to scroll by in the next frame. A negative number scrolls up.
    pending_scroll: isize,
    /// The index of the selected item. It may lie past the last item until the next frame moves it into view.
    selected: usize,
    /// Whether the next frame must scroll to the selected item, instead of moving the selection into view.
    must_reveal_selected: bool,
}

impl Viewport {
    pub(super) fn area(&self) -> Rect {
        self.area
    }

    pub(super) fn set_area(&mut self, area: Rect) {
        self.area = area;
    }

    pub(super) fn top(&self) -> Position {
        self.top
    }

    fn height(&self) -> usize {
        self.area.height.into()
    }

    pub(super) fn is_following(&self) -> bool {
        !self.is_pinned
    }

    pub(super) fn scroll(&mut self, scroll: Scroll) {
        match scroll {
            Scroll::Top => {
                self.top = Position::default();
                self.is_pinned = true;
                self.pending_scroll = 0;
                self.selected = 0;
            }
            Scroll::Bottom => self.follow_bottom(),
            _ => self.pending_scroll += scroll.rows(self.height()),
        }
    }

    /// Follows the bottom of the transcript, and selects the last item.
    pub(super) fn follow_bottom(&mut self) {
        self.is_pinned = false;
        self.pending_scroll = 0;
        self.selected = usize::MAX;
    }

    pub(super) fn selected(&self) -> usize {
        self.selected
    }

    /// Selects an item without scrolling to it.
    pub(super) fn select(&mut self, item: usize) {
        self.selected = item;
    }

    /// Moves the selection by `step` items, and scrolls to it in the next frame.
    pub(super) fn select_by(&mut self, step: isize, item_count: usize) {
        let last = item_count.saturating_sub(1);
        self.selected = self.selected.min(last).saturating_add_signed(step).min(last);
        self.must_reveal_selected = true;
    }

    /// Stops following the bottom, and scrolls to the selected item in the next frame.
    pub(super) fn pin_to_selected(&mut self) {
        self.is_pinned = true;
        self.must_reveal_selected = true;
    }

    /// Selects the item of a row and pins the view. If the row is out of view, it is scrolled to the middle.
    pub(super) fn jump_to(&mut self, position: Position, layout: &mut Layout) {
        let visible = self.top..layout.forward(self.top, self.height());
        if !visible.contains(&position) {
            self.top = layout.back(position, self.height() / 2);
        }
        self.is_pinned = true;
        self.selected = position.item;
    }

    /// Returns the row that is shown at a row of the screen, or the nearest one in view.
    pub(super) fn position_at(&self, screen_row: u16, layout: &mut Layout) -> Position {
        let offset = screen_row.min(self.area.bottom().saturating_sub(1)).saturating_sub(self.area.y);
        layout.forward(self.top, offset.into())
    }

    pub(super) fn last_visible_row(&self, layout: &mut Layout) -> Position {
        let below_view = layout.forward(self.top, self.height());
        layout.back(below_view, 1)
    }

    /// Applies everything that has been asked for since the last frame. The layout must have an item, and the area a
    /// row.
    pub(super) fn update(&mut self, layout: &mut Layout) {
        if self.is_pinned && self.top.item < layout.item_count() {
            // The item at the top may have become shorter.
            self.top.row = self.top.row.min(layout.height(self.top.item) - 1);
        } else {
            self.move_to_bottom(layout);
        }

        let top_before_scrolling = self.top;
        self.apply_pending_scroll(layout);
        let must_reveal_selected = mem::take(&mut self.must_reveal_selected);
        if must_reveal_selected && self.selected < layout.item_count() {
            self.reveal_selected(layout);
        }

        // The view follows the bottom exactly when the bottom is in view.
        if self.is_pinned || self.top != top_before_scrolling {
            self.is_pinned = layout.forward(self.top, self.height()) < layout.end();
            if !self.is_pinned {
                self.move_to_bottom(layout);
            }
        }

        let last_visible_item = layout.forward(self.top, self.height() - 1).item.min(layout.item_count() - 1);
        self.selected = self.selected.clamp(self.top.item, last_visible_item);
    }

    fn move_to_bottom(&mut self, layout: &mut Layout) {
        self.top = layout.back(layout.end(), self.height());
    }

    fn apply_pending_scroll(&mut self, layout: &mut Layout) {
        let rows = mem::take(&mut self.pending_scroll);
        let distance = rows.unsigned_abs();
        self.top = if rows < 0 { layout.back(self.top, distance) } else { layout.forward(self.top, distance) };
    }

    /// Scrolls as little as it takes to show all of the selected item. If that is too tall, its start is shown.
    fn reveal_selected(&mut self, layout: &mut Layout) {
        let top_that_shows_end = layout.back(Position::start_of(self.selected + 1), self.height());
        self.top = self.top.max(top_that_shows_end).min(Position::start_of(self.selected));
    }
}
