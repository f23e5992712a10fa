//! One configured server, as the rest of the crate uses it: starting it, stopping it, signing in and making requests.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::extension::command::Argument;
use crush_domain::failure::Failure;
use crush_domain::tool::integration::McpServer;
use crush_ports::login::SignInCallback;
use crush_ports::protocol::Account;
use crush_ports::servers::{ServerState, ServerView};
use crush_ports::tool::ToolContext;
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, GetPromptRequest, GetPromptRequestParams, JsonObject,
    ListResourceTemplatesRequest, PaginatedRequestParams, ReadResourceRequest, ReadResourceRequestParams, ServerResult,
};
use rmcp::{Peer, RoleClient};
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use crate::call::{self, Call, CallError};
use crate::config::ServerConfig;
use crate::deps::ServerDeps;
use crate::error::McpError;
use crate::handler::Handler;
use crate::listing::Listing;
use crate::messages::{
    self, CallToolResult, ContentBlock, GetPromptResult, Page, ReadResourceResult, ResourceTemplate,
};
use crate::oauth;
use crate::status::SharedStatus;
use crate::supervisor::{Supervisor, SupervisorHandle};

/// How long a request whose connection broke waits for the supervisor to find out why.
const EXIT_REPORT_TIMEOUT: Duration = Duration::from_secs(2);

/// A configured server, which may or may not be connected. A request connects it if need be.
pub(crate) struct Server {
    config: Arc<ServerConfig>,
    handler: Handler,
    status: SharedStatus,
    supervisor: Mutex<Option<SupervisorHandle>>,
    /// This token is cancelled when the workspace closes.
    shutdown: CancellationToken,
}

