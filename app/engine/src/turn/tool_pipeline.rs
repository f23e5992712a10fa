//! The one pipeline that every tool call passes: check, hooks, approval, checkpoint, run, cap, hooks, mask, store.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::call_repair;
use crush_domain::extension::hook::{CallStage, HookDecision, HookEvent, HookResults};
use crush_domain::failure::Failure;
use crush_domain::permission::Access;
use crush_domain::project::checkpoint::{StepId, WriteScope};
use crush_domain::project::undo;
use crush_domain::session::message::ToolCall;
use crush_domain::text;
use crush_domain::tool::{deferral, masking};
use crush_domain::turn::{Outcome, Turn};
use crush_ports::config::CredentialStore;
use crush_ports::output::OutputStore;
use crush_ports::protocol::{Activity, Preview};
use crush_ports::store::{Change, SeenFiles};
use crush_ports::tool::{Invocation, ToolContext, ToolError, ToolOutput, ToolSpec};
use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::{Map, Value};

use super::approval::{Approval, Approver, CallDetails, RunningCall};
use super::call_record::{self, cap};
use super::checkpoints::{Checkpointer, PlannedWrite};
use super::hooks::{TurnHooks, halted_by_hook};
use super::model::TurnModel;
use super::prompt::PromptBuilder;
use super::result_notes::ResultNotes;
use super::state::TurnState;
use super::tool_planner::ToolPlanner;
use crate::accounts::Accounts;
use crate::tools::registry::RegisteredTool;
use crate::tools::subagents;

const MAX_PARALLEL_CALLS: usize = 8;
/// A cancelled tool has this long to report what it did, before it is dropped.
const CANCEL_GRACE: Duration = Duration::from_secs(3);

pub(super) struct ToolPipeline {
    pub state: Arc<TurnState>,
    pub model: TurnModel,
    pub prompt: PromptBuilder,
    pub planner: ToolPlanner,
    pub hooks: TurnHooks,
    pub approver: Approver,
    pub checkpointer: Checkpointer,
    pub notes: ResultNotes,
    pub credentials: Arc<dyn CredentialStore>,
    pub accounts: Arc<Accounts>,
    pub outputs: Arc<dyn OutputStore>,
}

/// Which neighbours a call may run together with.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Concurrency {
    Alone,
    WithReads,
    /// The model starts several sub-agents in one reply so that they work at once. Their writes take turns.
    WithSubagents,
}

/// One call on its way through the pipeline.
struct PendingCall<'a> {
    call: &'a ToolCall,
    /// The results of the hooks that ran before it.
    hooks: HookResults,
    /// What the model is told of arguments that were not used. It is empty if all were.
    unused_note: String,
    /// Set if this call ends the turn.
    outcome: Option<Outcome>,
}

/// A call that the hooks have let through, with what it will do.
struct PlannedCall {
    details: CallDetails,
    invocation: Box<dyn Invocation>,
    access: Access,
}

/// A call that the hooks, the policy and the user have let through.
struct ApprovedCall {
    details: CallDetails,
    invocation: Box<dyn Invocation>,
    access: Access,
    approval: Approval,
}

impl ToolPipeline {
    /// Runs the calls of one reply in order, and stores a result for each, even after the turn has been ended.
    pub(super) async fn run_calls(&self, turn: &mut Turn, calls: &[ToolCall]) -> Result<(), Failure> {
        let mut outcome = None;
        let mut outdated = SeenFiles::new();
        for batch in self.batches(calls) {
            let mut context = self.tool_context(calls.len())?;
            // The model wrote the whole reply before it got any result. So a read in this reply does not entitle it
            // to replace a file that the user has changed.
            if !outdated.is_empty() && batch[0].name == "write" {
                Arc::make_mut(&mut context.seen).extend(outdated.clone());
            }
            let changes = self.run_batch(batch, &context, &mut outcome).await;
            if self.concurrency(&batch[0]) == Concurrency::WithReads {
                outdated.extend(outdated_digests(&context.seen, &changes));
            }
            self.state.commit(changes).await?;
        }
        if let Some(outcome) = outcome {
            turn.end(outcome);
            return Ok(());
        }
        let state = self.state.session().state();
        let messages = state.history.messages();
        let results: Vec<_> =
            messages[messages.len() - calls.len()..].iter().flat_map(|message| message.tool_results()).collect();
        turn.ran(calls, &results);
        Ok(())
    }

