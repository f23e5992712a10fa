//! The one pipeline that every tool call passes: parse, permission, run, cap, store.

use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::message::{Message, MessageId, Part, Role, ToolCall, ToolResult};
use crush_domain::permission::Access;
use crush_domain::turn::{Outcome, Turn};
use crush_domain::window::Window;
use crush_domain::{system_prompt, text};
use crush_ports::protocol::Activity;
use crush_ports::store::Change;
use crush_ports::tool::{Effect, Invocation, ToolContext, ToolError, ToolOutput};
use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::Value;

use super::Agent;
use super::approval::Approval;
use crate::new_id;

const MAX_PARALLEL: usize = 8;
/// How long a cancelled tool has to report what it did.
const CANCEL_GRACE: Duration = Duration::from_secs(3);

pub(super) struct Permitted {
    invocation: Box<dyn Invocation>,
    access: Access,
    approval: Approval,
}

/// Why a call does not run.
pub(super) enum Refusal {
    /// The model is told, and goes on.
    Error(ToolError),
    /// The user said no, which ends the turn.
    Denied,
}

impl<T: Into<ToolError>> From<T> for Refusal {
    fn from(error: T) -> Self {
        Self::Error(error.into())
    }
}

impl Agent {
    /// Calls run in order. Neighbours that only read run together, since their order cannot matter.
    pub(super) async fn run_calls(&self, turn: &mut Turn, calls: &[ToolCall]) -> Result<(), Failure> {
        let only_reads = |call: &ToolCall| self.shared.tools.find(&call.name).is_some_and(|(spec, _)| spec.read_only);
        let batches: Vec<_> = calls
            .chunk_by(|a, b| only_reads(a) && only_reads(b))
            .flat_map(|batch| batch.chunks(MAX_PARALLEL))
            .collect();
        let mut is_denied = false;
        for batch in batches {
            let changes = self.run_batch(batch, &self.tool_context()?, &mut is_denied).await;
            self.live.commit(changes).await?;
        }
        let messages = &self.live.state().messages;
        let results: Vec<_> = messages[messages.len() - calls.len()..].iter().flat_map(|m| m.tool_results()).collect();
        if is_denied {
            turn.end(Outcome::Denied)
        } else {
            turn.ran(calls, &results)
        }
        Ok(())
    }

    async fn run_batch(&self, batch: &[ToolCall], context: &ToolContext, is_denied: &mut bool) -> Vec<Change> {
        let mut admitted = Vec::new();
        for call in batch {
            let admission = if *is_denied {
                Err("Not run: the user refused an earlier call.".into())
            } else {
                self.admit(call, context).await
            };
            admitted.push(admission.map_err(|refusal| match refusal {
                Refusal::Error(error) => error,
                Refusal::Denied => {
                    *is_denied = true;
                    "The user refused this call.".into()
                }
            }));
        }
        let running = batch.iter().zip(&admitted).filter(|(_, admission)| admission.is_ok());
        let calls: Vec<_> = running.map(|(call, _)| call.id.clone()).collect();
        if !calls.is_empty() {
            self.live.report(Activity::RunningTools { calls });
        }
        let outputs = join_all(admitted.into_iter().map(|admission| self.execute(admission, context))).await;
        batch.iter().zip(outputs).flat_map(|(call, output)| self.record(call, output)).collect()
    }

    fn tool_context(&self) -> Result<ToolContext, Failure> {
        let model = self.model()?;
        let state = self.live.state();
        Ok(ToolContext {
            settings: self.shared.config.settings(),
            session: self.live.id.clone(),
            seen: state.seen.clone(),
            todos: state.session.todos.clone(),
            images: model.supports_attachments,
            max_output_bytes: Window(model.context_window).result_bytes(),
            cancel: self.cancel.clone(),
        })
    }

