//! The sessions of a workspace: creating, opening, changing, unloading and deleting them.

use std::collections::HashMap;
use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::model_choice::{self, ModelChoice};
use crush_domain::session::{Session, SessionId, title};
use crush_ports::clock::Clock;
use crush_ports::config::SettingsStore;
use crush_ports::protocol::{Event, ModelView, SessionEvent, SessionView};
use crush_ports::rest_api::SessionRevision;
use crush_ports::store::{Change, SessionStore};
use futures_util::future::join_all;
use parking_lot::Mutex;

use super::active::{ActiveSession, SessionGuard};
use super::hooks::SessionHooks;
use super::stored::StoredSessions;
use crate::event_bus::{ClientId, EventBus, Inbox};
use crate::models::ModelResolver;
use crate::services::Services;

/// A session with more messages than this takes long enough to read that its end is shown first.
const LONG_SESSION_MESSAGES: u64 = 500;
/// This many messages fill a tall screen.
const TAIL_MESSAGES: usize = 100;

pub(crate) struct SessionRegistry {
    store: Arc<dyn SessionStore>,
    clock: Arc<dyn Clock>,
    stored: StoredSessions,
    bus: Arc<EventBus>,
    settings: Arc<dyn SettingsStore>,
    models: Arc<ModelResolver>,
    hooks: Arc<SessionHooks>,
    /// Every session that has been used in this workspace. One that is not in use holds no history.
    sessions: Mutex<HashMap<SessionId, Arc<ActiveSession>>>,
}

impl SessionRegistry {
    pub(crate) fn new(
        services: &Services,
        bus: Arc<EventBus>,
        models: Arc<ModelResolver>,
        hooks: Arc<SessionHooks>,
    ) -> Self {
        Self {
            store: services.store.clone(),
            clock: services.clock.clone(),
            settings: services.settings.clone(),
            stored: StoredSessions::new(
                services.store.clone(),
                services.checkpoints.clone(),
                services.recall.clone(),
                services.outputs.clone(),
            ),
            bus,
            models,
            hooks,
            sessions: Mutex::default(),
        }
    }

    /// Returns a session if it has been used in this workspace.
    pub(crate) fn get(&self, id: &SessionId) -> Option<Arc<ActiveSession>> {
        self.sessions.lock().get(id).cloned()
    }

    pub(crate) fn all(&self) -> Vec<Arc<ActiveSession>> {
        self.sessions.lock().values().cloned().collect()
    }

    /// Returns the entry for a session that is being created.
    pub(crate) fn get_or_insert(&self, id: &SessionId) -> Arc<ActiveSession> {
        let mut sessions = self.sessions.lock();
        if let Some(session) = sessions.get(id) {
            return session.clone();
        }
        let session =
            Arc::new(ActiveSession::new(id.clone(), self.bus.clone(), self.store.clone(), self.clock.clone()));
        sessions.insert(id.clone(), session.clone());
        session
    }

    /// Returns the entry for a session that is expected to be in the store, with the model that was saved for it.
    pub(crate) fn get_stored(&self, id: &SessionId) -> Arc<ActiveSession> {
        if let Some(session) = self.get(id) {
            return session;
        }
        let saved_model = self.settings.session_model(id);
        let session = self.get_or_insert(id);
        session.state().saved_model = saved_model;
        session
    }

    /// Saves the model of a session that has been switched to it, so that it lasts through an undo and a restart.
    pub(crate) async fn save_model(&self, session: &ActiveSession) {
        let choice = {
            let mut state = session.state();
            let Some(model) = state.model.clone() else { return };
            if state.history.is_loaded()
                && !model_choice::must_save(&model, state.history.messages(), state.saved_model.as_ref())
            {
                return;
            }
            state.saved_model.insert(ModelChoice { model, at: self.clock.now() }).clone()
        };
        if let Err(failure) = self.settings.remember_session_model(session.id(), choice).await {
            session.notice(format!("The session's model could not be saved for later runs: {}", failure.message));
        }
    }

    pub(crate) fn remove(&self, id: &SessionId) {
        self.sessions.lock().remove(id);
    }

    /// Locks a session that exists, and loads it if it is not in memory.
    pub(crate) async fn lock_loaded(&self, id: &SessionId) -> Result<SessionGuard, Failure> {
        let session = self.get_stored(id).lock().await;
        self.forget_if_missing(id, session.ensure_loaded().await)?;
        Ok(session)
    }

    /// Locks a session that exists. An idle one is read again, since another process may have changed it.
    async fn lock_reloaded(&self, id: &SessionId) -> Result<SessionGuard, Failure> {
        let session = self.get_stored(id).lock().await;
        if !session.is_busy() {
            self.forget_if_missing(id, session.reload().await)?;
        }
        Ok(session)
    }

    fn forget_if_missing(&self, id: &SessionId, loaded: Result<(), Failure>) -> Result<(), Failure> {
        if loaded.as_ref().is_err_and(|failure| failure.kind == Kind::NotFound) {
            self.remove(id);
        }
        loaded
    }

