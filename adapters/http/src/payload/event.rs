//! The events that the REST API sends on `GET /v1/workspaces/{id}/events`.

use schemars::JsonSchema;
use serde::Serialize;

use super::go::is_zero;
use super::message::Message;
use super::permission::Permission;
use super::question::QuestionBatch;
use super::servers::{LanguageServer, McpServer};
use super::session::{File, Session};
use super::skill::SkillState;

/// The `data` of one server-sent event.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", content = "payload", rename_all = "snake_case")]
pub(crate) enum Event {
    /// The whole message each time.
    Message(Change<Message>),
    Session(Change<Session>),
    File(Change<File>),
    PermissionRequest(Change<Permission>),
    PermissionNotification(Change<PermissionNotification>),
    QuestionBatchRequest(Change<QuestionBatch>),
    QuestionBatchNotification(Change<QuestionNotification>),
    #[serde(rename = "agent_event")]
    Agent(Change<AgentEvent>),
    RunComplete(Change<RunComplete>),
    #[serde(rename = "lsp_event")]
    Lsp(Change<ServerEvent<LanguageServer>>),
    #[serde(rename = "mcp_event")]
    Mcp(Change<ServerEvent<McpServer>>),
    #[serde(rename = "skills_event")]
    Skills(Change<SkillsEvent>),
    ConfigChanged(Change<ConfigChanged>),
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", content = "payload", rename_all = "snake_case")]
#[schemars(rename = "{T}Change")]
pub(crate) enum Change<T> {
    Created(T),
    Updated(T),
    Deleted(T),
}

/// Neither is true while it is being asked.
#[derive(Serialize, JsonSchema)]
pub(crate) struct PermissionNotification {
    pub tool_call_id: String,
    pub granted: bool,
    pub denied: bool,
}

/// The questions were answered or dismissed.
#[derive(Serialize, JsonSchema)]
pub(crate) struct QuestionNotification {
    pub batch_id: String,
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct AgentEvent {
    /// `agent_finished`, `error`, `re_authenticate`, `aws_sso_auth` or `aws_sso_auth_result`.
    #[serde(rename = "type")]
    pub kind: &'static str,
    /// Always empty.
    pub message: Message,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    #[serde(skip_serializing_if = "is_zero")]
    pub session_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aws_sso_url: Option<String>,
}

// A run is a turn that a prompt started. This event is its last.
#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct RunComplete {
    pub session_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    /// Of the last reply, or empty.
    pub message_id: String,
    #[serde(skip_serializing_if = "is_zero")]
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "is_zero")]
    pub cancelled: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Event")]
pub(crate) struct ServerEvent<T> {
    /// `state_changed`, `diagnostics_changed`, `tools_list_changed`, `prompts_list_changed` or `resources_list_changed`.
    #[serde(rename = "type")]
    pub kind: &'static str,
    #[serde(flatten)]
    pub server: T,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct SkillsEvent {
    pub states: Vec<SkillState>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ConfigChanged {
    pub workspace_id: String,
}
