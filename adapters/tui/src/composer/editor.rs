//! The text of the next prompt, and stepping through earlier prompts with the arrow keys.

use crossterm::event::{KeyCode, KeyEvent};
use crush_domain::failure::Failure;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::widgets::Widget;
use ratatui_textarea::{CursorMove, DataCursor, WrapMode};

use crate::keys::Action;
use crate::widgets::text_field::TextField;

/// The editor grows to this many rows, and then scrolls.
const MAX_ROWS: u16 = 15;
/// A paste may not make the text longer than this, because the text area wraps all of it again at each key.
const MAX_BYTES: usize = 1 << 20;
/// A paste may not make more lines than this, because the text area counts its rows in 16 bits.
const MAX_LINES: usize = 20_000;

/// A multi-line text field that holds either a prompt or a shell command.
pub(crate) struct Editor {
    /// Whether the text is a shell command. Such a text starts with `!`, which is not kept in the field.
    is_shell: bool,
    field: TextField,
    /// The width that the field's rows are wrapped to. It is 0 until they are first laid out.
    wrap_width: u16,
    history_entry: Option<HistoryEntry>,
}

/// An earlier prompt that is being shown in place of the user's draft.
struct HistoryEntry {
    /// How far back the prompt lies. The latest prompt has the age 0.
    age: usize,
    /// The prompt as it was first shown, to tell whether it has been edited since.
    original: String,
    /// The draft that comes back when the user leaves the history.
    hidden_draft: String,
}

impl Default for Editor {
    fn default() -> Self {
        Self { is_shell: false, field: wrapping_field(""), wrap_width: 0, history_entry: None }
    }
}

fn wrapping_field(text: &str) -> TextField {
    let mut field = TextField::new(text);
    field.textarea.set_wrap_mode(WrapMode::WordOrGlyph);
    field
}

impl Editor {
    /// Replaces the text. A leading `!` makes it a shell command.
    pub(crate) fn set(&mut self, text: &str) {
        let command = text.strip_prefix('!');
        self.is_shell = command.is_some();
        self.field = wrapping_field(command.unwrap_or(text));
        self.wrap_width = 0;
    }

    /// Returns the text as it was typed, with the `!` of a shell command.
    pub(crate) fn text(&self) -> String {
        if self.is_shell { format!("!{}", self.field.text()) } else { self.field.text() }
    }

    /// Returns all that the user would lose by quitting. While an earlier prompt hides a draft, that is the draft, and
    /// also the prompt if it has been edited.
    pub(super) fn unsent_text(&self) -> String {
        let hidden_draft = self.history_entry.as_ref().map_or("", |entry| &entry.hidden_draft);
        if hidden_draft.is_empty() {
            self.text()
        } else if self.is_history_entry_edited() {
            format!("{hidden_draft}\n{}", self.text())
        } else {
            hidden_draft.to_owned()
        }
    }

    pub(crate) fn is_selecting(&self) -> bool {
        self.field.textarea.is_selecting()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.field.textarea.is_empty() && !self.is_shell
    }

    pub(crate) fn is_shell(&self) -> bool {
        self.is_shell
    }

    /// Whether a backslash stands before the cursor, which makes Enter start a new line instead of sending.
    pub(super) fn continues_line(&self) -> bool {
        self.word_before_cursor().ends_with('\\')
    }

    /// Returns the text between the last whitespace and the cursor.
    pub(super) fn word_before_cursor(&self) -> &str {
        let DataCursor(row, column) = self.field.textarea.cursor();
        let line = &self.field.textarea.lines()[row];
        let end = line.char_indices().nth(column).map_or(line.len(), |(offset, _)| offset);
        line[..end].rsplit(char::is_whitespace).next().unwrap_or_default()
    }

    /// Replaces `old`, which must end at the cursor, with `new`.
    pub(super) fn replace_before_cursor(&mut self, old: &str, new: &str) {
        for _ in old.chars() {
            self.field.textarea.delete_char();
        }
        self.field.insert_as_line(new);
    }

    /// Returns the cursor's column on the screen, counted from the left edge of the text.
    pub(super) fn cursor_column(&self) -> usize {
        self.field.textarea.screen_cursor().col
    }

    /// Inserts pasted text, or fails if that would make the prompt too long.
    pub(crate) fn paste(&mut self, text: &str) -> Result<(), Failure> {
        let lines = self.field.textarea.lines();
        let byte_count = lines.iter().map(String::len).sum::<usize>() + text.len();
        let line_count = lines.len() + text.matches('\n').count();
        if byte_count > MAX_BYTES || line_count > MAX_LINES {
            return Err(Failure::new("not pasted: a prompt holds at most 1 MiB and 20,000 lines")
                .hint("save it to a file and name the file in the prompt"));
        }
        if self.is_empty() {
            self.set(text);
        } else {
            self.field.insert(text);
        }
        Ok(())
    }

    /// Puts back text that was not sent, ahead of whatever has been typed since.
    pub(super) fn restore(&mut self, text: &str) {
        let draft = self.text();
        // A shell command goes after a prompt instead, or the prompt would be run as part of the command.
        let parts = if text.starts_with('!') && !self.is_shell { [&draft, text] } else { [text, &draft] };
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        self.set(&parts.join("\n"));
    }

