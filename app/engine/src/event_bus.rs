//! Delivers events to every client, in order and without loss.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use crush_domain::session::SessionId;
use crush_domain::session::message::Delta;
use crush_ports::protocol::{Event, SessionEvent, Subscription};
use parking_lot::Mutex;
use tokio::sync::Notify;

/// Identifies a client within its workspace. Numbers start at 1.
pub(crate) type ClientId = u64;

/// Stands for no client, as the sender of a prompt that was queued before a restart.
pub(crate) const NO_CLIENT: ClientId = 0;

/// Knows each client's inbox and which session that client has open.
#[derive(Default)]
pub(crate) struct EventBus {
    inboxes: Mutex<Vec<Weak<Inbox>>>,
    last_client_id: AtomicU64,
}

impl EventBus {
    /// Adds a client, whose first event is `first`. The client leaves the bus when its inbox is dropped.
    pub(crate) fn subscribe(&self, subscription: Subscription, first: Event) -> Arc<Inbox> {
        let client = self.last_client_id.fetch_add(1, Ordering::Relaxed) + 1;
        let inbox = Arc::new(Inbox { client, subscription, state: Mutex::default(), arrived: Notify::new() });
        inbox.push(first);
        self.inboxes.lock().push(Arc::downgrade(&inbox));
        inbox
    }

    pub(crate) fn broadcast(&self, event: Event) {
        // The lock is held throughout, so that all clients get concurrent events in the same order.
        let mut inboxes = self.inboxes.lock();
        inboxes.retain(|inbox| inbox.strong_count() > 0);
        for inbox in inboxes.iter().filter_map(Weak::upgrade) {
            inbox.offer(&event);
        }
    }

    /// Sends an event whose content depends on the client that gets it.
    pub(crate) fn send_per_client(&self, event_for: impl Fn(ClientId) -> Event) {
        for inbox in self.live_inboxes() {
            inbox.offer(&event_for(inbox.client));
        }
    }

    pub(crate) fn is_viewing(&self, client: ClientId, session: &SessionId) -> bool {
        self.live_inboxes().iter().any(|inbox| inbox.client == client && inbox.has_open(session))
    }

    /// Counts the clients that have each session open. Sessions that nobody has open are left out.
    pub(crate) fn viewer_counts(&self) -> BTreeMap<SessionId, usize> {
        let mut counts = BTreeMap::new();
        for inbox in self.live_inboxes() {
            if let Some(session) = &inbox.state.lock().open_session {
                *counts.entry(session.clone()).or_default() += 1;
            }
        }
        counts
    }

    pub(crate) fn viewer_count(&self, session: &SessionId) -> usize {
        self.live_inboxes().iter().filter(|inbox| inbox.has_open(session)).count()
    }

    /// Whether a client that shows the session to a person has it open.
    pub(crate) fn has_person_viewing(&self, session: &SessionId) -> bool {
        self.live_inboxes().iter().any(|inbox| inbox.has_open(session) && inbox.state.lock().has_person)
    }

    /// Records which session a client has open, and tells the other clients the new numbers of viewers.
    /// Returns the session that the client had open before.
    pub(crate) fn set_open_session(&self, inbox: &Inbox, session: Option<&SessionId>) -> Option<SessionId> {
        // A client that listens to everything, such as the one for metrics, shows no session to anybody.
        let session = if inbox.subscription == Subscription::Everything { None } else { session };
        let previous = std::mem::replace(&mut inbox.state.lock().open_session, session.cloned());
        if previous.as_ref() == session {
            return previous;
        }
        for changed in [previous.as_ref(), session].into_iter().flatten() {
            let viewers = SessionEvent::Viewers(self.viewer_count(changed));
            let event = Event::Session { session: changed.clone(), event: viewers };
            for other in self.live_inboxes() {
                if other.client != inbox.client {
                    other.offer(&event);
                }
            }
        }
        previous
    }

    /// Ends every client's stream, once it has taken the events that are still queued.
    pub(crate) fn close(&self) {
        for inbox in self.live_inboxes() {
            inbox.state.lock().is_closed = true;
            inbox.arrived.notify_one();
        }
    }

    fn live_inboxes(&self) -> Vec<Arc<Inbox>> {
        self.inboxes.lock().iter().filter_map(Weak::upgrade).collect()
    }
}

/// The queue of one client's events.
///
/// Sending never waits for the reader. Deltas are merged and messages are shared with the session, so the queue of a
/// slow client stays in proportion to the conversation.
pub(crate) struct Inbox {
    client: ClientId,
    subscription: Subscription,
    state: Mutex<InboxState>,
    arrived: Notify,
}

