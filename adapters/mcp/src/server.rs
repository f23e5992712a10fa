//! One server's life: connecting, keeping its lists current, and connecting again.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::secret::{self, Secret};
use crush_domain::settings::integration::{McpServer, Transport};
use crush_domain::text;
use crush_ports::login::SignInCallback;
use crush_ports::servers::{ServerState, ServerView};
use rmcp::{Peer, RoleClient};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::connection::{Connection, McpError};
use crate::handler::Handler;
use crate::listing::Listing;
use crate::{ServerDeps, lock, oauth};

/// After the last, only a call or the user makes it try again.
const RETRY_SECONDS: [u64; 3] = [2, 15, 60];
/// A connection that lasts this long earns the retries back.
const STABLE_AFTER: Duration = Duration::from_secs(60);
/// However often a server says that its lists have changed.
const LIST_AT_MOST_EVERY: Duration = Duration::from_millis(200);

pub(crate) struct Server {
    pub name: String,
    pub config: McpServer,
    pub deps: Arc<ServerDeps>,
    pub handler: Handler,
    pub status: watch::Sender<Status>,
    /// What its settings have expanded to.
    pub secrets: Mutex<Vec<Secret>>,
    keeper: Mutex<Option<(CancellationToken, JoinHandle<()>)>>,
}

#[derive(Clone, Default)]
pub(crate) struct Status {
    pub state: ServerState,
    pub peer: Option<Peer<RoleClient>>,
    /// It outlives a connection, since a call makes a new one.
    pub listing: Arc<Listing>,
    /// What it last asked for in place of serving us.
    pub challenge: Option<String>,
    since: Option<jiff::Zoned>,
}

impl Server {
    pub(crate) fn new(name: &str, config: McpServer, deps: Arc<ServerDeps>) -> Arc<Self> {
        let state = if config.disabled { ServerState::Disabled } else { ServerState::Idle };
        let (status, handler) = (watch::Sender::new(Status { state, ..Status::default() }), Handler::new(name));
        Arc::new(Self {
            name: name.into(),
            config,
            deps,
            handler,
            status,
            secrets: Mutex::default(),
            keeper: Mutex::default(),
        })
    }

    pub(crate) fn view(&self) -> ServerView {
        let Status { state, listing, since, .. } = self.status.borrow().clone();
        let (ready_at, since) =
            since.map(|at| (at.timestamp().as_second(), at.strftime("%T").to_string())).unwrap_or_default();
        let (tools, prompts, resources) = (listing.tools.len(), listing.prompts.len(), listing.resources.len());
        ServerView {
            name: self.name.clone(),
            state,
            since,
            ready_at,
            tools,
            prompts,
            resources,
            left_out: listing.left_out.clone(),
            ..ServerView::default()
        }
    }

    pub(crate) fn start(self: &Arc<Self>) {
        if self.status.borrow().state == ServerState::Idle {
            self.restart();
        }
    }

    pub(crate) fn restart(self: &Arc<Self>) {
        if self.config.disabled || self.deps.closing.is_cancelled() {
            return;
        }
        let (stop, mut keeper) = (self.deps.closing.child_token(), lock(&self.keeper));
        let earlier = keeper.take().map(|(stop, task)| (stop.cancel(), task).1);
        self.status.send_modify(|status| (status.state, status.peer) = (ServerState::Starting, None));
        *keeper = Some((stop.clone(), tokio::spawn(self.clone().keep(earlier, stop))));
    }

    pub(crate) async fn stop(&self) {
        let Some((stop, task)) = lock(&self.keeper).take() else { return };
        stop.cancel();
        let _ = task.await;
        self.status.send_replace(Status::default());
    }

    /// Waits for an attempt to connect that is under way.
    pub(crate) async fn settled(&self) -> Status {
        let mut status = self.status.subscribe();
        let settled = status.wait_for(|status| status.state != ServerState::Starting).await;
        settled.map(|status| status.clone()).unwrap_or_default()
    }

    pub(crate) fn update(&self, change: impl FnOnce(&mut Status)) {
        self.status.send_modify(change);
        self.deps.changed();
    }

