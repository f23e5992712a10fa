//! The clients that keep a workspace open.
//!
//! A client gets a *claim* on a workspace by joining it. The claim lasts while the client has an event stream, and for
//! a grace period before the first stream and after the last. The registry closes a workspace that has no claims.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::session::SessionId;
use crush_ports::protocol::{Command, Connection, Subscription};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::client_connection::ClientConnection;
use super::engine::EngineHandle;
use super::lifetimes::Lifetimes;
use crate::error::{ApiError, ApiResult};
use crate::event_stream::EventStream;

/// The claims on one workspace.
pub(crate) struct Claims {
    engine: Arc<EngineHandle>,
    lifetimes: Lifetimes,
    /// Cancelled once the workspace has closed, which ends every stream.
    closed: CancellationToken,
    /// Notified when a claim's grace period runs out.
    expired: Notify,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    by_client: HashMap<String, Claim>,
    /// Once this is set, no new stream is accepted.
    is_closing: bool,
}

#[derive(Default)]
struct Claim {
    streams: Vec<Arc<EventStream>>,
    /// The timer that ends the claim while it has no stream. Dropping the guard stops the timer.
    expiry_timer: Option<DropGuard>,
    /// Whether the client has asked for the claim to end together with its last stream.
    is_released: bool,
    /// The session that a client of the REST API says it is showing.
    current_session: Option<SessionId>,
    /// Keeps `current_session` open while the client has a stream, so that the engine counts the client as a viewer.
    viewer: Option<Arc<dyn Connection>>,
    /// For our own client, the connection that belongs to its latest stream.
    connection: Option<Arc<ClientConnection>>,
}

impl State {
    /// The claim of a client that has an open event stream.
    fn attached(&mut self, client: &str) -> ApiResult<&mut Claim> {
        match self.by_client.get_mut(client) {
            Some(claim) if !claim.streams.is_empty() => Ok(claim),
            _ => Err(not_attached()),
        }
    }
}

fn not_attached() -> ApiError {
    ApiError::conflict("that client has no open event stream")
}

impl Claims {
    pub(super) fn new(engine: Arc<EngineHandle>, lifetimes: Lifetimes, closed: CancellationToken) -> Self {
        Self { engine, lifetimes, closed, expired: Notify::new(), state: Mutex::default() }
    }

    /// Gives a client that has just joined a claim, which expires unless the client opens a stream in time.
    pub(super) fn add(self: &Arc<Self>, client: &str) {
        let mut state = self.state.lock();
        let claim = state.by_client.entry(client.to_owned()).or_default();
        claim.is_released = false;
        if claim.streams.is_empty() {
            claim.expiry_timer = Some(self.start_expiry_timer(client, self.lifetimes.create_grace));
        }
    }

    /// Opens an event stream for a client. Our own client also has a `connection`, and a REST client has none.
    pub(crate) async fn attach(
        self: &Arc<Self>,
        client: &str,
        connection: Option<Arc<ClientConnection>>,
    ) -> ApiResult<Arc<EventStream>> {
        let stream = Arc::new(EventStream::default());
        let current_session = {
            let mut state = self.state.lock();
            if state.is_closing {
                return Err(ApiError::conflict("the workspace is closing; create it again"));
            }
            let claim = state.by_client.entry(client.to_owned()).or_default();
            claim.streams.push(stream.clone());
            claim.expiry_timer = None;
            claim.is_released = false;
            claim.connection = connection;
            claim.current_session.clone()
        };
        tokio::spawn(self.clone().detach_when_ended(client.to_owned(), stream.clone()));
        if current_session.is_some() {
            // This fails if the session was deleted while the client was away, which is no reason to refuse the stream.
            let _ = self.set_current_session(client, current_session).await;
        }
        Ok(stream)
    }

    /// Waits until the stream ends or the workspace closes. If it was the client's last, the grace period begins.
    async fn detach_when_ended(self: Arc<Self>, client: String, stream: Arc<EventStream>) {
        self.closed.run_until_cancelled(stream.ended().cancelled()).await;
        stream.end();

        let mut state = self.state.lock();
        let Some(claim) = state.by_client.get_mut(&client) else { return };
        claim.streams.retain(|other| !Arc::ptr_eq(other, &stream));
        if !claim.streams.is_empty() {
            return;
        }
        claim.viewer = None;
        claim.connection = None;
        if !self.closed.is_cancelled() {
            let grace = if claim.is_released { Duration::ZERO } else { self.lifetimes.detach_grace };
            claim.expiry_timer = Some(self.start_expiry_timer(&client, grace));
        }
    }

    /// Disconnects the client after `grace`, unless the returned guard is dropped first.
    fn start_expiry_timer(self: &Arc<Self>, client: &str, grace: Duration) -> DropGuard {
        let stopped = CancellationToken::new();
        let guard = stopped.clone().drop_guard();
        let claims = Arc::downgrade(self);
        let client = client.to_owned();
        tokio::spawn(async move {
            stopped.run_until_cancelled(tokio::time::sleep(grace)).await;
            if stopped.is_cancelled() {
                return;
            }
            let Some(claims) = claims.upgrade() else { return };
            let had_claim = claims.disconnect(&client);
            if had_claim {
                claims.expired.notify_one();
            }
        });
        guard
    }

    /// Makes [`Self::next_expiry`] return once more, for a workspace that could not be closed yet.
    pub(super) fn check_again(&self) {
        self.expired.notify_one();
    }

    /// Waits until a claim expires. Returns `None` once the workspace has closed.
    pub(super) async fn next_expiry(&self) -> Option<()> {
        self.closed.run_until_cancelled(self.expired.notified()).await
    }

    /// Ends the client's claim now if it has no stream, and otherwise together with its last stream.
    pub(crate) fn release(&self, client: &str) {
        let mut state = self.state.lock();
        if let Some(claim) = state.by_client.get_mut(client) {
            claim.is_released = true;
        }
        state.by_client.retain(|_, claim| !claim.is_released || !claim.streams.is_empty());
    }

    /// Ends the client's claim and its streams. Returns whether it had a claim.
    pub(super) fn disconnect(&self, client: &str) -> bool {
        let Some(claim) = self.state.lock().by_client.remove(client) else { return false };
        for stream in &claim.streams {
            stream.end();
        }
        true
    }

    /// Stops accepting streams if no claim is left. Returns whether the workspace should now be closed.
    pub(super) fn begin_closing_if_unclaimed(&self) -> bool {
        let mut state = self.state.lock();
        if state.by_client.is_empty() {
            state.is_closing = true;
        }
        state.is_closing
    }

    /// Records which session a client of the REST API is showing, and tells the engine.
    pub(crate) async fn set_current_session(&self, client: &str, session: Option<SessionId>) -> ApiResult<()> {
        let viewer = {
            let mut state = self.state.lock();
            let claim = state.attached(client)?;
            claim.viewer.get_or_insert_with(|| self.engine.listen(Subscription::Nothing)).clone()
        };
        let command = match session.clone() {
            Some(session) => Command::OpenSession { session },
            None => Command::LeaveSession,
        };
        viewer.command(command).await?;
        self.state.lock().attached(client)?.current_session = session;
        Ok(())
    }

    /// The connection on which our own client's commands and queries are executed.
    pub(crate) fn connection(&self, client: &str) -> ApiResult<Arc<ClientConnection>> {
        self.state.lock().attached(client)?.connection.clone().ok_or_else(not_attached)
    }
}
