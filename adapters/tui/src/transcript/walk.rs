//! Moving over the rows of the items. A position is a row of an item, so no total height is needed.

use std::sync::Arc;

use crush_domain::session::message::Message;

use super::RenderContext;
use super::item::Item;
use crate::widgets::row::{Row, SourceLine};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub item: usize,
    pub row: usize,
}

/// Lays out only the items that it passes.
pub(super) struct Walk<'a> {
    pub items: &'a mut [Item],
    pub messages: &'a [Arc<Message>],
    pub width: usize,
    pub context: &'a RenderContext<'a>,
}

impl Walk<'_> {
    pub(super) fn rows(&mut self, item: usize) -> &[Row] {
        self.items.get_mut(item).map_or(&[], |item| item.rows(self.messages, self.width, self.context))
    }

    /// With the blank row that follows each item.
    pub(super) fn height(&mut self, item: usize) -> usize {
        self.rows(item).len() + 1
    }

    /// A row as it stands on the screen, from the left edge of the items.
    pub(super) fn text(&mut self, at: Position) -> String {
        let indent = self.items.get(at.item).map_or(0, Item::indent);
        self.rows(at.item).get(at.row).map(|row| format!("{:indent$}{row}", "")).unwrap_or_default()
    }

    /// With its column counted as in [`Walk::text`].
    pub(super) fn source_line(&mut self, at: Position) -> Option<SourceLine> {
        let source_line = self.rows(at.item).get(at.row)?.source_line?;
        Some(SourceLine { column: source_line.column + self.items[at.item].indent(), ..source_line })
    }

    pub(super) fn end(&self) -> Position {
        Position { item: self.items.len(), row: 0 }
    }

    pub(super) fn back(&mut self, mut at: Position, mut distance: usize) -> Position {
        while distance > at.row && at.item > 0 {
            distance -= at.row;
            at = Position { item: at.item - 1, row: self.height(at.item - 1) };
        }
        Position { row: at.row.saturating_sub(distance), ..at }
    }

    /// Stops just past the last item.
    pub(super) fn forward(&mut self, mut at: Position, distance: usize) -> Position {
        at.row += distance;
        while at.item < self.items.len() {
            let Some(row) = at.row.checked_sub(self.height(at.item)) else { return at };
            at = Position { item: at.item + 1, row };
        }
        self.end()
    }
}
