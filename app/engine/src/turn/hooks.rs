//! Runs the user's hooks in the course of a turn.

use std::sync::Arc;

use crush_domain::extension::hook::{HookInput, HookOutput, HookResults};
use crush_domain::failure::Failure;
use crush_domain::permission::{Access, Call};
use crush_domain::session::message::ToolCall;
use crush_domain::tool::builtin;
use crush_domain::tool::edit::patch::{self, FilePatch};
use crush_domain::turn::Outcome;
use crush_ports::tool::ToolSpec;
use serde_json::{Map, Value};

use super::state::TurnState;
use super::tool_planner::ToolPlanner;
use crate::hooks::HookDispatcher;
use crate::session::hooks::show_message;

#[derive(Clone)]
pub(super) struct TurnHooks {
    state: Arc<TurnState>,
    dispatcher: Arc<HookDispatcher>,
    planner: ToolPlanner,
}

/// How a turn ends when a hook asks to halt it.
pub(super) fn halted_by_hook(output: &HookOutput) -> Outcome {
    Outcome::Stopped(Failure::new(format!("a hook ended the turn: {}", output.reason)))
}

impl TurnHooks {
    pub(super) fn new(state: Arc<TurnState>, dispatcher: Arc<HookDispatcher>, planner: ToolPlanner) -> Self {
        Self { state, dispatcher, planner }
    }

    /// Runs the hooks for an event, and shows their messages. Cancelling the turn ends them, with empty results.
    pub(super) async fn run(&self, input: HookInput<'_>) -> HookResults {
        let session = self.state.visible_session();
        let settings = self.state.settings();
        let plan = self.plan_if_needed(input);
        let planned = plan.as_ref().map(|(spec, access)| Call { tool: &spec.name, action: spec.action, access });
        let hooks = self.dispatcher.run_hooks(&settings, session.id(), input, planned);
        let results = self.state.cancel_token().run_until_cancelled(hooks).await.unwrap_or_default();
        show_message(session, &results);
        results
    }

    pub(super) async fn before_call(&self, call: &ToolCall, input: &Map<String, Value>) -> HookResults {
        self.run_for_call(call, input, None).await
    }

    pub(super) async fn after_call(&self, call: &ToolCall, input: &Map<String, Value>, output: &str) -> HookResults {
        self.run_for_call(call, input, Some(output)).await
    }

    async fn run_for_call(&self, call: &ToolCall, input: &Map<String, Value>, output: Option<&str>) -> HookResults {
        if call.name != builtin::PATCH {
            return self.run(tool_event(&call.name, &call.id, input, output)).await;
        }
        // Hooks are written for `edit`, so they see each change of a patch as a call to that tool.
        let edits: Vec<_> = patch::of_call(input).unwrap_or_default().iter().flat_map(FilePatch::as_edits).collect();
        let mut results = Vec::new();
        for edit in &edits {
            results.push(self.run(tool_event("edit", &call.id, edit, output)).await);
        }
        HookResults::of_patch(results)
    }

    /// Works out what a call will do, if a hook's condition or the full name of an MCP tool depends on that.
    fn plan_if_needed(&self, event: HookInput<'_>) -> Option<(ToolSpec, Access)> {
        let (HookInput::BeforeTool { tool, input, .. } | HookInput::AfterTool { tool, input, .. }) = event else {
            return None;
        };
        let settings = self.state.settings();
        let mut hooks = settings.hooks.iter().filter(|hook| hook.event == event.event());
        if !hooks.any(|hook| hook.condition.is_some() || tool.starts_with("mcp_")) {
            return None;
        }
        let tool = self.planner.find(tool)?;
        let invocation = self.planner.plan(&tool, input, &self.state.command_context()).ok()?;
        Some((tool.spec, invocation.access()))
    }
}

/// The event before a call or, if there is an `output`, after it.
fn tool_event<'a>(
    tool: &'a str,
    call_id: &'a str,
    input: &'a Map<String, Value>,
    output: Option<&'a str>,
) -> HookInput<'a> {
    match output {
        None => HookInput::BeforeTool { tool, call_id, input },
        Some(output) => HookInput::AfterTool { tool, call_id, input, output },
    }
}
