//! Moves over the rows of the transcript, and lays out only the items that it passes.
//!
//! A row is addressed by its item and its index within that item. The heights of the items before it are therefore
//! never needed.

use std::sync::Arc;

use crush_domain::session::message::Message;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::context::RenderContext;
use super::item::Item;
use crate::widgets::row::{Row, SourceLine};
use crate::widgets::syntax::HighlightedCode;

/// A row of the transcript. Positions are ordered from the top to the bottom.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub item: usize,
    /// The index among the item's rows. The index after its last row is the blank row that separates it from the next.
    pub row: usize,
}

impl Position {
    pub(super) fn start_of(item: usize) -> Self {
        Self { item, row: 0 }
    }
}

/// The transcript's items, seen as rows of one width. Reading a row may lay out its item, so most methods take
/// `&mut self`.
pub(super) struct Layout<'a> {
    items: &'a mut [Item],
    messages: &'a [Arc<Message>],
    width: usize,
    context: &'a RenderContext<'a>,
}

impl<'a> Layout<'a> {
    pub(super) fn new(
        items: &'a mut [Item],
        messages: &'a [Arc<Message>],
        width: usize,
        context: &'a RenderContext<'a>,
    ) -> Self {
        Self { items, messages, width, context }
    }

    pub(super) fn width(&self) -> usize {
        self.width
    }

    pub(super) fn item_count(&self) -> usize {
        self.items.len()
    }

    pub(super) fn item_mut(&mut self, item: usize) -> Option<&mut Item> {
        self.items.get_mut(item)
    }

    /// Whether an item's source holds `query`, which must be in lower case. This does not lay the item out.
    pub(super) fn item_contains(&self, item: usize, query: &str) -> bool {
        self.items[item].contains(self.messages, query)
    }

    /// Returns the rows of an item, or none if there is no such item.
    pub(super) fn rows(&mut self, item: usize) -> &[Row] {
        match self.items.get_mut(item) {
            Some(item) => item.rows(self.messages, self.width, self.context),
            None => &[],
        }
    }

    /// Returns the number of an item's rows, including the blank row after it.
    pub(super) fn height(&mut self, item: usize) -> usize {
        self.rows(item).len() + 1
    }

    /// Whether `position` is the blank row after an item.
    pub(super) fn is_separator(&mut self, position: Position) -> bool {
        self.row(position).is_none()
    }

    /// Returns a row's text as it appears on the screen, with its indent.
    pub(super) fn row_text(&mut self, position: Position) -> String {
        let indent = self.indent(position.item);
        match self.row(position) {
            Some(row) => format!("{:indent$}{row}", ""),
            None => String::new(),
        }
    }

    /// Returns the line of code or output that a row shows. Its column includes the indent of the item.
    pub(super) fn source_line(&mut self, position: Position) -> Option<SourceLine> {
        let source_line = self.row(position)?.source_line?;
        Some(SourceLine { column: source_line.column + self.indent(position.item), ..source_line })
    }

    /// Draws a row in `area`. Code whose syntax colours are not ready is added to `uncolored`.
    pub(super) fn draw_row(
        &mut self,
        position: Position,
        buffer: &mut Buffer,
        area: Rect,
        uncolored: &mut Vec<HighlightedCode>,
    ) {
        let indent = self.indent(position.item) as u16;
        if let Some(row) = self.row(position) {
            row.draw(buffer, Rect { x: area.x + indent, width: area.width - indent, ..area }, uncolored);
        }
    }

    fn row(&mut self, position: Position) -> Option<&Row> {
        self.rows(position.item).get(position.row)
    }

    fn indent(&self, item: usize) -> usize {
        self.items.get(item).map_or(0, Item::indent)
    }

    /// Returns the position just past the last row.
    pub(super) fn end(&self) -> Position {
        Position::start_of(self.items.len())
    }

    /// Returns the position `distance` rows above another, or the first row if there are fewer.
    pub(super) fn back(&mut self, mut position: Position, mut distance: usize) -> Position {
        while distance > position.row && position.item > 0 {
            distance -= position.row;
            position.item -= 1;
            position.row = self.height(position.item);
        }
        position.row = position.row.saturating_sub(distance);
        position
    }

    /// Returns the position `distance` rows below another, or [`Layout::end`] if there are fewer.
    pub(super) fn forward(&mut self, mut position: Position, distance: usize) -> Position {
        position.row += distance;
        while position.item < self.items.len() {
            let height = self.height(position.item);
            if position.row < height {
                return position;
            }
            position.row -= height;
            position.item += 1;
        }
        self.end()
    }
}
