//! Clicking on items, and selecting text with the mouse.

use std::ops::Range;

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::style::Style;
use tokio::time::Instant;

use super::item::MARK_COLUMNS;
use super::walk::{Position, Walk};
use super::{RenderContext, Transcript};
use crate::input::DOUBLE_CLICK;
use crate::keys::Scroll;
use crate::theme::styles;
use crate::widgets::text::{display_width, slice_columns};

/// How many cells apart the clicks of one gesture may be.
const CLICK_SLACK: u16 = 2;

/// A row, and a column of it.
type Cell = (Position, usize);

#[derive(Default)]
pub(super) struct Pointer {
    press: Option<Press>,
    /// Its two ends, in the order in which they were made. Both are in it.
    selection: Option<[Cell; 2]>,
}

struct Press {
    event: MouseEvent,
    at: Instant,
    cell: Cell,
    /// 2 for a double click.
    count: usize,
    is_held: bool,
}

pub(crate) enum MouseGesture {
    /// It is not yet known whether another follows.
    Click,
    Selected(String),
}

impl Pointer {
    pub(super) fn forget(&mut self) {
        *self = Self::default();
    }

    fn columns(&self, at: Position) -> Option<Range<usize>> {
        let [one, other] = self.selection?;
        let (first, last) = (one.min(other), one.max(other));
        let start = if at == first.0 { first.1 } else { 0 }.max(MARK_COLUMNS);
        (first.0..=last.0).contains(&at).then(|| start..if at == last.0 { last.1 + 1 } else { usize::MAX })
    }

    pub(super) fn mark(&self, at: Position, walk: &mut Walk) -> Option<(Range<usize>, Style)> {
        let columns = self.columns(at)?;
        Some((columns.start..columns.end.min(display_width(&walk.text(at))), styles::SELECTION))
    }

    fn selected_text(&self, walk: &mut Walk) -> Option<String> {
        let (mut at, mut lines) = (self.selection?.into_iter().min()?.0, Vec::<String>::new());
        while let Some(selected) = self.columns(at).filter(|_| at < walk.end()) {
            let source_line = walk.source_line(at);
            let start = selected.start.max(source_line.map_or(0, |source_line| source_line.column));
            let text = slice_columns(&walk.text(at), start..selected.end.max(start)).to_owned();
            match lines.last_mut().filter(|_| source_line.is_some_and(|source_line| source_line.continues)) {
                Some(line) => line.push_str(&text),
                None => lines.push(text),
            }
            at = walk.forward(at, 1);
        }
        let lines: Vec<_> = lines.iter().map(|line| line.trim_end()).collect();
        Some(lines.join("\n").trim_matches('\n').to_owned()).filter(|text| !text.is_empty())
    }
}

/// The first and last column of the word at `column`. A path or an address is one word.
fn word_at(text: &str, column: usize) -> [usize; 2] {
    let is_break = |c: char| c.is_whitespace() || "\"'`()[]{}<>,;".contains(c);
    let (before, after) = text.split_at(slice_columns(text, 0..column).len());
    let before_word = before.trim_end_matches(|c| !is_break(c));
    let rest = after.split(is_break).next().unwrap_or_default().trim_end_matches(['.', ':']);
    [display_width(before_word), (display_width(before) + display_width(rest)).saturating_sub(1)]
}

impl Transcript {
    pub(crate) fn handle_mouse(&mut self, event: MouseEvent, context: &RenderContext) -> Option<MouseGesture> {
        let (area, pointer) = (self.view.area, &mut self.pointer);
        let mut walk = Walk { items: &mut self.items, messages: &self.messages, width: area.width.into(), context };
        let row = event.row.min(area.bottom().saturating_sub(1)).saturating_sub(area.y);
        let cell = (walk.forward(self.view.top, row.into()), event.column.saturating_sub(area.x).into());
        match (event.kind, pointer.press.as_mut().filter(|press| press.is_held)) {
            (MouseEventKind::Down(MouseButton::Left), _) if (area.y..area.bottom()).contains(&event.row) => {
                let is_near = |press: &&Press| {
                    let distance = press.event.row.abs_diff(event.row).max(press.event.column.abs_diff(event.column));
                    distance <= CLICK_SLACK && press.at.elapsed() < DOUBLE_CLICK
                };
                let count = pointer.press.as_ref().filter(is_near).map_or(1, |press| press.count + 1);
                let ends = if count == 2 { word_at(&walk.text(cell.0), cell.1) } else { [0, area.width.into()] };
                pointer.selection = (count > 1).then(|| ends.map(|column| (cell.0, column)));
                pointer.press = Some(Press { event, at: Instant::now(), cell, count, is_held: true });
            }
            (MouseEventKind::Drag(MouseButton::Left), Some(press)) if cell != press.cell || press.count == 1 => {
                pointer.selection = Some([press.cell, cell]).filter(|_| cell != press.cell);
                let edge = isize::from(event.row + 1 >= area.bottom()) - isize::from(event.row <= area.y);
                if edge != 0 && event.row != press.event.row {
                    self.scroll(Scroll::Lines(edge));
                }
            }
            (MouseEventKind::Up(MouseButton::Left), Some(press)) => {
                press.is_held = false;
                if pointer.selection.is_some() {
                    return pointer.selected_text(&mut walk).map(MouseGesture::Selected);
                }
                self.view.selected = cell.0.item;
                return (cell.0 < walk.end()).then_some(MouseGesture::Click);
            }
            (MouseEventKind::ScrollLeft | MouseEventKind::ScrollRight, _) => {
                let direction = if event.kind == MouseEventKind::ScrollLeft { -1 } else { 1 };
                self.items.get_mut(cell.0.item).into_iter().for_each(|item| item.shift(direction));
            }
            _ => {}
        }
        None
    }

    /// Expands or collapses the item that was clicked, if no second click has followed.
    pub(crate) fn finish_click(&mut self) {
        let is_lone = |press: &mut Press| press.count == 1 && !press.is_held && press.at.elapsed() >= DOUBLE_CLICK;
        if let Some(press) = self.pointer.press.take_if(is_lone).filter(|_| self.pointer.selection.is_none()) {
            self.view.selected = press.cell.0.item;
            self.toggle_selected();
        }
    }

    pub(crate) fn clear_selection(&mut self) {
        self.pointer.selection = None;
    }
}
