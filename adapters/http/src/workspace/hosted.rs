//! A workspace as the server holds it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_domain::settings::Storage;
use crush_ports::hosting::{Hosted, WorkspaceOptions};
use crush_ports::protocol::{ClientKind, Command, Connection, SessionView, Subscription, WorkspaceView};
use crush_ports::rest_api::RestApi;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::broadcast::Broadcaster;
use super::runs::RunQueue;
use crate::Lifetimes;
use crate::error::ApiError;
use crate::routing::ApiResult;
use crate::workspace::claims::Claims;
use crate::workspace::registry::Registry;
use crate::{lock, new_id};

pub(crate) struct HostedWorkspace {
    pub id: String,
    pub path: PathBuf,
    /// What its first client asked for.
    pub first: WorkspaceOptions,
    pub channels: Vec<String>,
    pub hosted: Arc<dyn Hosted>,
    pub mirror: Broadcaster,
    pub runs: RunQueue,
    /// Those that pass events on. They end when the workspace has closed and they have sent its last.
    pub relays: TaskTracker,
    /// Carries out the API's requests.
    connection: Mutex<Arc<dyn Connection>>,
    pub(crate) members: Mutex<Claims>,
    pub(crate) registry: Weak<Registry>,
    pub(crate) lifetimes: Lifetimes,
    pub(crate) closed: CancellationToken,
}

impl HostedWorkspace {
    pub(crate) fn new(
        hosted: Arc<dyn Hosted>,
        first: WorkspaceOptions,
        channels: Vec<String>,
        registry: &Arc<Registry>,
    ) -> Arc<Self> {
        let space = Arc::new(Self {
            id: new_id(),
            path: first.cwd.clone(),
            first,
            channels,
            connection: Mutex::new(program(&*hosted, false, Subscription::Nothing)),
            hosted,
            mirror: Broadcaster::default(),
            runs: RunQueue::default(),
            relays: TaskTracker::new(),
            members: Mutex::default(),
            registry: Arc::downgrade(registry),
            lifetimes: registry.lifetimes,
            closed: CancellationToken::new(),
        });
        tracing::info!(id = space.id, path = %space.path.display(), "opened a workspace");
        space.relays.spawn(Broadcaster::follow(space.clone(), space.listen(Subscription::Everything)));
        space
    }

    /// A later client changes nothing. It is refused only where going on would mislead it.
    pub(crate) fn check_compatible(&self, later: &WorkspaceOptions, channels: &[String]) -> ApiResult<()> {
        let first = &self.first;
        if channels != self.channels {
            return Err(ApiError::conflict("the workspace is already open with other channels"));
        }
        if later.storage.as_deref().is_some_and(|storage| Storage::parse(storage) != Ok(self.hosted.storage())) {
            return Err(ApiError::conflict("the workspace is already open with another storage; leave out --storage"));
        }
        let (data_dir_differs, env_differs) = (later.data_dir != first.data_dir, later.env != first.env);
        if (later.mode, later.debug) != (first.mode, first.debug) || data_dir_differs || env_differs {
            tracing::debug!(
                path = %self.path.display(),
                existing_yolo = first.mode.yolo,
                requested_yolo = later.mode.yolo,
                existing_debug = first.debug,
                requested_debug = later.debug,
                data_dir_differs,
                env_differs,
                "flag mismatch: the workspace keeps the flags that it was created with"
            );
        }
        Ok(())
    }

    pub(crate) fn listen(&self, subscription: Subscription) -> Arc<dyn Connection> {
        program(&*self.hosted, false, subscription)
    }

    pub(crate) fn set_interactive(&self, has_a_user: bool) {
        *lock(&self.connection) = program(&*self.hosted, has_a_user, Subscription::Nothing);
    }

    pub(crate) fn connection(&self) -> Arc<dyn Connection> {
        lock(&self.connection).clone()
    }

    pub(crate) fn api(&self) -> Arc<dyn RestApi> {
        self.hosted.rest_api()
    }

    pub(crate) async fn command(&self, command: Command) -> Result<(), Failure> {
        self.connection().command(command).await
    }

    pub(crate) async fn view(&self) -> Result<WorkspaceView, Failure> {
        Ok(*self.connection().workspace().await?)
    }

    pub(crate) async fn session(&self, session: SessionId) -> Result<SessionView, Failure> {
        Ok(*self.connection().session(session).await?)
    }

    pub(crate) async fn close(&self) {
        if !self.closed.is_cancelled() {
            self.hosted.close().await;
            self.relays.close();
            self.relays.wait().await;
            self.closed.cancel();
            tracing::info!(id = self.id, "closed a workspace");
        }
    }
}

fn program(hosted: &dyn Hosted, has_a_user: bool, subscription: Subscription) -> Arc<dyn Connection> {
    hosted.connect(ClientKind::Program { has_a_user }.into(), subscription)
}
