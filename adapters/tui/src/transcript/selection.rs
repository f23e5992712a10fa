//! Clicks, and selecting text with the mouse: by dragging, a word by a double click, or a row by a triple click.

use std::ops::{Range, RangeInclusive};

use crossterm::event::MouseEvent;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use tokio::time::Instant;

use super::context::MARK_COLUMNS;
use super::layout::{Layout, Position};
use crate::input::DOUBLE_CLICK;
use crate::keys::Scroll;
use crate::theme::styles;
use crate::widgets::row::style_columns;
use crate::widgets::text::{display_width, slice_columns};

/// The clicks of a double click may be this many cells apart.
const MAX_CLICK_DISTANCE: u16 = 2;

/// A cell of the transcript. Cells are ordered as text is read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cell {
    pub position: Position,
    pub column: usize,
}

/// The state of the left mouse button, and the text that has been selected with it.
#[derive(Default)]
pub(super) struct MouseSelection {
    last_press: Option<Press>,
    selected: Option<RangeInclusive<Cell>>,
}

/// A press of the left button.
struct Press {
    event: MouseEvent,
    time: Instant,
    cell: Cell,
    /// This is 2 for the second press of a double click, and so on.
    click_count: usize,
    is_held: bool,
}

impl Press {
    /// Whether `event` follows this press so closely, in time and in place, that they are one multiple click.
    fn is_repeated_by(&self, event: MouseEvent) -> bool {
        let distance = self.event.row.abs_diff(event.row).max(self.event.column.abs_diff(event.column));
        distance <= MAX_CLICK_DISTANCE && self.time.elapsed() < DOUBLE_CLICK
    }

    /// Whether this was a single click, and the time for a second one has passed.
    fn is_single_click(&self) -> bool {
        self.click_count == 1 && !self.is_held && self.time.elapsed() >= DOUBLE_CLICK
    }
}

impl MouseSelection {
    /// Whether no text is selected.
    pub(super) fn is_empty(&self) -> bool {
        self.selected.is_none()
    }

    pub(super) fn clear(&mut self) {
        self.selected = None;
    }

    pub(super) fn is_button_held(&self) -> bool {
        self.last_press.as_ref().is_some_and(|press| press.is_held)
    }

    /// Handles a press of the button on `cell`.
    pub(super) fn press(&mut self, event: MouseEvent, cell: Cell, layout: &mut Layout) {
        let click_count = match &self.last_press {
            Some(previous) if previous.is_repeated_by(event) => previous.click_count + 1,
            _ => 1,
        };
        self.last_press = Some(Press { event, time: Instant::now(), cell, click_count, is_held: true });
        match click_count {
            1 => self.clear(),
            2 => {
                let word = word_columns(&layout.row_text(cell.position), cell.column);
                self.select(Cell { column: word.start, ..cell }, Cell { column: word.end.saturating_sub(1), ..cell });
            }
            _ => self.select(Cell { column: 0, ..cell }, Cell { column: layout.width(), ..cell }),
        }
    }

    /// Extends the selection to `cell`. If the pointer has been dragged to the top or bottom edge of `area`, this
    /// returns the scroll that brings more text into view.
    pub(super) fn drag(&mut self, event: MouseEvent, cell: Cell, area: Rect) -> Option<Scroll> {
        let press = self.last_press.as_ref().filter(|press| press.is_held)?;
        let start = press.cell;
        let has_changed_row = event.row != press.event.row;
        if cell != start {
            self.select(start, cell);
        } else if press.click_count == 1 {
            self.clear();
        } else {
            // A word or a row stays selected until the pointer leaves the cell that was clicked.
            return None;
        }

        let is_at_top = event.row <= area.y;
        let is_at_bottom = event.row + 1 >= area.bottom();
        if !has_changed_row || is_at_top == is_at_bottom {
            return None;
        }
        Some(Scroll::Lines(if is_at_top { -1 } else { 1 }))
    }

    pub(super) fn release(&mut self) {
        if let Some(press) = &mut self.last_press {
            press.is_held = false;
        }
    }

    /// Returns the index of the item that was clicked, once it is certain that it was a single click that selected no
    /// text. Each click is returned only once.
    pub(super) fn take_single_click(&mut self) -> Option<usize> {
        let press = self.last_press.take_if(|press| press.is_single_click())?;
        self.is_empty().then_some(press.cell.position.item)
    }

    /// Selects two cells and all between them. They may be given in either order.
    fn select(&mut self, one: Cell, other: Cell) {
        self.selected = Some(one.min(other)..=one.max(other));
    }

    /// Returns the selected columns of a row, or `None` if the row is outside the selection. An item's mark is never
    /// selected.
    fn selected_columns(&self, position: Position) -> Option<Range<usize>> {
        let selected = self.selected.as_ref()?;
        let first = selected.start();
        let last = selected.end();
        if position < first.position || position > last.position {
            return None;
        }
        let start = if position == first.position { first.column } else { 0 };
        let end = if position == last.position { last.column + 1 } else { usize::MAX };
        Some(start.max(MARK_COLUMNS)..end)
    }

    /// Highlights the selected text in the row at `position`, which has been drawn in `area`.
    pub(super) fn highlight_row(&self, buffer: &mut Buffer, area: Rect, position: Position, layout: &mut Layout) {
        if let Some(columns) = self.selected_columns(position) {
            let end = columns.end.min(display_width(&layout.row_text(position)));
            style_columns(buffer, area, columns.start..end, styles::SELECTION);
        }
    }

    /// Returns the selected text, unless it is blank. Code and output lose their gutters, and a line of them that was
    /// wrapped is joined again.
    pub(super) fn text(&self, layout: &mut Layout) -> Option<String> {
        let mut lines: Vec<String> = Vec::new();
        let mut position = self.selected.as_ref()?.start().position;
        while position < layout.end()
            && let Some(columns) = self.selected_columns(position)
        {
            let source_line = layout.source_line(position);
            let start = columns.start.max(source_line.map_or(0, |source| source.column));
            let row_text = layout.row_text(position);
            let text = slice_columns(&row_text, start..columns.end.max(start));
            if source_line.is_some_and(|source| source.continues)
                && let Some(line) = lines.last_mut()
            {
                line.push_str(text);
            } else {
                lines.push(text.to_owned());
            }
            position = layout.forward(position, 1);
        }
        let text = lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n");
        let text = text.trim_matches('\n');
        if text.is_empty() { None } else { Some(text.to_owned()) }
    }
}

/// Returns the columns of the word at `column` in a row's text. A path or a web address counts as one word, without a
/// full stop or a colon at its end.
fn word_columns(text: &str, column: usize) -> Range<usize> {
    let (before, after) = text.split_at(slice_columns(text, 0..column).len());
    let before_word = before.trim_end_matches(|c| !is_word_separator(c));
    let rest_of_word = after.split(is_word_separator).next().unwrap_or_default().trim_end_matches(['.', ':']);
    display_width(before_word)..display_width(before) + display_width(rest_of_word)
}

fn is_word_separator(character: char) -> bool {
    character.is_whitespace() || "\"'`()[]{}<>,;".contains(character)
}
