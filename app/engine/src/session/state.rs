//! The parts of a session in memory. They share one lock, so that a client's snapshot of them is consistent.

use std::collections::BTreeMap;
use std::sync::Arc;

use crush_domain::context::compaction::Conversation;
use crush_domain::model::ModelRef;
use crush_domain::session::message::Message;
use crush_domain::session::model_choice::{self, ModelChoice};
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_ports::protocol::{Activity, ModelView, SessionEvent, SessionView, SubagentView};
use crush_ports::store::{Change, Claim, StoredSession};

use super::context::ContextState;
use super::history::History;
use super::interactions::Interactions;
use super::queue::PromptQueue;
use crate::event_bus::ClientId;

pub(crate) struct SessionState {
    pub history: History,
    pub queue: PromptQueue,
    pub interactions: Interactions,
    pub context: ContextState,
    /// The model of the session's next step. `None` leaves the choice to the workspace.
    pub model: Option<ModelRef>,
    /// The switch of model that has been saved for later runs.
    pub(super) saved_model: Option<ModelChoice>,
    /// Whether a title is to be asked for once the next reply has begun.
    pub needs_title: bool,
    /// Whether hooks have been told that the session started, and not yet that it ended.
    pub(super) has_announced_start: bool,
    /// The variables that `SessionStart` hooks have exported for the session's commands.
    pub hook_variables: BTreeMap<String, String>,
    /// The reply that is streaming in.
    pub(super) draft: Option<Message>,
    pub(super) turn: Option<TurnStatus>,
}

/// What clients see of the session's running turn.
pub(super) struct TurnStatus {
    pub activity: Activity,
    pub tag: Option<String>,
    pub subagents: Vec<SubagentView>,
    /// Whether the turn goes on after its clients have left.
    pub is_background: bool,
    /// Keeps other processes out of the session. A sub-agent has none, since it works under its parent's.
    pub _claim: Option<Claim>,
}

impl SessionState {
    pub(super) fn unloaded(id: SessionId) -> Self {
        Self {
            history: History::unloaded(id),
            queue: PromptQueue::default(),
            interactions: Interactions::default(),
            context: ContextState::default(),
            model: None,
            saved_model: None,
            needs_title: false,
            has_announced_start: false,
            hook_variables: BTreeMap::new(),
            draft: None,
            turn: None,
        }
    }

    /// The conversation as the next request sees it.
    pub(crate) fn conversation(&self) -> Conversation<'_> {
        Conversation {
            messages: self.history.messages(),
            summary: self.history.session().summary.as_ref(),
            pruned_to: self.context.pruned_to(),
        }
    }

    /// What the running turn is doing, if there is one.
    pub(crate) fn activity(&self) -> Option<&Activity> {
        self.turn.as_ref().map(|turn| &turn.activity)
    }

    /// Whether anything has left the model's context, by pruning or by a summary.
    pub(crate) fn is_compacted(&self) -> bool {
        self.context.pruned_to() > 0 || self.history.session().summary.is_some()
    }

    /// Sets up a session that has just been created.
    pub(super) fn begin(&mut self, session: Session, model: ModelRef) {
        self.history.load(session, Vec::new(), Default::default());
        self.model = Some(model);
        self.has_announced_start = true;
    }

    /// Replaces the copy in memory, and returns the events that bring its viewers up to date.
    pub(super) fn load(&mut self, stored: StoredSession) -> Vec<SessionEvent> {
        let events = self.history.events_to_reach(&stored);
        if !self.history.is_continued_by(&stored) {
            self.context.forget_positions();
        }
        self.context.restore_from(&stored.messages);
        self.history.load(stored.session, stored.messages, stored.seen);
        self.queue.replace(stored.queued);
        if self.model.is_none() {
            self.model = model_choice::current_model(self.history.messages(), self.saved_model.as_ref());
        }
        events
    }

    /// Applies changes that have been stored, and returns the events that tell clients of them.
    pub(super) fn apply(&mut self, changes: Vec<Change>, now: Timestamp) -> Vec<SessionEvent> {
        let session_before = self.history.session().clone();
        let queue_length_before = self.queue.len();
        let mut added_messages = 0;
        let mut events = Vec::new();
        for change in changes {
            self.history.update_session(&change);
            match change {
                Change::Message(message) => {
                    self.add_message(message.clone());
                    added_messages += 1;
                    events.push(SessionEvent::Message(message));
                }
                Change::Enqueue(prompt) => self.queue.push(prompt),
                Change::Dequeue(id) => self.queue.remove(&id),
                Change::Summary(_) => self.context.summary_adopted(),
                Change::Seen { path, digest, .. } => self.history.mark_seen(path, digest),
                Change::Edited { change, .. } => events.push(SessionEvent::Edited(change.path)),
                _ => {}
            }
        }
        // The count and the time change with every commit, and are no reason for an event by themselves.
        let is_updated = *self.history.session() != session_before;
        self.history.record_commit(added_messages, now);
        if is_updated {
            events.push(SessionEvent::Updated(self.history.session().clone()));
        }
        if self.queue.len() != queue_length_before {
            events.push(SessionEvent::Queue(self.queue.view()));
        }
        events
    }

    fn add_message(&mut self, message: Arc<Message>) {
        if self.draft.as_ref().is_some_and(|draft| draft.id == message.id) {
            self.draft = None;
        }
        self.context.message_added(&message);
        self.history.push(message);
    }

    pub(super) fn view(&self, model: Option<ModelView>, viewers: usize, client: ClientId) -> SessionView {
        let mut messages = self.history.messages().to_vec();
        if let Some(draft) = &self.draft {
            messages.push(Arc::new(draft.clone()));
        }
        SessionView {
            viewers,
            client,
            tag: self.turn.as_ref().and_then(|turn| turn.tag.clone()),
            session: self.history.session().clone(),
            messages,
            model,
            activity: self.activity().cloned(),
            subagents: self.turn.as_ref().map(|turn| turn.subagents.clone()).unwrap_or_default(),
            is_background: self.turn.as_ref().is_some_and(|turn| turn.is_background),
            queue: self.queue.view(),
            question: self.interactions.pending_questions(),
            permission: self.interactions.pending_approval(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_support::prompt;

    fn stored(texts: &[&str]) -> StoredSession {
        StoredSession {
            session: Session::new(SessionId("s".into()), "Title", 0),
            messages: texts.iter().map(|text| Arc::new(prompt(text))).collect(),
            queued: Vec::new(),
            seen: Default::default(),
        }
    }

    #[test]
    fn a_reload_tells_viewers_what_another_process_removed_and_added() {
        let mut state = SessionState::unloaded(SessionId("s".into()));
        assert_eq!(state.load(stored(&["one", "two"])), []);
        let expected = [
            SessionEvent::Removed(vec![Arc::new(prompt("two"))]),
            SessionEvent::Message(Arc::new(prompt("three"))),
            SessionEvent::Updated(stored(&[]).session),
        ];
        assert_eq!(state.load(stored(&["one", "three"])), expected);
    }

    #[test]
    fn a_rewind_is_noticed_even_if_the_session_was_unloaded() {
        let mut state = SessionState::unloaded(SessionId("s".into()));
        state.load(stored(&["one", "two"]));
        state.context.record_failure_lookup(7);

        state.history.unload();
        state.load(stored(&["one", "two", "three"]));
        assert!(!state.context.record_failure_lookup(7));
        state.history.unload();
        state.load(stored(&["one"]));
        assert!(state.context.record_failure_lookup(7));
    }
}
