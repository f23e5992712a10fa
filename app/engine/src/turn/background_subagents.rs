//! The sub-agents that work in the background while their parent's turn goes on, and the answers that wait for it.

use std::mem;
use std::sync::Arc;

use crush_domain::extension::subagent::{self, Step};
use crush_domain::session::message::{Attachment, Part};
use crush_domain::text;
use crush_ports::protocol::SubagentView;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::session::active::ActiveSession;

/// The most sub-agents that one turn can have in the background at once.
pub(super) const MAX_RUNNING: usize = 10;
const MAX_TASK_CHARS: usize = 60;

pub(super) struct BackgroundSubagents {
    parent: Arc<ActiveSession>,
    /// Cancels all of them. Cancelling the parent's turn does so too.
    cancel: CancellationToken,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    started_count: usize,
    running: Vec<SubagentView>,
    /// The answers that the model has not been given, oldest first.
    reports: Vec<Attachment>,
}

impl BackgroundSubagents {
    pub(super) fn new(parent: Arc<ActiveSession>, turn_cancel: &CancellationToken) -> Self {
        Self { parent, cancel: turn_cancel.child_token(), state: Mutex::default() }
    }

    pub(super) fn cancel_token(&self) -> CancellationToken {
        self.cancel.child_token()
    }

    /// Records that a sub-agent has started, and returns its number. Returns `None` if too many are running.
    pub(super) fn add(&self, prompt: &str) -> Option<usize> {
        let mut state = self.state.lock();
        if state.running.len() >= MAX_RUNNING {
            return None;
        }
        state.started_count += 1;
        let number = state.started_count;
        let task = text::one_line(prompt, MAX_TASK_CHARS);
        state.running.push(SubagentView { number, task, call_count: 0, latest_call: String::new() });
        self.parent.set_subagents(state.running.clone());
        Some(number)
    }

    /// Shows the calls that a sub-agent has made so far.
    pub(super) fn show_progress(&self, number: usize, steps: &[Step]) {
        let mut state = self.state.lock();
        let Some(view) = state.running.iter_mut().find(|view| view.number == number) else { return };
        view.call_count = steps.len();
        view.latest_call = steps.last().map(|step| format!("{} {}", step.tool, step.subject)).unwrap_or_default();
        self.parent.set_subagents(state.running.clone());
    }

    pub(super) fn finish(&self, number: usize, answer: &str) {
        let mut state = self.state.lock();
        let Some(position) = state.running.iter().position(|view| view.number == number) else { return };
        let view = state.running.remove(position);
        state.reports.push(subagent::report(number, &view.task, answer));
        self.parent.set_subagents(state.running.clone());
    }

    pub(super) fn has_running(&self) -> bool {
        !self.state.lock().running.is_empty()
    }

    pub(super) fn has_reports(&self) -> bool {
        !self.state.lock().reports.is_empty()
    }

    pub(super) fn take_reports(&self) -> Vec<Part> {
        mem::take(&mut self.state.lock().reports).into_iter().map(Part::Attachment).collect()
    }

    /// Waits until one of them has ended, or the parent has a prompt to answer.
    pub(super) async fn wait_for_news(&self) {
        self.wait_until(|| self.has_reports() || !self.parent.state().queue.is_empty()).await;
    }

    /// Cancels those that are still running, and waits until they have ended.
    pub(super) async fn stop_all(&self) {
        self.cancel.cancel();
        self.wait_until(|| !self.has_running()).await;
    }

    async fn wait_until(&self, condition: impl Fn() -> bool) {
        let mut changes = self.parent.watch();
        while !condition() {
            // This fails only if the session has gone, and `self` holds it.
            let _ = changes.changed().await;
        }
    }
}
