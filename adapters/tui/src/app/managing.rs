//! Sessions, models and questions.

use crush_domain::model::ModelRef;
use crush_ports::protocol::{Event, Query};
use ratatui::Frame;
use ratatui::layout::Rect;
use tokio::time::Instant;

use super::App;
use crate::dialog::{Models, Sessions};
use crate::input::Input;
use crate::keys::{self, managing::Action};

#[derive(Default)]
pub(crate) struct Managing {}

impl App {
    /// Carries out an action that a key or the palette names.
    pub(super) fn managing_act(&mut self, action: Action) {
        match action {
            Action::Sessions => {
                self.dialogs.open(Sessions::new(self.session_id(), &self.theme));
                self.ask(Query::Sessions);
            }
            Action::Models => {
                let large = self.model().map(|view| ModelRef::new(&view.provider, &view.model.id));
                let small = self.workspace.as_ref().and_then(|workspace| workspace.small_model.clone());
                self.dialogs.open(Models::new(large, small));
                self.ask(Query::Models);
            }
        }
    }

    /// How the palette lists `action` now, if it does. `label` is the table's.
    pub(super) fn managing_offers(&self, _action: Action, label: &str) -> Option<String> {
        Some(label.to_owned())
    }

    pub(super) fn managing_scopes(&self) -> Vec<keys::Scope> {
        Vec::new()
    }

    /// Returns whether it took the input.
    pub(super) fn managing_input(&mut self, _input: &Input) -> bool {
        false
    }

    /// Sees each event, of any session, once the shared state shows it.
    pub(super) fn managing_event(&mut self, _event: &Event) {}

    pub(super) fn managing_changes_at(&self) -> Option<Instant> {
        None
    }

    /// `Some` while a question form takes the editor's place.
    pub(super) fn form_height(&mut self, _width: u16, _screen_height: u16) -> Option<u16> {
        None
    }

    pub(super) fn draw_form(&mut self, _frame: &mut Frame, _area: Rect) {}
}
