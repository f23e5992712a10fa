//! Delivers events to every client, in order and without loss.

use std::sync::{Arc, Mutex, Weak};

use crush_domain::message::Delta;
use crush_ports::protocol::{Event, SessionEvent};
use tokio::sync::Notify;

use crate::lock;

#[derive(Default)]
pub(crate) struct Hub {
    inboxes: Mutex<Vec<Weak<Inbox>>>,
}

/// Sending never waits for the reader. Deltas merge and messages are shared with the session, so
/// what piles up for a slow one stays in proportion to the conversation.
#[derive(Default)]
pub(crate) struct Inbox {
    pending: Mutex<Pending>,
    arrived: Notify,
}

#[derive(Default)]
struct Pending {
    events: Vec<Event>,
    is_closed: bool,
}

impl Hub {
    pub(crate) fn join(&self, first: Event) -> Arc<Inbox> {
        let inbox = Arc::new(Inbox::default());
        inbox.push(first);
        lock(&self.inboxes).push(Arc::downgrade(&inbox));
        inbox
    }

    pub(crate) fn broadcast(&self, event: Event) {
        lock(&self.inboxes).retain(|inbox| inbox.upgrade().map(|inbox| inbox.push(event.clone())).is_some());
    }

    pub(crate) fn close(&self) {
        for inbox in lock(&self.inboxes).iter().filter_map(Weak::upgrade) {
            lock(&inbox.pending).is_closed = true;
            inbox.arrived.notify_one();
        }
    }
}

impl Inbox {
    pub(crate) fn push(&self, event: Event) {
        let events = &mut lock(&self.pending).events;
        if !events.last_mut().is_some_and(|last| absorb(last, &event)) {
            events.push(event);
        }
        self.arrived.notify_one();
    }

    pub(crate) async fn take(&self) -> Vec<Event> {
        loop {
            {
                let mut pending = lock(&self.pending);
                if pending.is_closed || !pending.events.is_empty() {
                    return std::mem::take(&mut pending.events);
                }
            }
            self.arrived.notified().await;
        }
    }
}

/// Merges `next` into `last` if it continues the same text, or supersedes the same call's output.
fn absorb(last: &mut Event, next: &Event) -> bool {
    if let Event::Session { session, event: SessionEvent::Output { call, tail } } = last
        && let Event::Session { session: same, event: SessionEvent::Output { call: same_call, tail: newer } } = next
        && (&*session, &*call) == (same, same_call)
    {
        tail.clone_from(newer);
        return true;
    }
    let Event::Session { event: SessionEvent::Delta { message, delta }, .. } = last else { return false };
    let Event::Session { event: SessionEvent::Delta { message: same, delta: more }, .. } = next else { return false };
    match (delta, more) {
        (Delta::Text(text), Delta::Text(more)) | (Delta::Reasoning(text), Delta::Reasoning(more))
            if message == same =>
        {
            text.push_str(more);
            true
        }
        _ => false,
    }
}
