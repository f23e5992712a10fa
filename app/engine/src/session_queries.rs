//! Questions about a project's stored sessions: the list, earlier prompts, a bill, and a search of their text.

use std::collections::HashSet;
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::recall::Terms;
use crush_domain::session::bill::Bill;
use crush_domain::session::{Session, SessionId};
use crush_ports::config::SettingsStore;
use crush_ports::protocol::SessionList;
use crush_ports::recall::{Found, IndexWait, Recall, SearchScope};
use crush_ports::store::SessionStore;

use crate::event_bus::{EventBus, Inbox};
use crate::services::Services;
use crate::session::registry::SessionRegistry;

const MAX_HISTORY_PROMPTS: usize = 500;
const MAX_SEARCH_HITS: usize = 50;

pub(crate) struct SessionQueries {
    settings: Arc<dyn SettingsStore>,
    store: Arc<dyn SessionStore>,
    recall: Arc<dyn Recall>,
    sessions: Arc<SessionRegistry>,
    bus: Arc<EventBus>,
}

impl SessionQueries {
    pub(crate) fn new(services: &Services, sessions: Arc<SessionRegistry>, bus: Arc<EventBus>) -> Self {
        Self {
            settings: services.settings.clone(),
            store: services.store.clone(),
            recall: services.recall.clone(),
            sessions,
            bus,
        }
    }

    /// Lists the sessions, and has the client told when that list is out of date.
    pub(crate) async fn list(&self, inbox: &Inbox) -> Result<SessionList, Failure> {
        inbox.watch_session_list();
        let sessions = self.store.list().await?;
        let active = self.sessions.all();
        let busy = active.iter().filter(|session| session.is_busy()).map(|session| session.id().clone()).collect();
        Ok(SessionList { sessions, busy, viewers: self.bus.viewer_counts() })
    }

    pub(crate) async fn latest(&self) -> Result<Option<Session>, Failure> {
        self.store.latest().await
    }

    /// Reads the bill from the store, so that it need not wait for a running turn. A session that is not stored yet has
    /// an empty one.
    pub(crate) async fn bill(&self, id: &SessionId) -> Result<Bill, Failure> {
        let stored = self.store.session_tail(id, 0).await?;
        let cost = stored.map_or(0.0, |(session, _)| session.cost);
        Ok(Bill::new(cost, &self.store.requests(id).await?))
    }

    /// Returns what the user has typed in any session, newest first and without repeats.
    pub(crate) async fn prompt_history(&self) -> Result<Vec<String>, Failure> {
        let mut seen = HashSet::new();
        let mut history = Vec::new();
        for (_, prompt) in self.store.recent_prompts(MAX_HISTORY_PROMPTS).await? {
            let Some(typed) = prompt.typed() else { continue };
            if seen.insert(typed.clone()) {
                history.push(typed);
            }
        }
        Ok(history)
    }

    /// Searches while the user types, so it hardly waits for the index, and an incomplete query finds nothing.
    pub(crate) async fn search(&self, text: &str) -> Result<Found, Failure> {
        let Ok(terms) = Terms::parse(text) else { return Ok(Found::default()) };
        if self.settings.settings().recall.is_empty() {
            return Ok(Found::default());
        }
        self.recall.search(&terms, SearchScope::Here, IndexWait::Little, MAX_SEARCH_HITS).await
    }
}
