//! Takes a checkpoint around each call that may write, so that it can be undone. If that fails, work goes on without.

use std::collections::HashSet;
use std::sync::Arc;

use crush_domain::extension::hook::HookEvent;
use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::{StepId, WriteScope};
use crush_domain::project::undo;
use crush_domain::text;
use crush_ports::checkpoints::{CallReport, Checkpoints, Coverage, NewStep};
use crush_ports::tool::{Effect, ProcessObserver, ToolContext, ToolOutput};
use parking_lot::Mutex;

use super::state::TurnState;

const MAX_SUMMARY_CHARS: usize = 80;

/// The problems with checkpoints that the user has been told of. Each is shown once in a workspace.
#[derive(Default)]
pub(crate) struct CheckpointWarnings(Mutex<HashSet<String>>);

/// Something that is about to run and may change files.
pub(super) struct PlannedWrite<'a> {
    pub call_id: &'a str,
    /// Names the step to the user, as a command's text does.
    pub summary: &'a str,
    pub scope: WriteScope,
    /// What a file tool is about to write.
    pub contents: Vec<String>,
}

impl<'a> PlannedWrite<'a> {
    /// A command, which may write anywhere in the workspace.
    pub(super) fn command(call_id: &'a str, summary: &'a str) -> Self {
        Self { call_id, summary, scope: WriteScope::WORKSPACE, contents: Vec::new() }
    }
}

#[derive(Clone)]
pub(super) struct Checkpointer {
    state: Arc<TurnState>,
    checkpoints: Arc<dyn Checkpoints>,
    warnings: Arc<CheckpointWarnings>,
}

impl Checkpointer {
    pub(super) fn new(
        state: Arc<TurnState>,
        checkpoints: Arc<dyn Checkpoints>,
        warnings: Arc<CheckpointWarnings>,
    ) -> Self {
        Self { state, checkpoints, warnings }
    }

    /// Returns `None` if checkpoints are turned off or this one could not be taken.
    pub(super) async fn begin(&self, write: PlannedWrite<'_>) -> Option<StepId> {
        self.state.settings().checkpoints?;
        // What such a sub-agent changes stays in its worktree, and is no part of its parent's undo.
        if self.state.subagent().is_some_and(|spec| spec.is_isolated) {
            return None;
        }
        // A sub-agent's steps belong to the reply that started it, and are undone with that reply.
        let session = self.state.visible_session();
        let reply = session.state().history.last_reply_id()?;
        let call = match self.state.parent_call_id() {
            Some(parent_call) => format!("{parent_call}/{}", write.call_id),
            None => write.call_id.to_owned(),
        };
        let id = StepId { session: session.id().clone(), reply, call };
        let step = NewStep {
            id: id.clone(),
            summary: text::one_line(write.summary, MAX_SUMMARY_CHARS),
            scope: write.scope,
            planned_contents: write.contents,
        };
        match self.checkpoints.begin(step, self.state.cancel_token().clone()).await {
            Ok(Coverage::Whole) => {}
            Ok(Coverage::Partial(reason)) => self.warn_once(&reason),
            Err(failure) => {
                self.warn_once(&failure);
                return None;
            }
        }
        Some(id)
    }

    /// Has each process that is started with `context` recorded with its step, so that an undo can end it.
    pub(super) fn track_processes(&self, step: Option<&StepId>, context: &mut ToolContext) {
        let Some(step) = step.cloned() else { return };
        let checkpoints = self.checkpoints.clone();
        context.processes = ProcessObserver {
            variable: Some((StepId::VARIABLE, step.tag())),
            on_start: Some(Arc::new(move |process| checkpoints.add_process(&step, process))),
        };
    }

    /// Records what has changed, and returns whether anything may have. `output` is `None` if the call has failed, or
    /// is not a tool's.
    pub(super) async fn finish(&self, step: Option<StepId>, output: Option<&ToolOutput>) -> bool {
        let Some(step) = step else { return true };
        match self.checkpoints.finish(step, self.report(output)).await {
            Ok(has_changed) => has_changed,
            Err(failure) => {
                self.warn_once(&failure);
                true
            }
        }
    }

    fn report(&self, output: Option<&ToolOutput>) -> CallReport {
        let has_hooks = self.state.settings().hooks.iter().any(|hook| hook.event == HookEvent::PostToolUse);
        let Some(output) = output else { return CallReport { has_failed: true, has_hooks, ..CallReport::default() } };
        let mut edits = Vec::new();
        for effect in &output.effects {
            if let Effect::Edited(change) = effect {
                edits.push(change.clone());
            }
        }
        CallReport {
            has_failed: false,
            edits,
            has_hooks,
            has_only_printed: output.metadata[undo::ONLY_PRINTED] == true,
        }
    }

    fn warn_once(&self, failure: &Failure) {
        if self.state.cancel_token().is_cancelled() {
            return;
        }
        let is_new = self.warnings.0.lock().insert(failure.message.clone());
        if is_new {
            tracing::warn!(error = %failure.message, "no checkpoint");
            self.state.visible_session().notice(failure.to_string());
        }
    }
}
