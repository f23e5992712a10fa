//! The step that asks the model what to do next, and stores its reply.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::context::history::{self, Entry, Target};
use crush_domain::context::tokens;
use crush_domain::failure::Failure;
use crush_domain::model::cost::Usage;
use crush_domain::model::retry::{ErrorKind, Reduction};
use crush_domain::session::message::{Message, MessageId, Role};
use crush_domain::turn::Turn;
use crush_ports::model::ModelError;
use crush_ports::protocol::SessionEvent;
use crush_ports::store::Change;

use super::model::TurnModel;
use super::model_call::{Exchange, ModelCall, Question, Reply, RequestContent, RequestError};
use super::model_repair::ModelRepair;
use super::prompt::{PromptBuilder, PromptPrefix};
use super::provider_errors::explain;
use super::spending::Spending;
use super::state::TurnState;
use crate::models::{ModelResolver, ResolvedModel};
use crate::session::draft::blank_reply;

pub(super) struct Replier {
    pub state: Arc<TurnState>,
    pub model: TurnModel,
    pub models: Arc<ModelResolver>,
    pub prompt: PromptBuilder,
    pub call: ModelCall,
    pub repair: ModelRepair,
    pub spending: Spending,
}

impl Replier {
    pub(super) async fn ask_model(&self, turn: &mut Turn) -> Result<(), Failure> {
        self.spending.count_step();
        let Some(model) = self.model.resolve().await? else { return Ok(()) };
        let mut question = NextStep::new(&self.state, &self.models, &self.prompt, &model);
        let blank = blank_reply(self.state.session(), &model.name);
        let mut exchange = self.call.begin(model, blank);

        let result = self.call.ask(&mut exchange, &mut question).await;
        let request_tokens = question.tokens;
        // The question shares the session's messages, which would have to be copied to add one while it lives.
        drop(question);
        match result {
            Ok(reply) => self.store_reply(turn, &exchange.model, reply, request_tokens).await,
            Err(RequestError::Failed(error)) if error.kind == ErrorKind::ContextOverflow => {
                self.handle_overflow(turn, &exchange, error, request_tokens).await
            }
            Err(error) => {
                turn.end(self.call.give_up(&exchange, error).await?);
                Ok(())
            }
        }
    }

    async fn store_reply(
        &self,
        turn: &mut Turn,
        model: &ResolvedModel,
        reply: Reply,
        request_tokens: u64,
    ) -> Result<(), Failure> {
        let Reply { mut message, usage } = reply;
        if let Some(finish) = &mut message.finish {
            finish.compaction.pruned_to = self.state.session().state().context.pruned_to();
        }
        let reported = usage.filter(|usage| usage.prompt_tokens() > 0);
        let counted = match reported {
            Some(reported) => {
                self.spending.count_tokens(reported);
                reported
            }
            None => {
                let estimate =
                    Usage { input: request_tokens, output: tokens::message_tokens(&message), ..Usage::default() };
                self.spending.count_estimate(model, estimate);
                estimate
            }
        };
        turn.replied(&message, model.window().is_full(counted.prompt_tokens()));
        let tokens = Change::Tokens { prompt: counted.prompt_tokens(), completion: counted.output };
        let cost = self.spending.charge(model, usage);
        self.state.commit(vec![Change::Message(Arc::new(message)), tokens, cost]).await?;
        if reported.is_none() {
            self.state.session().emit(SessionEvent::TokensEstimated);
        }
        Ok(())
    }

    /// The provider has said that the request does not fit. The turn then compacts, tries again or ends.
    async fn handle_overflow(
        &self,
        turn: &mut Turn,
        exchange: &Exchange,
        error: ModelError,
        request_tokens: u64,
    ) -> Result<(), Failure> {
        turn.overflowed(explain(&error, &exchange.model));
        let has_shrunk = self.repair.record_window(&exchange.model, &error, request_tokens).await;
        if exchange.draft.has_started() {
            // Clients have seen a part of the reply, so it is stored, although the turn goes on.
            self.call.give_up(exchange, RequestError::Failed(error)).await?;
        }
        if !has_shrunk {
            return Ok(());
        }
        // Even with no history to drop, the request may fit now, since the context files and the room for the reply
        // shrink with the window.
        let window = self.model.window()?;
        let has_history = self.state.session().state().history.context_has_steps();
        if !has_history && self.prompt.context_tokens(window) < window.0 {
            turn.retry_request();
        } else {
            turn.window_shrank();
        }
        Ok(())
    }
}