    /// Sends a client the end of a long session, to show while all of it is read. An error is left for
    /// [`Self::open`] to report.
    pub(crate) async fn send_tail(&self, id: &SessionId, inbox: &Inbox) {
        if self.get(id).is_some_and(|session| session.is_busy()) {
            return;
        }
        let Ok(Some((session, messages))) = self.store.session_tail(id, TAIL_MESSAGES).await else { return };
        if session.message_count > LONG_SESSION_MESSAGES {
            inbox.push(Event::SessionTail { session, messages });
        }
    }

    /// Makes this the session that a client has open, and sends the client a snapshot of it.
    pub(crate) async fn open(&self, id: &SessionId, inbox: &Inbox) -> Result<(), Failure> {
        let session = self.lock_reloaded(id).await?;
        self.open_locked(&session, inbox);
        Ok(())
    }

    pub(crate) fn open_locked(&self, session: &SessionGuard, inbox: &Inbox) {
        let model = self.model_view(session);
        // The snapshot is queued while the state is locked, so that no event falls between it and those that follow.
        let state = session.state();
        let previous = self.bus.set_open_session(inbox, Some(session.id()));
        let view = state.view(model, self.bus.viewer_count(session.id()), inbox.client());
        inbox.push(Event::SessionOpened(Box::new(view)));
        drop(state);
        self.unload_if_unused(previous);
    }

    /// Records that a client no longer shows any session.
    pub(crate) fn leave(&self, inbox: &Inbox) {
        let previous = self.bus.set_open_session(inbox, None);
        self.unload_if_unused(previous);
    }

    fn unload_if_unused(&self, id: Option<SessionId>) {
        if let Some(session) = id.and_then(|id| self.get(&id)) {
            session.unload_if_unused();
        }
    }

    /// Returns a snapshot of a session without opening it.
    pub(crate) async fn snapshot(&self, id: &SessionId, client: ClientId) -> Result<SessionView, Failure> {
        let session = self.lock_reloaded(id).await?;
        let model = self.model_view(&session);
        let viewers = self.bus.viewer_count(id);
        let view = session.state().view(model, viewers, client);
        self.release(session);
        Ok(view)
    }

    /// Unlocks a session, and frees its history unless somebody uses it.
    pub(crate) fn release(&self, session: SessionGuard) {
        let unlocked = Arc::clone(&session);
        drop(session);
        unlocked.unload_if_unused();
    }

    fn model_view(&self, session: &ActiveSession) -> Option<ModelView> {
        let session_model = session.state().model.clone();
        let large = self.models.large(session_model).ok()?;
        self.models.view(&large.model).ok()
    }

    /// Creates an empty session. Without a title, its first prompt names it.
    pub(crate) async fn create(&self, id: SessionId, title: &str) -> Result<(), Failure> {
        let title = title::typed(title).unwrap_or_else(|| title::NEW.into());
        let session = Session::new(id, title, self.clock.now());
        self.store.create(session.clone(), Vec::new()).await?;
        self.announce_created(session);
        Ok(())
    }

    pub(crate) fn announce_created(&self, session: Session) {
        self.bus.broadcast(Event::Session { session: session.id.clone(), event: SessionEvent::Created(session) });
    }

    pub(crate) async fn revise(&self, id: &SessionId, revision: SessionRevision) -> Result<(), Failure> {
        let mut changes = Vec::new();
        if let Some(typed) = revision.title {
            let title =
                title::typed(&typed).ok_or_else(|| Failure::new("a title cannot be empty").of(Kind::Invalid))?;
            changes.push(Change::Title(title));
        }
        if let Some(cost) = revision.cost {
            changes.push(Change::TotalCost(cost));
        }
        if let Some(todos) = revision.todos {
            changes.push(Change::Todos(todos));
        }
        self.commit(id, changes).await
    }

    /// Makes changes that are no part of a turn.
    pub(crate) async fn commit(&self, id: &SessionId, changes: Vec<Change>) -> Result<(), Failure> {
        let session = self.lock_loaded(id).await?;
        session.commit(changes).await?;
        self.release(session);
        Ok(())
    }

    pub(crate) async fn delete(&self, id: &SessionId) -> Result<(), Failure> {
        let session = self.get_stored(id).lock().await;
        session.ensure_idle()?;
        let claim = self.store.claim(id).await?;
        self.hooks.load_for_end(&session).await;
        self.hooks.end_session(&session).await;
        for failure in self.stored.delete(id, &claim).await? {
            tracing::warn!(error = %failure.message, "could not remove all traces of a session");
        }
        self.remove(id);
        session.emit(SessionEvent::Deleted);
        Ok(())
    }

    /// Runs the `SessionEnd` hooks of every session, as the workspace closes.
    pub(crate) async fn end_all(&self) {
        let sessions = self.all();
        if self.hooks.need_messages_at_end() {
            for session in &sessions {
                self.hooks.load_for_end(&session.lock().await).await;
            }
        }
        join_all(sessions.iter().map(|session| self.hooks.end_session(session))).await;
        self.hooks.close().await;
    }
}
