//! A checkpoint around each call that may write. Work goes on without one, and the user is told once.

use std::sync::Arc;

use crush_domain::extension::hook::HookEvent;
use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::{StepId, WriteScope};
use crush_domain::project::undo;
use crush_domain::session::message::Role;
use crush_domain::text;
use crush_ports::checkpoints::{CallReport, Coverage, NewStep};
use crush_ports::tool::{Effect, ProcessObserver, ToolContext, ToolOutput};

use super::Agent;
use crate::lock;

const MAX_SUMMARY_CHARS: usize = 80;

impl Agent {
    /// A sub-agent's steps are those of the call that started it. `summary` names the step to the user.
    pub(super) async fn begin_checkpoint(
        &self,
        call: &str,
        summary: &str,
        reach: WriteScope,
        planned_contents: Vec<String>,
    ) -> Option<StepId> {
        self.shared.settings.settings().checkpoints?;
        let reply = self.root().state().messages.iter().rfind(|message| message.role == Role::Assistant)?.id.clone();
        let call = self.child.as_ref().map_or(call.to_owned(), |child| format!("{}/{call}", child.call));
        let id = StepId { session: self.root().id.clone(), reply, call };
        let step =
            NewStep { id: id.clone(), summary: text::one_line(summary, MAX_SUMMARY_CHARS), reach, planned_contents };
        match self.shared.checkpoints.begin(step, self.cancel.clone()).await {
            Ok(Coverage::Whole) => {}
            Ok(Coverage::Partial(reason)) => self.tell_once(&reason),
            Err(failure) => {
                self.tell_once(&failure);
                return None;
            }
        }
        Some(id)
    }

    /// The context for a call, in which each command that it starts is recorded with its step.
    pub(super) fn context_in_step(&self, context: &ToolContext, step: Option<&StepId>) -> ToolContext {
        let mut context = context.clone();
        if let Some(step) = step.cloned() {
            let checkpoints = self.shared.checkpoints.clone();
            context.processes = ProcessObserver {
                variable: Some((StepId::VARIABLE, step.tag())),
                on_start: Some(Arc::new(move |process| checkpoints.add_process(&step, process))),
            };
        }
        context
    }

    /// Returns whether files may have changed. `output` is `None` if the call has failed.
    pub(super) async fn finish_checkpoint(&self, step: Option<StepId>, output: Option<&ToolOutput>) -> bool {
        let Some(step) = step else { return true };
        let has_hooks = self.shared.settings.settings().hooks.iter().any(|hook| hook.event == HookEvent::PostToolUse);
        let has_only_printed = output.is_some_and(|output| output.metadata[undo::ONLY_PRINTED] == true);
        let mut report = CallReport { has_failed: output.is_none(), edits: Vec::new(), has_hooks, has_only_printed };
        for effect in output.iter().flat_map(|output| &output.effects) {
            if let Effect::Edited(change) = effect {
                report.edits.push(change.clone());
            }
        }
        match self.shared.checkpoints.finish(step, report).await {
            Ok(has_changed) => has_changed,
            Err(failure) => {
                self.tell_once(&failure);
                true
            }
        }
    }

    fn tell_once(&self, failure: &Failure) {
        if self.cancel.is_cancelled() {
            return;
        }
        let is_new = lock(&self.shared.told).insert(failure.message.clone());
        if is_new {
            tracing::warn!(error = %failure.message, "no checkpoint");
            self.root().notice(failure.to_string());
        }
    }
}
