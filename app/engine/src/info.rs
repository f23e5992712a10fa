//! The `crush_info` tool, which reports on the workspace and so lives here.

use std::sync::Weak;

use async_trait::async_trait;
use crush_domain::info::Info;
use crush_domain::permission::Access;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec};
use serde_json::{Value, json};

use crate::workspace::Shared;

#[derive(Clone)]
pub(crate) struct CrushInfo(pub Weak<Shared>);

impl Tool for CrushInfo {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "crush_info".into(),
            description: "Show Crush's own set-up: config files, models, skills, hooks and permissions.".into(),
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
        let (small, tools) = (
            shared.small(&large).model,
            shared.tools.offered(&context.settings.rules, crush_domain::window::Window(0)),
        );
        let state = live.state();
        let info = Info {
            settings: &context.settings,
            large: &large,
            small: &small,
            yolo: crate::lock(&shared.mode).yolo,
            grants: &state.grants,
            tools: &tools.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>(),
            warnings: &shared.config.warnings(),
            messages: &state.messages,
        };
        Ok(ToolOutput::new(info.report(), Value::Null))
    }
}
