//! What a session's next request depends on besides its messages: pruning, a pending summary and the prompt prefix.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::context::compaction;
use crush_domain::context::history::Refused;
use crush_domain::model::window::Window;
use crush_domain::session::message::Message;
use crush_domain::tool::deferral;
use crush_domain::turn::SummaryProgress;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio_util::sync::DropGuard;

#[derive(Default)]
pub(crate) struct ContextState {
    /// Tool output before this position in the conversation is sent as a placeholder.
    pruned_to: usize,
    pending_summary: Option<PendingSummary>,
    /// What the provider has rejected in this conversation, and is therefore left out.
    refused: Refused,
    /// The deferred tools that the model has loaded with `tool_search`.
    loaded_tools: HashSet<String>,
    /// The system prompt is composed once for a window, so that it is the same to the byte in every request.
    system_prompt: Option<(Window, Arc<str>)>,
    /// The folders whose instructions the model has been given.
    visited_folders: HashSet<PathBuf>,
    /// The signatures of the failed commands that have been looked up in earlier sessions.
    recalled_failures: HashSet<u64>,
    /// The providers' notices that the user has seen, so that each is shown once.
    shown_notices: HashSet<String>,
}

/// A summary that is being written beside the conversation, or is waiting to be adopted.
pub(crate) struct PendingSummary {
    /// The messages from this position on stay in the context beside the summary.
    pub kept_from: usize,
    /// Gives `None` if the request failed.
    pub message: SummaryFuture,
    /// Cancels the request when the summary is discarded.
    pub _cancel_on_drop: DropGuard,
}

pub(crate) type SummaryFuture = Shared<BoxFuture<'static, Option<Message>>>;

impl ContextState {
    pub(crate) fn pruned_to(&self) -> usize {
        self.pruned_to
    }

    pub(crate) fn prune_to(&mut self, position: usize) {
        self.pruned_to = position;
        // The instructions of folders were part of the pruned output, so they have to be given again.
        self.visited_folders.clear();
    }

    pub(crate) fn pending_summary(&self) -> Option<&PendingSummary> {
        self.pending_summary.as_ref()
    }

    pub(crate) fn set_pending_summary(&mut self, summary: PendingSummary) {
        self.pending_summary = Some(summary);
    }

    pub(crate) fn summary_progress(&self) -> SummaryProgress {
        let Some(pending) = &self.pending_summary else { return SummaryProgress::NotStarted };
        match pending.message.clone().now_or_never() {
            None => SummaryProgress::Writing,
            Some(Some(_)) => SummaryProgress::Ready,
            Some(None) => SummaryProgress::Failed,
        }
    }

    pub(crate) fn refused(&self) -> Refused {
        self.refused
    }

    pub(crate) fn set_refused(&mut self, refused: Refused) {
        self.refused = refused;
    }

    pub(crate) fn has_loaded_tool(&self, name: &str) -> bool {
        self.loaded_tools.contains(name)
    }

    /// Returns the system prompt that was composed for this window, if there is one.
    pub(crate) fn system_prompt(&self, window: Window) -> Option<Arc<str>> {
        let (composed_for, prompt) = self.system_prompt.as_ref()?;
        if *composed_for == window { Some(prompt.clone()) } else { None }
    }

    pub(crate) fn set_system_prompt(&mut self, window: Window, prompt: Arc<str>) {
        self.system_prompt = Some((window, prompt));
    }

    /// Records a visit to a folder, and returns whether it is the first.
    pub(crate) fn record_folder_visit(&mut self, folder: &Path) -> bool {
        self.visited_folders.insert(folder.to_owned())
    }

    /// Records that a failure is being looked up, and returns whether it is the first time.
    pub(crate) fn record_failure_lookup(&mut self, signature: u64) -> bool {
        self.recalled_failures.insert(signature)
    }

    /// Records that a notice is being shown, and returns whether it is the first time.
    pub(crate) fn record_notice(&mut self, notice: &str) -> bool {
        self.shown_notices.insert(notice.to_owned())
    }

    /// Takes from stored messages what they record about the context.
    pub(super) fn restore_from(&mut self, messages: &[Arc<Message>]) {
        self.pruned_to = compaction::last_pruned(messages);
        self.loaded_tools = messages.iter().flat_map(|message| deferral::loaded_by(message)).collect();
    }

    /// Forgets what counts positions in the conversation or stands for earlier messages, as after an undo.
    pub(super) fn forget_positions(&mut self) {
        self.pending_summary = None;
        self.refused = Refused::default();
        self.visited_folders.clear();
        self.recalled_failures.clear();
    }

    pub(super) fn message_added(&mut self, message: &Message) {
        self.loaded_tools.extend(deferral::loaded_by(message));
    }

    pub(super) fn summary_adopted(&mut self) {
        self.visited_folders.clear();
        self.pending_summary = None;
    }
}

#[cfg(test)]
mod tests {
    use tokio_util::sync::CancellationToken;

    use super::*;

    #[test]
    fn pruning_has_a_folders_instructions_given_again() {
        let mut context = ContextState::default();
        assert!(context.record_folder_visit("/app/src".as_ref()));
        assert!(!context.record_folder_visit("/app/src".as_ref()));
        context.prune_to(4);
        assert!(context.record_folder_visit("/app/src".as_ref()));
    }

    #[test]
    fn an_undo_cancels_the_summary_that_is_being_written() {
        let mut context = ContextState::default();
        let cancel = CancellationToken::new();
        let message = std::future::pending().boxed().shared();
        context.set_pending_summary(PendingSummary {
            kept_from: 0,
            message,
            _cancel_on_drop: cancel.clone().drop_guard(),
        });
        assert_eq!(context.summary_progress(), SummaryProgress::Writing);

        context.forget_positions();
        assert!(cancel.is_cancelled());
        assert_eq!(context.summary_progress(), SummaryProgress::NotStarted);
    }
}