impl Server {
    pub(crate) fn new(name: &str, settings: McpServer, deps: Arc<ServerDeps>) -> Self {
        let state = if settings.disabled { ServerState::Disabled } else { ServerState::Idle };
        Self {
            config: Arc::new(ServerConfig::new(name, settings, deps.setup.clone())),
            handler: Handler::new(name),
            shutdown: deps.shutdown.clone(),
            status: SharedStatus::new(state, deps),
            supervisor: Mutex::default(),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.config.name
    }

    pub(crate) fn settings(&self) -> &McpServer {
        &self.config.settings
    }

    pub(crate) fn view(&self) -> ServerView {
        self.status.view(self.name())
    }

    pub(crate) fn listing(&self) -> Arc<Listing> {
        self.status.listing()
    }

    pub(crate) fn refresh_listing(&self) {
        self.handler.request_refresh();
    }

    /// Masks the secrets that the server was given.
    pub(crate) fn redact(&self, text: &str) -> String {
        self.config.redact(text)
    }

    pub(crate) fn start_if_idle(&self) {
        if self.status.is_in(&ServerState::Idle) {
            self.restart();
        }
    }

    /// Replaces the supervisor, and so the connection, with a new one.
    fn restart(&self) {
        if self.config.settings.disabled || self.shutdown.is_cancelled() {
            return;
        }
        let supervisor =
            Supervisor { config: self.config.clone(), handler: self.handler.clone(), status: self.status.clone() };
        let mut running = self.supervisor.lock();
        let previous = running.take();
        *running = Some(supervisor.spawn(self.shutdown.child_token(), previous));
    }

    /// Waits for an attempt to connect that is under way, whether it succeeds or not.
    pub(crate) async fn wait_for_start(&self) {
        self.status.wait_for_start().await;
    }

    pub(crate) async fn stop(&self) {
        let Some(supervisor) = self.supervisor.lock().take() else { return };
        supervisor.stop().await;
        self.status.reset();
    }

    /// Connects, and signs in through the browser if the server asks for that or the saved token is not enough.
    pub(crate) async fn sign_in(&self, show_prompt: SignInCallback<'_>) -> Result<(), Failure> {
        let name = self.name();
        if !self.status.is_in(&ServerState::NeedsSignIn) {
            self.restart();
        }
        let status = self.status.wait_for_start().await;
        let needs_sign_in = match status.state {
            ServerState::NeedsSignIn => true,
            ServerState::Ready => oauth::needs_new_token(&self.config),
            _ => false,
        };
        if needs_sign_in {
            if let Err(cause) = oauth::sign_in(&self.config, status.challenge.as_deref(), show_prompt).await {
                let message = format!("cannot sign in to {name}: {}", self.config.redact_to_line(&cause));
                return Err(Failure::new(message).hint("try again"));
            }
            self.restart();
        }
        match self.status.wait_for_start().await.state {
            ServerState::Ready => Ok(()),
            state => Err(Failure::new(format!("the MCP server {name} is not connected: {state}"))
                .hint(format!("check mcp.{name} in the config"))),
        }
    }

    pub(crate) async fn call_tool(
        &self,
        name: String,
        arguments: JsonObject,
        context: &ToolContext,
    ) -> Result<CallToolResult, String> {
        let params = CallToolRequestParams::new(name).with_arguments(arguments);
        self.request(CallToolRequest::new(params).into(), Some(context)).await
    }

    /// Fetches a prompt. Arguments that the user left empty are not sent.
    pub(crate) async fn get_prompt(&self, name: &str, arguments: &[Argument]) -> Result<GetPromptResult, String> {
        let mut given = JsonObject::new();
        for argument in arguments {
            if let Some(value) = &argument.value
                && !value.is_empty()
            {
                given.insert(argument.name.clone(), value.as_str().into());
            }
        }
        let params = GetPromptRequestParams::new(name).with_arguments(given);
        self.request(GetPromptRequest::new(params).into(), None).await
    }

    pub(crate) async fn read_resource(
        &self,
        uri: &str,
        context: Option<&ToolContext>,
    ) -> Result<Vec<ContentBlock>, String> {
        let request = ReadResourceRequest::new(ReadResourceRequestParams::new(uri));
        let result: ReadResourceResult = self.request(request.into(), context).await?;
        Ok(result.contents)
    }

    /// Fetches the first page of the server's resource templates.
    pub(crate) async fn resource_templates(&self, context: &ToolContext) -> Result<Vec<ResourceTemplate>, String> {
        let request = ListResourceTemplatesRequest::with_param(PaginatedRequestParams::default());
        let page: Page = self.request(request.into(), Some(context)).await?;
        Ok(page.resource_templates)
    }

    /// Makes a request, and words any failure for the model or the user.
    ///
    /// A request is sent a second time only after a sign-in. After any other failure it may have had its effect.
    async fn request<T: DeserializeOwned + Default>(
        &self,
        request: ClientRequest,
        context: Option<&ToolContext>,
    ) -> Result<T, String> {
        let name = self.name();
        let mut result = self.attempt(request.clone(), context).await;
        if let Some(context) = context
            && result.as_ref().is_err_and(|error| self.is_cured_by_sign_in(error))
        {
            let has_signed_in = context.caller.sign_in(Account::Mcp(name.into())).await;
            if has_signed_in {
                result = self.attempt(request, Some(context)).await;
            }
        }
        self.handler.forget_ended_calls();
        match result {
            Ok(result) => Ok(messages::parse_result(result)),
            Err(error) if self.is_cured_by_sign_in(&error) => {
                Err(format!("The MCP server {name} needs the user to sign in, with `crush mcp login {name}`."))
            }
            Err(error) => {
                Err(format!("The MCP server {name} failed: {}", self.config.redact_to_line(&error.to_string())))
            }
        }
    }

    fn is_cured_by_sign_in(&self, error: &McpError) -> bool {
        matches!(error, McpError::Unauthorized { .. }) && self.config.uses_oauth()
    }

    async fn attempt(&self, request: ClientRequest, context: Option<&ToolContext>) -> Result<ServerResult, McpError> {
        let cancel = context.map(|context| context.cancel.clone()).unwrap_or_default();
        let peer = self.connect(&cancel).await?;
        let server_timeout = self.config.settings.timeout;
        let call = Call { peer: &peer, handler: &self.handler, server_timeout, context, cancel: &cancel };
        match call.send(request).await {
            Ok(result) => Ok(result),
            Err(CallError::Abandoned(error)) => Err(error),
            Err(CallError::Failed(error)) => Err(self.handle_failure(error, &peer).await),
        }
    }

    /// Returns the open connection, and makes a new one first if there is none.
    async fn connect(&self, cancel: &CancellationToken) -> Result<Peer<RoleClient>, McpError> {
        if !self.status.is_connected() && !self.status.is_in(&ServerState::Starting) {
            self.restart();
        }
        let status = cancel.run_until_cancelled(self.status.wait_for_start()).await.ok_or_else(call::cancelled)?;
        if let Some(peer) = status.peer {
            return Ok(peer);
        }
        Err(match status.state {
            ServerState::NeedsSignIn => McpError::Unauthorized { challenge: String::new() },
            ServerState::Failed(cause) => McpError::Transient(cause),
            state => McpError::Permanent(format!("it is {state}")),
        })
    }

    /// Records what a failed request shows of the server, and returns the most telling error.
    async fn handle_failure(&self, error: McpError, peer: &Peer<RoleClient>) -> McpError {
        match &error {
            McpError::Unauthorized { challenge } if self.config.uses_oauth() => {
                oauth::remember_wanted_scopes(&self.config, challenge).await;
                self.status.set_needs_sign_in(challenge.clone());
            }
            McpError::Transient(_) => {
                if let Some(cause) = self.disconnect_cause(peer).await {
                    return McpError::Transient(cause);
                }
            }
            _ => {}
        }
        error
    }

    /// Returns why the connection has closed, if it has. The supervisor knows more of that than a request does, such
    /// as the process's exit code and its last output.
    async fn disconnect_cause(&self, peer: &Peer<RoleClient>) -> Option<String> {
        // The connection's own task gets a turn first, so that it can notice a closed transport.
        tokio::task::yield_now().await;
        if !peer.is_transport_closed() {
            return None;
        }
        let status = tokio::time::timeout(EXIT_REPORT_TIMEOUT, self.status.wait_for_disconnect()).await.ok()?;
        match status.state {
            ServerState::Failed(cause) => Some(cause),
            _ => None,
        }
    }
}
