//! Compaction: making room in the model's context.
//!
//! Old tool output is pruned first, which replaces it with placeholders. When the context goes on filling, a summary
//! is written beside the turn, so that the user seldom has to wait for one. No stored message is ever changed.

use std::sync::Arc;

use crush_domain::context::compaction::Conversation;
use crush_domain::context::summary::SummaryAppendix;
use crush_domain::extension::hook::HookInput;
use crush_domain::failure::Failure;
use crush_domain::model::window::Window;
use crush_domain::session::message::{CompactionMark, Delta, Message};
use crush_domain::turn::{SummaryProgress, Turn};
use crush_ports::clock::Clock;
use crush_ports::protocol::Activity;
use crush_ports::store::Change;

use super::hooks::{TurnHooks, halted_by_hook};
use super::model::TurnModel;
use super::prompt::PromptBuilder;
use super::state::TurnState;
use super::summary::{SummaryResult, SummaryWriter};
use crate::session::timeline::Timeline;

/// Tells hooks that the summary was not asked for by the user.
const AUTOMATIC: &str = "auto";
const ON_REQUEST: &str = "manual";

pub(super) struct Compactor {
    pub state: Arc<TurnState>,
    pub model: TurnModel,
    pub prompt: PromptBuilder,
    pub writer: SummaryWriter,
    pub hooks: TurnHooks,
    pub timeline: Arc<Timeline>,
    pub clock: Arc<dyn Clock>,
}

impl Compactor {
    /// From now on, the tool output before this position is sent as placeholders.
    pub(super) fn prune(&self, position: usize) {
        self.state.session().state().context.prune_to(position);
    }

    /// Starts a summary in the background, unless a hook objects.
    pub(super) async fn prepare_summary(&self, turn: &mut Turn) -> Result<(), Failure> {
        let is_allowed = self.run_precompact_hooks(turn, AUTOMATIC, "").await;
        if !is_allowed {
            return Ok(());
        }
        let Some(model) = self.model.resolve().await? else { return Ok(()) };
        let pending = self.writer.start_in_background(model);
        self.state.session().state().context.set_pending_summary(pending);
        Ok(())
    }

    /// Waits for the summary from the background, and makes it the start of the context. It returns whether there was
    /// one. A summary that has failed stays recorded, so that no other is tried until one is needed.
    pub(super) async fn adopt_summary(&self) -> Result<bool, Failure> {
        let session = self.state.session();
        let (kept_from, pending, progress) = {
            let state = session.state();
            let Some(pending) = state.context.pending_summary() else { return Ok(false) };
            (pending.kept_from, pending.message.clone(), state.context.summary_progress())
        };
        let message = if progress == SummaryProgress::Writing {
            session.set_activity(Activity::Summarizing);
            self.state.cancel_token().run_until_cancelled(pending).await.flatten()
        } else {
            pending.await
        };
        let Some(message) = message else { return Ok(false) };
        let message = Message { created_at: session.now(), ..message };
        let summary = message.text().to_owned();
        let changes = self.summary_changes(message, kept_from, self.model.window()?).await;
        self.state.commit(changes).await?;
        self.hooks.run(HookInput::AfterSummary { trigger: AUTOMATIC, summary: &summary }).await;
        Ok(true)
    }

    /// Summarises now, because the context is full.
    pub(super) async fn summarize(&self, turn: &mut Turn) -> Result<(), Failure> {
        self.summarize_after_hooks(turn, AUTOMATIC, "").await
    }

    /// Summarises now, because the user has asked for it.
    pub(super) async fn summarize_on_request(&self, turn: &mut Turn, focus: &str) -> Result<(), Failure> {
        self.summarize_after_hooks(turn, ON_REQUEST, focus).await
    }

    async fn summarize_after_hooks(&self, turn: &mut Turn, trigger: &str, focus: &str) -> Result<(), Failure> {
        let is_allowed = self.run_precompact_hooks(turn, trigger, focus).await;
        if !is_allowed {
            return Ok(());
        }
        let Some(model) = self.model.resolve().await? else { return Ok(()) };
        let (message, request) = match self.writer.write_now(model, focus).await? {
            SummaryResult::Written { message, request } => (*message, request),
            SummaryResult::TurnEnds(outcome) => {
                turn.end(outcome);
                return Ok(());
            }
        };
        let window = self.model.window()?;
        let kept_from = self.state.session().state().conversation().kept_from(window);
        let summary = message.text().to_owned();
        let mut changes = self.summary_changes(message, kept_from, window).await;
        changes.push(request);
        turn.summarized();
        self.state.commit(changes).await?;
        self.hooks.run(HookInput::AfterSummary { trigger, summary: &summary }).await;
        Ok(())
    }

    /// Returns whether the hooks let a summary go ahead.
    async fn run_precompact_hooks(&self, turn: &mut Turn, trigger: &str, focus: &str) -> bool {
        let output = self.hooks.run(HookInput::BeforeSummary { trigger, focus }).await.combined;
        if output.halt {
            turn.end(halted_by_hook(&output));
        } else if output.blocks() {
            turn.forgo_summary();
            self.state.session().notice(format!("A hook held back the summary: {}", output.reason));
        }
        !output.blocks()
    }

    /// Returns the changes that make a summary the start of the context. The messages from `kept_from` on stay too.
    async fn summary_changes(&self, mut summary: Message, kept_from: usize, window: Window) -> Vec<Change> {
        summary.append(&Delta::Text(self.appendix(kept_from, window).await), self.clock.now());
        let pruned_to = self.state.session().state().context.pruned_to();
        if let Some(finish) = &mut summary.finish {
            finish.compaction = CompactionMark { pruned_to, kept_from: Some(kept_from) };
        }
        let id = summary.id.clone();
        let summary = Arc::new(summary);

        let mut messages = self.state.session().state().history.messages().to_vec();
        messages.push(summary.clone());
        let conversation = Conversation { messages: &messages, summary: Some(&id), pruned_to };
        let prompt_tokens = self.prompt.wanted(window).tokens() + conversation.tokens();
        vec![Change::Message(summary), Change::Summary(id), Change::Tokens { prompt: prompt_tokens, completion: 0 }]
    }

    /// What is added to the model's own words, so that it cannot be forgotten: the user's requests, the to-do list,
    /// the changed files and the hooks' context.
    async fn appendix(&self, kept_from: usize, window: Window) -> String {
        let session = self.state.session();
        let messages = session.state().history.messages().clone();
        let todos = session.state().history.session().todos.clone();
        // A summary is worth having even if the changed files cannot be listed.
        let changed_files = self.timeline.changed_paths(session.id(), &messages).await.unwrap_or_default();
        let can_recall = self.state.can_recall();
        let appendix = SummaryAppendix {
            messages: &messages,
            kept_from,
            todos: &todos,
            changed_files: &changed_files,
            can_recall,
        };
        let mut text = appendix.text(window);
        let from_hooks = self.hooks.run(HookInput::SessionStart { source: "compact" }).await.combined.context;
        if !from_hooks.is_empty() {
            text += &format!("\n\n## From the user's hooks\n\n{from_hooks}");
        }
        text
    }
}
