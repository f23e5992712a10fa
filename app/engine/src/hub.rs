//! Delivers events to every client, in order and without loss.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use crush_domain::session::SessionId;
use crush_domain::session::message::Delta;
use crush_ports::protocol::{ClientKind, Event, SessionEvent, Subscription};
use tokio::sync::Notify;

use crate::lock;

#[derive(Default)]
pub(crate) struct Hub {
    inboxes: Mutex<Vec<Weak<Inbox>>>,
    joined: AtomicU64,
}

/// Sending never waits for the reader. Deltas merge and messages are shared with the session, so
/// what piles up for a slow one stays in proportion to the conversation.
pub(crate) struct Inbox {
    /// From 1.
    pub number: u64,
    client_kind: ClientKind,
    subscription: Subscription,
    pending: Mutex<Pending>,
    arrived: Notify,
}

#[derive(Default)]
struct Pending {
    events: Vec<Event>,
    open: Option<SessionId>,
    /// Whether the client has a list of sessions that it has not been told is out of date.
    has_list: bool,
    is_closed: bool,
}

impl Hub {
    pub(crate) fn join(&self, client_kind: ClientKind, subscription: Subscription, first: Event) -> Arc<Inbox> {
        let number = self.joined.fetch_add(1, Ordering::Relaxed) + 1;
        let inbox =
            Arc::new(Inbox { number, client_kind, subscription, pending: Mutex::default(), arrived: Notify::new() });
        inbox.push(first);
        lock(&self.inboxes).push(Arc::downgrade(&inbox));
        inbox
    }

    pub(crate) fn broadcast(&self, event: Event) {
        lock(&self.inboxes).retain(|inbox| inbox.upgrade().map(|inbox| inbox.offer(&event)).is_some());
    }

    /// For an event that differs by the client's number.
    pub(crate) fn tailor(&self, event: impl Fn(u64) -> Event) {
        self.all().iter().for_each(|inbox| inbox.offer(&event(inbox.number)));
    }

    pub(crate) fn is_viewing(&self, client: u64, session: &SessionId) -> bool {
        self.all().iter().any(|inbox| inbox.number == client && lock(&inbox.pending).open.as_ref() == Some(session))
    }

    fn all(&self) -> Vec<Arc<Inbox>> {
        lock(&self.inboxes).iter().filter_map(Weak::upgrade).collect()
    }

    pub(crate) fn has_a_person(&self) -> bool {
        self.all().iter().any(|inbox| inbox.client_kind == ClientKind::Person)
    }

    /// How many clients have each session open, where any do.
    pub(crate) fn viewers(&self) -> BTreeMap<SessionId, usize> {
        let mut viewers = BTreeMap::new();
        for session in self.all().iter().filter_map(|inbox| lock(&inbox.pending).open.clone()) {
            *viewers.entry(session).or_default() += 1;
        }
        viewers
    }

    pub(crate) fn viewers_of(&self, session: &SessionId) -> usize {
        self.all().iter().filter(|inbox| lock(&inbox.pending).open.as_ref() == Some(session)).count()
    }

    /// Records which session a client has open, and tells the others. One that hears everything shows none.
    /// Returns the session that it had open before.
    pub(crate) fn seat(&self, client: &Arc<Inbox>, session: Option<&SessionId>) -> Option<SessionId> {
        let session = session.filter(|_| client.subscription != Subscription::Everything);
        let left = std::mem::replace(&mut lock(&client.pending).open, session.cloned());
        for changed in left.iter().chain(session).filter(|_| left.as_ref() != session) {
            let event =
                Event::Session { session: changed.clone(), event: SessionEvent::Viewers(self.viewers_of(changed)) };
            self.all().iter().filter(|other| !Arc::ptr_eq(other, client)).for_each(|other| other.offer(&event));
        }
        left
    }

    pub(crate) fn close(&self) {
        for inbox in self.all() {
            lock(&inbox.pending).is_closed = true;
            inbox.arrived.notify_one();
        }
    }
}

impl Inbox {
    fn offer(&self, event: &Event) {
        let (is_heard, is_list_stale) = {
            let mut pending = lock(&self.pending);
            (
                self.subscription.covers(event, pending.open.as_ref()),
                event.changes_the_list() && std::mem::take(&mut pending.has_list),
            )
        };
        if is_heard {
            self.push(event.clone());
        }
        if is_list_stale {
            self.push(Event::SessionsChanged);
        }
    }

    /// Called before the list is read, so that no change falls between the two.
    pub(crate) fn expect_list(&self) {
        lock(&self.pending).has_list = true;
    }

    pub(crate) fn push(&self, event: Event) {
        if self.subscription == Subscription::Nothing {
            return;
        }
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
