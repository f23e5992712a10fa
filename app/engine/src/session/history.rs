//! The copy in memory of what the store holds for a session: its row, its messages and the files that the model has seen.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::context::history;
use crush_domain::session::message::{Message, MessageId, Role};
use crush_domain::session::{Digest, Session, SessionId, Timestamp};
use crush_ports::protocol::SessionEvent;
use crush_ports::store::{Change, SeenFiles, StoredSession};

/// A conversation, shared so that no step has to copy it.
pub(crate) type Messages = Arc<Vec<Arc<Message>>>;

pub(crate) struct History {
    is_loaded: bool,
    session: Session,
    messages: Messages,
    seen_files: Arc<SeenFiles>,
    /// The position and id of the last message. They outlast an unload, and show whether the conversation has since
    /// been rewound.
    last_known: Option<(usize, MessageId)>,
}

impl History {
    pub(super) fn unloaded(id: SessionId) -> Self {
        Self {
            is_loaded: false,
            session: Session::new(id, "", 0),
            messages: Arc::default(),
            seen_files: Arc::default(),
            last_known: None,
        }
    }

    pub(crate) fn session(&self) -> &Session {
        &self.session
    }

    pub(crate) fn messages(&self) -> &Messages {
        &self.messages
    }

    pub(crate) fn seen_files(&self) -> &Arc<SeenFiles> {
        &self.seen_files
    }

    pub(crate) fn last_reply_id(&self) -> Option<MessageId> {
        let reply = self.messages.iter().rfind(|message| message.role == Role::Assistant)?;
        Some(reply.id.clone())
    }

    /// Whether the model has taken a step since the last summary.
    pub(crate) fn has_new_steps(&self) -> bool {
        history::has_steps(&self.messages, self.session.summary.as_ref())
    }

    /// Whether the context holds steps of the model's, old or new, that a summary could replace.
    pub(crate) fn context_has_steps(&self) -> bool {
        history::context_has_steps(&self.messages, self.session.summary.as_ref())
    }

    pub(super) fn is_loaded(&self) -> bool {
        self.is_loaded
    }

    /// Whether this copy is known to be up to date, given the id of the last message in the store.
    pub(super) fn is_current(&self, last_stored: Option<&MessageId>) -> bool {
        let last = self.messages.last();
        // Another process may since have finished a partial reply, under the same id.
        let is_partial = last.is_some_and(|last| last.model.is_some() && last.finish.is_none());
        self.is_loaded && !is_partial && last.map(|last| &last.id) == last_stored
    }

    /// Whether `stored` holds the conversation that was known before, with at most more messages after it.
    pub(super) fn is_continued_by(&self, stored: &StoredSession) -> bool {
        let has_last_known = match &self.last_known {
            Some((position, id)) => stored.messages.get(*position).is_some_and(|message| message.id == *id),
            None => true,
        };
        has_last_known && stored.session.summary == self.session.summary
    }

    /// Returns the events that bring a client who has seen this copy up to date with `stored`.
    pub(super) fn events_to_reach(&self, stored: &StoredSession) -> Vec<SessionEvent> {
        let mut events = Vec::new();
        if !self.is_loaded {
            return events;
        }
        let stored_ids: HashSet<_> = stored.messages.iter().map(|message| &message.id).collect();
        let removed: Vec<_> =
            self.messages.iter().filter(|message| !stored_ids.contains(&message.id)).cloned().collect();
        if !removed.is_empty() {
            events.push(SessionEvent::Removed(removed));
        }
        let was_finished: HashMap<_, _> =
            self.messages.iter().map(|message| (&message.id, message.finish.is_some())).collect();
        for message in &stored.messages {
            if was_finished.get(&message.id) != Some(&message.finish.is_some()) {
                events.push(SessionEvent::Message(message.clone()));
            }
        }
        if !events.is_empty() {
            events.push(SessionEvent::Updated(stored.session.clone()));
        }
        events
    }

    pub(super) fn load(&mut self, session: Session, messages: Vec<Arc<Message>>, seen_files: SeenFiles) {
        self.last_known = messages.last().map(|last| (messages.len() - 1, last.id.clone()));
        self.is_loaded = true;
        self.session = session;
        self.messages = Arc::new(messages);
        self.seen_files = Arc::new(seen_files);
    }

    /// Frees what can be read from the store again.
    pub(super) fn unload(&mut self) {
        self.is_loaded = false;
        self.messages = Arc::default();
        self.seen_files = Arc::default();
    }

    /// Applies a change to the session's own fields, such as its title or cost.
    pub(super) fn update_session(&mut self, change: &Change) {
        change.apply_to(&mut self.session);
    }

    pub(super) fn push(&mut self, message: Arc<Message>) {
        self.last_known = Some((self.messages.len(), message.id.clone()));
        Arc::make_mut(&mut self.messages).push(message);
    }

    pub(super) fn mark_seen(&mut self, path: PathBuf, digest: Digest) {
        Arc::make_mut(&mut self.seen_files).insert(path, digest);
    }

    /// Updates the fields that the store keeps by itself on each commit.
    pub(super) fn record_commit(&mut self, added_messages: u64, now: Timestamp) {
        self.session.message_count += added_messages;
        self.session.updated_at = now;
    }
}
