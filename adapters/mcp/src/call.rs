//! One request to a server, which ends even if the server never answers.

use std::sync::Arc;
use std::time::Duration;

use crush_ports::protocol::Account;
use crush_ports::servers::ServerState;
use crush_ports::tool::ToolContext;
use rmcp::model::ClientRequest;
use rmcp::service::{PeerRequestOptions, ServiceError};
use rmcp::{Peer, RoleClient};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::connection::McpError;
use crate::handler::RunningCall;
use crate::oauth;
use crate::server::Server;

/// A tool may be silent for this many times the server's `timeout`.
const TOOL_TIMEOUT_FACTOR: u32 = 10;
const MOMENT: Duration = Duration::from_secs(2);

impl Server {
    /// Connects first if need be. A request is sent again only after a sign-in, since it may have had its effect.
    pub(crate) async fn call(
        self: &Arc<Self>,
        method: &str,
        params: Value,
        context: Option<&ToolContext>,
    ) -> Result<Value, String> {
        let attempts = async {
            let first = self.attempt(method, &params, context).await;
            let wants_sign_in = matches!(first, Err(McpError::Challenge(_))) && self.takes_oauth();
            match context.filter(|_| wants_sign_in) {
                Some(it) if it.caller.sign_in(Account::Mcp(self.name.clone())).await => {
                    self.attempt(method, &params, context).await
                }
                _ => first,
            }
        };
        let answer = attempts.await;
        self.handler.forget_ended_calls();
        answer.map_err(|fault| match fault {
            McpError::Challenge(_) if self.takes_oauth() => {
                format!("The MCP server {0} needs the user to sign in, with `crush mcp login {0}`.", self.name)
            }
            fault => format!("The MCP server {} failed: {}", self.name, self.redact_to_line(&fault.to_string())),
        })
    }

    async fn attempt(
        self: &Arc<Self>,
        method: &str,
        params: &Value,
        context: Option<&ToolContext>,
    ) -> Result<Value, McpError> {
        let is_gone = self.status.borrow().peer.as_ref().is_none_or(Peer::is_transport_closed);
        if is_gone && self.status.borrow().state != ServerState::Starting {
            self.restart();
        }
        let cancel = context.map(|it| it.cancel.clone()).unwrap_or_default();
        let status = cancel.run_until_cancelled(self.settled()).await.ok_or_else(cancelled)?;
        let peer = status.peer.ok_or_else(|| match status.state {
            ServerState::NeedsSignIn => McpError::Challenge(String::new()),
            ServerState::Failed(cause) => McpError::Broken(cause),
            state => McpError::Unusable(format!("it is {state}")),
        })?;

        let mut sent =
            peer.send_cancellable_request(request(method, params)?, PeerRequestOptions::no_options()).await?;
        let running = context.map(|context| self.handler.follow(sent.progress_token.clone(), context));
        let patience = self.config.timeout * if context.is_some() { TOOL_TIMEOUT_FACTOR } else { 2 };
        let given_up = tokio::select! {
            answer = &mut sent.rx => return match answer.unwrap_or(Err(ServiceError::TransportClosed)) {
                Ok(answer) => Ok(json!(answer)),
                Err(error) => Err(self.take_note(error.into(), &peer).await),
            },
            () = cancel.cancelled() => cancelled(),
            () = silence(running.as_deref(), patience) => {
                McpError::Broken(format!("the call timed out, after {} s with no word", patience.as_secs()))
            }
        };
        let _ = timeout(MOMENT, sent.cancel(Some(given_up.to_string()))).await;
        Err(given_up)
    }

    /// Keeps what a failed call shows of the server, and adds what is known of why.
    async fn take_note(&self, fault: McpError, peer: &Peer<RoleClient>) -> McpError {
        match &fault {
            McpError::Challenge(challenge) if self.takes_oauth() => {
                oauth::remember_wanted_scopes(self, challenge).await;
                self.update(|status| {
                    (status.state, status.challenge) = (ServerState::NeedsSignIn, Some(challenge.clone()))
                });
            }
            McpError::Broken(_) => {
                tokio::task::yield_now().await;
                let mut status = self.status.subscribe();
                if peer.is_transport_closed()
                    && let Ok(Ok(status)) = timeout(MOMENT, status.wait_for(|status| status.peer.is_none())).await
                    && let ServerState::Failed(cause) = &status.state
                {
                    return McpError::Broken(cause.clone());
                }
            }
            _ => {}
        }
        fault
    }
}

pub(crate) fn request(method: &str, params: &Value) -> Result<ClientRequest, McpError> {
    serde_json::from_value(json!({"method": method, "params": params}))
        .map_err(|error| McpError::Unusable(error.to_string()))
}

fn cancelled() -> McpError {
    McpError::Unusable("the user cancelled the call, which may have had part of its effect".into())
}

/// Ends once the server has given no sign of life for `patience`.
async fn silence(call: Option<&RunningCall>, patience: Duration) {
    let Some(mut is_asking) = call.map(|call| call.is_asking.subscribe()) else {
        return tokio::time::sleep(patience).await;
    };
    while timeout(patience, is_asking.changed()).await.is_ok() || *is_asking.borrow() {}
}