    async fn keep(self: Arc<Self>, earlier: Option<JoinHandle<()>>, stop: CancellationToken) {
        self.deps.changed();
        if let Some(earlier) = earlier {
            let _ = earlier.await;
        }
        let mut pauses = RETRY_SECONDS.iter();
        loop {
            let (started, mut connection) = (Instant::now(), Connection::default());
            let Some(fault) = stop.run_until_cancelled(self.serve(&mut connection)).await else {
                return connection.close().await;
            };
            let last_words = connection.exit_report().await;
            if stop.is_cancelled() || !self.failed(fault, &last_words) {
                return;
            }
            if started.elapsed() > STABLE_AFTER + self.config.timeout {
                pauses = RETRY_SECONDS.iter();
            }
            let Some(&seconds) = pauses.next() else { return };
            if stop.run_until_cancelled(sleep(Duration::from_secs(seconds))).await.is_none() {
                return;
            }
        }
    }

    /// Says whether it is worth trying again.
    fn failed(&self, fault: McpError, last_words: &str) -> bool {
        let (state, challenge) = match &fault {
            McpError::Challenge(challenge) if self.takes_oauth() => (ServerState::NeedsSignIn, Some(challenge.clone())),
            fault => (ServerState::Failed(self.redact_to_line(&format!("{fault}{last_words}"))), None),
        };
        tracing::warn!(server = self.name, %state, "an MCP server is not available");
        self.update(|status| (status.state, status.peer, status.challenge) = (state, None, challenge));
        matches!(fault, McpError::Broken(_))
    }

    /// Lasts as long as the connection.
    async fn serve(&self, connection: &mut Connection) -> McpError {
        let late = |_| McpError::Broken(format!("it did not answer within {} s", self.config.timeout.as_secs()));
        let connect = async {
            let peer = connection.open(self).await?;
            Ok((Listing::of(self, &peer).await?, peer))
        };
        let (listing, peer) = match tokio::time::timeout(self.config.timeout, connect).await.map_err(late).flatten() {
            Ok(connected) => connected,
            Err(fault) => return fault,
        };
        let since = Some(jiff::Zoned::now());
        let ready = Status {
            state: ServerState::Ready,
            peer: Some(peer.clone()),
            listing: listing.into(),
            since,
            challenge: None,
        };
        self.update(|status| *status = ready);
        tokio::select! {
            () = connection.ended() => McpError::Broken("it closed the connection".into()),
            never = self.follow_lists(&peer) => never,
        }
    }

    async fn follow_lists(&self, peer: &Peer<RoleClient>) -> McpError {
        loop {
            self.handler.lists_changed().await;
            if let Ok(Ok(listing)) = tokio::time::timeout(self.config.timeout, Listing::whole(self, peer)).await {
                self.update(|status| status.listing = listing.into());
            }
            sleep(LIST_AT_MOST_EVERY).await;
        }
    }

    pub(crate) fn takes_oauth(&self) -> bool {
        matches!(&self.config.transport, Transport::Http(remote) | Transport::Sse(remote) if remote.oauth.is_some())
    }

    pub(crate) async fn sign_in(self: &Arc<Self>, invite: SignInCallback<'_>) -> Result<(), Failure> {
        if self.status.borrow().state != ServerState::NeedsSignIn {
            self.restart();
        }
        let Status { state, challenge, .. } = self.settled().await;
        let scopes_are_wanted = state == ServerState::Ready && oauth::is_incomplete(self);
        if state == ServerState::NeedsSignIn || scopes_are_wanted {
            oauth::sign_in(self, challenge.as_deref(), invite).await.map_err(|cause| {
                Failure::new(format!("cannot sign in to {}: {}", self.name, self.redact_to_line(&cause)))
                    .hint("try again")
            })?;
            self.restart();
        }
        match self.settled().await.state {
            ServerState::Ready => Ok(()),
            state => Err(Failure::new(format!("the MCP server {} is not connected: {state}", self.name))
                .hint(format!("check mcp.{} in the config", self.name))),
        }
    }

    /// Text from the server or about it, without the secrets that it was given.
    pub(crate) fn redact(&self, text: &str) -> String {
        let text = lock(&self.secrets).iter().fold(text.to_owned(), |text, secret| secret.redact(&text));
        secret::scrub(&text, &self.deps.setup.settings().own_env())
    }

    pub(crate) fn redact_to_line(&self, text: &str) -> String {
        text::one_line(&self.redact(text), 800)
    }
}
