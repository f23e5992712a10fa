//! The task that runs one server's process from its start to its end, and publishes its status.

use std::convert::Infallible;
use std::sync::Arc;

use crush_domain::{secret, text};
use crush_ports::servers::ServerState;
use tokio::process::Command;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;

use crate::client::Client;
use crate::definitions::Definition;
use crate::deps::ServerDeps;

/// After this many crashes, only the `lsp_restart` tool starts the server again.
const MAX_CRASHES: usize = 3;
const MAX_ERROR_CHARS: usize = 800;

/// What is known of a server at one moment.
#[derive(Clone, Default)]
pub(crate) struct Status {
    pub state: ServerState,
    /// The client, while the server is running.
    pub client: Option<Arc<Client>>,
    pub ready_since: Option<jiff::Zoned>,
    pub crashes: usize,
}

impl Status {
    /// Marks a server that is not running, and may be started, as starting. Returns whether it did so.
    pub(crate) fn begin_start(&mut self) -> bool {
        let is_stopped = matches!(self.state, ServerState::Idle | ServerState::Failed(_));
        if !is_stopped || self.crashes >= MAX_CRASHES {
            return false;
        }
        self.state = ServerState::Starting;
        true
    }

    fn set_ready(&mut self, client: Arc<Client>) {
        self.state = ServerState::Ready;
        self.client = Some(client);
        self.ready_since = Some(jiff::Zoned::now());
    }

    fn set_failed(&mut self, cause: String) {
        // A server that never came up is not tried again, since that would only make every edit wait for it.
        self.crashes += if self.client.is_some() { 1 } else { MAX_CRASHES };
        self.state = ServerState::Failed(cause);
        self.client = None;
    }
}

/// A supervisor that is running. Dropping this handle makes it stop the server.
pub(crate) struct SupervisorHandle {
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl SupervisorHandle {
    /// Stops the server, and waits until it has stopped.
    pub(crate) async fn stop(self) {
        drop(self.stop);
        let _ = self.task.await;
    }
}

/// Owns a server's process. It holds no reference to its `Server`, which can therefore be dropped to stop it.
pub(crate) struct Supervisor {
    definition: Definition,
    deps: Arc<ServerDeps>,
    status: watch::Sender<Status>,
    process: Option<crush_process::Server>,
}

impl Supervisor {
    pub(crate) fn new(definition: Definition, deps: Arc<ServerDeps>, status: watch::Sender<Status>) -> Self {
        Self { definition, deps, status, process: None }
    }

    pub(crate) fn spawn(self) -> SupervisorHandle {
        let (stop, stopped) = oneshot::channel();
        SupervisorHandle { stop, task: tokio::spawn(self.run(stopped)) }
    }

    async fn run(mut self, stopped: oneshot::Receiver<()>) {
        self.deps.notify_changed();
        tokio::select! {
            Err(cause) = self.serve() => self.publish_failure(cause).await,
            _ = stopped => self.shut_down().await,
        }
    }

    /// Starts the server, and runs for as long as its connection lasts. The error says why it ended.
    async fn serve(&mut self) -> Result<Infallible, String> {
        let config = &self.definition.config;
        let command = self.command().await?;
        let (process, stdout, stdin) = crush_process::Server::start(command)
            .map_err(|error| format!("cannot run {}: {error}", config.program.command))?;
        self.process = Some(process);

        let initialize = Client::initialize(&self.definition, self.deps.clone(), stdout, stdin);
        let Ok(initialized) = tokio::time::timeout(config.timeout, initialize).await else {
            return Err(format!("it did not answer within {} s", config.timeout.as_secs()));
        };
        let client = Arc::new(initialized?);
        self.status.send_modify(|status| status.set_ready(client.clone()));
        self.deps.notify_changed();
        Err(client.connection().wait_until_closed().await)
    }

    /// Returns the server's command, with its program, arguments and variables expanded.
    async fn command(&self) -> Result<Command, String> {
        let program = &self.definition.config.program;
        if program.command.is_empty() {
            return Err(format!("lsp.{}.command is not set", self.definition.name));
        }
        let settings = self.deps.setup.settings();
        let name = self.expand("command", &program.command).await?;
        let mut command = crush_process::command_for(&name, settings.env.path("PATH").as_deref(), &settings.cwd);
        command.env_clear().envs(settings.server_env().iter());
        for argument in &program.args {
            command.arg(self.expand("args", argument.expose()).await?);
        }
        for (name, value) in &program.env {
            command.env(name, self.expand(&format!("env.{name}"), value.expose()).await?);
        }
        Ok(command)
    }

    async fn expand(&self, key: &str, template: &str) -> Result<String, String> {
        let setting = format!("lsp.{}.{key}", self.definition.name);
        self.deps.setup.expand(&setting, template).await.map_err(|failure| failure.message)
    }

    /// Publishes why the server ended, with its exit code and its last output.
    async fn publish_failure(self, mut cause: String) {
        if let Some(process) = self.process {
            cause.push_str(&process.exit_report().await);
        }
        let cause = text::one_line(&secret::scrub(&cause, &self.deps.setup.settings().own_env()), MAX_ERROR_CHARS);
        tracing::warn!(server = self.definition.name, error = cause, "a language server is not available");
        self.status.send_modify(|status| status.set_failed(cause));
        self.deps.notify_changed();
    }

    async fn shut_down(self) {
        let client = self.status.borrow().client.clone();
        if let Some(client) = client {
            client.shutdown().await;
        }
        if let Some(process) = self.process {
            process.stop().await;
        }
    }
}
