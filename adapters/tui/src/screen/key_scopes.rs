//! Works out which keys apply on a screen, from what it shows and which of its panes has the focus.

use super::conversation::Conversation;
use super::draft::Draft;
use super::form_pane::FormPane;
use super::layout::Focus;
use crate::keys::Scope;
use crate::state::SessionState;

/// What the meaning of a key depends on.
pub(super) struct KeyScopes<'a> {
    pub conversation: Option<&'a Conversation>,
    pub draft: &'a Draft,
    pub form: &'a FormPane,
    pub focus: Focus,
    pub is_sending_prompt: bool,
    pub are_pills_open: bool,
    pub is_dialog_waiting: bool,
}

impl KeyScopes<'_> {
    /// Returns the scopes whose keys apply while no dialog has the keyboard. The first scope to bind a key gets it.
    pub(super) fn list(&self) -> Vec<Scope> {
        let mut scopes = self.pane_scopes();
        scopes.extend([Scope::Global, Scope::Always]);
        let has_waiting_prompt = self.is_dialog_waiting || self.form.is_waiting();
        // With text selected in the editor, the answer key cuts it instead.
        if has_waiting_prompt && !self.draft.composer().editor.is_selecting() {
            scopes.insert(0, Scope::Prompt);
        } else if self.form.active().is_some() {
            scopes.push(Scope::Prompt);
        }
        scopes
    }

    fn pane_scopes(&self) -> Vec<Scope> {
        if self.conversation.is_some_and(|conversation| conversation.transcript.is_searching()) {
            return vec![Scope::Search];
        }
        let mut scopes = Vec::new();
        if self.focus == Focus::Editor {
            if let Some(form) = self.form.active() {
                return form.scopes();
            }
            scopes.extend(self.draft.composer().key_scopes());
        }
        let session = self.conversation.map(|conversation| &conversation.state);
        if self.is_sending_prompt && session.and_then(SessionState::turn).is_none() {
            scopes.push(Scope::Busy);
        }
        if let Some(session) = session {
            self.add_session_scopes(session, &mut scopes);
        }
        scopes.push(match self.focus {
            Focus::Editor => Scope::Editor,
            Focus::Transcript => Scope::Transcript,
            Focus::Sidebar => Scope::Sidebar,
        });
        scopes
    }

    /// The queue comes before the turn, so that escape takes back the queued prompts before it cancels.
    fn add_session_scopes(&self, session: &SessionState, scopes: &mut Vec<Scope>) {
        if session.own_queue().next().is_some() {
            scopes.push(Scope::Queued);
        }
        if session.turn().is_some() {
            scopes.push(Scope::Busy);
        }
        let has_both_pills = session.has_open_todos() && !session.queue().is_empty();
        if has_both_pills && self.are_pills_open && self.focus != Focus::Editor {
            scopes.push(Scope::Pills);
        }
    }
}
