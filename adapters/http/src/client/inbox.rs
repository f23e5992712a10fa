//! The events that the front end has not taken yet, and what they have said that a new stream must restore.

use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use crush_ports::protocol::{Event, SessionEvent};
use parking_lot::Mutex;
use tokio::sync::Notify;

/// The queue between the task that reads the event stream and the front end.
pub(super) struct Inbox {
    /// The warnings from joining. They are added to every view of the workspace, so that the front end shows them.
    warnings: Vec<String>,
    state: Mutex<State>,
    arrived: Notify,
}

struct State {
    events: Vec<Event>,
    /// The client's permission mode, as the latest view of the workspace gave it.
    mode: Mode,
    open_session: Option<SessionId>,
    /// Whether the client has given up on the server, so that no more events will come.
    is_closed: bool,
}

impl Inbox {
    pub(super) fn new(mode: Mode, warnings: Vec<String>) -> Self {
        let state = State { events: Vec::new(), mode, open_session: None, is_closed: false };
        Self { warnings, state: Mutex::new(state), arrived: Notify::new() }
    }

    pub(super) fn mode(&self) -> Mode {
        self.state.lock().mode
    }

    pub(super) fn open_session(&self) -> Option<SessionId> {
        self.state.lock().open_session.clone()
    }

    pub(super) fn forget_open_session(&self) {
        self.state.lock().open_session = None;
    }

    pub(super) fn push(&self, mut event: Event) {
        let mut state = self.state.lock();
        match &mut event {
            Event::Workspace(view) => {
                state.mode = view.mode;
                view.warnings.extend_from_slice(&self.warnings);
            }
            Event::SessionOpened(view) => state.open_session = Some(view.session.id.clone()),
            Event::Session { session, event: SessionEvent::Deleted }
                if state.open_session.as_ref() == Some(session) =>
            {
                state.open_session = None;
            }
            _ => {}
        }
        state.events.push(event);
        self.arrived.notify_one();
    }

    /// Adds the last event, which says why the client has given up.
    pub(super) fn close(&self, failure: Failure) {
        let mut state = self.state.lock();
        state.is_closed = true;
        state.events.push(Event::Disconnected(failure));
        self.arrived.notify_one();
    }

    /// Waits for events and returns all of them. Returns none once the inbox is closed and empty.
    pub(super) async fn take_events(&self) -> Vec<Event> {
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
}
