//! The transcript: a session's messages as a scrolling list of items, such as prompts, answers and tool calls.
//!
//! [`Transcript`] joins components that each own a part of the state:
//!
//! - [`ItemList`] holds the messages and the items that they are split into.
//! - [`Viewport`] knows which rows are in view and which item is selected.
//! - [`MouseSelection`] tracks clicks and the text that is selected with the mouse.
//! - [`Search`] holds the search bar and its current hit.
//! - [`Scrollbar`] knows whether it is visible.
//!
//! An item is laid out only when it comes into view, so a long session opens as fast as a short one. The components
//! therefore reach the rows only through a [`layout::Layout`], which lays items out on demand.

mod context;
mod fold;
mod item;
mod item_kind;
mod item_list;
mod layout;
mod note;
mod print;
mod prose;
mod result_view;
mod scrollbar;
mod search;
mod selection;
mod tool_call;
mod tool_result;
mod viewport;

use std::sync::Arc;

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use crush_domain::session::message::{Delta, Message, MessageId};
use crush_domain::turn::Outcome;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;
use tokio::time::Instant;

use self::context::MAX_WIDTH;
pub(crate) use self::context::{RenderContext, TurnProgress};
use self::item_list::ItemList;
use self::layout::Position;
pub(crate) use self::note::Note;
pub use self::print::transcript_text;
use self::scrollbar::Scrollbar;
use self::search::Search;
use self::selection::{Cell, MouseSelection};
pub(crate) use self::tool_result::todo_mark;
use self::viewport::Viewport;
use crate::input::Input;
use crate::keys::{Action, Scroll};
use crate::theme::styles;
use crate::widgets::syntax::HighlightedCode;

/// The columns on each side of the items. The selected item is marked on the left, and the scrollbar is on the right.
const SIDE_MARGIN: u16 = 2;
/// Nothing is drawn if the items would get fewer columns than this.
const MIN_WIDTH: u16 = 3;

/// One session's transcript, with the state of its view.
#[derive(Default)]
pub(crate) struct Transcript {
    items: ItemList,
    viewport: Viewport,
    selection: MouseSelection,
    /// This is `None` while the search bar is closed.
    search: Option<Search>,
    scrollbar: Scrollbar,
}

/// What the user has done with the mouse, known once the button is released.
pub(crate) enum MouseGesture {
    /// The user clicked an item. A second click may yet follow, so the caller must call [`Transcript::finish_click`]
    /// when the time for a double click has passed.
    Click,
    /// The user selected this text.
    Selected(String),
}

// The content. `ItemList` documents each of these methods.
impl Transcript {
    pub(crate) fn new(messages: Vec<Arc<Message>>) -> Self {
        Self { items: ItemList::new(messages), ..Self::default() }
    }

    pub(crate) fn messages(&self) -> &[Arc<Message>] {
        self.items.messages()
    }

    pub(crate) fn latest_reply(&self) -> Option<&Arc<Message>> {
        self.items.latest_reply()
    }

    pub(crate) fn final_answer(&self) -> Option<&str> {
        self.items.final_answer()
    }

    pub(crate) fn prompts(&self) -> impl Iterator<Item = String> {
        self.items.prompts()
    }

    pub(crate) fn upsert(&mut self, message: Arc<Message>) {
        self.items.upsert(message);
    }

    pub(crate) fn append(&mut self, id: &MessageId, delta: &Delta) {
        self.items.append(id, delta);
    }

    pub(crate) fn add_note(&mut self, note: Note) {
        self.items.add_note(note);
    }

    pub(crate) fn start_shell(&mut self, command: String) {
        self.items.start_shell(command);
    }

    pub(crate) fn show_output(&mut self, call_id: &str, output: String) {
        self.items.show_output(call_id, output);
    }

    pub(crate) fn turn_ended(&mut self, outcome: Outcome) {
        self.items.turn_ended(outcome);
    }
}

// Scrolling, and the item that is selected with the keyboard.
impl Transcript {
    pub(crate) fn scroll(&mut self, scroll: Scroll) {
        self.scrollbar.show_briefly();
        self.viewport.scroll(scroll);
    }

    /// Scrolls to the bottom, and stays there as the transcript grows.
    pub(crate) fn follow_bottom(&mut self) {
        self.viewport.follow_bottom();
    }

    pub(crate) fn is_following(&self) -> bool {
        self.viewport.is_following()
    }

    /// Selects the last item that is not a note or the line that ends a turn.
    pub(crate) fn select_last(&mut self) {
        self.viewport.select(self.items.last_content_index().unwrap_or(0));
    }

    /// Moves the selection by `step` items, and scrolls it into view.
    pub(crate) fn select_by(&mut self, step: isize) {
        self.viewport.select_by(step, self.items.len());
    }

    /// Expands or collapses the selected item.
    pub(crate) fn toggle_selected(&mut self) {
        if let Some(item) = self.items.get_mut(self.viewport.selected())
            && item.is_foldable()
        {
            item.toggle_fold();
            // If the view went on following the bottom, the item's start would be pushed out of sight.
            self.viewport.pin_to_selected();
        }
    }

    /// Scrolls the selected item's output to the left (-1) or to the right (1).
    pub(crate) fn scroll_selected_sideways(&mut self, direction: isize) {
        self.items.scroll_sideways(self.viewport.selected(), direction);
    }

    /// Returns the selected item's text for copying, as its author wrote it.
    pub(crate) fn selected_text(&self, context: &RenderContext) -> Option<String> {
        self.items.copy_text(self.viewport.selected(), context)
    }
}

