//! One open workspace: it builds the components that serve the workspace's clients, and shuts them down.

use std::path::PathBuf;
use std::sync::Arc;

use crush_ports::hosting::{OpenWorkspace, WorkspaceOptions};
use crush_ports::protocol::Subscription;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::broadcast::{Broadcaster, EventRelay};
use super::claims::Claims;
use super::client_connection::ClientConnection;
use super::engine::EngineHandle;
use super::lifetimes::Lifetimes;
use super::runs::RunQueue;
use crate::event_stream::EventStream;

/// A workspace that the server holds open for its clients.
pub(crate) struct HostedWorkspace {
    pub id: String,
    pub path: PathBuf,
    /// The options that the first client asked for. Later clients cannot change them.
    pub options: WorkspaceOptions,
    /// The `channels` that the first client named. Every later client must name the same.
    pub channels: Vec<String>,
    pub engine: Arc<EngineHandle>,
    pub claims: Arc<Claims>,
    pub broadcaster: Arc<Broadcaster>,
    pub runs: Arc<RunQueue>,
    /// The tasks that send events to clients. Closing waits for them, so that clients get the last events.
    tasks: TaskTracker,
    closed: CancellationToken,
}

impl HostedWorkspace {
    /// Builds the components around an engine that has just been opened, and starts to broadcast its events.
    pub(super) fn start(
        id: String,
        hosted: Arc<dyn OpenWorkspace>,
        options: WorkspaceOptions,
        channels: Vec<String>,
        lifetimes: Lifetimes,
    ) -> Self {
        let path = options.cwd.clone();
        let tasks = TaskTracker::new();
        let closed = CancellationToken::new();
        let engine = Arc::new(EngineHandle::new(hosted));
        let claims = Arc::new(Claims::new(engine.clone(), lifetimes, closed.clone()));
        let broadcaster = Arc::new(Broadcaster::new(path.clone()));
        let runs = Arc::new(RunQueue::new(engine.clone(), broadcaster.clone(), tasks.clone()));
        tracing::info!(id, path = %path.display(), "opened a workspace");

        // The REST API's clients cannot join a private workspace, so nobody would get these events.
        if !options.is_private {
            let relay = EventRelay::new(id.clone(), engine.clone(), broadcaster.clone());
            tasks.spawn(relay.run(engine.listen(Subscription::Everything)));
        }
        Self { id, path, options, channels, engine, claims, broadcaster, runs, tasks, closed }
    }

    /// Sends the events of our own client's connection to its stream, until either of them ends.
    pub(crate) fn start_relay(&self, connection: Arc<ClientConnection>, stream: Arc<EventStream>) {
        self.tasks.spawn(async move {
            stream.ended().run_until_cancelled(connection.relay_to(&stream)).await;
        });
    }

    /// Closes the engine, lets its last events be queued for the clients, and then ends their streams.
    pub(super) async fn close(&self) {
        if self.closed.is_cancelled() {
            return;
        }
        self.engine.close().await;
        self.tasks.close();
        self.tasks.wait().await;
        self.closed.cancel();
        tracing::info!(id = self.id, "closed a workspace");
    }
}