    /// Splits the calls into groups of neighbours that can run at the same time.
    fn batches<'a>(&self, calls: &'a [ToolCall]) -> Vec<&'a [ToolCall]> {
        let can_run_together = |first: &ToolCall, second: &ToolCall| {
            let concurrency = self.concurrency(first);
            concurrency != Concurrency::Alone && concurrency == self.concurrency(second)
        };
        calls.chunk_by(can_run_together).flat_map(|group| group.chunks(MAX_PARALLEL_CALLS)).collect()
    }

    fn concurrency(&self, call: &ToolCall) -> Concurrency {
        if subagents::may_write(call, &self.state.settings().agent_definitions) {
            Concurrency::WithSubagents
        } else if self.planner.find(&call.name).is_some_and(|tool| tool.spec.read_only) {
            Concurrency::WithReads
        } else {
            Concurrency::Alone
        }
    }

    /// The results of a reply's calls share the room in the model's window, so their number matters.
    fn tool_context(&self, call_count: usize) -> Result<ToolContext, Failure> {
        let model = self.model.current()?;
        let window = model.window();
        let mut context = self.state.command_context();
        context.window = window;
        context.images = model.supports_attachments;
        context.max_output_bytes = window.result_bytes_among(call_count);
        context.masker = Arc::new(self.state.masker(&*self.credentials));
        let state = self.state.session().state();
        context.seen = state.history.seen_files().clone();
        context.todos = state.history.session().todos.clone();
        Ok(context)
    }

    /// Has the calls approved one by one, and then runs them together. The first reason to end the turn goes to `outcome`.
    async fn run_batch(&self, batch: &[ToolCall], context: &ToolContext, outcome: &mut Option<Outcome>) -> Vec<Change> {
        let mut running_ids = Vec::new();
        let mut runs = Vec::new();
        for call in batch {
            let mut pending =
                PendingCall { call, hooks: HookResults::default(), unused_note: String::new(), outcome: None };
            let approved = match outcome {
                Some(_) => Err("Not run: an earlier call ended the turn.".into()),
                None => self.prepare(&mut pending, context).await,
            };
            self.update_outcome(outcome, &mut pending);
            if approved.is_ok() {
                running_ids.push(call.id.clone());
            }
            runs.push(self.complete(pending, approved, context));
        }
        if !running_ids.is_empty() {
            self.state.session().set_activity(Activity::RunningTools { calls: running_ids });
        }
        let results = join_all(runs).await;

        // A call may have written a new credential to `.env`, so the known ones are read again.
        let masker = self.state.masker(&*self.credentials);
        let mut changes = Vec::new();
        for (mut pending, result) in results {
            self.update_outcome(outcome, &mut pending);
            let now = self.state.session().now();
            changes.extend(call_record::changes_for(pending.call, result, &pending.hooks, &masker, now));
        }
        changes
    }

    fn update_outcome(&self, outcome: &mut Option<Outcome>, pending: &mut PendingCall<'_>) {
        if outcome.is_none() {
            *outcome = pending.outcome.take();
        }
        if outcome.is_none() && self.state.is_denied() {
            *outcome = Some(Outcome::Denied);
        }
    }

    /// The stages before a call runs: parsing, hooks, planning and approval. An error is the call's result.
    async fn prepare(&self, pending: &mut PendingCall<'_>, context: &ToolContext) -> Result<ApprovedCall, ToolError> {
        let call = pending.call;
        self.state.ensure_not_cancelled()?;
        self.approver.refresh_rules().await?;
        let tool = self.find_tool(&call.name, context)?;
        let input = parse_arguments(call, &tool.spec)?;
        pending.unused_note = call_repair::check(&tool.spec.name, &tool.spec.parameters, &input)?;
        masking::check_arguments(&tool.spec.name, &call.input)?;

        let mut planned = self.plan_after_hooks(pending, &tool, input, CallStage::Requested, context).await?;
        if self.hooks.has_hooks(HookEvent::PermissionRequest)
            && self.approver.would_ask(&planned.details, &planned.access)
        {
            let input = Map::clone(&planned.details.input);
            planned = self.plan_after_hooks(pending, &tool, input, CallStage::NeedsApproval, context).await?;
        }
        let PlannedCall { details, invocation, access } = planned;
        let approval = self.approver.approve(&details, &access, invocation.preview(context)).await?;
        Ok(ApprovedCall { details, invocation, access, approval })
    }

    /// Runs the hooks of a stage that can refuse, approve or rewrite a call, and plans the call as they leave it.
    async fn plan_after_hooks(
        &self,
        pending: &mut PendingCall<'_>,
        tool: &RegisteredTool,
        mut input: Map<String, Value>,
        stage: CallStage<'_>,
        context: &ToolContext,
    ) -> Result<PlannedCall, ToolError> {
        let results = self.hooks.run_for_call(pending.call, &input, stage).await;
        // The stored call keeps the arguments that the model wrote.
        results.combined.rewrite(&mut input);
        if !results.combined.patch.is_empty() {
            // A hook that was written for another agent uses that agent's names.
            call_repair::repair_arguments(&tool.spec.name, &tool.spec.parameters, &mut input);
        }
        pending.hooks.extend(results);
        self.state.ensure_not_cancelled()?;
        let hooks = &pending.hooks.combined;
        if hooks.halt {
            pending.outcome = Some(halted_by_hook(hooks));
        }
        if hooks.blocks() {
            return Err(format!("Refused by the user's hook: {}", hooks.reason).into());
        }

        let mut invocation = self.planner.plan(tool, &input, context)?;
        let details = CallDetails {
            id: pending.call.id.clone(),
            tool: tool.spec.name.clone(),
            action: tool.spec.action,
            input: Arc::new(input),
            hook_decision: hooks.decision,
            hook_reason: hooks.reason.clone(),
        };
        let access = self.approver.inspect(&details, &mut *invocation, context).await?;
        Ok(PlannedCall { details, invocation, access })
    }

    fn find_tool(&self, name: &str, context: &ToolContext) -> Result<RegisteredTool, ToolError> {
        // A call that names a tool has been turned into a call of that tool by now.
        if name == deferral::WRAPPER {
            return Err(r#"Not run. Give exactly {"name": "<tool>", "arguments": {…}}."#.into());
        }
        let Some(tool) = self.planner.find_usable(name) else {
            let names: Vec<_> = self.prompt.wanted(context.window).tools.into_iter().map(|tool| tool.name).collect();
            let name = text::head(name, 100);
            return Err(format!("There is no tool {name:?}. The tools are: {}.", names.join(", ")).into());
        };
        if context.settings.rules.disabling(&tool.spec.name, tool.spec.action).is_some() {
            return Err(format!("Refused: the user has disabled {}.", tool.spec.name).into());
        }
        Ok(tool)
    }

    /// Runs a call if it was approved, and adds to its result what the model is to be told besides.
    async fn complete<'a>(
        &self,
        mut pending: PendingCall<'a>,
        approved: Result<ApprovedCall, ToolError>,
        context: &ToolContext,
    ) -> (PendingCall<'a>, Result<ToolOutput, ToolError>) {
        let mut notes = vec![std::mem::take(&mut pending.unused_note)];
        if !pending.hooks.combined.blocks() {
            notes.push(pending.hooks.combined.context.clone());
        }
        let result = match approved {
            Ok(approved) => self.run_with_checkpoint(&mut pending, approved, context, &mut notes).await,
            Err(error) => Err(error),
        };
        let mut result = result.map_err(|error| ToolError(cap(error.0, context.max_output_bytes)));
        let (Ok(ToolOutput { text, .. }) | Err(ToolError(text))) = &mut result;
        for note in notes {
            if !note.is_empty() {
                *text += &format!("\n{}", cap(note, context.max_output_bytes));
            }
        }
        (pending, result)
    }

    async fn run_with_checkpoint(
        &self,
        pending: &mut PendingCall<'_>,
        approved: ApprovedCall,
        context: &ToolContext,
        notes: &mut Vec<String>,
    ) -> Result<ToolOutput, ToolError> {
        let input = approved.details.input.clone();
        let Some(scope) = WriteScope::of(&pending.call.name, &approved.access) else {
            let is_command = matches!(approved.access, Access::Run(_));
            let mut result = self.run(approved, context.clone()).await;
            if is_command
                && let Ok(output) = &mut result
                && output.metadata.is_object()
            {
                // Undo then knows that this command needs no checkpoint.
                output.metadata[undo::ONLY_READ] = true.into();
            }
            self.run_hooks_after(pending, &input, &mut result, context, notes).await;
            return result;
        };

        let _writing = self.state.lock_writing().await;
        let step = self.begin_checkpoint(&approved, scope, context).await;
        let mut tracking = context.clone();
        self.checkpointer.track_processes(step.as_ref(), &mut tracking);
        let mut result = self.run(approved, tracking).await;
        self.run_hooks_after(pending, &input, &mut result, context, notes).await;
        // The checkpoint ends after the hooks, since what a formatter does to a file belongs to the edit that set it off.
        let has_changed_files = self.checkpointer.finish(step, result.as_ref().ok()).await;
        if has_changed_files {
            self.state.mark_files_changed();
        }
        result
    }

    async fn begin_checkpoint(&self, call: &ApprovedCall, scope: WriteScope, context: &ToolContext) -> Option<StepId> {
        let CallDetails { id, tool, input, .. } = &call.details;
        let summary = input.get("command").and_then(Value::as_str).unwrap_or(tool);
        let contents = match scope {
            WriteScope::Files(_) => planned_contents(&*call.invocation, context).await,
            WriteScope::Workspace { .. } => Vec::new(),
        };
        self.checkpointer.begin(PlannedWrite { call_id: id, summary, scope, contents }).await
    }

    /// Runs the tool itself, and adds the engine's notes to its output.
    async fn run(&self, call: ApprovedCall, mut context: ToolContext) -> Result<ToolOutput, ToolError> {
        let ApprovedCall { details, invocation, access, approval } = call;
        self.state.ensure_not_cancelled()?;
        let tool = details.tool.clone();
        context.call = details.id.clone();
        context.progress = self.state.progress_of(&details.id);
        context.caller =
            Arc::new(RunningCall { approver: self.approver.clone(), accounts: self.accounts.clone(), details });

        let mut output = run_contained(invocation, &context).await?;
        self.approver.renew_trust(approval).await;
        let diagnostics = self.notes.collect_diagnostics(&output).await;
        output.text += &diagnostics;
        if output.text.len() > context.max_output_bytes {
            output.text = self.outputs.save_and_shorten(output.text, &context).await;
        }
        output.text = cap(output.text, context.max_output_bytes);
        let skill_notes = self.notes.enter_skill(&tool, &access, &output.text);
        output.text += &skill_notes;
        output.text += &self.notes.collect_instructions(&access);
        if output.metadata["exit_code"].as_i64().is_some_and(|code| code != 0) {
            // Earlier sessions hold masked text, so the failure is looked up in that form.
            context.masker.mask_in_place(&mut output.text);
            output.text = self.notes.add_precedent(&tool, output.text).await;
        }
        Ok(output)
    }

    async fn run_hooks_after(
        &self,
        pending: &mut PendingCall<'_>,
        input: &Map<String, Value>,
        result: &mut Result<ToolOutput, ToolError>,
        context: &ToolContext,
        notes: &mut Vec<String>,
    ) {
        let hooks = self.hooks.after_call(pending.call, input, result).await;
        if hooks.halt {
            pending.outcome = Some(halted_by_hook(&hooks));
        }
        if let (Ok(output), Some(text)) = (result, hooks.new_output) {
            output.text = cap(text, context.max_output_bytes);
            output.media = None;
        }
        if hooks.decision == HookDecision::Deny {
            notes.push(format!("The user's hook objects: {}", hooks.reason));
        }
        notes.push(hooks.context);
    }
}

