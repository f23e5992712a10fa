//! The one pipeline that every tool call passes: parse, hooks, permission, checkpoint, run, cap, hooks, mask, store.

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::extension::hook::{HookDecision, HookResults};
use crush_domain::failure::Failure;
use crush_domain::model::window::Window;
use crush_domain::permission::Access;
use crush_domain::project::checkpoint::WriteScope;
use crush_domain::project::undo;
use crush_domain::session::message::{Message, MessageId, Part, Role, ToolCall, ToolResult};
use crush_domain::text;
use crush_domain::tool::builtin;
use crush_domain::tool::masking::{self, Masker};
use crush_domain::turn::{Outcome, Turn};
use crush_ports::protocol::{Activity, SessionEvent};
use crush_ports::store::Change;
use crush_ports::tool::{Effect, Invocation, Progress, Tool, ToolContext, ToolError, ToolOutput, ToolSpec};
use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::{Map, Value};

use super::Agent;
use super::approval::Petitioner;
use super::hooks::halted;
use crate::{delegation, new_id, toolbox};

const MAX_PARALLEL: usize = 8;
/// How long a cancelled tool has to report what it did.
const CANCEL_GRACE: Duration = Duration::from_secs(3);

/// What is learned of one call on its way through.
pub(super) struct Passage<'c> {
    pub call: &'c ToolCall,
    /// As hooks have rewritten it. The stored call keeps what the model wrote.
    input: Arc<Map<String, Value>>,
    /// Of the hooks that ran before it.
    pub ruling: HookResults,
    /// Set when this call ends the turn.
    pub ending: Option<Outcome>,
}

/// Which neighbours a call may run together with.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Concurrency {
    Alone,
    WithReads,
    /// The model starts several sub-agents in one reply so that they work at once. Their writes take turns.
    WithSubagents,
}

struct Permitted {
    invocation: Box<dyn Invocation>,
    access: Access,
    petitioner: Petitioner,
    still_trusted: Vec<PathBuf>,
}

impl Agent {
    /// Calls run in order. Neighbours run together if they only read, or if they are all sub-agents that may write.
    pub(super) async fn run_calls(&self, turn: &mut Turn, calls: &[ToolCall]) -> Result<(), Failure> {
        let can_share = |first: &ToolCall, second: &ToolCall| {
            let concurrency = self.concurrency(first);
            concurrency != Concurrency::Alone && concurrency == self.concurrency(second)
        };
        let batches: Vec<_> = calls.chunk_by(can_share).flat_map(|batch| batch.chunks(MAX_PARALLEL)).collect();
        let mut ending = None;
        for batch in batches {
            let changes = self.run_batch(batch, &self.tool_context(calls.len())?, &mut ending).await;
            self.commit(changes).await?;
        }
        let messages = &self.live.state().messages;
        let results: Vec<_> = messages[messages.len() - calls.len()..].iter().flat_map(|m| m.tool_results()).collect();
        match ending {
            Some(outcome) => turn.end(outcome),
            None => turn.ran(calls, &results),
        }
        Ok(())
    }

    fn concurrency(&self, call: &ToolCall) -> Concurrency {
        if delegation::may_write(call, &self.shared.settings.settings().agent_definitions) {
            Concurrency::WithSubagents
        } else if self.shared.tools.find(&call.name).is_some_and(|(spec, _)| spec.read_only) {
            Concurrency::WithReads
        } else {
            Concurrency::Alone
        }
    }

    async fn run_batch(&self, batch: &[ToolCall], context: &ToolContext, ending: &mut Option<Outcome>) -> Vec<Change> {
        let denied = || self.root().state().is_denied.then_some(Outcome::Denied);
        let mut admitted = Vec::new();
        for call in batch {
            let mut passage = Passage { call, input: Arc::default(), ruling: HookResults::default(), ending: None };
            let admission = match ending {
                Some(_) => Err("Not run: an earlier call ended the turn.".into()),
                None => self.admit(&mut passage, context).await,
            };
            *ending = ending.take().or(passage.ending.take()).or(denied());
            admitted.push((passage, admission));
        }
        let running = admitted.iter().filter(|(_, admission)| admission.is_ok());
        let calls: Vec<_> = running.map(|(passage, _)| passage.call.id.clone()).collect();
        if !calls.is_empty() {
            self.live.report(Activity::RunningTools { calls });
        }
        let mut changes = Vec::new();
        let results = join_all(admitted.into_iter().map(|entry| self.carry_out(entry, context))).await;
        // A call may have written a new credential to `.env`, so the known ones are read again.
        let masker = self.masker();
        for (mut passage, output) in results {
            *ending = ending.take().or(passage.ending.take()).or(denied());
            changes.extend(self.record(&passage, output, &masker));
        }
        changes
    }

