//! Asks for the arguments of a custom command.

use crush_domain::extension::command::Form;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::{BORDER_ROWS, Dialog, Reaction, draw_box};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::text::shorten;
use crate::widgets::text_field::TextField;

const WIDTH: u16 = 72;
/// A name above its value.
const FIELD_ROWS: u16 = 2;
const MAX_SHOWN: usize = 8;

pub(crate) struct Arguments {
    form: Form,
    /// One for each argument, and never none.
    fields: Vec<TextField>,
    focused: usize,
}

impl Arguments {
    /// `form` lacks a value.
    pub(crate) fn new(form: Form) -> Self {
        let fields =
            form.arguments.iter().map(|argument| TextField::new(argument.value.as_deref().unwrap_or_default()));
        let focused = form.arguments.iter().position(|argument| argument.value.is_none()).unwrap_or(0);
        Self { fields: fields.collect(), focused, form }
    }

    /// Sends the prompt, or else goes to the first field that is blank.
    fn submit(&mut self) -> Reaction {
        for (argument, field) in self.form.arguments.iter_mut().zip(&self.fields) {
            argument.value = Some(field.text()).filter(|text| !text.trim().is_empty());
        }
        self.focused = self.form.arguments.iter().position(|it| it.value.is_none() && !it.is_optional).unwrap_or(0);
        self.form
            .prompt()
            .ok()
            .map(Reaction::Prompt)
            .or(self.form.invocation().map(Reaction::Invoke))
            .unwrap_or(Reaction::Handled)
    }
}

impl Dialog for Arguments {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Fields, Scope::Entry]
    }

    fn input(&mut self, input: &Input) -> Reaction {
        let count = self.fields.len();
        match self.action(input) {
            Some(Action::Back) => return Reaction::Close,
            Some(Action::Accept) if self.focused + 1 == count => return self.submit(),
            Some(Action::Accept | Action::Next) => self.focused = (self.focused + 1) % count,
            Some(Action::Previous) => self.focused = (self.focused + count - 1) % count,
            _ => self.fields[self.focused].handle_line_input(input),
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let height = self.fields.len().min(MAX_SHOWN) as u16 * FIELD_ROWS + BORDER_ROWS;
        let inside = draw_box(frame, screen, &self.form.id, (WIDTH, height));
        let shown = usize::from(inside.height / FIELD_ROWS).max(1);
        let mut rows = inside.rows();
        for index in ((self.focused + 1).saturating_sub(shown)..self.fields.len()).take(shown) {
            let (Some(label), Some(value)) = (rows.next(), rows.next()) else { break };
            let focused = index == self.focused;
            let name = shorten(&self.form.arguments[index].name, label.width.into());
            frame.render_widget(Span::styled(name, if focused { styles::STRONG } else { styles::MUTED }), label);
            let need = if self.form.arguments[index].is_optional { "optional" } else { "required" };
            self.fields[index].draw(frame, value, need, focused);
        }
    }
}
