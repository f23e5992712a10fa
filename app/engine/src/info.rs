//! The `crush_info` tool, which reports on the workspace and so lives here.

use std::sync::Weak;

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::settings::info::Info;
use crush_ports::protocol::{ServerState, ServerView};
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec};
use serde_json::{Value, json};

use crate::workspace::Shared;

#[derive(Clone)]
pub(crate) struct CrushInfo(pub Weak<Shared>);

impl Tool for CrushInfo {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "crush_info".into(),
            description: "Show Crush's own set-up: config files, models, servers, skills, hooks and permissions."
                .into(),
            parameters: json!({"type": "object", "properties": {}}),
            action: "read",
            read_only: true,
        }
    }

    fn plan(&self, _: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl Invocation for CrushInfo {
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let shared = self.0.upgrade().ok_or("The workspace has closed.")?;
        let live = shared.live_or_new(&context.session);
        let own = live.state().model.clone();
        let large = shared.large(own).map_err(|failure| failure.message)?.model;
        let (small, stock) = (
            shared.small(&large).model,
            shared.tools.stock(&context.settings, context.window, context.caller.is_attended()),
        );
        let lines = |servers: Vec<ServerView>, counts: fn(&ServerView) -> String| {
            let line = |server: &ServerView| match &server.state {
                ServerState::Ready => {
                    format!("{} = connected ({}) since {}", server.name, counts(server), server.since)
                }
                state => format!("{} = {state}", server.name),
            };
            servers.iter().map(line).collect()
        };
        let mcp = lines(shared.mcp.servers(), |it| format!("{} tools, {} resources", it.tools, it.resources));
        let lsp = lines(shared.code.servers(), |it| format!("{} errors, {} warnings", it.errors, it.warnings));
        let state = live.state();
        let info = Info {
            settings: &context.settings,
            large: &large,
            small: &small,
            yolo: crate::lock(&shared.mode).yolo,
            grants: &state.grants,
            tools: &stock.names(),
            mcp,
            lsp,
            warnings: &shared.settings.warnings(),
            messages: &state.messages,
        };
        Ok(ToolOutput::new(info.report(), Value::Null))
    }
}