    async fn admit(&self, call: &ToolCall, context: &ToolContext) -> Result<Permitted, Refusal> {
        self.unless_cancelled()?;
        let (spec, tool) = self.shared.tools.find(&call.name).ok_or_else(|| {
            let names: Vec<_> = self.tools.iter().map(|tool| tool.name.as_str()).collect();
            format!("There is no tool {:?}. The tools are: {}.", text::head(&call.name, 100), names.join(", "))
        })?;
        if context.settings.rules.disabling(&spec.name, spec.action).is_some() {
            return Err(format!("Refused: the user has disabled {}.", spec.name).into());
        }
        let input = serde_json::from_str(&call.input).map(Value::Object).map_err(|error| {
            format!("Nothing was run: the arguments are not a valid JSON object ({error}). If they were cut off, send less at once.")
        })?;
        let invocation = tool.plan(input, context)?;
        let access = invocation.access();
        let approval = self.approve(call, spec, &*invocation, &access, context).await?;
        Ok(Permitted { invocation, access, approval })
    }

    pub(super) fn unless_cancelled(&self) -> Result<(), ToolError> {
        if self.cancel.is_cancelled() { Err("Not run: the user cancelled the turn.".into()) } else { Ok(()) }
    }

    async fn execute(
        &self,
        admission: Result<Permitted, ToolError>,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let cap = |text: String| cap(text, context.max_output_bytes);
        let Permitted { invocation, access, approval } = admission.map_err(|error| cap(error.0))?;
        self.unless_cancelled()?;
        let overdue = async {
            self.cancel.cancelled().await;
            tokio::time::sleep(CANCEL_GRACE).await;
        };
        let mut output = tokio::select! {
            ran = AssertUnwindSafe(invocation.run(context)).catch_unwind() => {
                ran.map_err(|_| "The tool crashed. It may have had part of its effect.")?.map_err(|error| cap(error.0))?
            }
            () = overdue => return Err("Cancelled by the user. It may have had part of its effect.".into()),
        };
        self.settle(approval).await;
        output.text = cap(output.text) + &self.new_instructions(&access, &context.settings.cwd);
        Ok(output)
    }

    /// The instructions of folders that the agent has just entered for the first time.
    fn new_instructions(&self, access: &Access, cwd: &Path) -> String {
        let paths: Vec<_> = match access {
            Access::None => Vec::new(),
            Access::Read(place) | Access::Write(place) => vec![&place.real],
            Access::Run(line) => line.commands.iter().flat_map(|command| &command.dirs).collect(),
        };
        let folders =
            paths.iter().flat_map(|path| path.ancestors()).filter(|path| path.starts_with(cwd) && *path != cwd);
        let mut fresh: Vec<_> =
            folders.filter(|folder| self.live.state().visited.insert(folder.to_path_buf())).collect();
        fresh.sort();
        let untrusted = self.shared.config.untrusted();
        let files: Vec<_> = fresh.iter().flat_map(|folder| self.shared.config.folder_context_files(folder)).collect();
        if self.shared.config.untrusted() != untrusted {
            self.shared.announce();
        }
        if files.is_empty() { String::new() } else { system_prompt::folder_instructions(&files) }
    }

    fn record(&self, call: &ToolCall, output: Result<ToolOutput, ToolError>) -> Vec<Change> {
        tracing::debug!(tool = text::head(&call.name, 100), ok = output.is_ok(), "tool call");
        let (is_error, at) = (output.is_err(), self.live.now());
        let ToolOutput { text, media, metadata, effects } =
            output.unwrap_or_else(|error| ToolOutput::new(error.0, Value::Null));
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

/// Bounds a result before it enters history. NUL goes too, since some servers and databases refuse it.
fn cap(text: String, max_bytes: usize) -> String {
    let advice = "\n(The result was too long. Ask for a narrower part to see the rest.)";
    let text = if text.len() > max_bytes { text::clip_middle(&text, max_bytes).into_owned() + advice } else { text };
    if text.contains('\0') { text.replace('\0', "␀") } else { text }
}
