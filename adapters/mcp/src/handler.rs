//! Handles what a server sends on its own: progress reports, questions for the user, and news of changed lists.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::text;
use crush_domain::tool::mcp::Elicitation;
use crush_ports::tool::ToolContext;
use parking_lot::Mutex;
use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationCapability,
    FormElicitationCapability, ProgressNotificationParam, ProgressToken, ProtocolVersion,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use tokio::sync::{Notify, watch};

use crate::messages::Question;

/// Our side of one server's connections. Its clones share their state.
#[derive(Clone)]
pub(crate) struct Handler(Arc<HandlerState>);

struct HandlerState {
    server_name: String,
    /// The tool calls in progress, oldest first. A call has ended once this list holds the only reference to it.
    calls: Mutex<Vec<Arc<RunningCall>>>,
    refresh_requested: Notify,
}

/// A tool call that waits for its result.
pub(crate) struct RunningCall {
    progress_token: ProgressToken,
    context: ToolContext,
    /// Whether the server is waiting for the user. It is also marked as changed whenever the server reports progress.
    is_asking_user: watch::Sender<bool>,
}

impl RunningCall {
    /// Returns once the server has shown no activity for `timeout`. The time that the user takes does not count.
    pub(crate) async fn wait_for_silence(&self, timeout: Duration) {
        let mut is_asking_user = self.is_asking_user.subscribe();
        loop {
            let was_silent = tokio::time::timeout(timeout, is_asking_user.changed()).await.is_err();
            if was_silent && !*is_asking_user.borrow() {
                return;
            }
        }
    }
}

/// Puts a server's question to the user of a tool call, until they give valid answers, decline or cancel.
async fn ask_user(context: &ToolContext, elicitation: &Elicitation<'_>) -> ElicitResult {
    // With no user to ask, the form's defaults are not sent either: they are the server's idea, and not consent.
    if !context.caller.is_attended() {
        return ElicitResult::new(ElicitationAction::Decline);
    }
    let mut last_problem = String::new();
    loop {
        let Some(responses) = context.caller.ask(elicitation.questions(&last_problem)).await else {
            return ElicitResult::new(ElicitationAction::Cancel);
        };
        match elicitation.values(&responses) {
            Ok(Some(values)) => return ElicitResult::new(ElicitationAction::Accept).with_content(values.into()),
            Ok(None) => return ElicitResult::new(ElicitationAction::Decline),
            Err(problem) => last_problem = problem,
        }
    }
}

impl Handler {
    pub(crate) fn new(server_name: &str) -> Self {
        let state =
            HandlerState { server_name: server_name.into(), calls: Mutex::default(), refresh_requested: Notify::new() };
        Self(Arc::new(state))
    }

    /// Routes the server's progress reports and questions to a call, for as long as the returned value is held.
    pub(crate) fn track_call(&self, progress_token: ProgressToken, context: &ToolContext) -> Arc<RunningCall> {
        let is_asking_user = watch::Sender::new(false);
        let call = Arc::new(RunningCall { progress_token, context: context.clone(), is_asking_user });
        self.forget_ended_calls();
        self.0.calls.lock().push(call.clone());
        call
    }

    pub(crate) fn forget_ended_calls(&self) {
        self.0.calls.lock().retain(|call| Arc::strong_count(call) > 1);
    }

    fn find_call(&self, progress_token: &ProgressToken) -> Option<Arc<RunningCall>> {
        self.forget_ended_calls();
        self.0.calls.lock().iter().find(|call| call.progress_token == *progress_token).cloned()
    }

    fn latest_call(&self) -> Option<Arc<RunningCall>> {
        self.forget_ended_calls();
        self.0.calls.lock().last().cloned()
    }

    /// Asks the supervisor to fetch the server's listing again.
    pub(crate) fn request_refresh(&self) {
        self.0.refresh_requested.notify_one();
    }

    pub(crate) async fn wait_for_refresh_request(&self) {
        self.0.refresh_requested.notified().await;
    }

    /// Answers a question that a server has returned in place of a result. Outside a tool call, it is declined.
    pub(crate) async fn answer(&self, question: &Question, context: Option<&ToolContext>) -> ElicitResult {
        let Some(context) = context else { return ElicitResult::new(ElicitationAction::Decline) };
        let server = &self.0.server_name;
        ask_user(context, &Elicitation { server, message: &question.message, schema: &question.requested_schema }).await
    }

    /// Puts a server's question to the user, which MCP calls elicitation.
    async fn elicit(&self, message: &str, schema: &Value) -> ElicitResult {
        // The protocol does not say which call a question belongs to, so it goes to the latest.
        let Some(call) = self.latest_call() else { return ElicitResult::new(ElicitationAction::Decline) };
        call.is_asking_user.send_replace(true);
        let result = ask_user(&call.context, &Elicitation { server: &self.0.server_name, message, schema }).await;
        call.is_asking_user.send_replace(false);
        result
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut elicitation = ElicitationCapability::default();
        elicitation.form = Some(FormElicitationCapability::default());

        let mut config = ClientConfig::default();
        config.client_info.name = "crush-rs".into();
        config.client_info.version = env!("CARGO_PKG_VERSION").into();
        // This is the last revision that has an `initialize` request.
        config.protocol_version = ProtocolVersion::V_2025_11_25;
        config.capabilities.elicitation = Some(elicitation);
        config
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        Ok(match request {
            ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } => {
                self.elicit(&message, &json!(requested_schema)).await
            }
            ElicitRequestParams::UrlElicitationParams { message, .. } => self.elicit(&message, &Value::Null).await,
            _ => ElicitResult::new(ElicitationAction::Decline),
        })
    }

    async fn on_progress(&self, params: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        let Some(call) = self.find_call(&params.progress_token) else { return };
        // The value stays the same, but marking it as changed restarts the call's timeout.
        call.is_asking_user.send_modify(|_| {});
        let total = params.total.map(|total| format!(" of {total}")).unwrap_or_default();
        let message = text::one_line(params.message.as_deref().unwrap_or_default(), 200);
        call.context.progress.report(format!("{}{total} {message}", params.progress));
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.request_refresh();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.request_refresh();
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.request_refresh();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_are_the_only_capability_that_is_announced() {
        assert_eq!(json!(Handler::new("rail").get_info().capabilities), json!({"elicitation": {"form": {}}}));
    }
}
