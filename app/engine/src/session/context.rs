//! What a session's next request depends on besides its messages: pruning, a pending summary and loaded tools.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::context::{compaction, prefix};
use crush_domain::model::ModelRef;
use crush_domain::model::window::Window;
use crush_domain::session::message::Message;
use crush_domain::session::sent::{Refused, Section};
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
    /// What a model's provider has rejected in this conversation, and is therefore left out for that model.
    refused: Option<(ModelRef, Refused)>,
    /// The deferred tools that the model has loaded with `tool_search`.
    loaded_tools: HashSet<String>,
    /// The skills and the context files, as they were read and cut to fit a window.
    project_sections: Option<(Window, Vec<Section>)>,
    /// The state of the repository when the latest prefix was made.
    git_status: Option<Section>,
    /// The folders whose instructions the model has been given, and the conditional rules and skills likewise.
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

    pub(crate) fn refused(&self, model: &ModelRef) -> Refused {
        match &self.refused {
            Some((refused_by, refused)) if refused_by == model => refused.clone(),
            _ => Refused::default(),
        }
    }

    pub(crate) fn set_refused(&mut self, model: ModelRef, refused: Refused) {
        self.refused = Some((model, refused));
    }

    pub(crate) fn has_loaded_tool(&self, name: &str) -> bool {
        self.loaded_tools.contains(name)
    }

    /// Returns the sections that were made for this window, if there are any.
    pub(crate) fn project_sections(&self, window: Window) -> Option<Vec<Section>> {
        let (made_for, sections) = self.project_sections.as_ref()?;
        if *made_for == window { Some(sections.clone()) } else { None }
    }

    pub(crate) fn set_project_sections(&mut self, window: Window, sections: Vec<Section>) {
        self.project_sections = Some((window, sections));
    }

    pub(crate) fn git_status(&self) -> Option<Section> {
        self.git_status.clone()
    }

    pub(crate) fn set_git_status(&mut self, section: Section) {
        self.git_status = Some(section);
    }

    /// Records a visit to a folder, and returns whether it is the first.
    pub(crate) fn record_folder_visit(&mut self, folder: &Path) -> bool {
        self.visited_folders.insert(folder.to_owned())
    }

    /// Records that the model is given the rule or the skill at `path`, and returns whether it is the first time.
    pub(crate) fn record_instructions(&mut self, path: &Path) -> bool {
        self.visited_folders.insert(path.to_owned())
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
        self.refused = prefix::last_refused(messages);
        self.loaded_tools = messages.iter().flat_map(|message| deferral::loaded_by(message)).collect();
    }

    /// Forgets what counts positions in the conversation or stands for earlier messages, as after an undo.
    pub(super) fn forget_positions(&mut self) {
        self.pending_summary = None;
        self.visited_folders.clear();
        self.recalled_failures.clear();
    }

    pub(super) fn message_added(&mut self, message: &Message) {
        if let Some((model, sent)) = message.model.as_ref().zip(message.sent()) {
            self.refused = Some((model.clone(), sent.refused.clone()));
        }
        self.loaded_tools.extend(deferral::loaded_by(message));
    }

    pub(super) fn summary_adopted(&mut self) {
        self.project_sections = None;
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