    fn tool_context(&self, calls: usize) -> Result<ToolContext, Failure> {
        let model = self.model()?;
        let masker = Arc::new(self.masker());
        let (state, window) = (self.live.state(), Window(model.context_window));
        Ok(ToolContext {
            window,
            seen: state.seen.clone(),
            todos: state.session.todos.clone(),
            masker,
            images: model.supports_attachments,
            max_output_bytes: window.result_bytes_among(calls),
            cancel: self.cancel.clone(),
            ..ToolContext::new(self.settings(), self.live.id.clone())
        })
    }

    pub(super) fn masker(&self) -> Masker {
        let mut credentials = self.shared.credentials.credentials();
        credentials.extend(self.patron.credentials());
        Masker::new(&credentials, &self.live.id)
    }

    pub(super) fn progress_of(&self, call: &str) -> Progress {
        let (live, call) = (self.live.clone(), call.to_owned());
        Progress::new(move |tail| live.emit(SessionEvent::Output { call: call.clone(), tail }))
    }

    async fn admit(&self, passage: &mut Passage<'_>, context: &ToolContext) -> Result<Permitted, ToolError> {
        let call = passage.call;
        self.unless_cancelled()?;
        let (spec, tool) = self.tool(&call.name, context).await?;
        if context.settings.rules.disabling(&spec.name, spec.action).is_some() {
            return Err(format!("Refused: the user has disabled {}.", spec.name).into());
        }
        passage.input = serde_json::from_str(&call.input).map_err(|error| {
            let advice = "If they were cut off, send less at once.";
            format!("Nothing was run: the arguments are not a valid JSON object ({error}). {advice}")
        })?;
        masking::check_arguments(&spec.name, &call.input)?;

        passage.ruling = self.consult_on_call(call, &passage.input, None).await;
        self.unless_cancelled()?;
        let opinion = &passage.ruling.combined;
        if opinion.blocks() {
            passage.ending = opinion.halt.then(|| halted(opinion));
            return Err(format!("Refused by the user's hook: {}", opinion.reason).into());
        }
        opinion.rewrite(Arc::make_mut(&mut passage.input));

        let mut invocation = tool.plan(Map::clone(&passage.input).into(), context)?;
        let petitioner = Petitioner {
            agent: self.clone(),
            call_id: call.id.clone(),
            tool: spec.name,
            action: spec.action,
            hook_decision: opinion.stance,
            hook_reason: opinion.reason.clone(),
            input: passage.input.clone(),
        };
        let access = petitioner.inspect(&mut *invocation, context).await?;
        let still_trusted = petitioner.approve(&access, invocation.preview(context)).await?;
        Ok(Permitted { invocation, access, petitioner, still_trusted })
    }

    async fn tool(&self, name: &str, context: &ToolContext) -> Result<(ToolSpec, Arc<dyn Tool>), ToolError> {
        let has_it = self
            .child
            .as_ref()
            .map_or(toolbox::is_for_main_agent(name, self.patron.is_attended()), |child| child.mission.may_use(name));
        let has_it = has_it && (name != builtin::RECALL || !context.settings.recall.is_empty());
        let find = || self.shared.tools.find(name).filter(|_| has_it);
        if has_it && name.contains("mcp_") && find().is_none() {
            // Its server may still be starting.
            self.cancel.run_until_cancelled(self.shared.mcp.ready()).await;
        }
        find().ok_or_else(|| {
            let names: Vec<_> = self.briefing(context.window).tools.into_iter().map(|tool| tool.name).collect();
            format!("There is no tool {:?}. The tools are: {}.", text::head(name, 100), names.join(", ")).into()
        })
    }

    pub(super) fn unless_cancelled(&self) -> Result<(), ToolError> {
        if self.cancel.is_cancelled() { Err("Not run: the user cancelled the turn.".into()) } else { Ok(()) }
    }

