//! Copying a conversation, with its checkpoints, into a new session.

use std::collections::HashMap;
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::{Step, StepId};
use crush_domain::project::undo::{self, Scope, SessionSnapshot};
use crush_domain::session::message::{Message, MessageId};
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_ports::store::Change;

use crate::new_id;

/// A new session that has not been stored yet.
pub(super) struct Fork {
    pub session: Session,
    pub changes: Vec<Change>,
    pub message_count: u64,
    /// The original's steps under their new ids, so that the fork's turns can be undone too.
    pub steps: Vec<Step>,
}

/// Copies the messages before the prompt `before`, or all of them.
pub(super) fn copy(
    original: &Session,
    messages: &[Arc<Message>],
    before: Option<&MessageId>,
    original_steps: Vec<Step>,
    now: Timestamp,
) -> Result<Fork, Failure> {
    let length = match before {
        Some(before) => undo::start(messages, &[], Some(before), Scope::Both)?,
        None => messages.len(),
    };
    let title = format!("{} (fork)", original.title.trim_end_matches(" (fork)"));
    let session = Session::new(SessionId(new_id()), title, now);

    // Each copy gets a new id, since Go Crush's tables do not let two sessions share a message's id.
    let mut new_ids = HashMap::new();
    let mut changes = Vec::new();
    for message in &messages[..length] {
        let id = MessageId(new_id());
        new_ids.insert(&message.id, id.clone());
        changes.push(Change::Message(Arc::new(Message { id, ..Message::clone(message) })));
    }
    let mut snapshot = SessionSnapshot::at(original, messages, length);
    snapshot.summary = snapshot.summary.and_then(|summary| new_ids.get(&summary).cloned());
    changes.push(Change::SessionSnapshot(snapshot));

    let mut steps = Vec::new();
    for step in original_steps {
        let Some(reply) = new_ids.get(&step.id.reply).cloned() else { continue };
        steps.push(Step { id: StepId { session: session.id.clone(), reply, call: step.id.call }, ..step });
    }
    Ok(Fork { session, changes, message_count: length as u64, steps })
}
