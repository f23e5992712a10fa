//! Lists the prompts that wait for the turn's next step, so that the user can edit or withdraw one.

use crush_ports::protocol::QueuedPrompt;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::picker::{Entry, Picker};
use super::{Dialog, Reaction, SessionChoice};
use crate::input::Input;
use crate::keys::{Action, Scope};

/// The list, which follows the session's queue while it is open.
pub(crate) struct Queue {
    picker: Picker<QueuedPrompt>,
}

impl Queue {
    pub(crate) fn new(queue: &[QueuedPrompt]) -> Self {
        let mut dialog = Self { picker: Picker::new("Nothing is queued") };
        dialog.show(queue);
        dialog
    }

    pub(crate) fn show(&mut self, queue: &[QueuedPrompt]) {
        self.picker.set_entries(queue.iter().map(|queued| Entry::new(queued.clone(), &queued.prompt.text)).collect());
    }
}

impl Dialog for Queue {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Queue, Scope::List]
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        let action = self.action_for(input);
        match (action, self.picker.selected()) {
            (Some(Action::Back), _) => Reaction::Close,
            (Some(Action::Accept), Some(entry)) => Reaction::done(SessionChoice::EditQueued(entry.value.clone())),
            (Some(Action::Delete), Some(entry)) => {
                Reaction::Stay(SessionChoice::WithdrawQueued(entry.value.id.clone()).into())
            }
            _ => {
                self.picker.handle_input(input, action);
                Reaction::Handled
            }
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.picker.draw(frame, screen, "Queued prompts");
    }
}
