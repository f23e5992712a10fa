//! A text field with the usual editing keys. It shows the terminal's own cursor instead of drawing one.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use crush_domain::text::{head, printable};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::style::Style;
use ratatui::text::Span;
use ratatui_textarea::{DataCursor, TextArea};
use unicode_segmentation::UnicodeSegmentation;

use crate::input::Input;
use crate::theme::styles;

/// The columns taken by the `❯` before the text, with the space after it.
pub(crate) const MARK_WIDTH: u16 = 2;
/// A one-line field takes only this much of a paste.
const MAX_LINE_PASTE_BYTES: usize = 16 * 1024;

/// Editable text. Control characters are made harmless as they are inserted.
pub(crate) struct TextField {
    pub textarea: TextArea<'static>,
}

impl TextField {
    pub(crate) fn new(text: &str) -> Self {
        let mut textarea = TextArea::default();
        textarea.set_cursor_line_style(Style::new());
        textarea.set_cursor_style(Style::new());
        textarea.set_selection_style(Style::new().reversed());
        textarea.set_max_histories(0);
        textarea.insert_str(printable(text));
        Self { textarea }
    }

    pub(crate) fn text(&self) -> String {
        self.textarea.lines().join("\n")
    }

    /// Applies an editing key. Keys that would break the line, insert a tab or paste are left to the field's owner.
    pub(crate) fn handle_key(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers) {
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => {
                self.textarea.delete_line_by_head();
            }
            (KeyCode::Backspace, KeyModifiers::CONTROL) => {
                self.textarea.delete_word();
            }
            (KeyCode::Backspace, KeyModifiers::NONE) if !self.textarea.is_selecting() => self.delete_grapheme(),
            (KeyCode::Enter | KeyCode::Tab | KeyCode::BackTab, _)
            | (KeyCode::Char('j' | 'm' | 'v'), KeyModifiers::CONTROL) => {}
            (KeyCode::Char(character), KeyModifiers::NONE) => self.insert(&character.to_string()),
            _ => {
                self.textarea.input(key);
            }
        }
    }

    /// Deletes the whole grapheme before the cursor. The text area by itself would delete only its last character.
    fn delete_grapheme(&mut self) {
        let DataCursor(row, column) = self.textarea.cursor();
        let before_cursor: String = self.textarea.lines()[row].chars().take(column).collect();
        let char_count = before_cursor.graphemes(true).next_back().map_or(1, |grapheme| grapheme.chars().count());
        for _ in 0..char_count {
            self.textarea.delete_char();
        }
    }

    /// Applies a key or a paste to a field that must stay on one line.
    pub(crate) fn handle_line_input(&mut self, input: &Input) {
        match input {
            Input::Key(key) => self.handle_key(*key),
            Input::Paste(text) => self.insert_as_line(head(text, MAX_LINE_PASTE_BYTES)),
            _ => {}
        }
    }

    /// Inserts text at the cursor, with its line breaks.
    pub(crate) fn insert(&mut self, text: &str) {
        self.textarea.insert_str(printable(text));
    }

    /// Inserts text at the cursor, with spaces in place of its line breaks.
    pub(crate) fn insert_as_line(&mut self, text: &str) {
        self.textarea.insert_str(printable(text).trim_end_matches('\n').replace('\n', " "));
    }

    /// Draws the field behind a `❯`.
    pub(crate) fn draw(&self, frame: &mut Frame, area: Rect, placeholder: &str, focused: bool) {
        let [mark_area, text_area] =
            Layout::horizontal([Constraint::Length(MARK_WIDTH), Constraint::Fill(1)]).areas(area);
        let mark_style = if focused { styles::ACCENT.bold() } else { styles::MUTED };
        frame.render_widget(Span::styled("❯", mark_style), mark_area);
        self.draw_text(frame, text_area, placeholder, focused);
    }

    /// Draws only the text, or `placeholder` if there is none. A focused field also places the terminal's cursor.
    pub(crate) fn draw_text(&self, frame: &mut Frame, area: Rect, placeholder: &str, focused: bool) {
        if area.is_empty() {
            return;
        }
        frame.render_widget(&self.textarea, area);
        if self.textarea.is_empty() {
            frame.render_widget(Span::styled(placeholder, styles::MUTED), area);
        }
        if focused {
            frame.set_cursor_position(self.cursor_position(area));
        }
    }

    /// Returns where on the screen the cursor is, once the text has been drawn in `area`.
    fn cursor_position(&self, area: Rect) -> Position {
        let cursor = self.textarea.screen_cursor();
        let (first_row, first_column) = self.textarea.scroll_offset();
        let column = cursor.col.saturating_sub(first_column.into()).min(area.width.into());
        let row = cursor.row.saturating_sub(first_row.into()).min(usize::from(area.height) - 1);
        Position::new(area.x + column as u16, area.y + row as u16)
    }
}
