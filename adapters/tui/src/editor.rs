//! The draft of the next prompt.

use crossterm::event::KeyEvent;
use crush_domain::failure::Failure;
use crush_domain::text::printable;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::widgets::Widget;
use ratatui_textarea::{CursorMove, DataCursor, WrapMode};

use crate::chips::Chips;
use crate::field::{Field, MARK_WIDTH};
use crate::keys::Action;
use crate::theme::Theme;

const MAX_ROWS: u16 = 15;
/// The text area wraps the whole draft again at each key, and counts its rows in 16 bits.
const MAX_BYTES: usize = 1 << 20;
const MAX_LINES: usize = 20_000;

pub(crate) struct Editor {
    pub chips: Chips,
    field: Field,
    /// What the field's rows are wrapped to; 0 before it is first laid out.
    width: u16,
    recall: Option<Recall>,
}

/// An earlier prompt is showing in place of the draft.
struct Recall {
    /// 0 is the latest prompt.
    age: usize,
    draft: String,
}

impl Editor {
    pub(crate) fn new() -> Self {
        let mut editor = Self { chips: Chips::default(), field: Field::new(""), width: 0, recall: None };
        editor.set("");
        editor
    }

    fn set(&mut self, text: &str) {
        self.field = Field::new(text);
        self.field.area.set_wrap_mode(WrapMode::WordOrGlyph);
        self.width = 0;
    }

    pub(crate) fn has_text(&self) -> bool {
        !self.field.area.is_empty()
    }

    pub(crate) fn paste(&mut self, text: &str) -> Result<(), Failure> {
        let lines = self.field.area.lines();
        let bytes = lines.iter().map(String::len).sum::<usize>() + text.len();
        if bytes > MAX_BYTES || lines.len() + text.matches('\n').count() > MAX_LINES {
            return Err(Failure::new("not pasted: a prompt holds at most 1 MiB and 20,000 lines")
                .hint("save it to a file and name the file in the prompt"));
        }
        self.field.area.insert_str(printable(text));
        Ok(())
    }

    /// Puts back text that was not sent, ahead of whatever was typed since.
    pub(crate) fn restore(&mut self, text: &str) {
        let draft = self.field.text();
        self.set(&[text, &draft].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n"));
    }

    /// Returns a prompt when the key sends one. `history` gives earlier prompts by age.
    pub(crate) fn key<'a>(
        &mut self,
        key: KeyEvent,
        action: Option<Action>,
        history: impl Fn(usize) -> Option<&'a str>,
    ) -> Option<String> {
        if self.chips.key(key, action) {
            return None;
        }
        let area = &mut self.field.area;
        let (before, age) = (area.cursor(), self.recall.as_ref().map(|recall| recall.age));
        match action {
            Some(Action::Accept) => return self.accept(),
            Some(Action::Newline) => area.insert_newline(),
            Some(Action::Back) => self.end_recall(),
            Some(Action::Previous) => {
                area.move_cursor(CursorMove::Up);
                let at_top = area.cursor() == before;
                if at_top && (before == (0, 0) || age.is_some()) {
                    self.recall(age.map_or(0, |age| age + 1), history);
                } else if at_top {
                    area.move_cursor(CursorMove::Head);
                }
            }
            Some(Action::Next) => {
                area.move_cursor(CursorMove::Down);
                match age {
                    _ if area.cursor() != before => {}
                    Some(0) => self.end_recall(),
                    Some(age) => self.recall(age - 1, history),
                    None => area.move_cursor(CursorMove::End),
                }
            }
            _ => self.field.key(key),
        }
        None
    }

    fn accept(&mut self) -> Option<String> {
        let area = &mut self.field.area;
        let DataCursor(row, column) = area.cursor();
        if column.checked_sub(1).and_then(|before| area.lines()[row].chars().nth(before)) == Some('\\') {
            area.delete_char();
            area.insert_newline();
            return None;
        }
        let text = self.field.text();
        if text.trim().is_empty() && self.chips.is_empty() {
            return None;
        }
        self.set("");
        self.end_recall();
        Some(text.trim_end().trim_start_matches('\n').to_owned())
    }

    fn recall<'a>(&mut self, age: usize, history: impl Fn(usize) -> Option<&'a str>) {
        let Some(prompt) = history(age) else { return };
        let draft = self.recall.take().map_or_else(|| self.field.text(), |recall| recall.draft);
        self.recall = Some(Recall { age, draft });
        self.set(prompt);
    }

    fn end_recall(&mut self) {
        if let Some(recall) = self.recall.take() {
            self.set(&recall.draft);
        }
    }

    /// The rows that the draft wants at `width`.
    pub(crate) fn height(&mut self, width: u16) -> u16 {
        let area = &self.field.area;
        if self.width != width {
            // The text area learns its width only by being drawn.
            let row = Rect::new(0, 0, width.saturating_sub(MARK_WIDTH).max(1), 1);
            area.render(row, &mut Buffer::empty(row));
            self.width = width;
        }
        let is_last = |row: usize| area.screen_to_data(row, 0) == area.screen_to_data(row + 1, 0);
        (1..MAX_ROWS).find(|&rows| is_last(usize::from(rows) - 1)).unwrap_or(MAX_ROWS)
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame, area: Rect, placeholder: &str, focused: bool, theme: &Theme) {
        let text = &mut self.field.area;
        // The text area never scrolls back by itself when it grows or its text shrinks.
        if text.scroll_offset().0 > 0 && text.screen_cursor().row < area.height.into() {
            let DataCursor(row, column) = text.cursor();
            text.scroll((-i16::MAX, 0));
            text.move_cursor(CursorMove::Jump(row as u16, column as u16));
        }
        self.field.draw(frame, area, placeholder, focused, theme);
    }
}
