//! A list from which one thing is chosen.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::picker::{Entry, Picker};
use super::{Dialog, Reaction};
use crate::app::App;
use crate::input::Input;
use crate::keys::{Action, Scope};

const WIDTH: u16 = 50;

pub(crate) struct Menu<T> {
    pub picker: Picker<T>,
    title: &'static str,
    choose: fn(&mut App, T),
}

impl<T> Menu<T> {
    pub(crate) fn new(title: &'static str, entries: Vec<Entry<T>>, choose: fn(&mut App, T)) -> Self {
        let mut picker = Picker::new().with_width(WIDTH);
        picker.set_entries(entries);
        picker.select(|entry| entry.current);
        Self { picker, title, choose }
    }

    pub(crate) fn with_width(self, width: u16) -> Self {
        Self { picker: self.picker.with_width(width), ..self }
    }
}

impl<T: Clone + Send + 'static> Dialog for Menu<T> {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::List]
    }

    fn input(&mut self, input: &Input) -> Reaction {
        let action = if self.picker.is_double_clicked(input) { Some(Action::Accept) } else { self.action(input) };
        match (action, self.picker.selected()) {
            (Some(Action::Back), _) => Reaction::Close,
            (Some(Action::Accept), Some(entry)) => {
                let (choose, value) = (self.choose, entry.value.clone());
                Reaction::Do(Box::new(move |app| choose(app, value)))
            }
            _ => {
                self.picker.input(input, action);
                Reaction::Handled
            }
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.picker.draw(frame, screen, (self.title, "There is nothing here yet"), None);
    }
}
