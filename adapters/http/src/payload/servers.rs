//! The state of language servers and MCP servers as the REST API shows it.

use crush_ports::protocol::{ServerState, ServerView};
use schemars::JsonSchema;
use serde::Serialize;

use super::go::{format_time, is_zero};

#[derive(Serialize, JsonSchema)]
pub(crate) struct LanguageServer {
    name: String,
    /// 0 not running, 1 starting, 2 ready, 3 error, 5 disabled.
    state: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// Errors and warnings.
    #[serde(skip_serializing_if = "is_zero")]
    diagnostic_count: usize,
    connected_at: String,
}

impl From<&ServerView> for LanguageServer {
    fn from(view: &ServerView) -> Self {
        Self {
            name: view.name.clone(),
            state: match view.state {
                ServerState::Idle => 0,
                ServerState::Starting => 1,
                ServerState::Ready => 2,
                ServerState::Failed(_) | ServerState::NeedsSignIn => 3,
                ServerState::Disabled => 5,
            },
            error: failure_cause(view),
            diagnostic_count: view.errors + view.warnings,
            connected_at: connected_at(view),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct McpServer {
    name: String,
    /// `disabled`, `starting`, `connected`, `error` or `needs auth`.
    state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "is_zero")]
    tool_count: usize,
    #[serde(skip_serializing_if = "is_zero")]
    prompt_count: usize,
    #[serde(skip_serializing_if = "is_zero")]
    resource_count: usize,
    connected_at: String,
}

impl From<&ServerView> for McpServer {
    fn from(view: &ServerView) -> Self {
        Self {
            name: view.name.clone(),
            state: match view.state {
                ServerState::Disabled => "disabled",
                ServerState::Idle | ServerState::Starting => "starting",
                ServerState::Ready => "connected",
                ServerState::Failed(_) => "error",
                ServerState::NeedsSignIn => "needs auth",
            },
            error: failure_cause(view),
            tool_count: view.tools,
            prompt_count: view.prompts,
            resource_count: view.resources,
            connected_at: connected_at(view),
        }
    }
}

fn failure_cause(view: &ServerView) -> Option<String> {
    match &view.state {
        ServerState::Failed(cause) => Some(cause.clone()),
        _ => None,
    }
}

fn connected_at(view: &ServerView) -> String {
    let has_connected = view.ready_at > 0;
    format_time(has_connected.then_some(view.ready_at))
}
