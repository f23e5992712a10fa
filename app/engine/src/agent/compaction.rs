//! Making room without making the user wait: placeholders first, then a summary that is written beside the turn.

use std::sync::Arc;

use crush_domain::context::history::{Content, Entry};
use crush_domain::context::summary::{self, Budget};
use crush_domain::extension::hook::HookInput;
use crush_domain::failure::Failure;
use crush_domain::model::GenerationParams;
use crush_domain::model::window::Window;
use crush_domain::session::message::{Finish, FinishReason, Message, Part, Role};
use crush_domain::turn::{Turn, TurnInputs};
use crush_ports::model::{ModelError, ModelRequest};
use crush_ports::protocol::{Activity, ClientKind};
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use super::Agent;
use crate::live::Preparation;
use crate::models::Bound;

impl Agent {
    /// Whether room was made. A summary that is still being written is waited for only if `is_needed`.
    pub(super) async fn makes_room(&self, turn: &mut Turn, now: TurnInputs, is_needed: bool) -> Result<bool, Failure> {
        let has_made_room =
            now.auto_summarize && (self.trims(now) || self.adopts_summary(now.window, is_needed).await?);
        if has_made_room && is_needed {
            turn.retry_request();
        }
        Ok(has_made_room)
    }

    fn trims(&self, now: TurnInputs) -> bool {
        let mut state = self.live.state();
        let Some(end) = state.context().next_trim(now.window, now.context_tokens) else { return false };
        state.trimmed = end;
        // Folders' instructions came with that output.
        state.visited.clear();
        true
    }

    pub(super) async fn adopts_summary(&self, window: Window, may_wait: bool) -> Result<bool, Failure> {
        let Some((kept_from, notes)) =
            self.live.state().preparation.as_ref().map(|it| (it.kept_from, it.notes.clone()))
        else {
            return Ok(false);
        };
        let mut ready = notes.clone().now_or_never();
        if ready.is_none() && may_wait {
            self.live.report(Activity::Summarizing);
            ready = self.cancel.run_until_cancelled(notes).await;
        }
        // One that failed stays, so that the next is not tried until it is needed.
        let Some(Some(notes)) = ready else { return Ok(false) };
        let changes = self.summary_changes(Message { created_at: self.live.now(), ..notes }, kept_from, window).await;
        self.commit(changes).await.map(|()| true)
    }

    /// Begins a summary if the window is filling. It outlasts the turn. A sub-agent ends too soon to gain by it.
    pub(super) async fn prepare_summary(&self, turn: &mut Turn, now: TurnInputs) -> Result<(), Failure> {
        let is_due =
            now.auto_summarize && now.window.is_filling(now.context_tokens) && self.live.state().has_new_steps();
        let is_free = self.child.is_none() && self.live.state().preparation.is_none() && turn.may_prepare_summary();
        // A script that only asks a question would exit before it is ready, and pay for it on every run.
        let is_at_work = self.live.state().messages.last().is_some_and(|last| last.role == Role::Tool);
        let will_last = is_at_work || self.patron.client_kind() != ClientKind::Script;
        if !is_due
            || !is_free
            || !will_last
            || !self.may_summarize(turn, HookInput::BeforeSummary { trigger: "auto" }).await
        {
            return Ok(());
        }
        let Some(bound) = self.bind().await? else { return Ok(()) };
        let (budget, agent, stop) = (Budget::of(bound.window()), self.clone(), self.shared.closing.child_token());
        let (transcript, kept_from) = (self.transcript(budget), self.live.state().context().kept_from(bound.window()));
        let stop_writing = stop.clone();
        let task =
            self.shared.tasks.spawn(async move { agent.write_notes(&bound, budget, transcript, &stop_writing).await });
        let notes = task.map(|outcome| outcome.ok().flatten()).boxed().shared();
        self.live.state().preparation = Some(Preparation { kept_from, notes, _stop: stop.drop_guard() });
        Ok(())
    }

    /// One try. If it fails, the summary is written in the turn, which has retries and fallbacks.
    async fn write_notes(
        &self,
        bound: &Bound,
        budget: Budget,
        transcript: String,
        stop: &CancellationToken,
    ) -> Option<Message> {
        let max_tokens = bound.tuning.max_tokens.map(|limit| limit.min(budget.reply_tokens));
        let request = ModelRequest {
            endpoint: &bound.endpoint,
            model: &bound.model,
            tuning: &GenerationParams { max_tokens, ..bound.tuning.clone() },
            system: summary::INSTRUCTIONS,
            tools: &[],
            history: &[Entry::User(vec![Content::Text(transcript.into())])],
            session: &self.live.id.hash(),
            one_off: true,
        };
        let text = match self.ask_aside(bound, &request, stop).await {
            Ok(text) => text?,
            Err(failure) => {
                tracing::warn!(error = %failure.message, "could not prepare a summary");
                return None;
            }
        };
        let finish = Some(Finish::new(FinishReason::EndTurn, self.shared.clock.now()));
        (!text.trim().is_empty()).then(|| Message {
            parts: vec![Part::Text(text)],
            finish,
            is_summary: true,
            ..self.blank_reply(bound)
        })
    }

    /// The messages as the next request holds them.
    pub(super) fn pruned(&self) -> Arc<Vec<Arc<Message>>> {
        let (can_recall, state) = (self.can_recall(), self.live.state());
        if state.trimmed == 0 { state.messages.clone() } else { state.context().pruned(can_recall).into() }
    }

    /// Takes note of a window that an overflow has shown to be smaller, and says whether it has.
    pub(super) async fn learns_window(&self, bound: &Bound, error: &ModelError, used: u64) -> bool {
        // That status is about bytes, as of one large image, so nothing can be guessed from it.
        let used = if error.status == Some(413) { 0 } else { used };
        let Some(Window(real)) = bound.window().after_overflow(&error.message, used) else { return false };
        self.root()
            .notice(format!("{} takes only about {real} tokens. That holds for a week, or until you remove windows.json from the state folder.", bound.name));
        self.shared.shrink_window(&bound.name, real).await;
        true
    }
}