// The mouse.
impl Transcript {
    pub(crate) fn handle_mouse(&mut self, event: MouseEvent, context: &RenderContext) -> Option<MouseGesture> {
        let area = self.viewport.area();
        let mut layout = self.items.layout(area.width, context);
        let cell = Cell {
            position: self.viewport.position_at(event.row, &mut layout),
            column: event.column.saturating_sub(area.x).into(),
        };
        match event.kind {
            MouseEventKind::Down(MouseButton::Left) if (area.y..area.bottom()).contains(&event.row) => {
                self.selection.press(event, cell, &mut layout);
            }
            MouseEventKind::Drag(MouseButton::Left) => {
                if let Some(scroll) = self.selection.drag(event, cell, area) {
                    self.scroll(scroll);
                }
            }
            MouseEventKind::Up(MouseButton::Left) if self.selection.is_button_held() => {
                self.selection.release();
                if !self.selection.is_empty() {
                    return self.selection.text(&mut layout).map(MouseGesture::Selected);
                }
                self.viewport.select(cell.position.item);
                if cell.position < layout.end() {
                    return Some(MouseGesture::Click);
                }
            }
            MouseEventKind::ScrollLeft => self.items.scroll_sideways(cell.position.item, -1),
            MouseEventKind::ScrollRight => self.items.scroll_sideways(cell.position.item, 1),
            _ => {}
        }
        None
    }

    /// Expands or collapses the item that was clicked, unless a second click has followed.
    pub(crate) fn finish_click(&mut self) {
        if let Some(item) = self.selection.take_single_click() {
            self.viewport.select(item);
            self.toggle_selected();
        }
    }

    /// Deselects the text that was selected with the mouse.
    pub(crate) fn clear_selection(&mut self) {
        self.selection.clear();
    }
}

// Searching.
impl Transcript {
    pub(crate) fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    pub(crate) fn start_search(&mut self) {
        self.search = Some(Search::new());
    }

    pub(crate) fn end_search(&mut self) {
        self.search = None;
    }

    /// Passes input to the search bar, and scrolls to the hit that it finds.
    pub(crate) fn handle_search_input(&mut self, input: &Input, action: Option<Action>, context: &RenderContext) {
        if action == Some(Action::Back) {
            self.end_search();
            return;
        }
        let Some(search) = &mut self.search else { return };
        let mut layout = self.items.layout(self.viewport.area().width, context);
        let start = match search.hit() {
            Some(hit) => hit,
            None => self.viewport.last_visible_row(&mut layout),
        };
        search.handle_input(input, action, start, &mut layout);
        if let Some(hit) = search.hit() {
            self.viewport.jump_to(hit, &mut layout);
        }
    }

    pub(crate) fn draw_search(&self, frame: &mut Frame, row: Rect, focused: bool) {
        if let Some(search) = &self.search {
            search.draw(frame, row, focused);
        }
    }
}

// Drawing.
impl Transcript {
    /// Returns when the transcript will look different without any event, which is when the scrollbar hides.
    pub(crate) fn next_redraw_at(&self) -> Option<Instant> {
        self.scrollbar.hides_at()
    }

    /// Draws the rows that are in view. Code whose syntax colours are not ready is added to `uncolored`.
    pub(crate) fn draw(
        &mut self,
        frame: &mut Frame,
        area: Rect,
        context: &RenderContext,
        uncolored: &mut Vec<HighlightedCode>,
    ) {
        self.scrollbar.hide_if_due();
        let width = area.width.saturating_sub(2 * SIDE_MARGIN).min(MAX_WIDTH);
        let items_area = Rect { x: area.x + SIDE_MARGIN, width, ..area };
        if self.viewport.area().width != width {
            // The text wraps differently now, so the selected cells no longer hold the same text.
            self.selection = MouseSelection::default();
        }
        self.viewport.set_area(items_area);
        if self.items.is_empty() || width < MIN_WIDTH || area.height == 0 {
            return;
        }

        let mut layout = self.items.layout(width, context);
        self.viewport.update(&mut layout);
        let top = self.viewport.top();
        let mut position = top;
        for row_area in items_area.rows() {
            if position == layout.end() {
                break;
            }
            layout.draw_row(position, frame.buffer_mut(), row_area, uncolored);
            if context.focused && position.item == self.viewport.selected() && !layout.is_separator(position) {
                frame.render_widget(Span::styled("▎", styles::CODE), Rect { x: area.x, width: 1, ..row_area });
            }
            if let Some(search) = &self.search {
                search.highlight_row(frame.buffer_mut(), row_area, position, &mut layout);
            }
            self.selection.highlight_row(frame.buffer_mut(), row_area, position, &mut layout);
            position = layout.forward(position, 1);
        }

        let shows_everything = top == Position::default() && position == layout.end();
        if !shows_everything && self.scrollbar.is_visible(context.scrollbar) {
            let track = Rect { x: area.right() - 1, width: 1, ..area };
            scrollbar::draw(frame, track, top..position, &mut layout);
        }
    }
}

#[cfg(test)]
mod tests {
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;

    use super::*;
    use crate::tests::samples::reply;
    use crate::widgets::text::BaseDirs;

    #[test]
    fn only_items_in_view_are_laid_out() {
        let mut transcript = Transcript::new((0..5000).map(|n| reply(&n.to_string(), "text", &[]).into()).collect());
        let base_dirs = BaseDirs::default();
        let context = RenderContext::idle(&base_dirs);
        let mut terminal = Terminal::new(TestBackend::new(40, 20)).unwrap();
        for (scroll, laid_out) in [(Scroll::Bottom, 10), (Scroll::Top, 21)] {
            transcript.scroll(scroll);
            terminal.draw(|frame| transcript.draw(frame, frame.area(), &context, &mut Vec::new())).unwrap();
            assert_eq!(transcript.items.laid_out_count(), laid_out);
        }
    }
}
