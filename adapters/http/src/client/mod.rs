//! Our own client: a [`Connection`] for a front end whose workspace is in a server.
//!
//! Commands and queries are HTTP requests, which a `ServerLink` makes. An `EventReader` task reads the event stream
//! into an `Inbox`, and reconnects when the stream breaks.

mod inbox;
mod launch;
mod link;
mod reader;
mod transport;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
use crush_ports::protocol::{Answer, Command, Connection, Event, Query, TrustRequest};
use tokio_util::task::AbortOnDropHandle;

use self::inbox::Inbox;
pub use self::launch::Launcher;
use self::link::ServerLink;
use self::reader::EventReader;
use self::transport::Transport;
use crate::address::Address;
use crate::wire::{Build, JoinRequest, JoinResponse, RemoteOptions};

/// How long the last client to leave waits for its workspace to close. It waits so that its work is stored by the
/// time that it exits.
const LEAVE_TIMEOUT: Duration = Duration::from_secs(5);

/// A server to connect to, and what to do when it is not there.
#[derive(Clone)]
pub struct Remote {
    pub address: Address,
    pub token: Option<Secret>,
    /// This binary's build. The launcher replaces an idle server of another build.
    pub build: Build,
    /// How to start the server, if this client may.
    pub launcher: Option<Launcher>,
    /// How long to keep trying to reconnect. With `None` the client never gives up.
    pub reconnect_timeout: Option<Duration>,
}

/// The result of asking to join a workspace.
pub enum JoinOutcome {
    Joined(Client),
    /// The caller should ask the user whether to trust the project, and join again with the answer.
    NeedsTrust(TrustRequest),
}

impl Remote {
    /// Starts the server if need be, and returns whether it is of this build. One of another build is replaced only if
    /// it is idle.
    pub async fn runs_our_build(&self) -> Result<bool, Failure> {
        let transport = Transport::new(self.address.clone(), self.token.clone())?;
        if let Some(launcher) = &self.launcher {
            launcher.ensure_running(&self.build, &transport).await?;
        }
        // A server that has just exited is started again by the next request, and is then ours.
        Ok(transport.get_json::<Build>("version").await.map_or(true, |build| build == self.build))
    }

    /// Joins a workspace and opens its event stream. If there is a launcher, the server is started first if need be.
    pub async fn join(&self, mut request: JoinRequest, options: RemoteOptions) -> Result<JoinOutcome, Failure> {
        if !self.address.is_local() {
            // The variables may hold keys, which must not leave this machine.
            request.env.clear();
        }
        let mode = options.overrides.mode.unwrap_or(request.mode);
        let transport = Transport::new(self.address.clone(), self.token.clone())?;
        let link = Arc::new(ServerLink::new(transport, self.launcher.clone(), self.build.clone(), request, options));
        let joined = match link.with_server(|| link.join()).await? {
            JoinResponse::Joined(joined) => joined,
            JoinResponse::NeedsTrust(request) => return Ok(JoinOutcome::NeedsTrust(request)),
        };
        let stream = link.attach(joined.workspace, mode, None).await?;
        tracing::info!(address = %self.address, "joined a workspace; the server keeps its log");

        let inbox = Arc::new(Inbox::new(mode, joined.warnings));
        let reader = EventReader::new(link.clone(), inbox.clone(), self.reconnect_timeout);
        let reader = AbortOnDropHandle::new(tokio::spawn(reader.run(stream)));
        Ok(JoinOutcome::Joined(Client { link, inbox, reader, is_stored: joined.is_stored }))
    }
}

/// A connection to a workspace in a server. It reconnects by itself.
pub struct Client {
    link: Arc<ServerLink>,
    inbox: Arc<Inbox>,
    reader: AbortOnDropHandle<()>,
    is_stored: bool,
}

impl Client {
    /// Whether sessions are kept after the workspace closes.
    pub fn is_stored(&self) -> bool {
        self.is_stored
    }

    /// Ends the turn that this client has started in its open session, unless that is in the background.
    pub async fn abandon_turn(&self) {
        if let Some(session) = self.inbox.open_session() {
            // If the server cannot be told, it has gone, and the turn with it.
            let _ = tokio::time::timeout(LEAVE_TIMEOUT, self.link.command(&Command::Abandon { session })).await;
        }
    }

    /// Tells the server that this client has gone, so that it need not keep the workspace open for it.
    pub async fn leave(&self) {
        self.reader.abort();
        // If this fails, the server notices a little later that the client's stream has ended.
        let _ = tokio::time::timeout(LEAVE_TIMEOUT, self.link.retire()).await;
    }
}

#[async_trait]
impl Connection for Client {
    async fn command(&self, command: Command) -> Result<(), Failure> {
        if command == Command::LeaveSession {
            self.inbox.forget_open_session();
        }
        self.link.command(&command).await
    }

    async fn query(&self, query: Query) -> Result<Answer, Failure> {
        self.link.query(&query).await
    }

    async fn events(&self) -> Vec<Event> {
        self.inbox.take_events().await
    }
}
