//! Finds the tool that a call names, and has it plan the call.

use std::sync::Arc;

use crush_domain::tool::builtin;
use crush_ports::tool::{Invocation, ToolContext, ToolError};
use serde_json::{Map, Value};

use super::state::TurnState;
use crate::tools::registry::{CallHandles, RegisteredTool, SubagentSpawner, ToolRegistry};

#[derive(Clone)]
pub(super) struct ToolPlanner {
    state: Arc<TurnState>,
    tools: Arc<ToolRegistry>,
    subagents: Arc<dyn SubagentSpawner>,
}

impl ToolPlanner {
    pub(super) fn new(state: Arc<TurnState>, tools: Arc<ToolRegistry>, subagents: Arc<dyn SubagentSpawner>) -> Self {
        Self { state, tools, subagents }
    }

    /// Finds a tool whether or not this agent has it.
    pub(super) fn find(&self, name: &str) -> Option<RegisteredTool> {
        self.tools.find(name)
    }

    /// Finds a tool that this agent has. For an MCP tool, it waits for servers that are still starting.
    pub(super) async fn find_usable(&self, name: &str) -> Option<RegisteredTool> {
        let is_recall_turned_off = name == builtin::RECALL && self.state.settings().recall.is_empty();
        if !self.state.has_tool(name) || is_recall_turned_off {
            return None;
        }
        if name.contains("mcp_") && self.tools.find(name).is_none() {
            self.wait_for_servers().await;
        }
        self.tools.find(name)
    }

    /// Waits until the MCP servers have started, or the turn is cancelled.
    pub(super) async fn wait_for_servers(&self) {
        self.state.cancel_token().run_until_cancelled(self.tools.wait_for_servers()).await;
    }

    pub(super) fn plan(
        &self,
        tool: &RegisteredTool,
        input: &Map<String, Value>,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let handles = CallHandles {
            session: self.state.session().clone(),
            mode: self.state.client().mode(),
            tools: self.tools.clone(),
            subagents: self.subagents.clone(),
        };
        tool.plan(input.clone().into(), context, &handles)
    }
}
