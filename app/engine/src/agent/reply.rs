//! Asking the model for its next step.

use std::sync::Arc;

use crush_domain::context::history::{self, Entry, Refused, Target};
use crush_domain::context::tokens;
use crush_domain::failure::Failure;
use crush_domain::model::cost::Usage;
use crush_domain::model::retry::ErrorKind;
use crush_domain::session::message::{Message, Role};
use crush_domain::turn::Turn;
use crush_ports::protocol::{ClientKind, SessionEvent};
use crush_ports::store::Change;

use super::briefing::Briefing;
use super::request::{Halt, Question};
use super::{Agent, errors};
use crate::lock;
use crate::models::Bound;

impl Agent {
    pub(super) async fn reply(&self, turn: &mut Turn) -> Result<(), Failure> {
        let Some(mut bound) = self.bind().await? else { return Ok(()) };
        let (mut blank, mut used) = (self.blank_reply(&bound), self.context_tokens(bound.window()));
        let mut failed = Vec::new();
        let answer = loop {
            match self.ask_with_history(&mut bound, &blank, &mut used).await {
                Err(Halt::Failed(error)) if self.fall_back((&mut bound, &mut blank), &error, &mut failed).await => {}
                answer => break answer,
            }
        };
        match answer {
            Ok((mut reply, usage)) => {
                reply.finish.iter_mut().for_each(|finish| finish.horizon.trimmed = self.live.state().trimmed);
                let guess = || Usage { input: used, output: tokens::message_tokens(&reply), ..Usage::default() };
                let reported = usage.filter(|usage| usage.prompt_tokens() > 0);
                let counted = reported.unwrap_or_else(guess);
                turn.replied(&reply, bound.window().is_full(counted.prompt_tokens()));
                let tokens = Change::Tokens { prompt: counted.prompt_tokens(), completion: counted.output };
                self.spend(|spent| match reported {
                    Some(usage) => spent.add_usage(usage),
                    None => spent.unreported_cost += counted.cost(&bound.model),
                });
                self.commit(vec![Change::Message(Arc::new(reply)), tokens, self.charge(&bound, usage)]).await?;
                if reported.is_none() {
                    self.live.emit(SessionEvent::TokensEstimated);
                }
                Ok(())
            }
            Err(Halt::Failed(error)) if error.kind == ErrorKind::ContextOverflow => {
                let failure = errors::explain(&error, &bound);
                let has_learned = self.learns_window(&bound, &error, used).await;
                if self.live.copy_draft().is_some() {
                    self.abandon(turn, &bound, blank, Halt::Failed(error)).await?;
                }
                turn.overflowed(failure);
                // With no history to drop, the request may still fit: the context files and the room for the reply
                // shrink with the window.
                let now = self.situation()?;
                match has_learned {
                    true if !now.has_history && self.context_tokens(now.window) < now.window.0 => turn.retry_request(),
                    true => turn.window_shrank(),
                    false => {}
                }
                Ok(())
            }
            Err(halt) => self.abandon(turn, &bound, blank, halt).await,
        }
    }

    /// Whether a script that was allowed to change things got its answer from a model that takes no tools.
    pub(super) fn lacked_tools(&self) -> bool {
        let Some(model) = self.live.state().model.clone() else { return false };
        self.patron.client_kind() == ClientKind::Script
            && lock(&self.shared.choice).toolless.contains(&model)
            && self.mode().allows_changes(&self.settings().rules)
    }

    /// If the provider refuses something in the history, asks again without it.
    async fn ask_with_history(
        &self,
        bound: &mut Bound,
        blank: &Message,
        used: &mut u64,
    ) -> Result<(Message, Option<Usage>), Halt> {
        let (messages, summary) = (self.pruned(), self.live.state().session.summary.clone());
        let Briefing { system, mut tools } = self.briefing(bound.window());
        loop {
            if lock(&self.shared.choice).toolless.contains(&bound.name) {
                tools.clear();
            }
            // It names the model, so it comes last and outside what is composed once.
            let can_commit = tools.iter().any(|tool| tool.name == "bash");
            let attribution =
                can_commit.then(|| self.shared.settings.settings().attribution.instructions(&bound.model.id));
            let system = format!("{system}{}", attribution.unwrap_or_default());
            let max_tokens = bound.window().reply_tokens(bound.tuning.max_tokens, *used);
            let (refused, api) = (self.live.state().refused, bound.endpoint.api(&bound.model.id));
            let target = Target { provider: &bound.name.provider, model: &bound.model, api, refused };
            let history = history::repair(&messages, summary.as_ref(), &target);
            let history = if tools.is_empty() { history::without_tools(history) } else { history };
            let question = Question { system: &system, tools: &tools, history: &history, max_tokens, blank };
            let answer = self.ask(bound, question).await;
            let Err(Halt::Failed(error)) = &answer else { return answer };
            let excess = tokens::excess(bound.window(), history::unanswered_prompts(&messages));
            let latest_prompt = messages.iter().rposition(|message| message.role == Role::User).unwrap_or(0);
            let (refused, what) = match error.kind {
                ErrorKind::ToolsRejected if !tools.is_empty() => {
                    lock(&self.shared.choice).toolless.insert(bound.name.clone());
                    self.live.notice(format!("{} takes no tools, so it can only talk: {}", bound.name, error.message));
                    continue;
                }
                ErrorKind::ImageRejected if history.iter().any(Entry::has_image) => {
                    (Refused { images: messages.len(), ..refused }, "an image")
                }
                ErrorKind::ReasoningRejected if history.iter().any(Entry::has_reasoning) => {
                    (Refused { reasoning: messages.len(), ..refused }, "earlier reasoning")
                }
                // A summary keeps unanswered prompts whole, so one that never fitted would block the session.
                ErrorKind::ContextOverflow if excess > 0 && refused.prompts < latest_prompt => {
                    *used = used.saturating_sub(excess);
                    (Refused { prompts: latest_prompt, ..refused }, "the full length of an earlier prompt")
                }
                _ => return answer,
            };
            self.live.state().refused = refused;
            self.live.notice(format!("The provider refused {what}; going on without it: {}", error.message));
        }
    }
}
