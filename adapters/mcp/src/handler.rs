//! What a server asks of us and tells us.

use std::sync::{Arc, Mutex};

use crush_domain::json::str_of;
use crush_domain::text;
use crush_domain::tool::mcp::Elicitation;
use crush_ports::tool::ToolContext;
use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, ProgressNotificationParam, ProgressToken, ProtocolVersion,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use tokio::sync::{Notify, watch};

use crate::lock;

#[derive(Clone)]
pub(crate) struct Handler(Arc<Inner>);

struct Inner {
    server: String,
    calls: Mutex<Vec<Arc<RunningCall>>>,
    lists_changed: Notify,
}

/// A tool's call that waits for its answer.
pub(crate) struct RunningCall {
    token: ProgressToken,
    context: ToolContext,
    /// Changes at each sign of life. True while it is the user who is waited for.
    pub is_asking: watch::Sender<bool>,
}

impl Handler {
    pub(crate) fn new(server: &str) -> Self {
        Self(Arc::new(Inner { server: server.into(), calls: Mutex::default(), lists_changed: Notify::new() }))
    }

    /// The call is followed for as long as the result is held.
    pub(crate) fn follow(&self, token: ProgressToken, context: &ToolContext) -> Arc<RunningCall> {
        let call = Arc::new(RunningCall { token, context: context.clone(), is_asking: watch::Sender::new(false) });
        self.calls().push(call.clone());
        call
    }

    pub(crate) fn forget_ended_calls(&self) {
        drop(self.calls());
    }

    fn calls(&self) -> std::sync::MutexGuard<'_, Vec<Arc<RunningCall>>> {
        let mut calls = lock(&self.0.calls);
        calls.retain(|call| Arc::strong_count(call) > 1);
        calls
    }

    pub(crate) async fn lists_changed(&self) {
        self.0.lists_changed.notified().await;
    }

    pub(crate) fn list_again(&self) {
        self.0.lists_changed.notify_one();
    }

    async fn elicit(&self, request: &Value) -> Value {
        let asked = Elicitation {
            server: &self.0.server,
            message: str_of(&request["message"]),
            schema: &request["requestedSchema"],
        };
        let answer = |values| match values {
            Some(content) => json!({"action": "accept", "content": content}),
            None => json!({"action": "decline"}),
        };
        // The protocol does not say which call asks.
        let Some(call) = self.calls().last().cloned() else { return answer(None) };
        if !call.context.caller.is_attended() {
            // A default is the server's suggestion, and not the user's consent.
            return answer(None);
        }
        call.is_asking.send_replace(true);
        let mut fault = String::new();
        let answered = loop {
            let Some(responses) = call.context.caller.ask(asked.questions(&fault)).await else {
                break json!({"action": "cancel"});
            };
            match asked.values(&responses) {
                Ok(values) => break answer(values),
                Err(what) => fault = what,
            }
        };
        call.is_asking.send_replace(false);
        answered
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        (config.client_info.name, config.client_info.version) = ("crush-rs".into(), env!("CARGO_PKG_VERSION").into());
        // Later versions have no greeting, and few servers speak them yet.
        config.protocol_version = ProtocolVersion::V_2025_11_25;
        config.capabilities = serde_json::from_value(json!({"elicitation": {"form": {}}})).unwrap_or_default();
        config
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let answer = self.elicit(&json!(request)).await;
        serde_json::from_value(answer).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn on_progress(&self, params: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        let Some(call) = self.calls().iter().find(|call| call.token == params.progress_token).cloned() else { return };
        call.is_asking.send_modify(|_| ());
        let total = params.total.map(|total| format!(" of {total}")).unwrap_or_default();
        let message = text::one_line(params.message.as_deref().unwrap_or_default(), 200);
        call.context.progress.report(format!("{}{total} {message}", params.progress));
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.list_again();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.list_again();
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.list_again();
    }
}
