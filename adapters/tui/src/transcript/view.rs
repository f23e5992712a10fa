//! Scrolling, selecting and drawing. A position is a row of an item, so no total height is needed.

use std::mem;
use std::sync::Arc;

use crush_domain::message::Message;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::Transcript;
use super::item::Item;
use crate::app::Turn;
use crate::keys::Scroll;
use crate::text::{Places, draw_lines};
use crate::theme::Theme;

pub(super) const MAX_WIDTH: u16 = 120;

/// What the look of the items depends on, besides their messages.
pub(crate) struct Scene<'a> {
    pub theme: &'a Theme,
    pub places: &'a Places,
    pub turn: Option<&'a Turn>,
    pub focused: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    item: usize,
    row: usize,
}

#[derive(Default)]
pub(super) struct View {
    /// The first row of the last frame.
    top: Position,
    height: usize,
    /// Otherwise the view follows the bottom.
    pinned: bool,
    /// Rows to move by. Moving needs a layout, so it waits for the next frame.
    pending: isize,
    selected: usize,
    reveal_selected: bool,
}

impl Transcript {
    pub(crate) fn scroll(&mut self, scroll: Scroll) {
        let view = &mut self.view;
        match scroll {
            Scroll::Top => (view.top, view.pinned, view.pending, view.selected) = (Position::default(), true, 0, 0),
            Scroll::Bottom => (view.pinned, view.pending, view.selected) = (false, 0, usize::MAX),
            _ => view.pending += scroll.rows(view.height),
        }
    }

    pub(crate) fn is_following(&self) -> bool {
        !self.view.pinned
    }

    /// Selects the last item in view.
    pub(crate) fn focus(&mut self) {
        self.view.selected = usize::MAX;
    }

    pub(crate) fn select_by(&mut self, step: isize) {
        let last = self.items.len().saturating_sub(1);
        self.view.selected = self.view.selected.min(last).saturating_add_signed(step).min(last);
        self.view.reveal_selected = true;
    }

    pub(crate) fn toggle_selected(&mut self) {
        self.select_by(0);
        if let Some(item) = self.items.get_mut(self.view.selected) {
            item.toggle();
            // Following the bottom would push the item's start out of sight.
            self.view.pinned = true;
        }
    }

    /// The first column of `area` is for the mark of the selected item.
    pub(crate) fn draw(&mut self, frame: &mut Frame, area: Rect, scene: &Scene) {
        if self.items.is_empty() || area.width < 3 || area.height == 0 {
            return;
        }
        let text_area = Rect { x: area.x + 1, width: (area.width - 1).min(MAX_WIDTH), ..area };
        let mut rows = Rows { items: &mut self.items, messages: &self.messages, width: text_area.width.into(), scene };
        let view = &mut self.view;
        view.height = area.height.into();
        view.settle(&mut rows);

        let last_row = rows.forward(view.top, view.height - 1);
        view.selected = view.selected.clamp(view.top.item, last_row.item.min(rows.items.len() - 1));
        let (mut y, mut skip) = (area.y, view.top.row);
        for index in view.top.item..rows.items.len() {
            if y >= area.bottom() {
                break;
            }
            let lines = rows.items[index].lines(rows.messages, rows.width, scene);
            let lines = &lines[mem::take(&mut skip).min(lines.len())..];
            let height = lines.len().min((area.bottom() - y).into()) as u16;
            draw_lines(frame, Rect { y, height, ..text_area }, lines);
            if scene.focused && index == view.selected {
                for row in (Rect { y, height, width: 1, ..area }).rows() {
                    frame.render_widget(Span::styled("▎", scene.theme.code), row);
                }
            }
            y += height + 1;
        }
    }
}

impl View {
    /// Works out the top row from all that was asked for since the last frame.
    fn settle(&mut self, rows: &mut Rows) {
        let end = Position { item: rows.items.len(), row: 0 };
        if self.pinned && self.top.item < end.item {
            self.top.row = self.top.row.min(rows.height(self.top.item) - 1);
        } else {
            self.top = rows.back(end, self.height);
        }
        let (before, moves) = (self.top, mem::take(&mut self.pending));
        let distance = moves.unsigned_abs();
        self.top = if moves < 0 { rows.back(self.top, distance) } else { rows.forward(self.top, distance) };
        if mem::take(&mut self.reveal_selected) && self.selected < end.item {
            let after = Position { item: self.selected + 1, row: 0 };
            self.top = self.top.max(rows.back(after, self.height)).min(Position { item: self.selected, row: 0 });
        }
        if self.pinned || self.top != before {
            self.pinned = rows.forward(self.top, self.height) < end;
            if !self.pinned {
                self.top = rows.back(end, self.height);
            }
        }
    }
}

/// Walks the rows of the items, laying out only those that it passes.
struct Rows<'a> {
    items: &'a mut [Item],
    messages: &'a [Arc<Message>],
    width: usize,
    scene: &'a Scene<'a>,
}

impl Rows<'_> {
    /// With the blank row that follows each item.
    fn height(&mut self, item: usize) -> usize {
        self.items[item].lines(self.messages, self.width, self.scene).len() + 1
    }

    fn back(&mut self, mut at: Position, mut distance: usize) -> Position {
        while distance > at.row && at.item > 0 {
            distance -= at.row;
            at = Position { item: at.item - 1, row: self.height(at.item - 1) };
        }
        Position { row: at.row.saturating_sub(distance), ..at }
    }

    /// Stops just past the last item.
    fn forward(&mut self, mut at: Position, distance: usize) -> Position {
        at.row += distance;
        while at.item < self.items.len() {
            let Some(row) = at.row.checked_sub(self.height(at.item)) else { return at };
            at = Position { item: at.item + 1, row };
        }
        Position { row: 0, ..at }
    }
}

#[cfg(test)]
mod tests {
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;

    use super::*;
    use crate::Options;
    use crate::tests::samples::reply;

    #[test]
    fn only_items_in_view_are_laid_out() {
        let mut transcript = Transcript::new((0..5000).map(|n| reply(&n.to_string(), "text", &[]).into()).collect());
        let (theme, places) = (Theme::new(&Options::default()), Places::default());
        let scene = Scene { theme: &theme, places: &places, turn: None, focused: false };
        let mut terminal = Terminal::new(TestBackend::new(40, 20)).unwrap();
        for (scroll, laid_out) in [(Scroll::Bottom, 10), (Scroll::Top, 21)] {
            transcript.scroll(scroll);
            terminal.draw(|frame| transcript.draw(frame, frame.area(), &scene)).unwrap();
            assert_eq!(transcript.items.iter().filter(|item| item.is_laid_out()).count(), laid_out);
        }
    }
}
