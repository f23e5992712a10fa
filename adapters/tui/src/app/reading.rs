//! Reading the transcript, and answering permission requests.

use std::time::Duration;

use crush_ports::protocol::{Activity, Event, PermissionRequest};
use ratatui::Frame;
use ratatui::layout::Rect;
use tokio::time::Instant;

use super::chat::Asking;
use super::{App, Focus, Turn};
use crate::dialog::Permission;
use crate::input::Input;
use crate::keys::{self, Scroll, reading::Action};
use crate::transcript::Scene;

/// A request that follows an answer this closely finds the user answering, not typing.
const ANSWERING: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Reading {}

impl App {
    /// Carries out an action that a key or the palette names.
    pub(super) fn reading_act(&mut self, action: Action) {
        let Some(chat) = &mut self.chat else { return };
        match action {
            Action::Expand => chat.transcript.toggle_selected(),
        }
    }

    /// How the palette lists `action` now, if it does. `label` is the table's.
    pub(super) fn reading_offers(&self, _action: Action, label: &str) -> Option<String> {
        Some(label.to_owned())
    }

    pub(super) fn reading_scopes(&self) -> Vec<keys::Scope> {
        (self.focus == Focus::Transcript).then_some(keys::Scope::Transcript).into_iter().collect()
    }

    /// Returns whether it took the input.
    pub(super) fn reading_input(&mut self, input: &Input) -> bool {
        let action = self.action_of(input);
        let Some(chat) = &mut self.chat else { return false };
        match action {
            Some(keys::Action::Scroll(scroll)) => chat.transcript.scroll(scroll),
            Some(keys::Action::Previous) if self.focus == Focus::Transcript => chat.transcript.select_by(-1),
            Some(keys::Action::Next) if self.focus == Focus::Transcript => chat.transcript.select_by(1),
            _ => return false,
        }
        true
    }

    /// Sees each event, of any session, once the shared state shows it.
    pub(super) fn reading_event(&mut self, _event: &Event) {}

    pub(super) fn reading_changes_at(&self) -> Option<Instant> {
        None
    }

    /// The transcript has just got the focus.
    pub(super) fn transcript_focused(&mut self) {
        if let Some(chat) = &mut self.chat {
            chat.transcript.focus();
        }
    }

    pub(super) fn scroll(&mut self, scroll: Scroll) {
        if let Some(chat) = &mut self.chat {
            chat.transcript.scroll(scroll);
        }
    }

    /// `area` starts with the margin, where the mark of the selected item goes.
    pub(super) fn draw_transcript(&mut self, frame: &mut Frame, area: Rect) {
        let Some(chat) = &mut self.chat else { return };
        let focused = self.focus == Focus::Transcript;
        let scene = Scene { theme: &self.theme, places: &self.places, turn: chat.turn.as_ref(), focused };
        chat.transcript.draw(frame, area, &scene);
    }

    pub(super) fn permission_asked(&mut self, request: PermissionRequest) {
        let Some(chat) = &mut self.chat else { return };
        let turn = chat.turn.get_or_insert_with(|| Turn::new(Activity::AskingModel));
        let guarded = turn.answered_at.is_none_or(|at| at.elapsed() > ANSWERING);
        self.dialogs.open(Permission::new(&request, guarded, &self.places, &self.theme));
        turn.asking = Some(Asking { request: request.id, call: request.call_id });
    }
}
