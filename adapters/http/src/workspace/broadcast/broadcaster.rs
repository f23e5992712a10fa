//! Sends the REST API's events to every subscriber, and remembers what is still in progress.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use crush_domain::session::SessionId;
use crush_ports::protocol::{Account, QuestionRequest, SessionEvent, SignInStep};
use parking_lot::Mutex;

use super::turn::TurnTracker;
use crate::event_stream::{EventStream, encode_event};
use crate::payload::event::Change::Updated;
use crate::payload::event::{ConfigChanged, Event, RunComplete};

/// The event streams of a workspace's REST clients.
pub(crate) struct Broadcaster {
    workspace_path: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    subscribers: Vec<Arc<EventStream>>,
    /// A session has an entry only while it has a turn.
    turns: HashMap<SessionId, TurnTracker>,
    /// The page that the user must visit, for each sign-in that is under way.
    sign_in_urls: HashMap<Account, String>,
}

impl State {
    fn has_subscribers(&self) -> bool {
        self.subscribers.iter().any(|stream| !stream.has_ended())
    }

    /// Returns the number of bytes queued, summed over the subscribers.
    fn publish(&mut self, events: Vec<Event>) -> usize {
        self.subscribers.retain(|stream| !stream.has_ended());
        if events.is_empty() || self.subscribers.is_empty() {
            return 0;
        }
        let chunk = encode(events);
        for stream in &self.subscribers {
            stream.send(chunk.clone());
        }
        chunk.len() * self.subscribers.len()
    }
}

fn encode(events: impl IntoIterator<Item = Event>) -> Bytes {
    let mut chunk = Vec::new();
    for event in events {
        encode_event(&mut chunk, &event).expect("the API's objects hold only what JSON can");
    }
    chunk.into()
}

impl Broadcaster {
    pub(crate) fn new(workspace_path: PathBuf) -> Self {
        Self { workspace_path, state: Mutex::default() }
    }

    /// Adds a subscriber. It first gets the replies that are streaming and the requests that wait for an answer.
    pub(crate) fn subscribe(&self, stream: Arc<EventStream>) {
        let mut state = self.state.lock();
        let catch_up = state.turns.values().flat_map(|turn| turn.catch_up_events(&self.workspace_path));
        stream.send(encode(catch_up));
        state.subscribers.push(stream);
    }

    /// The batches of questions that wait for an answer, in every session.
    pub(crate) fn open_questions(&self) -> Vec<QuestionRequest> {
        self.state.lock().turns.values().filter_map(TurnTracker::open_question).cloned().collect()
    }

    pub(crate) fn sign_in_url(&self, account: &Account) -> Option<String> {
        self.state.lock().sign_in_urls.get(account).cloned()
    }

    pub(crate) fn publish_run_complete(&self, run: RunComplete) {
        self.publish(vec![Event::RunComplete(Updated(run))]);
    }

    pub(crate) fn publish_config_changed(&self, workspace_id: &str) {
        self.publish(vec![Event::ConfigChanged(Updated(ConfigChanged { workspace_id: workspace_id.into() }))]);
    }

    pub(super) fn publish(&self, events: Vec<Event>) {
        self.state.lock().publish(events);
    }

    /// Sends each streaming reply that has grown since it was last sent. Returns the number of bytes queued.
    pub(super) fn publish_drafts(&self) -> usize {
        let mut state = self.state.lock();
        if !state.has_subscribers() {
            return 0;
        }
        let mut updates = Vec::new();
        for turn in state.turns.values_mut() {
            if let Some(update) = turn.take_draft_update() {
                updates.push(update);
            }
        }
        state.publish(updates)
    }

    pub(super) fn has_subscribers(&self) -> bool {
        self.state.lock().has_subscribers()
    }

    pub(super) fn record_sign_in(&self, account: &Account, step: &SignInStep) {
        let mut state = self.state.lock();
        if let SignInStep::Invited(prompt) = step {
            state.sign_in_urls.insert(account.clone(), prompt.url.clone());
        } else {
            state.sign_in_urls.remove(account);
        }
    }

    /// Whether subscribers will be told about the end of this session's turn, and no event has given its title.
    pub(super) fn needs_title(&self, session: &SessionId) -> bool {
        let state = self.state.lock();
        state.has_subscribers() && state.turns.get(session).is_some_and(|turn| !turn.has_title())
    }

    pub(super) fn set_title(&self, session: &SessionId, title: String) {
        if let Some(turn) = self.state.lock().turns.get_mut(session) {
            turn.set_title(title);
        }
    }

    /// Updates the session's turn with one of the engine's events, and sends the API's events that follow from it.
    pub(super) fn publish_session_event(&self, session: SessionId, event: SessionEvent) {
        let mut state = self.state.lock();
        let turn = state.turns.entry(session.clone()).or_insert_with(|| TurnTracker::new(session.clone()));
        let events = turn.apply(event, &self.workspace_path);
        if turn.is_idle() {
            state.turns.remove(&session);
        }
        state.publish(events);
    }
}
