//! A dialog that only picks one thing from a list. The menus that the interface has are in [`super::menus`].

use ratatui::Frame;
use ratatui::layout::Rect;

use super::picker::{Entry, Picker};
use super::{Choice, Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};

const DEFAULT_WIDTH: u16 = 50;

/// A list of values of one type. The dialog stack tells menus apart by that type, so each menu needs its own.
pub(crate) struct Menu<T> {
    picker: Picker<T>,
    title: &'static str,
    /// Turns the value that was picked into the dialog's answer.
    into_choice: fn(T) -> Choice,
}

impl<T> Menu<T> {
    /// Makes a menu in which the current entry is selected.
    pub(super) fn new(title: &'static str, entries: Vec<Entry<T>>, into_choice: fn(T) -> Choice) -> Self {
        let mut picker = Picker::new("There is nothing here yet").with_width(DEFAULT_WIDTH);
        picker.set_entries(entries);
        picker.select(|entry| entry.is_current);
        Self { picker, title, into_choice }
    }

    pub(super) fn with_width(self, width: u16) -> Self {
        Self { picker: self.picker.with_width(width), ..self }
    }

    pub(crate) fn set_entries(&mut self, entries: Vec<Entry<T>>) {
        self.picker.set_entries(entries);
    }

    pub(crate) fn selected(&self) -> Option<&T> {
        self.picker.selected().map(|entry| &entry.value)
    }
}

impl<T: Clone + Send + 'static> Dialog for Menu<T> {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::List]
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        let action = self.picker.handle_click(input).or(self.action_for(input));
        match (action, self.selected()) {
            (Some(Action::Back), _) => Reaction::Close,
            (Some(Action::Accept), Some(value)) => Reaction::Done((self.into_choice)(value.clone())),
            _ => {
                self.picker.handle_input(input, action);
                Reaction::Handled
            }
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.picker.draw(frame, screen, self.title);
    }
}
