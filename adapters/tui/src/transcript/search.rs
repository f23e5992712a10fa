//! The search bar, and finding text in the transcript.
//!
//! Messages are searched as they were written, so only an item that holds the text has to be laid out.

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::fold::Fold;
use super::layout::{Layout, Position};
use crate::input::Input;
use crate::keys::Action;
use crate::theme::styles;
use crate::widgets::row::style_columns;
use crate::widgets::text::display_width;
use crate::widgets::text_field::TextField;

/// A search that is in progress. It ignores case.
pub(super) struct Search {
    field: TextField,
    /// The text of the field in lower case.
    query: String,
    /// The row that was found last.
    hit: Option<Position>,
    /// The item that was expanded to show the hit. It is collapsed again when the search moves on.
    expanded_item: Option<usize>,
}

#[derive(Clone, Copy)]
enum Direction {
    Up,
    Down,
}

impl Search {
    pub(super) fn new() -> Self {
        Self { field: TextField::new(""), query: String::new(), hit: None, expanded_item: None }
    }

    pub(super) fn hit(&self) -> Option<Position> {
        self.hit
    }

    /// Moves to the hit before or after `start`, or edits the query and searches upwards from `start`.
    pub(super) fn handle_input(&mut self, input: &Input, action: Option<Action>, start: Position, layout: &mut Layout) {
        match action {
            Some(Action::Previous) => self.move_to_next_hit(start, Direction::Up, layout),
            Some(Action::Next) => self.move_to_next_hit(start, Direction::Down, layout),
            _ => {
                self.field.handle_line_input(input);
                self.query = self.field.text().to_lowercase();
                // The search starts one row lower, because the row at `start` may match the new query too.
                self.move_to_next_hit(Position { row: start.row + 1, ..start }, Direction::Up, layout);
            }
        }
    }

    /// Finds the nearest hit past `start`, and wraps around at the ends of the transcript.
    fn move_to_next_hit(&mut self, start: Position, direction: Direction, layout: &mut Layout) {
        self.hit = None;
        let item_count = layout.item_count();
        if item_count == 0 || self.query.is_empty() {
            return;
        }
        // The first item is visited twice: first for its rows past `start`, and last for all of them.
        for distance in 0..=item_count {
            let item = match direction {
                Direction::Up => (start.item + item_count - distance) % item_count,
                Direction::Down => (start.item + distance) % item_count,
            };
            if !layout.item_contains(item, &self.query) {
                continue;
            }
            self.expand(item, layout);
            let mut rows = self.matching_rows(item, layout).into_iter();
            let row = match direction {
                Direction::Up => rows.rfind(|&row| distance > 0 || row < start.row),
                Direction::Down => rows.find(|&row| distance > 0 || row > start.row),
            };
            if let Some(row) = row {
                self.hit = Some(Position { item, row });
                return;
            }
        }
    }

    /// Expands an item so that all of its text can be found, and collapses the one that was expanded before.
    fn expand(&mut self, index: usize, layout: &mut Layout) {
        if self.expanded_item == Some(index) {
            return;
        }
        if let Some(previous) = self.expanded_item.take()
            && let Some(item) = layout.item_mut(previous)
        {
            item.set_fold(Fold::Collapsed);
        }
        if let Some(item) = layout.item_mut(index)
            && item.can_expand()
        {
            item.set_fold(Fold::Expanded);
            self.expanded_item = Some(index);
        }
    }

    /// Returns the indices of the rows that match, in an item whose source is known to match. If the text runs over the
    /// end of a row or lies in markup, no row shows it, and the first row stands in for it.
    fn matching_rows(&self, item: usize, layout: &mut Layout) -> Vec<usize> {
        let mut matching = Vec::new();
        for (index, row) in layout.rows(item).iter().enumerate() {
            if row.to_string().to_lowercase().contains(&self.query) {
                matching.push(index);
            }
        }
        if matching.is_empty() {
            matching.push(0);
        }
        matching
    }

    /// Highlights the matches in the row at `position`, which has been drawn in `area`.
    pub(super) fn highlight_row(&self, buffer: &mut Buffer, area: Rect, position: Position, layout: &mut Layout) {
        if self.query.is_empty() {
            return;
        }
        let text = layout.row_text(position).to_lowercase();
        let style = if self.hit == Some(position) { styles::SELECTED } else { styles::FOUND };
        for (offset, _) in text.match_indices(&self.query) {
            let column = display_width(&text[..offset]);
            style_columns(buffer, area, column..column + display_width(&self.query), style);
        }
    }

    /// Draws the search bar.
    pub(super) fn draw(&self, frame: &mut Frame, row: Rect, focused: bool) {
        let label = Span::styled(" Search ", styles::FOUND);
        let indent = (label.width() as u16 + 1).min(row.width);
        frame.render_widget(label, row);
        let field_area = Rect { x: row.x + indent, width: row.width - indent, ..row };
        self.field.draw_text(frame, field_area, "Type to search this session", focused);
        if self.hit.is_none() && !self.query.is_empty() {
            frame.render_widget(Line::from(Span::styled(" not found", styles::BAD)).right_aligned(), field_area);
        }
    }
}
