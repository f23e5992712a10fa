//! The `tool_search` tool, with which the model loads tools that it has only been told the names of.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::text;
use crush_domain::tool::{builtin, deferral};
use crush_ports::tool::{Invocation, ToolContext, ToolError, ToolOutput, ToolSpec, arguments, parameters_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::registry::{CallHandles, SessionTool, ToolRegistry};

const MAX_DESCRIPTION_CHARS: usize = 160;

pub(super) struct ToolSearchTool;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    query: String,
}

struct SearchCall {
    query: String,
    tools: Arc<ToolRegistry>,
}

impl SessionTool for ToolSearchTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: builtin::SEARCH.into(),
            description: "Load more tools, by their names or by keywords. These can be loaded:".into(),
            parameters: parameters_of::<Arguments>(),
            action: "read",
            read_only: true,
        }
    }

    fn plan(&self, input: Value, _: &ToolContext, handles: &CallHandles) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { query } = arguments(input)?;
        Ok(Box::new(SearchCall { query, tools: handles.tools.clone() }))
    }
}

#[async_trait]
impl Invocation for SearchCall {
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let available = self.tools.for_main_agent(&context.settings, context.window, context.caller.is_attended());
        let found = deferral::search(&self.query, &available.searchable(&self.query));
        // The stored metadata is what loads the tools, so they stay loaded when the session is read again.
        let metadata = json!({"tools": found.iter().map(|tool| tool.name).collect::<Vec<_>>()});
        if found.is_empty() {
            return Ok(ToolOutput::new("No tool matches. Try other words, or a name from the list.", metadata));
        }
        let mut text = "These are now among your tools:".to_owned();
        for tool in &found {
            text += &format!("\n{}: {}", tool.name, text::one_line(tool.description, MAX_DESCRIPTION_CHARS));
        }
        Ok(ToolOutput::new(text, metadata))
    }
}