    /// Runs an admitted call, and adds what hooks have to say to its result.
    async fn carry_out<'c>(
        &self,
        (mut passage, admission): (Passage<'c>, Result<Permitted, ToolError>),
        context: &ToolContext,
    ) -> (Passage<'c>, Result<ToolOutput, ToolError>) {
        let (call, access) = (passage.call, admission.as_ref().ok().map(|permitted| &permitted.access));
        let reach = access.and_then(|access| WriteScope::of(&call.name, access));
        let only_reads = reach.is_none() && matches!(access, Some(Access::Run(_)));
        let may_write = reach.is_some();
        let _alone = if may_write && self.child.is_some() { Some(self.root().writing.lock().await) } else { None };
        let summary = passage.input.get("command").and_then(Value::as_str).unwrap_or(&call.name);
        let step = match reach {
            Some(reach) => {
                let planned = match (&reach, &admission) {
                    (WriteScope::Files(_), Ok(permitted)) => planned_contents(&*permitted.invocation, context).await,
                    _ => Vec::new(),
                };
                self.begin_checkpoint(&call.id, summary, reach, planned).await
            }
            None => None,
        };
        let context = &self.context_in_step(context, step.as_ref());
        let mut executed = async { self.execute(admission?, context).await }.await;
        if let Ok(output) = &mut executed {
            if output.metadata["exit_code"].as_i64().is_some_and(|code| code != 0) {
                output.text = self.with_precedent(&call.name, context.masker.mask(&output.text).into_owned()).await;
            }
            if only_reads && output.metadata.is_object() {
                output.metadata[undo::ONLY_READ] = true.into();
            }
        }
        let mut result = executed.map_err(|error| ToolError(cap(error.0, context.max_output_bytes)));
        let before = &passage.ruling.combined;
        let mut notes = vec![if before.blocks() { String::new() } else { before.context.clone() }];
        if let Ok(output) = &result {
            let after = self.consult_on_call(call, &passage.input, Some(&output.text)).await.combined;
            passage.ending = after.halt.then(|| halted(&after));
            notes.extend(
                (after.stance == HookDecision::Deny).then(|| format!("The user's hook objects: {}", after.reason)),
            );
            notes.push(after.context);
        }
        // After the hooks, since what a formatter does to a file belongs to the edit that set it off.
        if may_write && self.finish_checkpoint(step, result.as_ref().ok()).await {
            self.root().state().is_unverified = true;
        }
        let (Ok(ToolOutput { text, .. }) | Err(ToolError(text))) = &mut result;
        for note in notes.into_iter().filter(|note| !note.is_empty()) {
            *text += &format!("\n{}", cap(note, context.max_output_bytes));
        }
        (passage, result)
    }

    async fn execute(&self, permitted: Permitted, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Permitted { invocation, access, petitioner, still_trusted } = permitted;
        let (call, progress) = (petitioner.call_id.clone(), self.progress_of(&petitioner.call_id));
        let context = &ToolContext { call, progress, caller: Arc::new(petitioner), ..context.clone() };
        self.unless_cancelled()?;
        let overdue = async {
            self.cancel.cancelled().await;
            tokio::time::sleep(CANCEL_GRACE).await;
        };
        let mut output = tokio::select! {
            ran = AssertUnwindSafe(invocation.run(context)).catch_unwind() => {
                ran.map_err(|_| "The tool crashed. It may have had part of its effect.")??
            }
            () = overdue => return Err("Cancelled by the user. It may have had part of its effect.".into()),
        };
        self.keep_trusting(still_trusted).await;
        let diagnostics = self.diagnose(&output, context).await;
        output.text = cap(output.text + &diagnostics, context.max_output_bytes)
            + &self.new_instructions(&access, &context.settings.cwd);
        Ok(output)
    }

    fn record(
        &self,
        Passage { call, ruling, .. }: &Passage<'_>,
        output: Result<ToolOutput, ToolError>,
        masker: &Masker,
    ) -> Vec<Change> {
        tracing::debug!(tool = text::head(&call.name, 100), ok = output.is_ok(), "tool call");
        let (is_error, at) = (output.is_err(), self.live.now());
        let ToolOutput { mut text, media, mut metadata, effects } =
            output.unwrap_or_else(|error| ToolOutput::new(error.0, Value::Null));
        if let Some(hooks) = ruling.record().filter(|_| metadata.is_null() || metadata.is_object()) {
            metadata["hook"] = hooks;
        }
        masker.mask_in_place(&mut text);
        masker.mask_json(&mut metadata);
        let metadata = if metadata.is_null() { String::new() } else { metadata.to_string() };
        let result =
            ToolResult { call_id: call.id.clone(), name: call.name.clone(), content: text, media, metadata, is_error };
        let message = Message::new(MessageId(new_id()), Role::Tool, vec![Part::ToolResult(result)], at);
        let effects = effects.into_iter().map(|effect| match effect {
            Effect::Seen(path, digest) => Change::Seen { path, digest, at },
            Effect::Edited(change) => Change::Edited { change, at },
            Effect::Todos(todos) => Change::Todos(todos),
        });
        std::iter::once(Change::Message(Arc::new(message))).chain(effects).collect()
    }
}

/// What a file tool would write if it ran now.
async fn planned_contents(invocation: &dyn Invocation, context: &ToolContext) -> Vec<String> {
    match invocation.preview(context).await {
        Ok(crush_ports::protocol::Preview::Change { after, .. }) => vec![after],
        Ok(crush_ports::protocol::Preview::Changes { files }) => files.into_iter().map(|file| file.after).collect(),
        _ => Vec::new(),
    }
}

/// Bounds a result before it enters history. NUL goes too, since some servers and databases refuse it.
fn cap(text: String, max_bytes: usize) -> String {
    let advice = "\n(The result was too long. Ask for a narrower part to see the rest.)";
    let text = if text.len() > max_bytes { text::clip_middle(&text, max_bytes).into_owned() + advice } else { text };
    if text.contains('\0') { text.replace('\0', "␀") } else { text }
}
