//! The step that asks the model what to do next, and stores its reply.

use std::sync::Arc;

use crush_domain::context::tokens;
use crush_domain::failure::Failure;
use crush_domain::model::cost::Usage;
use crush_domain::model::retry::ErrorKind;
use crush_domain::session::message::FinishReason;
use crush_domain::session::sent::Sent;
use crush_domain::turn::Turn;
use crush_ports::model::ModelError;
use crush_ports::protocol::SessionEvent;
use crush_ports::store::Change;

use super::model::TurnModel;
use super::model_call::{Exchange, ModelCall, Reply, RequestError};
use super::model_repair::ModelRepair;
use super::next_step::{NextStep, StepRecords};
use super::prompt::PromptBuilder;
use super::provider_errors::explain;
use super::spending::Spending;
use super::state::TurnState;
use super::tool_planner::ToolPlanner;
use crate::models::{ModelResolver, ResolvedModel};
use crate::session::draft::blank_reply;

pub(super) struct Replier {
    pub state: Arc<TurnState>,
    pub model: TurnModel,
    pub models: Arc<ModelResolver>,
    pub prompt: PromptBuilder,
    pub planner: ToolPlanner,
    pub call: ModelCall,
    pub repair: ModelRepair,
    pub spending: Spending,
}

impl Replier {
    pub(super) async fn ask_model(&self, turn: &mut Turn) -> Result<(), Failure> {
        self.spending.count_step();
        let Some(model) = self.model.resolve().await? else { return Ok(()) };
        self.prompt.read_git_status().await;
        let mut question = NextStep::new(&self.state, &self.models, &self.prompt, &model);
        let blank = blank_reply(self.state.session(), &model.name);
        let mut exchange = self.call.begin(model, blank);

        let result = self.call.ask(&mut exchange, &mut question).await;
        // The question shares the session's messages, which would have to be copied to add one while it lives.
        let records = question.into_records(&exchange.model);
        let request_tokens = records.sent.tokens;
        match result {
            Ok(reply) => self.store_reply(turn, &exchange.model, reply, records).await,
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
        records: StepRecords,
    ) -> Result<(), Failure> {
        let Reply { mut message, usage, blocks } = reply;
        let StepRecords { sent, mut request } = records;
        let reported = usage.filter(|usage| usage.prompt_tokens() > 0);
        let counted = match reported {
            Some(reported) => {
                self.spending.count_tokens(reported);
                reported
            }
            None => {
                let estimate =
                    Usage { input: sent.tokens, output: tokens::message_tokens(&message), ..Usage::default() };
                self.spending.count_estimate(model, estimate);
                estimate
            }
        };
        let written_calls = self.planner.repair_calls(&mut message).await;
        if let Some(finish) = &mut message.finish {
            finish.compaction.pruned_to = self.state.session().state().context.pruned_to();
            finish.sent = Some(Box::new(Sent { tokens: counted.context_tokens(), blocks, written_calls, ..sent }));
            if finish.reason == FinishReason::ContentFilter {
                finish.details = self.advice_after_refusal(model);
            }
        }
        turn.replied(&message, model.window().is_full(counted.context_tokens()));
        let tokens = Change::Tokens { prompt: counted.context_tokens(), completion: counted.output };
        request.reply = Some(message.id.clone());
        let request = self.spending.charge(model, usage, request);
        self.state.commit(vec![Change::Message(Arc::new(message)), tokens, request]).await?;
        if reported.is_none() {
            self.state.session().emit(SessionEvent::TokensEstimated);
        }
        Ok(())
    }

    /// The session is not moved by itself, since the user may not want to send a refused request anywhere else.
    fn advice_after_refusal(&self, model: &ResolvedModel) -> String {
        let settings = self.state.settings();
        match settings.models.fallback_models.iter().find(|name| **name != model.name.to_string()) {
            Some(fallback) => format!("reword the request, or switch to your fallback model {fallback}"),
            None => "reword the request or switch model".to_owned(),
        }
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
        let model = self.model.current()?;
        let has_history = self.state.session().state().history.context_has_steps();
        if !has_history && self.prompt.context_tokens(model.window()) < model.capacity().0 {
            turn.retry_request();
        } else {
            turn.window_shrank();
        }
        Ok(())
    }
}