fn parse_arguments(call: &ToolCall, tool: &ToolSpec) -> Result<Map<String, Value>, ToolError> {
    serde_json::from_str(&call.input).map_err(|error| {
        ToolError(format!(
            "Nothing was run: the arguments are not a valid JSON object ({error}). \
             If they were cut off, send less at once. {}",
            call_repair::usage(&tool.name, &tool.parameters)
        ))
    })
}

/// Runs a tool so that neither a panic in it nor its ignoring a cancellation can hold up the turn.
async fn run_contained(invocation: Box<dyn Invocation>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
    let grace_is_over = async {
        context.cancel.cancelled().await;
        tokio::time::sleep(CANCEL_GRACE).await;
    };
    tokio::select! {
        result = AssertUnwindSafe(invocation.run(context)).catch_unwind() => {
            result.unwrap_or_else(|_| Err("The tool crashed. It may have had part of its effect.".into()))
        }
        () = grace_is_over => Err("Cancelled by the user. It may have had part of its effect.".into()),
    }
}

/// What a file tool would write if it ran now.
async fn planned_contents(invocation: &dyn Invocation, context: &ToolContext) -> Vec<String> {
    match invocation.preview(context).await {
        Ok(Preview::Change { after, .. }) => vec![after],
        Ok(Preview::Changes { files }) => files.into_iter().map(|file| file.after).collect(),
        _ => Vec::new(),
    }
}

/// The digests in `seen` of the files that these reads have found to be different.
fn outdated_digests(seen: &SeenFiles, reads: &[Change]) -> SeenFiles {
    let mut outdated = SeenFiles::new();
    for change in reads {
        if let Change::Seen { path, digest, .. } = change
            && let Some(earlier) = seen.get(path)
            && earlier != digest
        {
            outdated.insert(path.clone(), *earlier);
        }
    }
    outdated
}
