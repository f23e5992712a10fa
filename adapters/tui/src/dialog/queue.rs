//! The prompts that wait, each to be edited or withdrawn.

use crush_ports::protocol::QueuedPrompt;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::picker::{Entry, Picker};
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};

pub(crate) struct Queue(Picker<QueuedPrompt>);

impl Queue {
    pub(crate) fn new(queue: &[QueuedPrompt]) -> Self {
        let mut dialog = Self(Picker::new());
        dialog.show(queue);
        dialog
    }

    pub(crate) fn show(&mut self, queue: &[QueuedPrompt]) {
        self.0.set_entries(
            queue.iter().map(|queued| Entry::plain(queued.clone(), &queued.prompt.text, "", false)).collect(),
        );
    }
}

impl Dialog for Queue {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Queue, Scope::List]
    }

    fn input(&mut self, input: &Input) -> Reaction {
        match (self.action(input), self.0.selected().map(|entry| entry.value.clone())) {
            (Some(Action::Back), _) => Reaction::Close,
            (Some(Action::Accept), Some(queued)) => Reaction::Do(Box::new(|app| app.withdraw(queued, true))),
            (Some(Action::Delete), Some(queued)) => Reaction::Stay(Box::new(|app| app.withdraw(queued, false))),
            (action, _) => {
                self.0.input(input, action);
                Reaction::Handled
            }
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.0.draw(frame, screen, ("Queued prompts", "Nothing is queued"), None);
    }
}
