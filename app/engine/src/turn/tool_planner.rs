//! Repairs a call, finds the tool that it names, and has that tool plan it.

use std::sync::Arc;

use crush_domain::call_repair;
use crush_domain::session::message::Message;
use crush_domain::session::sent::WrittenCall;
use crush_domain::tool::builtin;
use crush_ports::tool::{INVALID_ARGUMENTS, Invocation, ToolContext, ToolError};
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
        self.tools.find_adapted(name, &self.state.settings())
    }

    /// Finds a tool that this agent has.
    pub(super) fn find_usable(&self, name: &str) -> Option<RegisteredTool> {
        let settings = self.state.settings();
        let is_recall_turned_off = name == builtin::RECALL && settings.recall.is_empty();
        if !self.state.has_tool(name) || is_recall_turned_off {
            return None;
        }
        self.tools.find_adapted(name, &settings)
    }

    /// Repairs the calls of a reply, and returns those that it has changed as they were written. For an MCP tool, it
    /// first waits for servers that are still starting, since it needs their schemas.
    pub(super) async fn repair_calls(&self, reply: &mut Message) -> Vec<WrittenCall> {
        if reply.tool_calls().next().is_none() {
            return Vec::new();
        }
        let settings = self.state.settings();
        let awaits_server = self.tools.with_known_tools(&settings, |tools| {
            reply.tool_calls().any(|call| call_repair::awaits_server(call, &tools))
        });
        if awaits_server {
            self.wait_for_servers().await;
        }
        self.tools.with_known_tools(&settings, |mut tools| {
            tools.retain(|tool| self.state.has_tool(tool.name));
            call_repair::repair_reply(reply, &tools, &settings.rules)
        })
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
            mode: self.state.mode(),
            tools: self.tools.clone(),
            subagents: self.subagents.clone(),
        };
        match tool.plan(input.clone().into(), context, &handles) {
            Err(ToolError(error)) if error.starts_with(INVALID_ARGUMENTS) => {
                Err(format!("{error} {}", call_repair::usage(&tool.spec.name, &tool.spec.parameters)).into())
            }
            planned => planned,
        }
    }
}
