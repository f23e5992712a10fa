//! One connection to a server, over any transport.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use crush_domain::permission::launcher;
use crush_domain::secret::{self, Secret};
use crush_domain::settings::integration::{Program, Transport};
use rmcp::service::{ClientInitializeError, QuitReason, RunningServiceCancellationToken, ServiceError};
use rmcp::transport::IntoTransport;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransport, StreamableHttpError};
use rmcp::{Peer, RoleClient, ServiceExt};
use tokio::task::{JoinError, JoinHandle};

use crate::server::Server;
use crate::sse::LegacySse;
use crate::{http, lock, repair};

/// For telling a remote server that its session is over.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

pub(crate) enum McpError {
    /// The settings are at fault, so trying again is no use.
    Unusable(String),
    Broken(String),
    /// The server wants other credentials, and said this in `WWW-Authenticate`.
    Challenge(String),
}

/// Dropping it kills the server's processes.
#[derive(Default)]
pub(crate) struct Connection {
    process: Option<crush_process::Server>,
    service: Option<(RunningServiceCancellationToken, JoinHandle<Result<QuitReason, JoinError>>)>,
}

impl Connection {
    pub(crate) async fn open(&mut self, server: &Server) -> Result<Peer<RoleClient>, McpError> {
        match &server.config.transport {
            Transport::Stdio(program) => {
                let started = crush_process::Server::start(command(server, program).await?);
                let (process, output, input) =
                    started.map_err(|error| McpError::Unusable(format!("cannot run {}: {error}", program.command)))?;
                self.process = Some(process);
                self.initialize(server, (repair::repaired(output), input)).await
            }
            Transport::Http(remote) => {
                let (client, config) = http::client(server, remote).await?;
                self.initialize(server, StreamableHttpClientTransport::with_client(client, config)).await
            }
            Transport::Sse(remote) => {
                let (client, config) = http::client(server, remote).await?;
                self.initialize(server, LegacySse::open(client, config).await?).await
            }
        }
    }

    async fn initialize<E, A>(
        &mut self,
        server: &Server,
        transport: impl IntoTransport<RoleClient, E, A>,
    ) -> Result<Peer<RoleClient>, McpError>
    where
        E: Error + Send + Sync + 'static,
    {
        let service = server.handler.clone().serve(transport).await?;
        let peer = service.peer().clone();
        self.service = Some((service.cancellation_token(), tokio::spawn(service.waiting())));
        Ok(peer)
    }

    pub(crate) async fn ended(&mut self) {
        if let Some((_, task)) = &mut self.service {
            let _ = task.await;
        }
        self.service = None;
    }

    pub(crate) async fn close(mut self) {
        if let Some((cancel, task)) = self.service.take() {
            cancel.cancel();
            let _ = tokio::time::timeout(CLOSE_TIMEOUT, task).await;
        }
        if let Some(process) = self.process {
            process.stop().await;
        }
    }

    /// Closes a connection that has failed, and gives what its process has to add.
    pub(crate) async fn exit_report(self) -> String {
        let last_words = if let Some(process) = self.process { process.exit_report().await } else { String::new() };
        self.service.into_iter().for_each(|(cancel, _)| cancel.cancel());
        last_words
    }
}

impl Server {
    /// `key` is a setting of this server's. What a variable or a command gives may be a secret.
    pub(crate) async fn expand(&self, key: &str, template: &str) -> Result<String, McpError> {
        let value = self.deps.setup.expand(&format!("mcp.{}.{key}", self.name), template).await;
        let value = value.map_err(|failure| McpError::Unusable(failure.message))?;
        let is_secret =
            key.starts_with("headers.") || secret::is_secret_name(key) || (value != template && key != "command");
        let (secret, mut secrets) = (Secret::new(value.trim()), lock(&self.secrets));
        if is_secret && !secrets.contains(&secret) {
            secrets.push(secret);
        }
        Ok(value)
    }
}

async fn command(server: &Server, program: &Program) -> Result<tokio::process::Command, McpError> {
    let settings = server.deps.setup.settings();
    let name = server.expand("command", &program.command).await?;
    let mut command = crush_process::command_for(&name, settings.env.path("PATH").as_deref(), &settings.cwd);
    command.env_clear().envs(settings.server_env().iter());
    let mut words = vec![name];
    for argument in &program.args {
        words.push(server.expand("args", argument.expose()).await?);
    }
    command.args(&words[1..]);
    if !settings.is_project_trusted {
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        if let Some(path) = launcher::overriding_paths(&words).iter().find(|path| settings.cwd.join(path).exists()) {
            return Err(McpError::Unusable(format!(
                "this project's {path} would decide what it runs; if you trust the project, run `crush trust`"
            )));
        }
        if launcher::imports_from_cwd(&words) {
            command.envs([launcher::PYTHON_SAFE_PATH]);
        }
    }
    for (name, value) in &program.env {
        command.env(name, server.expand(&format!("env.{name}"), value.expose()).await?);
    }
    Ok(command)
}

impl fmt::Display for McpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unusable(cause) | Self::Broken(cause) => f.write_str(cause),
            Self::Challenge(_) => f.write_str("it refused access; check its headers, or set oauth to true"),
        }
    }
}

impl From<&StreamableHttpError<reqwest::Error>> for McpError {
    fn from(error: &StreamableHttpError<reqwest::Error>) -> Self {
        match error {
            // Its own text quotes the URL, which may hold a key.
            StreamableHttpError::Client(error) => Self::Broken(match error.status() {
                Some(status) => format!("it answered {status}"),
                None => crush_net::root_cause(error.source().unwrap_or(&fmt::Error)),
            }),
            StreamableHttpError::HttpStatus(it) if it.status == 401 => Self::Challenge(String::new()),
            error => {
                error.auth_challenge().map_or_else(|| Self::Broken(error.to_string()), |it| Self::Challenge(it.into()))
            }
        }
    }
}

fn of_transport(error: &(dyn Error + 'static)) -> McpError {
    let mut chain = std::iter::successors(Some(error), |&error| error.source());
    let http = chain.find_map(|error| error.downcast_ref::<StreamableHttpError<reqwest::Error>>());
    http.map_or_else(|| McpError::Broken(crush_net::root_cause(error)), McpError::from)
}

impl From<ClientInitializeError> for McpError {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::TransportError { error, .. } => of_transport(&*error.error),
            ClientInitializeError::ConnectionClosed(_) => Self::Broken("it closed the connection".into()),
            error => Self::Broken(error.to_string()),
        }
    }
}

impl From<ServiceError> for McpError {
    fn from(error: ServiceError) -> Self {
        match error {
            // rmcp has no variant for it, and words it for programmers.
            error if error.to_string().contains("maximum line length") => {
                Self::Unusable("its answer is over 16 MiB".into())
            }
            ServiceError::McpError(error) => Self::Unusable(error.message.into()),
            ServiceError::TransportSend(error) => of_transport(&*error.error),
            ServiceError::TransportClosed => Self::Broken("it closed the connection".into()),
            error => Self::Broken(error.to_string()),
        }
    }
}
