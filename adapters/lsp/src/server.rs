//! One language server, which starts when it is first needed, and again after a crash.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crush_domain::tool::code::Severity;
use crush_ports::servers::{ServerState, ServerView};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::client::Client;
use crate::definitions::Definition;
use crate::deps::ServerDeps;
use crate::supervisor::{Status, Supervisor, SupervisorHandle};

/// A server that may or may not be running. Dropping it stops its process.
pub(crate) struct Server {
    definition: Definition,
    deps: Arc<ServerDeps>,
    status: watch::Sender<Status>,
    supervisor: Mutex<Option<SupervisorHandle>>,
    has_asked_for_trust: AtomicBool,
}

impl Server {
    pub(crate) fn new(definition: Definition, deps: Arc<ServerDeps>) -> Self {
        let state = if definition.config.disabled { ServerState::Disabled } else { ServerState::Idle };
        Self {
            definition,
            deps,
            status: watch::Sender::new(Status { state, ..Status::default() }),
            supervisor: Mutex::default(),
            has_asked_for_trust: AtomicBool::new(false),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.definition.name
    }

    pub(crate) fn definition(&self) -> &Definition {
        &self.definition
    }

    /// Describes the server for the user.
    pub(crate) fn view(&self) -> ServerView {
        let status = self.status.borrow().clone();
        let mut view = ServerView { name: self.name().into(), state: status.state, ..ServerView::default() };
        if let Some(time) = status.ready_since {
            view.ready_at = time.timestamp().as_second();
            view.since = time.strftime("%T").to_string();
        }
        if let Some(client) = status.client {
            view.errors = client.diagnostics().count(Severity::Error);
            view.warnings = client.diagnostics().count(Severity::Warn);
        }
        view
    }

    pub(crate) fn is_running(&self) -> bool {
        self.status.borrow().client.is_some()
    }

    /// Whether the server is starting, running or has failed.
    pub(crate) fn has_been_started(&self) -> bool {
        !matches!(self.status.borrow().state, ServerState::Idle | ServerState::Disabled)
    }

    pub(crate) fn running_client(&self) -> Option<Arc<Client>> {
        self.status.borrow().client.clone()
    }

    /// Returns whether the server may start. One that nobody configured needs the user's trust in the project, and
    /// the first refusal is announced so that the user is asked.
    pub(crate) fn check_trust(&self) -> bool {
        if !self.definition.is_auto_detected || self.deps.setup.trusts_found_servers() {
            return true;
        }
        let has_asked = self.has_asked_for_trust.swap(true, Ordering::Relaxed);
        if !has_asked {
            self.deps.notify_changed();
        }
        false
    }

    /// Returns the running server's client, and starts the server first if need be.
    pub(crate) async fn connect(&self) -> Result<Arc<Client>, String> {
        let must_start = self.status.send_if_modified(Status::begin_start);
        if must_start {
            let supervisor = Supervisor::new(self.definition.clone(), self.deps.clone(), self.status.clone());
            *self.supervisor.lock() = Some(supervisor.spawn());
        }
        let mut updates = self.status.subscribe();
        let started = updates.wait_for(|status| status.state != ServerState::Starting).await;
        let status = started.map_err(|error| error.to_string())?;
        status.client.clone().ok_or_else(|| status.state.to_string())
    }

    /// Returns the client once the server is ready to answer a question about `path`.
    pub(crate) async fn client_for_question(&self, path: &Path) -> Result<Arc<Client>, String> {
        let client = self.connect().await?;
        client.prepare_for_question(path).await?;
        Ok(client)
    }

    /// Stops the server and forgets its crashes.
    pub(crate) async fn stop(&self) {
        let Some(supervisor) = self.supervisor.lock().take() else { return };
        supervisor.stop().await;
        self.status.send_replace(Status::default());
    }

    pub(crate) async fn restart(&self) -> Result<(), String> {
        self.stop().await;
        self.connect().await?;
        Ok(())
    }
}
