//! Sends one request over an open connection. The wait ends even if the server never answers.

use std::time::Duration;

use crush_ports::tool::ToolContext;
use rmcp::model::{ClientRequest, InputResponses, ServerResult};
use rmcp::service::{PeerRequestOptions, ServiceError};
use rmcp::{Peer, RoleClient};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::error::McpError;
use crate::handler::{Handler, RunningCall};
use crate::messages::InputRequired;

/// A request that a tool makes may be silent for this many times the server's `timeout`.
const TOOL_TIMEOUT_FACTOR: u32 = 10;
/// Any other request, such as one for a prompt, gets this many times the server's `timeout`.
const OTHER_TIMEOUT_FACTOR: u32 = 2;
/// How long it may take to tell the server that a request is abandoned.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);
/// How often a request is sent, if the server keeps asking for more input.
const MAX_ROUNDS: usize = 10;
/// A server that wants the request again but asks nothing is still working, and gets this long to go on.
const ROUND_DELAY: Duration = Duration::from_millis(250);

/// Why a request gave no result.
pub(crate) enum CallError {
    /// The request could not be sent, or it was cancelled or timed out.
    Abandoned(McpError),
    /// The server refused the request, or the connection broke while it waited.
    Failed(McpError),
}

/// One request on its way to a server.
pub(crate) struct Call<'a> {
    pub peer: &'a Peer<RoleClient>,
    pub handler: &'a Handler,
    /// The server's `timeout` setting.
    pub server_timeout: Duration,
    /// The tool call that makes the request, if one does. It gets the server's progress reports and questions.
    pub context: Option<&'a ToolContext>,
    pub cancel: &'a CancellationToken,
}

impl Call<'_> {
    /// Sends the request and returns its result. From the 2026-07-28 revision on, a server may return questions
    /// instead, and then gets the request again with the answers.
    pub(crate) async fn send(self, mut request: ClientRequest) -> Result<ServerResult, CallError> {
        for _ in 0..MAX_ROUNDS {
            let result = self.send_once(request.clone()).await?;
            let Some(required) = InputRequired::read(&result) else { return Ok(result) };
            let answers = self.cancel.run_until_cancelled(self.answer(&required)).await;
            let answers = answers.unwrap_or_else(|| Err(cancelled())).map_err(CallError::Abandoned)?;
            add_input(&mut request, answers, required.request_state);
        }
        Err(CallError::Abandoned(McpError::Permanent(format!("it still wanted more input after {MAX_ROUNDS} rounds"))))
    }

    /// Returns `None` if the server has asked nothing.
    async fn answer(&self, required: &InputRequired) -> Result<Option<InputResponses>, McpError> {
        if required.input_requests.is_empty() {
            tokio::time::sleep(ROUND_DELAY).await;
            return Ok(None);
        }
        let mut answers = InputResponses::new();
        for (key, request) in &required.input_requests {
            if request.method != "elicitation/create" {
                return Err(McpError::Permanent(format!("it needs {:?}, which Crush does not offer", request.method)));
            }
            answers.insert(key.clone(), json!(self.handler.answer(&request.params, self.context).await));
        }
        Ok(Some(answers))
    }

    /// Sends the request and waits for its result. If the wait is given up, the server is told so.
    async fn send_once(&self, request: ClientRequest) -> Result<ServerResult, CallError> {
        let sent = self.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await;
        let mut pending = sent.map_err(|error| CallError::Abandoned(error.into()))?;
        let mut running = None;
        let mut timeout = self.server_timeout * OTHER_TIMEOUT_FACTOR;
        if let Some(context) = self.context {
            running = Some(self.handler.track_call(pending.progress_token.clone(), context));
            timeout = self.server_timeout * TOOL_TIMEOUT_FACTOR;
        }

        let reason = tokio::select! {
            response = &mut pending.rx => {
                let result = response.unwrap_or(Err(ServiceError::TransportClosed));
                return result.map_err(|error| CallError::Failed(error.into()));
            }
            () = self.cancel.cancelled() => cancelled(),
            () = wait_for_silence(running.as_deref(), timeout) => {
                McpError::Transient(format!("the call timed out, after {} s with no word", timeout.as_secs()))
            }
        };
        let _ = tokio::time::timeout(CANCEL_TIMEOUT, pending.cancel(Some(reason.to_string()))).await;
        Err(CallError::Abandoned(reason))
    }
}

/// Adds the answers and the server's state to a request. Only these three kinds can be asked for more input.
fn add_input(request: &mut ClientRequest, answers: Option<InputResponses>, state: Option<String>) {
    let (answers_field, state_field) = match request {
        ClientRequest::CallToolRequest(call) => (&mut call.params.input_responses, &mut call.params.request_state),
        ClientRequest::GetPromptRequest(get) => (&mut get.params.input_responses, &mut get.params.request_state),
        ClientRequest::ReadResourceRequest(read) => (&mut read.params.input_responses, &mut read.params.request_state),
        _ => return,
    };
    *answers_field = answers;
    *state_field = state;
}

pub(crate) fn cancelled() -> McpError {
    McpError::Permanent("the user cancelled the call, which may have had part of its effect".into())
}

/// Only a tool call hears of the server's activity. Any other request simply has `timeout` to finish.
async fn wait_for_silence(call: Option<&RunningCall>, timeout: Duration) {
    match call {
        Some(call) => call.wait_for_silence(timeout).await,
        None => tokio::time::sleep(timeout).await,
    }
}
