//! A session in memory. Every change is stored first, then applied here, then announced.

mod claim;
mod draft;
mod permission;
mod question;
mod state;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::message::Message;
use crush_domain::session::{SessionId, Timestamp};
use crush_ports::clock::Clock;
use crush_ports::protocol::{Activity, ClientKind, Event, SessionEvent};
use crush_ports::store::{Change, SessionStore};

pub(crate) use self::state::{Preparation, Running, State};
use crate::hub::Hub;
use crate::lock;
use crate::patron::Patron;

const SLOW_STORE: Duration = Duration::from_secs(5);

pub(crate) struct Live {
    pub id: SessionId,
    /// Held while a prompt is accepted and while a turn ends, so that none is queued behind a turn that has gone.
    pub gate: tokio::sync::Mutex<()>,
    /// Held while the user is asked something, so that there is one question at a time.
    pub prompting: tokio::sync::Mutex<()>,
    /// Held while a sub-agent's call writes, so that no two change one file at once or share a checkpoint.
    pub writing: tokio::sync::Mutex<()>,
    state: Mutex<State>,
    hub: Arc<Hub>,
    store: Arc<dyn SessionStore>,
    clock: Arc<dyn Clock>,
}

impl Live {
    pub(crate) fn new(id: SessionId, hub: Arc<Hub>, store: Arc<dyn SessionStore>, clock: Arc<dyn Clock>) -> Self {
        Self {
            state: Mutex::new(State::new(id.clone())),
            id,
            gate: tokio::sync::Mutex::default(),
            prompting: tokio::sync::Mutex::default(),
            writing: tokio::sync::Mutex::default(),
            hub,
            store,
            clock,
        }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// An event that describes a change of state is sent while that state is still locked.
    pub(crate) fn emit(&self, event: SessionEvent) {
        self.hub.broadcast(Event::Session { session: self.id.clone(), event });
    }

    pub(crate) fn notice(&self, text: String) {
        self.emit(SessionEvent::Notice(text));
    }

    /// The time for a new message. Readers sort by it, so it never runs backwards, even if the clock does.
    pub(crate) fn now(&self) -> Timestamp {
        self.clock.now().max(self.state().messages.last().map_or(0, |last| last.created_at))
    }

    pub(crate) async fn load(&self) -> Result<(), Failure> {
        if self.state().is_loaded { Ok(()) } else { self.refresh().await }
    }

    /// Reads an idle session afresh, and tells its viewers what another process has added.
    pub(crate) async fn refresh(&self) -> Result<(), Failure> {
        let stored = self.store.load(&self.id).await?;
        let stored =
            stored.ok_or_else(|| Failure::new(format!("session not found: {}", self.id)).of(Kind::NotFound))?;
        let mut state = self.state();
        state.load(stored).into_iter().for_each(|event| self.emit(event));
        Ok(())
    }

    /// Frees the history of a session that is idle and that nobody has open.
    pub(crate) fn unload_if_unused(&self) {
        if let Ok(_gate) = self.gate.try_lock()
            && !self.is_busy()
            && self.hub.viewers_of(&self.id) == 0
        {
            self.state().unload();
        }
    }

    pub(crate) async fn commit(&self, changes: Vec<Change>) -> Result<(), Failure> {
        let mut storing = self.store.commit(&self.id, changes.clone());
        let Ok(stored) = tokio::time::timeout(SLOW_STORE, &mut storing).await else {
            self.notice("The session's store does not answer. Waiting for it, so that nothing goes on unsaved.".into());
            return storing.await.map(|()| self.apply(changes));
        };
        stored?;
        self.apply(changes);
        Ok(())
    }

    pub(crate) fn apply(&self, changes: Vec<Change>) {
        let mut state = self.state();
        state.apply(changes, self.clock.now()).into_iter().for_each(|event| self.emit(event));
    }

    /// The changes that move every waiting prompt into the conversation.
    pub(crate) fn take_queue(&self) -> Vec<Change> {
        let created_at = self.now();
        let join = |prompt: &Arc<Message>| {
            [
                Change::Dequeue(prompt.id.clone()),
                Change::Message(Arc::new(Message { created_at, ..Message::clone(prompt) })),
            ]
        };
        self.state().queue.iter().flat_map(join).collect()
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.state().turn.is_some()
    }

    pub(crate) fn cancel(&self) {
        self.state().turn.iter().for_each(|turn| turn.cancel.cancel());
    }

    /// A script asks only about its own turn, though it may have reconnected since that began.
    pub(crate) fn abandon(&self, leaver: &Arc<Patron>) {
        let is_theirs =
            |turn: &&mut Running| Arc::ptr_eq(&turn.patron, leaver) || leaver.client_kind() == ClientKind::Script;
        if let Some(turn) = self.state().turn.as_mut().filter(is_theirs) {
            turn.is_abandoned = true;
            turn.cancel.cancel();
        }
    }

    pub(crate) fn report(&self, activity: Activity) {
        if let Some(turn) = self.state().turn.as_mut().filter(|turn| turn.activity != activity) {
            turn.activity = activity.clone();
            self.emit(SessionEvent::Activity(activity));
        }
    }
}
