//! One connection to a server, over any of the three transports.

use std::error::Error;
use std::time::Duration;

use crush_domain::tool::integration::Transport;
use rmcp::model::ProtocolVersion;
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, QuitReason, RunningServiceCancellationToken,
};
use rmcp::transport::IntoTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransport;
use rmcp::{Peer, RoleClient};
use tokio::task::{JoinError, JoinHandle};

use crate::config::ServerConfig;
use crate::error::{self, McpError};
use crate::handler::Handler;
use crate::sse::LegacySse;
use crate::{http, repair, stdio};

/// How long it may take to tell a remote server that its session is over.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

type Opened = Result<Peer<RoleClient>, Box<ClientInitializeError>>;

/// A connection at any stage. It exists before it is opened, so that a process whose start fails or is cancelled can
/// still be stopped and asked for its output. Dropping it kills the server's processes.
#[derive(Default)]
pub(crate) struct Connection {
    /// The server's process, if it runs on this machine.
    process: Option<crush_process::Server>,
    service: Option<Service>,
}

/// rmcp's task, which reads and writes the connection's messages.
struct Service {
    cancel: RunningServiceCancellationToken,
    task: JoinHandle<Result<QuitReason, JoinError>>,
}

impl Connection {
    /// Starts or reaches the server, and returns the handle through which requests are sent.
    ///
    /// The `initialize` handshake is tried first. Only a server that refuses it is opened again in the way of the
    /// 2026-07-28 revision, which has none. rmcp's `Auto` mode tries the two in the other order, but then an older
    /// server costs a further round trip, or ten seconds if it ignores the request that it does not know.
    pub(crate) async fn open(
        &mut self,
        config: &ServerConfig,
        handler: &Handler,
    ) -> Result<Peer<RoleClient>, McpError> {
        let refusal = match self.open_with(ClientLifecycleMode::Initialize, config, handler).await? {
            Ok(peer) => return Ok(peer),
            Err(error) if error::may_want_discovery(&error) => error,
            Err(error) => return Err((*error).into()),
        };
        if let Some(process) = self.process.take() {
            process.stop().await;
        }
        let discovery = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
        self.open_with(discovery, config, handler).await?.map_err(|error| McpError::of_both_openings(*refusal, *error))
    }

    /// The outer error says that the transport could not be set up, and the inner one that the server did not accept.
    async fn open_with(
        &mut self,
        lifecycle: ClientLifecycleMode,
        config: &ServerConfig,
        handler: &Handler,
    ) -> Result<Opened, McpError> {
        Ok(match &config.settings.transport {
            Transport::Stdio(program) => {
                let command = stdio::command(config, program).await?;
                let (process, stdout, stdin) = crush_process::Server::start(command)
                    .map_err(|error| McpError::Permanent(format!("cannot run {}: {error}", program.command)))?;
                self.process = Some(process);
                self.serve(lifecycle, handler, (repair::repair_output(stdout), stdin)).await
            }
            Transport::Http(remote) => {
                let (client, transport_config) = http::client(config, remote).await?;
                self.serve(lifecycle, handler, StreamableHttpClientTransport::with_client(client, transport_config))
                    .await
            }
            Transport::Sse(remote) => {
                let (client, transport_config) = http::client(config, remote).await?;
                self.serve(lifecycle, handler, LegacySse::open(client, transport_config).await?).await
            }
        })
    }

    /// Begins the conversation over `transport`.
    async fn serve<E, A>(
        &mut self,
        lifecycle: ClientLifecycleMode,
        handler: &Handler,
        transport: impl IntoTransport<RoleClient, E, A>,
    ) -> Opened
    where
        E: Error + Send + Sync + 'static,
    {
        let service = handler.clone().serve_with_lifecycle(transport, lifecycle).await?;
        let peer = service.peer().clone();
        self.service = Some(Service { cancel: service.cancellation_token(), task: tokio::spawn(service.waiting()) });
        Ok(peer)
    }

    pub(crate) async fn wait_until_closed(&mut self) {
        if let Some(service) = &mut self.service {
            let _ = (&mut service.task).await;
        }
        self.service = None;
    }

    /// Ends the session in good order, and stops the server's process.
    pub(crate) async fn close(self) {
        if let Some(service) = self.service {
            service.cancel.cancel();
            let _ = tokio::time::timeout(CLOSE_TIMEOUT, service.task).await;
        }
        if let Some(process) = self.process {
            process.stop().await;
        }
    }

    /// Closes a connection that has failed. Returns its process's exit code and last output, to add to the error.
    pub(crate) async fn exit_report(self) -> String {
        let report = match self.process {
            Some(process) => process.exit_report().await,
            None => String::new(),
        };
        if let Some(service) = self.service {
            service.cancel.cancel();
        }
        report
    }
}
