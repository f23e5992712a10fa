//! Asks for the arguments of a custom command that was invoked without all of them.

use crush_domain::extension::command::Form;
use ratatui::Frame;
use ratatui::layout::{Rect, Size};
use ratatui::text::Span;

use super::frame::draw_box;
use super::{ChatChoice, Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::pane::border::BORDER_ROWS;
use crate::theme::styles;
use crate::widgets::text::shorten;
use crate::widgets::text_field::TextField;

const WIDTH: u16 = 72;
/// Each argument has a row for its name and a row for its value.
const FIELD_ROWS: u16 = 2;
const MAX_VISIBLE_FIELDS: usize = 8;

/// A text field for each of a command's arguments.
pub(crate) struct Arguments {
    form: Form,
    fields: Vec<TextField>,
    focused: usize,
}

impl Arguments {
    /// `form` must lack a value, so that there is at least one field.
    pub(crate) fn new(form: Form) -> Self {
        let mut fields = Vec::new();
        for argument in &form.arguments {
            fields.push(TextField::new(argument.value.as_deref().unwrap_or_default()));
        }
        let focused = form.arguments.iter().position(|argument| argument.value.is_none()).unwrap_or(0);
        Self { form, fields, focused }
    }

    /// Sends the command, or else moves to the first required field that is blank.
    fn submit(&mut self) -> Reaction {
        for (argument, field) in self.form.arguments.iter_mut().zip(&self.fields) {
            let text = field.text();
            argument.value = if text.trim().is_empty() { None } else { Some(text) };
        }
        if let Ok(prompt) = self.form.prompt() {
            return Reaction::done(ChatChoice::Send(prompt));
        }
        if let Some(invocation) = self.form.invocation() {
            return Reaction::done(ChatChoice::Invoke(invocation));
        }
        let missing = self.form.arguments.iter().position(|argument| argument.value.is_none() && !argument.is_optional);
        self.focused = missing.unwrap_or(0);
        Reaction::Handled
    }
}

impl Dialog for Arguments {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Fields, Scope::Entry]
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        let count = self.fields.len();
        match self.action_for(input) {
            Some(Action::Back) => return Reaction::Close,
            Some(Action::Accept) if self.focused + 1 == count => return self.submit(),
            Some(Action::Accept | Action::Next) => self.focused = (self.focused + 1) % count,
            Some(Action::Previous) => self.focused = (self.focused + count - 1) % count,
            _ => self.fields[self.focused].handle_line_input(input),
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let height = self.fields.len().min(MAX_VISIBLE_FIELDS) as u16 * FIELD_ROWS + BORDER_ROWS;
        let inside = draw_box(frame, screen, &self.form.id, Size::new(WIDTH, height));
        let visible_count = usize::from(inside.height / FIELD_ROWS).max(1);
        let first_visible = (self.focused + 1).saturating_sub(visible_count);
        let mut rows = inside.rows();
        for index in (first_visible..self.fields.len()).take(visible_count) {
            let Some(name_row) = rows.next() else { break };
            let Some(value_row) = rows.next() else { break };
            let argument = &self.form.arguments[index];
            let has_focus = index == self.focused;
            let name_style = if has_focus { styles::STRONG } else { styles::MUTED };
            frame.render_widget(Span::styled(shorten(&argument.name, name_row.width.into()), name_style), name_row);
            let placeholder = if argument.is_optional { "optional" } else { "required" };
            self.fields[index].draw(frame, value_row, placeholder, has_focus);
        }
    }
}