/// The request for a turn's next step: the prefix and the whole conversation.
struct NextStep<'a> {
    state: &'a TurnState,
    models: &'a ModelResolver,
    prompt: &'a PromptBuilder,
    prefix: PromptPrefix,
    messages: Arc<Vec<Arc<Message>>>,
    summary: Option<MessageId>,
    /// An estimate of the request's size.
    tokens: u64,
}

impl<'a> NextStep<'a> {
    fn new(state: &'a TurnState, models: &'a ModelResolver, prompt: &'a PromptBuilder, model: &ResolvedModel) -> Self {
        let summary = state.session().state().history.session().summary.clone();
        Self {
            state,
            models,
            prompt,
            tokens: prompt.context_tokens(model.window()),
            prefix: prompt.prefix(model.window()),
            messages: prompt.messages(),
            summary,
        }
    }

    fn latest_prompt_position(&self) -> usize {
        self.messages.iter().rposition(|message| message.role == Role::User).unwrap_or(0)
    }

    /// By how many tokens the earlier prompts that were never answered are too long for the model.
    fn excess_prompt_tokens(&self, model: &ResolvedModel) -> u64 {
        tokens::excess(model.window(), history::unanswered_prompts(&self.messages))
    }
}

#[async_trait]
impl Question for NextStep<'_> {
    fn content<'a>(&'a self, model: &'a ResolvedModel) -> RequestContent<'a> {
        let tools: &[_] = if self.models.takes_tools(&model.name) { &self.prefix.tools } else { &[] };
        let mut system = self.prefix.system.clone();
        // The attribution of commits names the model, so it comes last and outside the part that is composed once.
        if tools.iter().any(|tool| tool.name == "bash") {
            system += &self.state.settings().attribution.instructions(&model.model.id);
        }
        let target = Target {
            provider: &model.name.provider,
            model: &model.model,
            api: model.endpoint.api(&model.model.id),
            refused: self.state.session().state().context.refused(),
        };
        let mut history = history::repair(&self.messages, self.summary.as_ref(), &target);
        if tools.is_empty() {
            history = history::without_tools(history);
        }
        let max_tokens = model.window().reply_tokens(model.params.max_tokens, self.tokens);
        RequestContent { system, tools, history, max_tokens }
    }

    fn possible_reductions(&self, model: &ResolvedModel) -> Vec<Reduction> {
        let content = self.content(model);
        let mut reductions = Vec::new();
        if !content.tools.is_empty() {
            reductions.push(Reduction::DropTools);
        }
        if content.history.iter().any(Entry::has_image) {
            reductions.push(Reduction::DropImages);
        }
        if content.history.iter().any(Entry::has_reasoning) {
            reductions.push(Reduction::DropReasoning);
        }
        // A summary keeps unanswered prompts whole, so one that never fitted would block the session for good.
        let shortened_to = self.state.session().state().context.refused().prompts;
        if self.excess_prompt_tokens(model) > 0 && shortened_to < self.latest_prompt_position() {
            reductions.push(Reduction::Shorten);
        }
        reductions
    }

    async fn reduce(&mut self, reduction: Reduction, error: &ModelError, model: &ResolvedModel) {
        let session = self.state.session();
        let mut refused = session.state().context.refused();
        let left_out = match reduction {
            Reduction::DropTools => {
                self.models.record_tools_rejected(&model.name);
                session.notice(format!("{} takes no tools, so it can only talk: {}", model.name, error.message));
                return;
            }
            Reduction::DropImages => {
                refused.images = self.messages.len();
                "an image"
            }
            Reduction::DropReasoning => {
                refused.reasoning = self.messages.len();
                "earlier reasoning"
            }
            Reduction::Shorten => {
                refused.prompts = self.latest_prompt_position();
                self.tokens = self.tokens.saturating_sub(self.excess_prompt_tokens(model));
                "the full length of an earlier prompt"
            }
        };
        session.state().context.set_refused(refused);
        session.notice(format!("The provider refused {left_out}; going on without it: {}", error.message));
    }

    fn adapt_to(&mut self, model: &ResolvedModel) {
        self.prefix = self.prompt.prefix(model.window());
    }
}
