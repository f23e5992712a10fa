//! A workspace's events, put into the API's terms once for all of its clients.

mod changes;
mod turn;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_ports::protocol::{self, Account, Connection, QuestionRequest, SessionEvent, SignInStep, WorkspaceView};

use self::turn::TurnTracker;
use crate::api::events::Change::{Created, Updated};
use crate::api::events::{ConfigChanged, Event, RunComplete};
use crate::api::sessions::File;
use crate::event_stream::{self, EventStream};
use crate::lock;
use crate::workspace::hosted::HostedWorkspace;

/// A reply that streams is sent whole each time. So that this cannot crowd out all else, the more was
/// sent, the longer the deltas are left to pile up.
const BYTES_PER_SECOND: f64 = 16e6;
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Broadcaster(Mutex<State>);

#[derive(Default)]
struct State {
    subscribers: Vec<Arc<EventStream>>,
    turns: HashMap<SessionId, TurnTracker>,
    invitations: HashMap<Account, String>,
}

fn encode(events: impl IntoIterator<Item = Event>) -> Bytes {
    let mut chunk = Vec::new();
    for event in events {
        event_stream::encode(&mut chunk, &event).expect("the API's objects hold only what JSON can");
    }
    chunk.into()
}

impl State {
    fn is_followed(&mut self) -> bool {
        self.subscribers.retain(|outlet| !outlet.ended.is_cancelled());
        !self.subscribers.is_empty()
    }

    /// Returns the bytes sent.
    fn publish(&mut self, events: Vec<Event>) -> usize {
        if events.is_empty() || !self.is_followed() {
            return 0;
        }
        let chunk = encode(events);
        self.subscribers.iter().for_each(|outlet| outlet.send(chunk.clone()));
        chunk.len() * self.subscribers.len()
    }

    fn flush(&mut self) -> usize {
        let drafts = if self.is_followed() {
            self.turns.values_mut().filter_map(TurnTracker::grown_draft).collect()
        } else {
            Vec::new()
        };
        self.publish(drafts)
    }
}

impl Broadcaster {
    /// It starts with the replies that are streaming and the requests that wait.
    pub(crate) fn subscribe(&self, space: &HostedWorkspace, outlet: Arc<EventStream>) {
        let mut state = lock(&self.0);
        outlet.send(encode(state.turns.values().flat_map(|turn| turn.pending(space))));
        state.subscribers.push(outlet);
    }

    pub(crate) fn questions(&self) -> Vec<QuestionRequest> {
        lock(&self.0).turns.values().filter_map(|turn| turn.question.clone()).collect()
    }

    pub(crate) fn invitation(&self, account: &Account) -> Option<String> {
        lock(&self.0).invitations.get(account).cloned()
    }

    pub(crate) fn complete(&self, run: RunComplete) {
        lock(&self.0).publish(vec![Event::RunComplete(Updated(run))]);
    }

    pub(crate) fn announce_config(&self, workspace: &str) {
        lock(&self.0).publish(vec![Event::ConfigChanged(Updated(ConfigChanged { workspace_id: workspace.into() }))]);
    }

    /// Lasts until the workspace has closed.
    pub(crate) async fn follow(space: Arc<HostedWorkspace>, connection: Arc<dyn Connection>) {
        let mut view = None;
        loop {
            let events = connection.events().await;
            if events.is_empty() {
                return;
            }
            for event in events {
                match space.mirror.translate(&space, event, &mut view).await {
                    Ok(events) => drop(lock(&space.mirror.0).publish(events)),
                    Err(failure) => tracing::warn!(error = %failure.message, "could not describe an event"),
                }
            }
            let sent = lock(&space.mirror.0).flush();
            if sent > 0 {
                tokio::time::sleep(Duration::from_secs_f64(sent as f64 / BYTES_PER_SECOND).min(LONGEST_PAUSE)).await;
            }
        }
    }

    /// A turn that changes nothing in its session does not tell it.
    async fn missing_title(&self, space: &HostedWorkspace, session: &SessionId) -> Option<String> {
        let is_wanted = {
            let mut state = lock(&self.0);
            state.is_followed() && state.turns.get(session).is_some_and(|turn| turn.title.is_none())
        };
        if is_wanted { space.session(session.clone()).await.ok().map(|view| view.session.title) } else { None }
    }

    async fn translate(
        &self,
        space: &HostedWorkspace,
        event: protocol::Event,
        view: &mut Option<WorkspaceView>,
    ) -> Result<Vec<Event>, Failure> {
        match event {
            protocol::Event::Workspace(now) => match view.replace(now.clone()) {
                Some(before) => changes::changes(space, &before, &now).await,
                None => Ok(Vec::new()),
            },
            protocol::Event::SignIn { account, step } => {
                match &step {
                    SignInStep::Invited(invitation) => {
                        lock(&self.0).invitations.insert(account.clone(), invitation.url.clone())
                    }
                    _ => lock(&self.0).invitations.remove(&account),
                };
                let Account::Provider(provider) = account else { return Ok(Vec::new()) };
                changes::sign_in(space, provider, step).await
            }
            protocol::Event::Session { session, event: SessionEvent::Edited(path) } if lock(&self.0).is_followed() => {
                new_versions(space, session, path).await
            }
            protocol::Event::Session { session, event } => {
                let title = if matches!(event, SessionEvent::TurnEnded { .. }) {
                    self.missing_title(space, &session).await
                } else {
                    None
                };
                let mut state = lock(&self.0);
                let turn = state.turns.entry(session.clone()).or_insert_with(|| TurnTracker::new(session.clone()));
                turn.title = turn.title.take().or(title);
                let events = turn.apply(space, event);
                if turn.is_at_rest() {
                    state.turns.remove(&session);
                }
                Ok(events)
            }
            _ => Ok(Vec::new()),
        }
    }
}

/// A file's first change also stores what it was before.
async fn new_versions(space: &HostedWorkspace, session: SessionId, path: PathBuf) -> Result<Vec<Event>, Failure> {
    let versions = space.api().file_versions(&session, Some(&path)).await?;
    let known = if versions.len() > 2 { versions.len() - 1 } else { 0 };
    Ok(versions.into_iter().skip(known).map(|version| Event::File(Created(File::of(&session, version)))).collect())
}
