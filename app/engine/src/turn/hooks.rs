//! Runs the user's hooks in the course of a turn.

use std::sync::Arc;

use crush_domain::extension::hook::{
    CallStage, HookCall, HookEvent, HookInput, HookOrigin, HookOutput, HookResults, HookSubagent,
};
use crush_domain::extension::subagent::{EXPLORER, GENERAL, SubagentSpec};
use crush_domain::failure::Failure;
use crush_domain::model::Slot;
use crush_domain::model::retry::ErrorKind;
use crush_domain::permission::{Access, Call};
use crush_domain::session::message::{Attachment, Part, ToolCall};
use crush_domain::tool::builtin;
use crush_domain::tool::edit::patch::{self, FilePatch};
use crush_domain::turn::Outcome;
use crush_ports::tool::{ToolError, ToolOutput, ToolSpec};
use serde_json::{Map, Value};

use super::hook_model::HookQuestions;
use super::state::TurnState;
use super::tool_planner::ToolPlanner;
use crate::hooks::{HookContext, HookDispatcher, has_hooks};
use crate::session::hooks::apply_results;

#[derive(Clone)]
pub(super) struct TurnHooks {
    pub state: Arc<TurnState>,
    pub dispatcher: Arc<HookDispatcher>,
    pub planner: ToolPlanner,
    pub questions: Arc<HookQuestions>,
}

/// How a turn ends when a hook asks to halt it.
pub(super) fn halted_by_hook(output: &HookOutput) -> Outcome {
    Outcome::Stopped(Failure::new(format!("a hook ended the turn: {}", output.reason)))
}

impl TurnHooks {
    /// Runs the hooks for an event, and shows their messages. Cancelling the turn ends them, with empty results.
    pub(super) async fn run(&self, input: HookInput<'_>) -> HookResults {
        if self.state.settings().hooks.is_empty() {
            return HookResults::default();
        }
        let results = self.state.cancel_token().run_until_cancelled(self.dispatch(input)).await.unwrap_or_default();
        apply_results(self.state.visible_session(), &results);
        let costs = self.questions.take_costs();
        if !costs.is_empty()
            && let Err(failure) = self.state.commit(costs).await
        {
            tracing::warn!(error = %failure.message, "could not store the cost of a hook");
        }
        results
    }

    pub(super) fn has_hooks(&self, event: HookEvent) -> bool {
        has_hooks(&self.state.settings(), event)
    }

    /// Runs the hooks for the stage that a call has reached.
    pub(super) async fn run_for_call(
        &self,
        call: &ToolCall,
        input: &Map<String, Value>,
        stage: CallStage<'_>,
    ) -> HookResults {
        if call.name != builtin::PATCH {
            return self.run(HookInput::Tool(HookCall { tool: &call.name, id: &call.id, input }, stage)).await;
        }
        // Hooks are written for `edit`, so they see each change of a patch as a call to that tool.
        let edits: Vec<_> = patch::of_call(input).unwrap_or_default().iter().flat_map(FilePatch::as_edits).collect();
        let mut results = Vec::new();
        for input in &edits {
            results.push(self.run(HookInput::Tool(HookCall { tool: "edit", id: &call.id, input }, stage)).await);
        }
        HookResults::of_patch(results)
    }

    /// Runs the hooks for a call's result. A command that exits with another status than 0 has a result and has failed.
    pub(super) async fn after_call(
        &self,
        call: &ToolCall,
        input: &Map<String, Value>,
        result: &Result<ToolOutput, ToolError>,
    ) -> HookOutput {
        let stage = match result {
            Ok(output) => CallStage::Finished { output: &output.text, metadata: &output.metadata },
            Err(ToolError(error)) => CallStage::Failed { error },
        };
        let mut results = self.run_for_call(call, input, stage).await;
        if self.has_hooks(HookEvent::PostToolUseFailure)
            && let Some(error) = stage.command_failure()
        {
            results.extend(self.run_for_call(call, input, CallStage::Failed { error: &error }).await);
        }
        results.combined
    }

    /// Runs the `SubagentStart` hooks if this is a sub-agent's turn, and gives the sub-agent their context.
    pub(super) async fn start_subagent(&self) -> Result<(), Failure> {
        if self.state.subagent().is_none() {
            return Ok(());
        }
        let context = self.run(HookInput::SubagentStart).await.combined.context;
        let Some(context) = Attachment::from_hook(HookEvent::SubagentStart, &context) else { return Ok(()) };
        self.state.session().add_user_message(vec![Part::Attachment(context)]).await
    }

    /// Runs the `StopFailure` hooks if the main agent's turn has failed, and removes a sub-agent's files.
    pub(super) async fn end_turn(&self, result: &Result<Outcome, Failure>) {
        if self.state.subagent().is_some() {
            self.dispatcher.forget(self.state.session().id()).await;
        } else if let Ok(Outcome::Failed(failure)) | Err(failure) = result {
            let kind = failure_name(self.state.provider_error());
            self.run(HookInput::StopFailure { kind, details: &failure.message }).await;
        }
    }

    async fn dispatch(&self, input: HookInput<'_>) -> HookResults {
        let session = self.state.visible_session();
        let own_session = self.state.session();
        let plan = self.plan_if_needed(input);
        let origin = HookOrigin {
            session: session.id(),
            mode: Some(self.state.client().mode()),
            subagent: self.state.subagent().map(|spec| HookSubagent { session: own_session.id(), name: name_of(spec) }),
            planned: plan.as_ref().map(|(spec, access)| Call { tool: &spec.name, action: spec.action, access }),
        };
        let messages = session.state().history.messages().clone();
        let subagent_messages = own_session.state().history.messages().clone();
        let context = HookContext {
            settings: self.state.settings(),
            origin,
            messages,
            subagent_messages,
            credentials: self.state.own_credentials(),
            model: Some(&*self.questions),
            show_status: Some(&|status| session.notice(status)),
        };
        self.dispatcher.run_hooks(input, &context).await
    }

    /// Works out what a call will do, if a hook's condition or the full name of an MCP tool depends on that.
    fn plan_if_needed(&self, event: HookInput<'_>) -> Option<(ToolSpec, Access)> {
        let HookInput::Tool(HookCall { tool, input, .. }, _) = event else { return None };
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

/// Returns the name by which hooks know a sub-agent.
fn name_of(spec: &SubagentSpec) -> &str {
    match &spec.definition {
        Some(definition) => &definition.name,
        None if spec.slot == Slot::Small => "agentic_fetch",
        None if spec.knows_project => GENERAL,
        None => EXPLORER,
    }
}

/// Returns Claude Code's word for the provider's error that has ended a turn.
fn failure_name(error: Option<ErrorKind>) -> &'static str {
    match error {
        None => "unknown",
        Some(ErrorKind::RateLimited) => "rate_limit",
        Some(ErrorKind::Unauthorized) => "authentication_failed",
        Some(ErrorKind::QuotaSpent) => "billing_error",
        Some(ErrorKind::NotFound) => "model_not_found",
        Some(ErrorKind::Server | ErrorKind::Unreachable | ErrorKind::Interrupted | ErrorKind::Stalled) => {
            "server_error"
        }
        Some(_) => "invalid_request",
    }
}
