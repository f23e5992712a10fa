//! The prompts that wait for a running turn's next step.

use std::collections::HashMap;
use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::Timestamp;
use crush_domain::session::message::{Message, MessageId};
use crush_ports::protocol::{Prompt, QueuedPrompt};
use crush_ports::store::Change;

use crate::event_bus::{ClientId, NO_CLIENT};

const MAX_PROMPTS: usize = 100;

#[derive(Default)]
pub(crate) struct PromptQueue {
    /// The oldest prompt comes first.
    prompts: Vec<Arc<Message>>,
    /// Who sent each prompt, so that it can go back to that client's editor. Senders are not stored.
    senders: HashMap<MessageId, ClientId>,
}

impl PromptQueue {
    pub(crate) fn is_empty(&self) -> bool {
        self.prompts.is_empty()
    }

    pub(crate) fn ids(&self) -> Vec<MessageId> {
        self.prompts.iter().map(|prompt| prompt.id.clone()).collect()
    }

    /// Returns the change that queues `prompt`. It joins the queue once that change has been stored.
    pub(crate) fn enqueue_change(&mut self, prompt: Message, sender: ClientId) -> Result<Change, Failure> {
        if self.prompts.len() >= MAX_PROMPTS {
            let failure = Failure::new(format!("{MAX_PROMPTS} prompts are already waiting"));
            return Err(failure.hint("wait, or cancel the turn").of(Kind::Conflict));
        }
        self.senders.insert(prompt.id.clone(), sender);
        Ok(Change::Enqueue(Arc::new(prompt)))
    }

    /// Returns the changes that move every waiting prompt into the conversation, with the time `now`.
    pub(crate) fn drain_changes(&self, now: Timestamp) -> Vec<Change> {
        let mut changes = Vec::new();
        for prompt in &self.prompts {
            changes.push(Change::Dequeue(prompt.id.clone()));
            changes.push(Change::Message(Arc::new(Message { created_at: now, ..Message::clone(prompt) })));
        }
        changes
    }

    pub(crate) fn view(&self) -> Vec<QueuedPrompt> {
        let mut queued = Vec::new();
        for prompt in &self.prompts {
            let sender = self.senders.get(&prompt.id).copied().unwrap_or(NO_CLIENT);
            queued.push(QueuedPrompt { id: prompt.id.clone(), prompt: Prompt::from(&**prompt), sender });
        }
        queued
    }

    pub(super) fn len(&self) -> usize {
        self.prompts.len()
    }

    pub(super) fn replace(&mut self, prompts: Vec<Arc<Message>>) {
        self.prompts = prompts;
    }

    pub(super) fn push(&mut self, prompt: Arc<Message>) {
        self.prompts.push(prompt);
    }

    pub(super) fn remove(&mut self, id: &MessageId) {
        self.prompts.retain(|prompt| prompt.id != *id);
        self.senders.remove(id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_support::prompt;

    #[test]
    fn a_prompt_keeps_its_sender_and_a_stored_one_has_none() {
        let mut queue = PromptQueue::default();
        queue.replace(vec![Arc::new(prompt("stored"))]);
        let Change::Enqueue(sent) = queue.enqueue_change(prompt("sent"), 7).unwrap() else { panic!("not queued") };
        queue.push(sent);
        let senders: Vec<_> = queue.view().iter().map(|queued| queued.sender).collect();
        assert_eq!(senders, [NO_CLIENT, 7]);
    }

    #[test]
    fn a_full_queue_refuses_a_prompt() {
        let mut queue = PromptQueue::default();
        queue.replace((0..MAX_PROMPTS).map(|_| Arc::new(prompt("waiting"))).collect());
        assert_eq!(queue.enqueue_change(prompt("one more"), 1).unwrap_err().kind, Kind::Conflict);
    }
}