#[derive(Default)]
struct InboxState {
    events: Vec<Event>,
    open_session: Option<SessionId>,
    /// Whether the client holds a list of sessions, and has not yet been told that it is out of date.
    has_current_list: bool,
    /// Whether a person reads the session that the client has open.
    has_person: bool,
    is_closed: bool,
}

impl Inbox {
    pub(crate) fn client(&self) -> ClientId {
        self.client
    }

    pub(crate) fn mark_as_person(&self) {
        self.state.lock().has_person = true;
    }

    /// Has the client told once when the list of sessions changes. Call this before the list is read, so that no
    /// change falls between the two.
    pub(crate) fn watch_session_list(&self) {
        self.state.lock().has_current_list = true;
    }

    /// Queues an event for this client alone.
    pub(crate) fn push(&self, event: Event) {
        if self.subscription == Subscription::Nothing {
            return;
        }
        let mut state = self.state.lock();
        let was_merged = match state.events.last_mut() {
            Some(last) => try_merge(last, &event),
            None => false,
        };
        if !was_merged {
            state.events.push(event);
        }
        self.arrived.notify_one();
    }

    /// Waits for events and returns all that are queued. It returns none once the bus has closed.
    pub(crate) async fn take(&self) -> Vec<Event> {
        loop {
            {
                let mut state = self.state.lock();
                if state.is_closed || !state.events.is_empty() {
                    return std::mem::take(&mut state.events);
                }
            }
            self.arrived.notified().await;
        }
    }

    fn has_open(&self, session: &SessionId) -> bool {
        self.state.lock().open_session.as_ref() == Some(session)
    }

    /// Queues an event that every client is offered, if this client's subscription covers it.
    fn offer(&self, event: &Event) {
        let mut state = self.state.lock();
        let is_covered = self.subscription.covers(event, state.open_session.as_ref());
        let outdates_list = state.has_current_list && event.changes_the_list();
        if outdates_list {
            state.has_current_list = false;
        }
        drop(state);

        if is_covered {
            self.push(event.clone());
        }
        if outdates_list {
            self.push(Event::SessionsChanged);
        }
    }
}

/// Merges `next` into `last` if it continues the same text or replaces the same call's output, and says whether it did.
fn try_merge(last: &mut Event, next: &Event) -> bool {
    let (Event::Session { session, event: last }, Event::Session { session: next_session, event: next }) = (last, next)
    else {
        return false;
    };
    if session != next_session {
        return false;
    }
    match (last, next) {
        (SessionEvent::Output { call, tail }, SessionEvent::Output { call: next_call, tail: next_tail })
            if call == next_call =>
        {
            tail.clone_from(next_tail);
            true
        }
        (SessionEvent::Delta { message, delta }, SessionEvent::Delta { message: next_message, delta: next_delta })
            if message == next_message =>
        {
            try_append(delta, next_delta)
        }
        _ => false,
    }
}

fn try_append(delta: &mut Delta, next: &Delta) -> bool {
    match (delta, next) {
        (Delta::Text(text), Delta::Text(more)) | (Delta::Reasoning(text), Delta::Reasoning(more)) => {
            text.push_str(more);
            true
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use crush_domain::session::message::MessageId;

    use super::*;

    fn session(name: &str) -> SessionId {
        SessionId(name.into())
    }

    fn text(session_name: &str, text: &str) -> Event {
        let event = SessionEvent::Delta { message: MessageId("m".into()), delta: Delta::Text(text.into()) };
        Event::Session { session: session(session_name), event }
    }

    #[tokio::test]
    async fn a_client_gets_the_merged_deltas_of_its_open_session_only() {
        let bus = EventBus::default();
        let inbox = bus.subscribe(Subscription::OpenSession, Event::Reconnected);
        bus.set_open_session(&inbox, Some(&session("a")));
        for event in [text("a", "one "), text("b", "other"), text("a", "two")] {
            bus.broadcast(event);
        }
        assert_eq!(inbox.take().await, [Event::Reconnected, text("a", "one two")]);
    }

    #[tokio::test]
    async fn a_list_of_sessions_is_reported_as_outdated_once() {
        let bus = EventBus::default();
        let inbox = bus.subscribe(Subscription::OpenSession, Event::Reconnected);
        inbox.watch_session_list();
        for name in ["a", "b"] {
            bus.broadcast(Event::Session { session: session(name), event: SessionEvent::Deleted });
        }
        assert_eq!(inbox.take().await, [Event::Reconnected, Event::SessionsChanged]);
    }

    #[test]
    fn a_client_that_has_gone_is_no_viewer() {
        let bus = EventBus::default();
        let inbox = bus.subscribe(Subscription::OpenSession, Event::Reconnected);
        bus.set_open_session(&inbox, Some(&session("a")));
        assert_eq!(bus.viewer_count(&session("a")), 1);
        drop(inbox);
        assert_eq!(bus.viewer_count(&session("a")), 0);
    }
}
