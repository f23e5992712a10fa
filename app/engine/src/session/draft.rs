//! The reply that is streaming in.

use std::sync::Arc;

use crush_domain::model::ModelRef;
use crush_domain::session::message::{Delta, Message, MessageId, Part, ReasoningSignature, Role, ToolCall};
use crush_ports::clock::Clock;
use crush_ports::protocol::SessionEvent;
use crush_ports::store::{Change, SessionStore};
use futures_util::FutureExt;

use super::active::ActiveSession;
use crate::new_id;

/// Builds one reply in its session's state, where a client that opens the session finds it.
///
/// Clients hear of the reply only when its first part arrives, so a request that fails outright leaves no trace.
pub(crate) struct Draft {
    session: Arc<ActiveSession>,
    store: Arc<dyn SessionStore>,
    clock: Arc<dyn Clock>,
    /// The reply without any parts, from which each attempt starts.
    blank: Message,
}

/// Returns an assistant's message that has no parts yet.
pub(crate) fn blank_reply(session: &ActiveSession, model: &ModelRef) -> Message {
    let blank = Message::new(MessageId(new_id()), Role::Assistant, Vec::new(), session.now());
    Message { model: Some(model.clone()), ..blank }
}

impl Draft {
    pub(crate) fn new(
        session: Arc<ActiveSession>,
        store: Arc<dyn SessionStore>,
        clock: Arc<dyn Clock>,
        blank: Message,
    ) -> Self {
        Self { session, store, clock, blank }
    }

    pub(crate) fn is_summary(&self) -> bool {
        self.blank.is_summary
    }

    /// Whether any part of a reply has been shown to clients.
    pub(crate) fn has_started(&self) -> bool {
        self.session.state().draft.is_some()
    }

    pub(crate) fn append(&self, delta: Delta) {
        self.change(|draft| {
            draft.append(&delta, self.clock.now());
            self.session.emit(SessionEvent::Delta { message: draft.id.clone(), delta });
        });
    }

    pub(crate) fn sign_reasoning(&self, signature: ReasoningSignature) {
        self.change(|draft| draft.sign_reasoning(signature, self.clock.now()));
    }

    pub(crate) fn add_call(&self, call: ToolCall) {
        self.change(|draft| draft.add_call(call, new_id));
    }

    /// Empties the reply for another attempt, so that no text is doubled.
    pub(crate) fn restart(&self) {
        let mut state = self.session.state();
        if let Some(draft) = &mut state.draft {
            draft.clone_from(&self.blank);
            self.session.emit(SessionEvent::Message(Arc::new(draft.clone())));
        }
    }

    /// Empties the reply, and credits it to another model.
    pub(crate) fn restart_with(&mut self, model: &ModelRef) {
        self.blank.model = Some(model.clone());
        self.restart();
    }

    /// A copy of the reply so far.
    pub(crate) fn message(&self) -> Message {
        self.session.state().draft.clone().unwrap_or_else(|| self.blank.clone())
    }

    /// A copy of the reply so far for when it is cut short. It lacks the calls, which will never run.
    pub(crate) fn message_without_calls(&self) -> Message {
        let mut message = self.message();
        message.parts.retain(|part| !matches!(part, Part::ToolCall(_)));
        message
    }

    /// Stores the text so far, in case of a crash. The finished reply later takes its place.
    pub(crate) fn save(&self) {
        let changes = vec![Change::Message(Arc::new(self.message_without_calls()))];
        let store = self.store.clone();
        let session = self.session.id().clone();
        let mut write = Box::pin(async move {
            if let Err(failure) = store.commit(&session, changes).await {
                tracing::warn!(error = %failure.message, "could not save a partial reply");
            }
        });
        // The write is started here so that it comes before any later one. It is not awaited, so the reply streams on.
        if (&mut write).now_or_never().is_none() {
            tokio::spawn(write);
        }
    }

    fn change(&self, change: impl FnOnce(&mut Message)) {
        let mut state = self.session.state();
        if state.draft.is_none() {
            self.session.emit(SessionEvent::Message(Arc::new(self.blank.clone())));
        }
        change(state.draft.get_or_insert_with(|| self.blank.clone()));
    }
}