    /// Takes the text out, without its blank lines at either end. If it was an earlier prompt, the draft that it hid
    /// comes back.
    pub(super) fn take(&mut self) -> String {
        let text = self.text();
        self.set("");
        self.leave_history();
        text.trim_end().trim_start_matches('\n').to_owned()
    }

    /// Applies any key but the one that sends the prompt. `history` returns an earlier prompt by its age.
    pub(super) fn handle_key(
        &mut self,
        key: KeyEvent,
        action: Option<Action>,
        history: impl Fn(usize) -> Option<String>,
    ) {
        match action {
            Some(Action::Accept) if self.continues_line() => {
                self.field.textarea.delete_char();
                self.field.textarea.insert_newline();
            }
            Some(Action::Newline) => self.field.textarea.insert_newline(),
            Some(Action::Back) => self.leave_history(),
            Some(Action::Previous) => self.move_up(history),
            Some(Action::Next) => self.move_down(history),
            _ => self.edit(key),
        }
    }

    /// Applies an editing key. Typing or deleting the `!` at the start turns shell mode on or off.
    fn edit(&mut self, key: KeyEvent) {
        if key == KeyCode::Char('!').into() && self.is_empty() {
            self.is_shell = true;
        } else if key.code == KeyCode::Backspace && self.field.textarea.cursor() == (0, 0) {
            self.is_shell = false;
        } else {
            self.field.handle_key(key);
        }
    }

    /// Moves the cursor up a row. From the top row it goes to the start of the text, and then back in the history.
    fn move_up(&mut self, history: impl Fn(usize) -> Option<String>) {
        let cursor = self.field.textarea.cursor();
        self.field.textarea.move_cursor(CursorMove::Up);
        if self.field.textarea.cursor() != cursor {
            return;
        }
        let next_age = match &self.history_entry {
            Some(entry) if !self.is_history_entry_edited() => entry.age + 1,
            None if cursor == (0, 0) => 0,
            _ => {
                self.field.textarea.move_cursor(CursorMove::Head);
                return;
            }
        };
        if let Some(prompt) = history(next_age) {
            self.show_history_entry(next_age, &prompt);
        }
    }

    /// Moves the cursor down a row. From the bottom row it goes forward in the history, or else to the end of the text.
    fn move_down(&mut self, history: impl Fn(usize) -> Option<String>) {
        let cursor = self.field.textarea.cursor();
        self.field.textarea.move_cursor(CursorMove::Down);
        if self.field.textarea.cursor() != cursor {
            return;
        }
        let age = match &self.history_entry {
            Some(entry) if !self.is_history_entry_edited() => entry.age,
            _ => {
                self.field.textarea.move_cursor(CursorMove::End);
                return;
            }
        };
        if age == 0 {
            self.leave_history();
        } else if let Some(prompt) = history(age - 1) {
            self.show_history_entry(age - 1, &prompt);
        }
    }

    /// Shows an earlier prompt, and keeps the draft until the user leaves the history.
    pub(crate) fn show_history_entry(&mut self, age: usize, prompt: &str) {
        let hidden_draft = match self.history_entry.take() {
            Some(entry) => entry.hidden_draft,
            None => self.text(),
        };
        self.set(prompt);
        self.history_entry = Some(HistoryEntry { age, original: self.text(), hidden_draft });
    }

    /// Whether an earlier prompt is shown and has been changed. An arrow key must not throw such changes away.
    fn is_history_entry_edited(&self) -> bool {
        self.history_entry.as_ref().is_some_and(|entry| !self.is_empty() && entry.original != self.text())
    }

    fn leave_history(&mut self) {
        if let Some(entry) = self.history_entry.take() {
            self.set(&entry.hidden_draft);
        }
    }

    /// Returns the rows that the text needs at `width`, up to [`MAX_ROWS`].
    pub(super) fn height(&mut self, width: u16) -> u16 {
        let textarea = &self.field.textarea;
        if self.wrap_width != width {
            // The text area learns its width only by being drawn.
            let row = Rect::new(0, 0, width.max(1), 1);
            textarea.render(row, &mut Buffer::empty(row));
            self.wrap_width = width;
        }
        // The text area does not tell its number of rows, but it maps a row past the end to the last one.
        let is_last_row = |row: usize| textarea.screen_to_data(row, 0) == textarea.screen_to_data(row + 1, 0);
        (1..MAX_ROWS).find(|&rows| is_last_row(usize::from(rows) - 1)).unwrap_or(MAX_ROWS)
    }

    pub(super) fn draw(&mut self, frame: &mut Frame, area: Rect, placeholder: &str, focused: bool) {
        let textarea = &mut self.field.textarea;
        let (first_row, _) = textarea.scroll_offset();
        // The text area never scrolls back by itself when it grows or its text shrinks. Scrolling moves the cursor,
        // so that is put back afterwards.
        if first_row > 0 && textarea.screen_cursor().row < area.height.into() {
            let DataCursor(row, column) = textarea.cursor();
            textarea.scroll((-i16::MAX, 0));
            textarea.move_cursor(CursorMove::Jump(row as u16, column as u16));
        }
        self.field.draw_text(frame, area, placeholder, focused);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_past_either_limit_is_refused() {
        for text in ["a".repeat((1 << 20) + 1), "\n".repeat(20_000)] {
            let mut editor = Editor::default();
            assert!(editor.paste(&text).unwrap_err().message.contains("1 MiB and 20,000 lines"));
            assert!(editor.is_empty());
        }
    }
}
