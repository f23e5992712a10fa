//! Opening, making, changing and deleting sessions.

use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::{Session, SessionId, Todo, title};
use crush_ports::protocol::{Event, ModelView, SessionEvent, SessionView};
use crush_ports::store::Change;

use crate::hub::Inbox;
use crate::live::Live;
use crate::lock;
use crate::workspace::Shared;

/// A session with more messages takes long enough to read that its end is shown first.
const LONG_SESSION: u64 = 500;
/// Enough to fill a tall screen.
const GLIMPSE: usize = 100;

impl Shared {
    pub(crate) fn live(&self, id: &SessionId) -> Option<Arc<Live>> {
        lock(&self.sessions).get(id).cloned()
    }

    pub(crate) fn all_live(&self) -> Vec<Arc<Live>> {
        lock(&self.sessions).values().cloned().collect()
    }

    pub(crate) fn live_or_new(&self, id: &SessionId) -> Arc<Live> {
        let new = || Arc::new(Live::new(id.clone(), self.hub.clone(), self.store.clone(), self.clock.clone()));
        lock(&self.sessions).entry(id.clone()).or_insert_with(new).clone()
    }

    /// A session that exists. It may be unloaded again whenever its gate is free.
    pub(crate) async fn known(&self, id: &SessionId) -> Result<Arc<Live>, Failure> {
        let live = self.live_or_new(id);
        let _gate = live.gate.lock().await;
        self.forget_if_missing(id, live.load().await).map(|()| live.clone())
    }

    /// Another process may have changed an idle session. The caller holds its gate.
    async fn catch_up(&self, live: &Live) -> Result<(), Failure> {
        if live.is_busy() { Ok(()) } else { self.forget_if_missing(&live.id, live.refresh().await) }
    }

    fn forget_if_missing(&self, id: &SessionId, loaded: Result<(), Failure>) -> Result<(), Failure> {
        if loaded.as_ref().is_err_and(|failure| failure.kind == Kind::NotFound) {
            lock(&self.sessions).remove(id);
        }
        loaded
    }

    /// A failure is left for the opening that follows to report.
    pub(crate) async fn offer_session_tail(&self, id: &SessionId, inbox: &Inbox) {
        if !self.live(id).is_some_and(|live| live.is_busy())
            && let Ok(Some((session, messages))) = self.store.session_tail(id, GLIMPSE).await
            && session.message_count > LONG_SESSION
        {
            inbox.push(Event::SessionTail { session, messages });
        }
    }

    pub(crate) async fn open(&self, id: &SessionId, inbox: &Arc<Inbox>) -> Result<(), Failure> {
        let live = self.live_or_new(id);
        let _gate = live.gate.lock().await;
        self.catch_up(&live).await?;
        self.show(&live, inbox);
        Ok(())
    }

    /// The caller holds the session's gate.
    pub(crate) fn show(&self, live: &Live, inbox: &Arc<Inbox>) {
        let model = self.model_of(live);
        // Queued under the lock, so that no event falls between the view and those that follow it.
        let state = live.state();
        let left = self.hub.seat(inbox, Some(&live.id));
        inbox.push(Event::SessionOpened(Box::new(state.view(model, self.hub.viewers_of(&live.id), inbox.number))));
        drop(state);
        left.and_then(|left| self.live(&left)).inspect(|left| left.unload_if_unused());
    }

    pub(crate) fn leave(&self, inbox: &Arc<Inbox>) {
        self.hub.seat(inbox, None).and_then(|left| self.live(&left)).inspect(|left| left.unload_if_unused());
    }

    pub(crate) async fn peek(&self, id: &SessionId, client: u64) -> Result<SessionView, Failure> {
        let live = self.live_or_new(id);
        let gate = live.gate.lock().await;
        self.catch_up(&live).await?;
        let (model, viewers) = (self.model_of(&live), self.hub.viewers_of(id));
        let view = live.state().view(model, viewers, client);
        drop(gate);
        live.unload_if_unused();
        Ok(view)
    }

    fn model_of(&self, live: &Live) -> Option<ModelView> {
        let own = live.state().model.clone();
        self.large(own).and_then(|large| self.model_view(&large.model)).ok()
    }

    pub(crate) async fn create(&self, id: SessionId, title: &str) -> Result<(), Failure> {
        let session = Session::new(id, title::typed(title).unwrap_or_else(|| title::NEW.into()), self.clock.now());
        self.store.create(session.clone(), Vec::new()).await?;
        self.hub.broadcast(Event::Session { session: session.id.clone(), event: SessionEvent::Created(session) });
        Ok(())
    }

    pub(crate) async fn revise(
        &self,
        id: &SessionId,
        title: Option<String>,
        cost: Option<f64>,
        todos: Option<Vec<Todo>>,
    ) -> Result<(), Failure> {
        let typed =
            |title: String| title::typed(&title).ok_or(Failure::new("a title cannot be empty").of(Kind::Invalid));
        let changes =
            [title.map(typed).transpose()?.map(Change::Title), cost.map(Change::TotalCost), todos.map(Change::Todos)];
        self.amend(id, changes.into_iter().flatten().collect()).await
    }

    /// Makes changes that are no part of a turn.
    pub(crate) async fn amend(&self, id: &SessionId, changes: Vec<Change>) -> Result<(), Failure> {
        let live = self.live_or_new(id);
        let gate = live.gate.lock().await;
        self.forget_if_missing(id, live.load().await)?;
        live.commit(changes).await?;
        drop(gate);
        live.unload_if_unused();
        Ok(())
    }

    pub(crate) async fn delete(&self, id: &SessionId) -> Result<(), Failure> {
        let live = self.live_or_new(id);
        let _gate = live.gate.lock().await;
        live.unless_busy()?;
        let _claim = self.store.claim(id).await?;
        self.end_session(&live).await;
        self.store.delete(id).await?;
        lock(&self.sessions).remove(id);
        live.emit(SessionEvent::Deleted);
        for failure in
            [self.checkpoints.forget(id).await, self.recall.forget(id).await].into_iter().filter_map(Result::err)
        {
            tracing::warn!(error = %failure.message, "could not remove all traces of a session");
        }
        Ok(())
    }
}
