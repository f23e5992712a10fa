//! The protocol, for a front end whose workspace is in a server.

mod launch;
mod stream;
mod transport;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::permission::{Mode, Rule};
use crush_domain::secret::Secret;
use crush_domain::session::SessionId;
use crush_ports::protocol::{Answer, Command, Connection, Event, Query, TrustRequest};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

pub use self::launch::Launcher;
use self::transport::{Method, Transport, TransportError};
use crate::wire::{Admission, Joined};
use crate::{Address, Build, RemoteOptions, Request, lock, new_id};

/// The last client to leave waits for its workspace to close, so that what it did is stored by its exit.
const LEAVE_WITHIN: Duration = Duration::from_secs(5);

/// A server, and how to behave when it is not there.
#[derive(Clone)]
pub struct Remote {
    pub address: Address,
    pub token: Option<Secret>,
    pub build: Build,
    pub launcher: Option<Launcher>,
    /// How long to go on trying to reconnect. `None` for ever.
    pub patience: Option<Duration>,
}

pub enum Entry {
    Joined(Client),
    /// Ask the user, and come back with the answer.
    NeedsTrust(TrustRequest),
}

/// A connection that mends itself.
pub struct Client {
    shared: Arc<Shared>,
    is_stored: bool,
    following: AbortOnDropHandle<()>,
}

struct Shared {
    remote: Remote,
    transport: Transport,
    id: String,
    terms: RemoteOptions,
    state: Mutex<State>,
    arrived: Notify,
}

struct State {
    request: Request,
    /// The client's mode, as it was last seen.
    mode: Mode,
    /// `None` while there is no stream.
    link: Option<Link>,
    open: Option<SessionId>,
    warnings: Vec<String>,
    events: Vec<Event>,
    has_given_up: bool,
}

#[derive(Clone)]
struct Link {
    workspace: String,
    /// It closes with the stream.
    mark: watch::Receiver<u64>,
}

impl Remote {
    pub async fn join(&self, mut request: Request, terms: RemoteOptions) -> Result<Entry, Failure> {
        if !self.address.is_local() {
            request.env.clear();
        }
        let mode = terms.overrides.mode.unwrap_or(request.mode);
        let state = State {
            request,
            mode,
            link: None,
            open: None,
            warnings: Vec::new(),
            events: Vec::new(),
            has_given_up: false,
        };
        let (transport, state) = (Transport::new(self)?, Mutex::new(state));
        let shared =
            Arc::new(Shared { remote: self.clone(), transport, id: new_id(), terms, state, arrived: Notify::new() });
        let joined = match launch::with_server(self, &shared.transport, || shared.ask_to_join()).await? {
            Admission::NeedsTrust(request) => return Ok(Entry::NeedsTrust(request)),
            Admission::Joined(joined) => joined,
        };
        let Joined { workspace, is_stored, warnings } = joined;
        let rules = shared.terms.allow.iter().chain(&shared.terms.deny);
        lock(&shared.state).warnings =
            rules.filter_map(|rule| Rule::parse(rule).ok()?.warning()).chain(warnings).collect();
        let stream = shared.attach(workspace).await?;
        tracing::info!(address = %self.address, "joined a workspace; the server keeps its log");
        let following = AbortOnDropHandle::new(tokio::spawn(shared.clone().follow(stream)));
        Ok(Entry::Joined(Client { shared, is_stored, following }))
    }
}

impl Client {
    /// Whether the workspace's sessions outlast it.
    pub fn is_stored(&self) -> bool {
        self.is_stored
    }

    /// Gives up this client's claim at once.
    pub async fn leave(&self) {
        self.following.abort();
        let route = format!("clients/{}", self.shared.id);
        // Without this, the claim lapses a little later.
        let _ =
            tokio::time::timeout(LEAVE_WITHIN, self.shared.transport.send(Method::DELETE, &route, None::<&()>)).await;
    }
}

impl Shared {
    async fn ask_to_join(&self) -> Result<Admission, TransportError> {
        let request = lock(&self.state).request.clone();
        self.transport.post(&format!("internal/join?client_id={}", self.id), &request).await
    }

    fn route(&self, workspace: &str, name: &str) -> String {
        format!("internal/{workspace}/{name}?client_id={}", self.id)
    }

    fn lost(&self) -> Failure {
        Failure::new(format!("lost the server at {}", self.remote.address))
    }

    async fn call<T: DeserializeOwned>(
        &self,
        name: &str,
        body: &(impl Serialize + Sync),
    ) -> Result<(T, Link), Failure> {
        let link = lock(&self.state).link.clone();
        let mut link = link.ok_or_else(|| self.lost().hint("try again once it is back"))?;
        let route = self.route(&link.workspace, name);
        let answer: Result<T, Failure> = tokio::select! {
            biased;
            answer = self.transport.post(&route, body) => answer?,
            _ = link.mark.wait_for(|_| false) => return Err(self.in_doubt()),
        };
        Ok((answer?, link))
    }

    fn in_doubt(&self) -> Failure {
        self.lost().hint("it may have done what was asked; look before you try again")
    }
}

#[async_trait]
impl Connection for Client {
    async fn command(&self, command: Command) -> Result<(), Failure> {
        if command == Command::LeaveSession {
            lock(&self.shared.state).open = None;
        }
        let (mark, mut link): (u64, _) = self.shared.call("command", &command).await?;
        link.mark.wait_for(|heard| *heard >= mark).await.map(drop).map_err(|_| self.shared.in_doubt())
    }

    async fn query(&self, query: Query) -> Result<Answer, Failure> {
        self.shared.call("query", &query).await.map(|(answer, _)| answer)
    }

    async fn events(&self) -> Vec<Event> {
        loop {
            {
                let mut state = lock(&self.shared.state);
                if state.has_given_up || !state.events.is_empty() {
                    return std::mem::take(&mut state.events);
                }
            }
            self.shared.arrived.notified().await;
        }
    }
}
