//! The `crush_info` tool, which describes the workspace's set-up to the model.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::settings::info::Info;
use crush_ports::code::CodeIntel;
use crush_ports::config::SettingsStore;
use crush_ports::mcp::McpServers;
use crush_ports::protocol::{ServerState, ServerView};
use crush_ports::tool::{Invocation, ToolContext, ToolError, ToolOutput, ToolSpec, parameters_of};
use schemars::JsonSchema;
use serde_json::Value;

use super::registry::{CallHandles, SessionTool};
use crate::models::ModelResolver;
use crate::services::Services;

#[derive(Clone)]
pub(super) struct InfoTool {
    settings: Arc<dyn SettingsStore>,
    mcp: Arc<dyn McpServers>,
    code: Arc<dyn CodeIntel>,
    models: Arc<ModelResolver>,
}

#[derive(JsonSchema)]
struct Arguments {}

struct InfoCall {
    tool: InfoTool,
    handles: CallHandles,
}

impl InfoTool {
    pub(super) fn new(services: &Services, models: Arc<ModelResolver>) -> Self {
        Self { settings: services.settings.clone(), mcp: services.mcp.clone(), code: services.code.clone(), models }
    }
}

impl SessionTool for InfoTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "crush_info".into(),
            description: "Show Crush's own set-up: config files, models, servers, skills, hooks and permissions."
                .into(),
            parameters: parameters_of::<Arguments>(),
            action: "read",
            read_only: true,
        }
    }

    fn plan(&self, _: Value, _: &ToolContext, handles: &CallHandles) -> Result<Box<dyn Invocation>, ToolError> {
        Ok(Box::new(InfoCall { tool: self.clone(), handles: handles.clone() }))
    }
}

#[async_trait]
impl Invocation for InfoCall {
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self { tool, handles } = *self;
        let session_model = handles.session.state().model.clone();
        let large = tool.models.large(session_model).map_err(|failure| failure.message)?.model;
        let small = tool.models.small(None, &large).model;
        let tools = handles.tools.for_main_agent(&context.settings, context.window, context.caller.is_attended());
        let mcp = tool.mcp.servers().iter().map(describe_mcp_server).collect();
        let lsp = tool.code.servers().iter().map(describe_language_server).collect();
        let state = handles.session.state();
        let info = Info {
            settings: &context.settings,
            large: &large,
            small: &small,
            yolo: handles.mode.yolo,
            grants: state.interactions.grants(),
            tools: &tools.names(),
            mcp,
            lsp,
            warnings: &tool.settings.warnings(),
            messages: state.history.messages(),
        };
        Ok(ToolOutput::new(info.report(), Value::Null))
    }
}

fn describe_mcp_server(server: &ServerView) -> String {
    describe_server(server, &format!("{} tools, {} resources", server.tools, server.resources))
}

fn describe_language_server(server: &ServerView) -> String {
    describe_server(server, &format!("{} errors, {} warnings", server.errors, server.warnings))
}

fn describe_server(server: &ServerView, counts: &str) -> String {
    match &server.state {
        ServerState::Ready => format!("{} = connected ({counts}) since {}", server.name, server.since),
        state => format!("{} = {state}", server.name),
    }
}
