//! The server's access to the engine of one workspace.

use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::model::provider::Provider;
use crush_domain::session::SessionId;
use crush_domain::settings::Storage;
use crush_ports::hosting::OpenWorkspace;
use crush_ports::protocol::{ClientKind, ClientOptions, Command, Connection, SessionView, Subscription, WorkspaceView};
use crush_ports::rest_api::RestApi;
use parking_lot::Mutex;

/// Sends commands and queries to a workspace's engine, and makes further connections to it.
pub(crate) struct EngineHandle {
    hosted: Arc<dyn OpenWorkspace>,
    /// All clients of the REST API share this connection, so the engine sees them as one client.
    connection: Mutex<Arc<dyn Connection>>,
}

impl EngineHandle {
    pub(super) fn new(hosted: Arc<dyn OpenWorkspace>) -> Self {
        let connection = hosted.connect(ClientKind::Program { has_a_user: false }.into(), Subscription::Nothing);
        Self { hosted, connection: Mutex::new(connection) }
    }

    /// Makes a connection with a client's own options.
    pub(crate) fn connect(&self, options: ClientOptions, subscription: Subscription) -> Arc<dyn Connection> {
        self.hosted.connect(options, subscription)
    }

    /// Makes a connection on which the server itself receives events.
    pub(crate) fn listen(&self, subscription: Subscription) -> Arc<dyn Connection> {
        self.connect(ClientKind::Program { has_a_user: false }.into(), subscription)
    }

    /// Says whether a user is there to answer the model's questions in the turns that the REST API starts from now on.
    pub(crate) fn set_interactive(&self, has_a_user: bool) {
        let connection = self.connect(ClientKind::Program { has_a_user }.into(), Subscription::Nothing);
        *self.connection.lock() = connection;
    }

    /// The connection that carries the REST API's commands and queries.
    pub(crate) fn connection(&self) -> Arc<dyn Connection> {
        self.connection.lock().clone()
    }

    /// The requests that only the REST API makes.
    pub(crate) fn rest_api(&self) -> Arc<dyn RestApi> {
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

    /// The providers that are set up and can be used.
    pub(crate) async fn usable_providers(&self) -> Result<Vec<Provider>, Failure> {
        Ok(self.connection().models().await?.providers)
    }

    /// The usable providers, followed by those that lack only a key.
    pub(crate) async fn all_providers(&self) -> Result<Vec<Provider>, Failure> {
        let mut providers = self.usable_providers().await?;
        providers.extend(self.connection().keyless_providers().await?);
        Ok(providers)
    }

    pub(crate) fn data_dir(&self) -> PathBuf {
        self.hosted.data_dir()
    }

    pub(crate) fn storage(&self) -> Storage {
        self.hosted.storage()
    }

    /// The variables that the workspace was opened with.
    pub(super) fn environment(&self) -> Environment {
        self.hosted.environment()
    }

    pub(super) fn has_background_work(&self) -> bool {
        self.hosted.has_background_work()
    }

    pub(super) async fn wait_for_background_work(&self) {
        self.hosted.wait_for_background_work().await;
    }

    pub(super) async fn close(&self) {
        self.hosted.close().await;
    }
}
