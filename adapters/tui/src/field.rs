//! A text field with the usual editing keys and the terminal's own cursor.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use crush_domain::text::{head, printable};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::Span;
use ratatui_textarea::{DataCursor, TextArea};
use unicode_segmentation::UnicodeSegmentation;

use crate::ink;
use crate::input::Input;

pub(crate) const MARK_WIDTH: u16 = 2;
/// How much of a paste a one-line field takes.
const LINE_BYTES: usize = 16 * 1024;

pub(crate) struct Field {
    pub area: TextArea<'static>,
}

impl Field {
    pub(crate) fn new(text: &str) -> Self {
        let mut area = TextArea::default();
        area.set_cursor_line_style(Style::new());
        area.set_cursor_style(Style::new());
        area.set_selection_style(Style::new().reversed());
        area.set_max_histories(0);
        area.insert_str(printable(text));
        Self { area }
    }

    pub(crate) fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    /// Applies an editing key. Breaking a line is left to the owner.
    pub(crate) fn key(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers) {
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => self.area.delete_line_by_head(),
            (KeyCode::Backspace, KeyModifiers::CONTROL) => self.area.delete_word(),
            (KeyCode::Backspace, KeyModifiers::NONE) if !self.area.is_selecting() => {
                let DataCursor(row, column) = self.area.cursor();
                let before: String = self.area.lines()[row].chars().take(column).collect();
                let chars = before.graphemes(true).next_back().map_or(1, |last| last.chars().count());
                (0..chars).all(|_| self.area.delete_char())
            }
            (KeyCode::Enter | KeyCode::Tab | KeyCode::BackTab, _)
            | (KeyCode::Char('j' | 'm' | 'v'), KeyModifiers::CONTROL) => false,
            (KeyCode::Char(c), KeyModifiers::NONE) => self.area.insert_str(printable(&c.to_string())),
            _ => self.area.input(key),
        };
    }

    /// Takes input while staying one line.
    pub(crate) fn line_input(&mut self, input: &Input) {
        match input {
            Input::Key(key) => self.key(*key),
            Input::Paste(text) => self.insert(head(text, LINE_BYTES), false),
            _ => {}
        }
    }

    pub(crate) fn insert(&mut self, text: &str, keeps_lines: bool) {
        let text = printable(text);
        self.area.insert_str(if keeps_lines { text } else { text.trim_end_matches('\n').replace('\n', " ").into() });
    }

    pub(crate) fn draw(&self, frame: &mut Frame, area: Rect, placeholder: &str, focused: bool) {
        let [mark, text] = Layout::horizontal([Constraint::Length(MARK_WIDTH), Constraint::Fill(1)]).areas(area);
        frame.render_widget(Span::styled("❯", if focused { ink::ACCENT.bold() } else { ink::MUTED }), mark);
        self.draw_text(frame, text, placeholder, focused);
    }

    /// Draws it without its mark.
    pub(crate) fn draw_text(&self, frame: &mut Frame, text: Rect, placeholder: &str, focused: bool) {
        if text.is_empty() {
            return;
        }
        frame.render_widget(&self.area, text);
        if self.area.is_empty() {
            frame.render_widget(Span::styled(placeholder, ink::MUTED), text);
        }
        if focused {
            let (cursor, (top, left)) = (self.area.screen_cursor(), self.area.scroll_offset());
            let within = |at: usize, first: u16, last: u16| at.saturating_sub(first.into()).min(last.into()) as u16;
            let (x, y) = (within(cursor.col, left, text.width), within(cursor.row, top, text.height - 1));
            frame.set_cursor_position((text.x + x, text.y + y));
        }
    }
}
