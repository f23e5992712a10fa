//! Choosing among a session's checkpointed steps. A step is one call that may have changed files.

use std::collections::HashMap;
use std::sync::Arc;

use crush_domain::project::checkpoint::{PathChange, Step};
use crush_domain::project::undo::{self, Undo};
use crush_domain::session::message::{Message, MessageId};

/// The steps of these replies, in the order of the replies. A project that has moved stores them in another order.
pub(super) fn of_replies<'a>(mut steps: Vec<Step>, replies: impl IntoIterator<Item = &'a MessageId>) -> Vec<Step> {
    let positions: HashMap<_, _> = replies.into_iter().enumerate().map(|(position, id)| (id, position)).collect();
    steps.retain(|step| positions.contains_key(&step.id.reply));
    steps.sort_by_key(|step| positions.get(&step.id.reply).copied());
    steps
}

/// The steps of these messages whose changes are still on disk, because no undo has taken them back.
pub(super) fn in_effect(steps: Vec<Step>, messages: &[Arc<Message>], undos: &[Undo]) -> Vec<Step> {
    let taken_back = undo::taken_back(undos);
    of_replies(steps, messages.iter().map(|message| &message.id).filter(|id| !taken_back.contains(id)))
}

/// What the calls among these steps changed, oldest first. Background jobs are left out.
pub(super) fn changes_of_calls(steps: &[Step]) -> impl DoubleEndedIterator<Item = &PathChange> {
    steps.iter().filter(|step| !step.is_job()).flat_map(|step| &step.changes)
}
