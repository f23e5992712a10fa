//! The text of the next prompt.

use crossterm::event::{KeyCode, KeyEvent};
use crush_domain::failure::Failure;
use crush_domain::text::printable;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::widgets::Widget;
use ratatui_textarea::{CursorMove, DataCursor, WrapMode};

use crate::keys::Action;
use crate::widgets::text_field::TextField;

const MAX_ROWS: u16 = 15;
/// The text area wraps the whole draft again at each key, and counts its rows in 16 bits.
const MAX_BYTES: usize = 1 << 20;
const MAX_LINES: usize = 20_000;

pub(crate) struct Editor {
    /// The text began with `!`, which is not shown.
    is_shell: bool,
    field: TextField,
    /// What the field's rows are wrapped to; 0 before it is first laid out.
    width: u16,
    recall: Option<Recall>,
}

/// An earlier prompt is showing in place of the draft.
struct Recall {
    /// 0 is the latest prompt.
    age: usize,
    prompt: String,
    draft: String,
}

impl Default for Editor {
    fn default() -> Self {
        Self { is_shell: false, field: wrapping(""), width: 0, recall: None }
    }
}

fn wrapping(text: &str) -> TextField {
    let mut field = TextField::new(text);
    field.textarea.set_wrap_mode(WrapMode::WordOrGlyph);
    field
}

impl Editor {
    pub(crate) fn set(&mut self, text: &str) {
        let command = text.strip_prefix('!');
        (self.is_shell, self.field, self.width) = (command.is_some(), wrapping(command.unwrap_or(text)), 0);
    }

    /// As it was typed.
    pub(crate) fn text(&self) -> String {
        format!("{}{}", if self.is_shell { "!" } else { "" }, self.field.text())
    }

    /// All that the user wrote here: the text, and the one that an earlier prompt is showing in place of.
    pub(super) fn own_text(&self) -> String {
        match self.recall.as_ref().filter(|recall| !recall.draft.is_empty()) {
            Some(recall) if self.is_edited() => format!("{}\n{}", recall.draft, self.text()),
            Some(recall) => recall.draft.clone(),
            None => self.text(),
        }
    }

    /// Whether an earlier prompt is showing with changes, which an arrow must not throw away.
    fn is_edited(&self) -> bool {
        self.recall.as_ref().is_some_and(|recall| !self.is_empty() && recall.prompt != self.text())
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

    /// What stands between the last space and the cursor.
    pub(super) fn word(&self) -> &str {
        let DataCursor(row, column) = self.field.textarea.cursor();
        let line = &self.field.textarea.lines()[row];
        let end = line.char_indices().nth(column).map_or(line.len(), |(at, _)| at);
        line[..end].rsplit(char::is_whitespace).next().unwrap_or_default()
    }

    /// Puts `new` in place of `old`, which ends at the cursor.
    pub(super) fn replace(&mut self, old: &str, new: &str) {
        old.chars().for_each(|_| _ = self.field.textarea.delete_char());
        self.field.insert_as_line(new);
    }

    /// The cursor's column on the screen, within the text.
    pub(super) fn column(&self) -> usize {
        self.field.textarea.screen_cursor().col
    }

    pub(crate) fn paste(&mut self, text: &str) -> Result<(), Failure> {
        let lines = self.field.textarea.lines();
        let bytes = lines.iter().map(String::len).sum::<usize>() + text.len();
        if bytes > MAX_BYTES || lines.len() + text.matches('\n').count() > MAX_LINES {
            return Err(Failure::new("not pasted: a prompt holds at most 1 MiB and 20,000 lines")
                .hint("save it to a file and name the file in the prompt"));
        }
        if self.is_empty() {
            self.set(text);
        } else {
            self.field.textarea.insert_str(printable(text));
        }
        Ok(())
    }

    /// Puts back text that was not sent, ahead of whatever was typed since.
    pub(super) fn restore(&mut self, text: &str) {
        let draft = self.text();
        // After a command, the draft would be run with it.
        let parts = if text.starts_with('!') && !self.is_shell { [&draft, text] } else { [text, &draft] };
        self.set(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n"));
    }

    /// Returns whether the key asks to send. `history` gives earlier prompts by age.
    pub(super) fn handle_key(
        &mut self,
        key: KeyEvent,
        action: Option<Action>,
        history: impl Fn(usize) -> Option<String>,
    ) -> bool {
        let (is_continued, is_edited) = (self.word().ends_with('\\'), self.is_edited());
        let area = &mut self.field.textarea;
        let (before, age) = (area.cursor(), self.recall.as_ref().filter(|_| !is_edited).map(|recall| recall.age));
        match action {
            Some(Action::Accept) if !is_continued => return true,
            Some(Action::Accept) => {
                self.field.textarea.delete_char();
                self.field.textarea.insert_newline();
            }
            Some(Action::Newline) => area.insert_newline(),
            Some(Action::Back) => self.end_recall(),
            Some(Action::Previous) => {
                area.move_cursor(CursorMove::Up);
                let at_top = area.cursor() == before;
                if at_top && !is_edited && (before == (0, 0) || age.is_some()) {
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
            _ if key == KeyCode::Char('!').into() && area.is_empty() && !self.is_shell => self.is_shell = true,
            _ if key.code == KeyCode::Backspace && before == (0, 0) => self.is_shell = false,
            _ => self.field.handle_key(key),
        }
        false
    }

    /// Empties it, but for a draft that an earlier prompt was showing in place of.
    pub(super) fn take(&mut self) -> String {
        let text = self.text();
        self.set("");
        self.end_recall();
        text.trim_end().trim_start_matches('\n').to_owned()
    }

    /// Shows an earlier prompt, and keeps the draft for when that is left.
    pub(crate) fn show_history_entry(&mut self, age: usize, prompt: &str) {
        let draft = self.recall.take().map_or_else(|| self.text(), |recall| recall.draft);
        self.set(prompt);
        self.recall = Some(Recall { age, prompt: self.text(), draft });
    }

    fn recall(&mut self, age: usize, history: impl Fn(usize) -> Option<String>) {
        if let Some(prompt) = history(age) {
            self.show_history_entry(age, &prompt);
        }
    }

    fn end_recall(&mut self) {
        if let Some(recall) = self.recall.take() {
            self.set(&recall.draft);
        }
    }

    /// The rows that the draft wants at `width`.
    pub(super) fn height(&mut self, width: u16) -> u16 {
        let area = &self.field.textarea;
        if self.width != width {
            // The text area learns its width only by being drawn.
            let row = Rect::new(0, 0, width.max(1), 1);
            area.render(row, &mut Buffer::empty(row));
            self.width = width;
        }
        let is_last = |row: usize| area.screen_to_data(row, 0) == area.screen_to_data(row + 1, 0);
        (1..MAX_ROWS).find(|&rows| is_last(usize::from(rows) - 1)).unwrap_or(MAX_ROWS)
    }

    pub(super) fn draw(&mut self, frame: &mut Frame, area: Rect, placeholder: &str, focused: bool) {
        let text = &mut self.field.textarea;
        // The text area never scrolls back by itself when it grows or its text shrinks.
        if text.scroll_offset().0 > 0 && text.screen_cursor().row < area.height.into() {
            let DataCursor(row, column) = text.cursor();
            text.scroll((-i16::MAX, 0));
            text.move_cursor(CursorMove::Jump(row as u16, column as u16));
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
            assert!(editor.paste(&text).unwrap_err().message.contains("1 MiB and 20,000 lines") && editor.is_empty());
        }
    }
}
