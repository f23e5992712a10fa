//! A text field with the usual editing keys and the terminal's own cursor.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use crush_domain::text::{head, printable};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::Span;
use ratatui_textarea::{DataCursor, TextArea};
use unicode_segmentation::UnicodeSegmentation;

use crate::input::Input;
use crate::theme::styles;

pub(crate) const MARK_WIDTH: u16 = 2;
/// How much of a paste a one-line field takes.
const LINE_BYTES: usize = 16 * 1024;

pub(crate) struct TextField {
    pub textarea: TextArea<'static>,
}

impl TextField {
    pub(crate) fn new(text: &str) -> Self {
        let mut area = TextArea::default();
        area.set_cursor_line_style(Style::new());
        area.set_cursor_style(Style::new());
        area.set_selection_style(Style::new().reversed());
        area.set_max_histories(0);
        area.insert_str(printable(text));
        Self { textarea: area }
    }

    pub(crate) fn text(&self) -> String {
        self.textarea.lines().join("\n")
    }

    /// Applies an editing key. Breaking a line is left to the owner.
    pub(crate) fn handle_key(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers) {
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => self.textarea.delete_line_by_head(),
            (KeyCode::Backspace, KeyModifiers::CONTROL) => self.textarea.delete_word(),
            (KeyCode::Backspace, KeyModifiers::NONE) if !self.textarea.is_selecting() => {
                let DataCursor(row, column) = self.textarea.cursor();
                let before: String = self.textarea.lines()[row].chars().take(column).collect();
                let chars = before.graphemes(true).next_back().map_or(1, |last| last.chars().count());
                (0..chars).all(|_| self.textarea.delete_char())
            }
            (KeyCode::Enter | KeyCode::Tab | KeyCode::BackTab, _)
            | (KeyCode::Char('j' | 'm' | 'v'), KeyModifiers::CONTROL) => false,
            (KeyCode::Char(c), KeyModifiers::NONE) => self.textarea.insert_str(printable(&c.to_string())),
            _ => self.textarea.input(key),
        };
    }

    /// Takes input while staying one line.
    pub(crate) fn handle_line_input(&mut self, input: &Input) {
        match input {
            Input::Key(key) => self.handle_key(*key),
            Input::Paste(text) => self.insert_as_line(head(text, LINE_BYTES)),
            _ => {}
        }
    }

    pub(crate) fn insert(&mut self, text: &str) {
        self.textarea.insert_str(printable(text));
    }

    pub(crate) fn insert_as_line(&mut self, text: &str) {
        self.textarea.insert_str(printable(text).trim_end_matches('\n').replace('\n', " "));
    }

    pub(crate) fn draw(&self, frame: &mut Frame, area: Rect, placeholder: &str, focused: bool) {
        let [mark, text] = Layout::horizontal([Constraint::Length(MARK_WIDTH), Constraint::Fill(1)]).areas(area);
        frame.render_widget(Span::styled("❯", if focused { styles::ACCENT.bold() } else { styles::MUTED }), mark);
        self.draw_text(frame, text, placeholder, focused);
    }

    /// Draws it without its mark.
    pub(crate) fn draw_text(&self, frame: &mut Frame, text: Rect, placeholder: &str, focused: bool) {
        if text.is_empty() {
            return;
        }
        frame.render_widget(&self.textarea, text);
        if self.textarea.is_empty() {
            frame.render_widget(Span::styled(placeholder, styles::MUTED), text);
        }
        if focused {
            let (cursor, (top, left)) = (self.textarea.screen_cursor(), self.textarea.scroll_offset());
            let within = |at: usize, first: u16, last: u16| at.saturating_sub(first.into()).min(last.into()) as u16;
            let (x, y) = (within(cursor.col, left, text.width), within(cursor.row, top, text.height - 1));
            frame.set_cursor_position((text.x + x, text.y + y));
        }
    }
}
