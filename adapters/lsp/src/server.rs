//! One server's life: it starts when it is first needed, and again after a crash.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crush_domain::failure::Failure;
use crush_domain::tool::code::Severity;
use crush_domain::{secret, text};
use crush_ports::servers::{ServerState, ServerView};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::client::Client;
use crate::definitions::Definition;
use crate::{ServerDeps, lock};

/// After this many, only `lsp_restart` starts it again.
const MAX_CRASHES: usize = 3;

pub(crate) struct Server {
    pub definition: Definition,
    deps: Arc<ServerDeps>,
    status: Arc<watch::Sender<Status>>,
    supervisor: Mutex<Option<(tokio::sync::oneshot::Sender<()>, JoinHandle<()>)>>,
    has_asked_for_trust: AtomicBool,
}

#[derive(Clone, Default)]
struct Status {
    state: ServerState,
    client: Option<Arc<Client>>,
    since: Option<jiff::Zoned>,
    crashes: usize,
}

impl Server {
    pub(crate) fn new(definition: Definition, deps: Arc<ServerDeps>) -> Arc<Self> {
        let state = if definition.config.disabled { ServerState::Disabled } else { ServerState::Idle };
        let status = watch::Sender::new(Status { state, ..Status::default() }).into();
        Arc::new(Self { definition, deps, status, supervisor: Mutex::default(), has_asked_for_trust: false.into() })
    }

    pub(crate) fn view(&self) -> ServerView {
        let Status { state, client, since, .. } = self.status.borrow().clone();
        let (ready_at, since) =
            since.map(|at| (at.timestamp().as_second(), at.strftime("%T").to_string())).unwrap_or_default();
        let [errors, warnings] =
            [Severity::Error, Severity::Warn].map(|it| client.as_ref().map_or(0, |client| client.count(it)));
        ServerView {
            name: self.definition.name.clone(),
            state,
            since,
            ready_at,
            errors,
            warnings,
            ..ServerView::default()
        }
    }

    pub(crate) fn running(&self) -> Option<Arc<Client>> {
        self.status.borrow().client.clone()
    }

    pub(crate) fn may_start(&self) -> bool {
        let is_trusted = !self.definition.is_found || self.deps.setup.trusts_found_servers();
        if !is_trusted && !self.has_asked_for_trust.swap(true, Ordering::Relaxed) {
            self.deps.changed();
        }
        is_trusted
    }

    /// Starts it if need be.
    pub(crate) async fn client(&self) -> Result<Arc<Client>, String> {
        let is_due = |status: &mut Status| {
            let is_due =
                matches!(status.state, ServerState::Idle | ServerState::Failed(_)) && status.crashes < MAX_CRASHES;
            is_due.then(|| status.state = ServerState::Starting).is_some()
        };
        if self.status.send_if_modified(is_due) {
            let (stop, stopped) = tokio::sync::oneshot::channel();
            let supervisor = Supervisor {
                definition: self.definition.clone(),
                deps: self.deps.clone(),
                status: self.status.clone(),
            };
            *lock(&self.supervisor) = Some((stop, tokio::spawn(supervisor.keep(stopped))));
        }
        let mut status = self.status.subscribe();
        let status =
            status.wait_for(|it| it.state != ServerState::Starting).await.map_err(|error| error.to_string())?;
        status.client.clone().ok_or_else(|| status.state.to_string())
    }

    pub(crate) async fn stop(&self) {
        let Some((stop, task)) = lock(&self.supervisor).take() else { return };
        drop(stop);
        let _ = task.await;
        self.status.send_replace(Status::default());
    }
}

/// It holds no `Server`, so that dropping one ends its process.
struct Supervisor {
    definition: Definition,
    deps: Arc<ServerDeps>,
    status: Arc<watch::Sender<Status>>,
}

impl Supervisor {
    async fn keep(self, stopped: tokio::sync::oneshot::Receiver<()>) {
        self.deps.changed();
        let mut process = None;
        let cause = tokio::select! {
            Err(cause) = self.serve(&mut process) => cause,
            _ = stopped => {
                let client = self.status.borrow().client.clone();
                if let Some(client) = client {
                    client.shutdown().await;
                }
                return if let Some(process) = process { process.stop().await };
            }
        };
        let last_words = if let Some(process) = process { process.exit_report().await } else { String::new() };
        let cause = text::one_line(&secret::scrub(&(cause + &last_words), &self.deps.setup.settings().own_env()), 800);
        tracing::warn!(server = self.definition.name, error = cause, "a language server is not available");
        self.status.send_modify(|status| {
            // One that never came up would only make every edit wait for it again.
            status.crashes += if status.client.take().is_some() { 1 } else { MAX_CRASHES };
            status.state = ServerState::Failed(cause);
        });
        self.deps.changed();
    }

    async fn serve(&self, process: &mut Option<crush_process::Server>) -> Result<std::convert::Infallible, String> {
        let config = &self.definition.config;
        let started = crush_process::Server::start(self.command().await.map_err(|failure| failure.message)?);
        let (child, output, input) =
            started.map_err(|error| format!("cannot run {}: {error}", config.program.command))?;
        *process = Some(child);
        let greeting = Client::initialize(&self.definition, self.deps.clone(), (output, input));
        let late = |_| format!("it did not answer within {} s", config.timeout.as_secs());
        let client = Arc::new(tokio::time::timeout(config.timeout, greeting).await.map_err(late)??);
        let since = Some(jiff::Zoned::now());
        self.status
            .send_modify(|it| (it.state, it.client, it.since) = (ServerState::Ready, Some(client.clone()), since));
        self.deps.changed();
        Err(client.connection.ended().await)
    }

    async fn command(&self) -> Result<tokio::process::Command, Failure> {
        let (program, settings) = (&self.definition.config.program, self.deps.setup.settings());
        let expand = async |key: &str, template: &str| {
            self.deps.setup.expand(&format!("lsp.{}.{key}", self.definition.name), template).await
        };
        if program.command.is_empty() {
            return Err(Failure::new(format!("lsp.{}.command is not set", self.definition.name)));
        }
        let name = expand("command", &program.command).await?;
        let mut command = crush_process::command_for(&name, settings.env.path("PATH").as_deref(), &settings.cwd);
        command.env_clear().envs(settings.server_env().iter());
        for argument in &program.args {
            command.arg(expand("args", argument.expose()).await?);
        }
        for (name, value) in &program.env {
            command.env(name, expand(&format!("env.{name}"), value.expose()).await?);
        }
        Ok(command)
    }
}
