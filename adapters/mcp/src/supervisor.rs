//! The task that keeps one server connected: it connects, keeps the listing current, and reconnects after a failure.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use crush_ports::servers::ServerState;
use rmcp::{Peer, RoleClient};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::config::ServerConfig;
use crate::connection::Connection;
use crate::error::McpError;
use crate::handler::Handler;
use crate::listing::Listing;
use crate::status::SharedStatus;
use crate::subscription;

/// How long each retry waits. After the last, only a call or the user makes the server connect again.
const RETRY_DELAYS: [Duration; 3] = [Duration::from_secs(2), Duration::from_secs(15), Duration::from_secs(60)];
/// A connection that lasts this long earns all the retries back.
const STABLE_AFTER: Duration = Duration::from_secs(60);
/// The listing is fetched no more often than this, however often a server says that it has changed.
const MIN_REFRESH_INTERVAL: Duration = Duration::from_millis(200);

/// Owns a server's connection, and publishes what happens to it in `status`.
pub(crate) struct Supervisor {
    pub config: Arc<ServerConfig>,
    pub handler: Handler,
    pub status: SharedStatus,
}

/// A supervisor that is running.
pub(crate) struct SupervisorHandle {
    stop: CancellationToken,
    task: JoinHandle<()>,
}

impl SupervisorHandle {
    /// Closes the connection, and waits until it is closed.
    pub(crate) async fn stop(self) {
        self.stop.cancel();
        let _ = self.task.await;
    }
}

impl Supervisor {
    /// Runs until `stop` is cancelled. A `previous` supervisor is stopped first, so that the server never runs twice.
    pub(crate) fn spawn(self, stop: CancellationToken, previous: Option<SupervisorHandle>) -> SupervisorHandle {
        if let Some(previous) = &previous {
            previous.stop.cancel();
        }
        self.status.set_starting();
        SupervisorHandle { stop: stop.clone(), task: tokio::spawn(self.run(stop, previous)) }
    }

    async fn run(self, stop: CancellationToken, previous: Option<SupervisorHandle>) {
        self.status.announce();
        if let Some(previous) = previous {
            previous.stop().await;
        }
        let mut retry_delays = RETRY_DELAYS.into_iter();
        loop {
            let started = Instant::now();
            let mut connection = Connection::default();
            let Some(error) = stop.run_until_cancelled(self.serve(&mut connection)).await else {
                connection.close().await;
                return;
            };
            let exit_report = connection.exit_report().await;
            if stop.is_cancelled() {
                return;
            }
            self.publish_failure(&error, &exit_report);
            if !matches!(error, McpError::Transient(_)) {
                return;
            }

            if started.elapsed() > STABLE_AFTER + self.config.settings.timeout {
                retry_delays = RETRY_DELAYS.into_iter();
            }
            let Some(delay) = retry_delays.next() else { return };
            if stop.run_until_cancelled(sleep(delay)).await.is_none() {
                return;
            }
        }
    }

    /// Connects, and runs for as long as the connection lasts. Returns why it ended.
    async fn serve(&self, connection: &mut Connection) -> McpError {
        let limit = self.config.settings.timeout;
        let peer = match timeout(limit, self.connect(connection)).await {
            Ok(Ok(peer)) => peer,
            Ok(Err(error)) => return error,
            Err(_) => return McpError::Transient(format!("it did not answer within {} s", limit.as_secs())),
        };
        tokio::select! {
            () = connection.wait_until_closed() => McpError::connection_closed(),
            never = self.keep_listing_current(&peer) => match never {},
            never = subscription::follow_changes(&peer, &self.handler), if self.config.settings.follows_changes => match never {},
        }
    }

    /// Opens the connection and fetches the listing. Only then does the server count as ready.
    async fn connect(&self, connection: &mut Connection) -> Result<Peer<RoleClient>, McpError> {
        let peer = connection.open(&self.config, &self.handler).await?;
        let listing = Listing::fetch_initial(&self.config, &peer, &self.handler).await?;
        self.status.set_ready(peer.clone(), listing);
        Ok(peer)
    }

    /// Fetches the listing whenever that is requested. If a fetch fails, the old listing stays.
    async fn keep_listing_current(&self, peer: &Peer<RoleClient>) -> Infallible {
        loop {
            self.handler.wait_for_refresh_request().await;
            if let Ok(Ok(listing)) = timeout(self.config.settings.timeout, Listing::fetch(&self.config, peer)).await {
                self.status.set_listing(listing);
            }
            sleep(MIN_REFRESH_INTERVAL).await;
        }
    }

    fn publish_failure(&self, error: &McpError, exit_report: &str) {
        let challenge = match error {
            McpError::Unauthorized { challenge } if self.config.uses_oauth() => Some(challenge.clone()),
            _ => None,
        };
        let state = match challenge {
            Some(_) => ServerState::NeedsSignIn,
            None => ServerState::Failed(self.config.redact_to_line(&format!("{error}{exit_report}"))),
        };
        tracing::warn!(server = self.config.name, %state, "an MCP server is not available");
        self.status.set_disconnected(state, challenge);
    }
}
