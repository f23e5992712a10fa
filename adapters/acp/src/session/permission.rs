//! Asks the user, through the editor, whether to allow a tool call or to accept a plan.

use std::sync::Arc;

use agent_client_protocol_schema::v1::{
    self as acp, PermissionOption, PermissionOptionKind as Kind, RequestPermissionOutcome, SessionUpdate,
    ToolCallStatus,
};
use crush_ports::protocol::{Command, Connection, Decision, PermissionRequest};
use uuid::Uuid;

use super::editor::EditorChannel;
use super::prompt_slot::PromptSlot;
use super::tool_calls;
use crate::rpc::PendingResponse;

/// The user's answer to a plan.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PlanDecision {
    Accept,
    /// The user also allows the plan's edits without being asked about each.
    AcceptWithEdits,
    Reject,
}

/// Puts a session's permission requests to the editor.
#[derive(Clone)]
pub(super) struct PermissionPrompter {
    connection: Arc<dyn Connection>,
    editor: EditorChannel,
    prompt_slot: Arc<PromptSlot>,
}

impl PermissionPrompter {
    pub(super) fn new(connection: Arc<dyn Connection>, editor: EditorChannel, prompt_slot: Arc<PromptSlot>) -> Self {
        Self { connection, editor, prompt_slot }
    }

    /// Asks about the tool call that the editor knows as `call_id`. Another task waits for the answer and passes it to
    /// the engine, so that the session's events keep flowing meanwhile.
    pub(super) async fn ask_about_call(&self, call_id: String, request: PermissionRequest) {
        let call = tool_calls::awaiting_permission(call_id, &request);
        let response = self.editor.request_permission(call, call_options(&request.rules)).await;
        let prompter = self.clone();
        tokio::spawn(async move {
            let decision = match prompter.wait_for_choice(response).await.as_deref() {
                Some("allow") => Decision::AllowOnce,
                Some("allow-session") => Decision::AllowForSession,
                Some("allow-always") => Decision::AllowAlways,
                _ => Decision::Deny,
            };
            // The engine refuses the decision if the turn has been cancelled meanwhile, which needs no handling.
            let _ = prompter.connection.command(Command::AnswerPermission { request: request.id, decision }).await;
        });
    }

    /// Asks whether to carry out the plan that the model has proposed. ACP can ask only about a tool call, so the
    /// question is shown as one.
    pub(super) async fn ask_about_plan(&self) -> PlanDecision {
        let call_id = format!("plan-{}", Uuid::new_v4());
        let call = acp::ToolCall::new(call_id.clone(), "Carry out this plan?").kind(acp::ToolKind::SwitchMode);
        self.editor.send(SessionUpdate::ToolCall(call.clone())).await;

        let options = vec![
            PermissionOption::new("accept", "Accept", Kind::AllowOnce),
            PermissionOption::new("accept-edits", "Accept, and its edits too", Kind::AllowAlways),
            PermissionOption::new("reject", "Keep planning", Kind::RejectOnce),
        ];
        let response = self.editor.request_permission(call.into(), options).await;
        let decision = match self.wait_for_choice(response).await.as_deref() {
            Some("accept") => PlanDecision::Accept,
            Some("accept-edits") => PlanDecision::AcceptWithEdits,
            _ => PlanDecision::Reject,
        };

        let status = if decision == PlanDecision::Reject { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
        self.editor.send(tool_calls::update(call_id, acp::ToolCallUpdateFields::new().status(status))).await;
        decision
    }

    /// Returns the id of the option that the user picked, or `None` if the response names none. If the editor answers
    /// that the request was cancelled, the running prompt is cancelled too.
    async fn wait_for_choice(&self, response: PendingResponse) -> Option<Arc<str>> {
        let response: acp::RequestPermissionResponse = response.wait().await?;
        let RequestPermissionOutcome::Selected(selected) = response.outcome else {
            self.prompt_slot.cancel();
            return None;
        };
        Some(selected.option_id.0)
    }
}

/// The choices for a tool call. The lasting ones are offered only if there are `rules` that they would add.
fn call_options(rules: &[String]) -> Vec<PermissionOption> {
    let rules = rules.join(", ");
    let mut options = vec![PermissionOption::new("allow", "Allow", Kind::AllowOnce)];
    if !rules.is_empty() {
        let for_session = format!("Allow {rules} for this session");
        let for_project = format!("Always allow {rules} in this project");
        options.push(PermissionOption::new("allow-session", for_session, Kind::AllowAlways));
        options.push(PermissionOption::new("allow-always", for_project, Kind::AllowAlways));
    }
    options.push(PermissionOption::new("deny", "Deny", Kind::RejectOnce));
    options
}
