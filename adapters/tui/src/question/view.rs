//! Measures and draws the question form, and records where a click can land.

use ratatui::Frame;
use ratatui::layout::{Rect, Size};
use ratatui::text::{Line, Span};

use super::Form;
use super::rows::{FieldKind, Row, RowBuilder, Target};
use crate::theme::styles;
use crate::widgets::text::justify;
use crate::widgets::text_field::TextField;

const MAX_WIDTH: u16 = 100;
/// The tabs take one row, and the gap under them another.
const TAB_ROWS: u16 = 2;
const DEFAULT_CONFIRM_TITLE: &str = "Send these answers?";

impl Form {
    /// Returns the form's height, which is at most three quarters of the window's. `room` has the width that the form
    /// gets and the height of the window.
    pub(crate) fn full_height(&self, room: Size) -> u16 {
        self.wanted_rows(room.width).min(usize::from(room.height) * 3 / 4).max(1) as u16
    }

    /// While the user is reading the transcript, a form that would crowd it out shrinks to one row.
    pub(crate) fn unfocused_height(&self, room: Size) -> u16 {
        if self.wanted_rows(room.width) * 5 > usize::from(room.height) * 2 { 1 } else { self.full_height(room) }
    }

    /// The form wants to be as tall as its tallest tab, so that the tabs keep still.
    fn wanted_rows(&self, width: u16) -> usize {
        let builder = RowBuilder { width: width.min(MAX_WIDTH).into(), has_focus: false };
        let tab_count = self.pages.len() + usize::from(self.has_tabs());
        let tallest = (0..tab_count).map(|tab| self.tab_rows(tab, &builder).len()).max().unwrap_or(0);
        if self.has_tabs() { tallest + usize::from(TAB_ROWS) } else { tallest }
    }

    fn tab_rows(&self, tab: usize, builder: &RowBuilder) -> Vec<Row> {
        let Some(page) = self.pages.get(tab) else { return self.confirmation_rows(builder) };
        let mut rows = builder.question(page);
        let has_note = (self.is_writing_note && tab == self.tab) || !page.note.textarea.is_empty();
        if !has_note {
            return rows;
        }
        if self.is_writing_note {
            for row in &mut rows {
                row.has_cursor = false;
            }
        }
        rows.push(Row::default());
        rows.push(Row {
            line: Line::styled("  note ", if self.is_writing_note { styles::ACCENT } else { styles::MUTED }),
            buttons: Vec::new(),
            target: Some(Target::Note),
            field: Some(FieldKind::Note),
            has_cursor: self.is_writing_note,
        });
        rows
    }

    fn confirmation_rows(&self, builder: &RowBuilder) -> Vec<Row> {
        let title = if self.confirm_title.trim().is_empty() { DEFAULT_CONFIRM_TITLE } else { &self.confirm_title };
        let mut rows = builder.heading(title, &self.confirm_description);
        rows.extend(builder.answers(&self.pages));
        rows.push(Row::default());
        rows.push(builder.buttons(["Send", "Go back"], self.confirm_cursor));
        rows
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame, whole_area: Rect, has_focus: bool) {
        self.targets.clear();
        let mut area = Rect { width: whole_area.width.min(MAX_WIDTH), ..whole_area };
        if area.height == 1 && !has_focus {
            return self.draw_collapsed(frame, area);
        }
        let builder = RowBuilder { width: area.width.into(), has_focus };
        if self.has_tabs() && area.height > 4 {
            self.draw_row(frame, Rect { height: 1, ..area }, &builder.tabs(&self.pages, self.tab));
            area.y += TAB_ROWS;
            area.height -= TAB_ROWS;
        }

        let rows = self.tab_rows(self.tab, &builder);
        let height = usize::from(area.height);
        self.update_scroll(&rows, height);
        let visible: Vec<_> = rows.iter().skip(self.top).zip(area.rows()).collect();
        for &(row, row_area) in &visible {
            self.draw_row(frame, row_area, row);
        }

        let Some(page) = self.page() else { return };
        let placeholder = if page.has_choices() { "Something else…" } else { "Type your answer" };
        draw_field(frame, &visible, FieldKind::Answer, &page.text, placeholder, has_focus);
        draw_field(frame, &visible, FieldKind::Note, &page.note, "Anything to add", has_focus);
        if self.top + height < rows.len() {
            let last_row = whole_area.rows().next_back().unwrap_or_default();
            frame.render_widget(Line::from(Span::styled(" ↓", styles::ACCENT)).right_aligned(), last_row);
        }
    }

    fn draw_collapsed(&self, frame: &mut Frame, area: Rect) {
        let title = format!("? {}", self.page().map_or(DEFAULT_CONFIRM_TITLE, |page| &page.question.question));
        let spans = justify((&title, styles::ACCENT), ("waits for your answer", styles::MUTED), area.width.into());
        frame.render_widget(Line::from(spans), area);
    }

    /// Keeps the scroll position within the rows, and brings the cursor into view if the user has just used it.
    fn update_scroll(&mut self, rows: &[Row], height: usize) {
        if self.follows_cursor {
            let first = rows.iter().position(|row| row.has_cursor).unwrap_or(0);
            let last = rows.iter().rposition(|row| row.has_cursor).unwrap_or(0);
            self.top = self.top.max((last + 1).saturating_sub(height)).min(first);
        }
        self.top = self.top.min(rows.len().saturating_sub(height));
        self.clipped_height = if rows.len() > height { Some(height) } else { None };
    }

    fn draw_row(&mut self, frame: &mut Frame, area: Rect, row: &Row) {
        frame.render_widget(&row.line, area);
        for &(span, target) in &row.buttons {
            let offset: usize = row.line.spans[..span].iter().map(Span::width).sum();
            let button = Rect::new(area.x + offset as u16, area.y, row.line.spans[span].width() as u16, 1);
            self.targets.push((button.intersection(area), target));
        }
        if let Some(target) = row.target {
            self.targets.push((area, target));
        }
    }
}

/// Draws a text field over those of the visible rows that were laid out for it.
fn draw_field(
    frame: &mut Frame,
    visible: &[(&Row, Rect)],
    kind: FieldKind,
    field: &TextField,
    placeholder: &str,
    has_focus: bool,
) {
    let mut field_rows = visible.iter().filter(|(row, _)| row.field == Some(kind));
    let Some(&(row, first)) = field_rows.next() else { return };
    let height = 1 + field_rows.count() as u16;
    let indent = (row.line.width() as u16).min(first.width);
    let area = Rect::new(first.x + indent, first.y, first.width - indent, height);
    field.draw_text(frame, area, placeholder, has_focus && row.has_cursor);
}
