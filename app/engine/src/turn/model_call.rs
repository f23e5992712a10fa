//! The one retry loop. It sends a request until it gets a reply, and after each error does what [`Recovery`] says.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::context::history::Entry;
use crush_domain::context::tokens;
use crush_domain::failure::Failure;
use crush_domain::model::GenerationParams;
use crush_domain::model::cache::Lifetime;
use crush_domain::model::cost::Usage;
use crush_domain::model::family::Extensions;
use crush_domain::model::retry::{Recovery, RecoveryStep, Reduction};
use crush_domain::session::message::{Finish, FinishReason, Message};
use crush_domain::session::request::{Purpose, RequestRecord};
use crush_domain::session::sent::{Block, ToolDefinition};
use crush_domain::turn::Outcome;
use crush_ports::clock::Clock;
use crush_ports::model::{ModelError, ModelRequest};
use crush_ports::protocol::Activity;
use crush_ports::store::{Change, SessionStore};

use super::model_repair::ModelRepair;
use super::prompt::PromptBuilder;
use super::provider_errors::explain;
use super::spending::Spending;
use super::state::TurnState;
use super::stream::{ReplyStream, StreamFacts};
use super::title::TitleWriter;
use crate::models::ResolvedModel;
use crate::services::Services;
use crate::session::draft::Draft;

/// What to ask a model: a turn's next step, or a summary.
#[async_trait]
pub(super) trait Question: Send + Sync {
    /// Builds the request for one attempt.
    fn content<'a>(&'a self, model: &'a ResolvedModel) -> RequestContent<'a>;

    /// The record of an attempt, without its usage and cost.
    fn record(&self, model: &ResolvedModel) -> RequestRecord;

    /// The ways in which the request could be made smaller or simpler, should the provider refuse it.
    fn possible_reductions(&self, error: &ModelError, model: &ResolvedModel) -> Vec<Reduction>;

    /// Applies one of those to the next attempt.
    async fn reduce(&mut self, reduction: Reduction, error: &ModelError, model: &ResolvedModel);

    /// Adapts the request to a fallback model, whose window may differ.
    fn adapt_to(&mut self, model: &ResolvedModel);
}

pub(super) struct RequestContent<'a> {
    pub system: String,
    pub tools: &'a [ToolDefinition],
    pub deferred_tools: &'a [ToolDefinition],
    pub history: Vec<Entry<'a>>,
    pub params: GenerationParams,
    pub cache_lifetime: Lifetime,
    pub extensions: Extensions,
}

/// A request in progress, with the model that it goes to and the reply that it fills.
pub(super) struct Exchange {
    pub model: ResolvedModel,
    pub draft: Draft,
    /// What the latest attempt has reported. Its usage is taken when it is charged.
    facts: StreamFacts,
    /// The costs of the attempts that gave no reply. They are stored when the loop ends.
    wasted_costs: Vec<Change>,
}

/// A complete reply, which has been neither stored nor charged yet.
pub(super) struct Reply {
    pub message: Message,
    pub usage: Option<Usage>,
    /// The order of the reply's blocks, if it is not the usual one.
    pub blocks: Vec<Block>,
}

/// Why a request gave no reply.
pub(super) enum RequestError {
    Cancelled,
    Failed(ModelError),
    /// The attempts so far have used up what the client may spend.
    OverLimit(Failure),
}

#[derive(Clone)]
pub(super) struct ModelCall {
    state: Arc<TurnState>,
    stream: ReplyStream,
    repair: ModelRepair,
    prompt: PromptBuilder,
    spending: Spending,
    titles: TitleWriter,
    store: Arc<dyn SessionStore>,
    clock: Arc<dyn Clock>,
}

impl ModelCall {
    pub(super) fn new(
        services: &Services,
        state: Arc<TurnState>,
        repair: ModelRepair,
        prompt: PromptBuilder,
        spending: Spending,
        titles: TitleWriter,
    ) -> Self {
        let stream = ReplyStream::new(state.clone(), services.models.clone());
        Self {
            state,
            stream,
            repair,
            prompt,
            spending,
            titles,
            store: services.store.clone(),
            clock: services.clock.clone(),
        }
    }

    /// Prepares a request to `model`, whose reply fills `blank`.
    pub(super) fn begin(&self, model: ResolvedModel, blank: Message) -> Exchange {
        let draft = Draft::new(self.state.session().clone(), self.store.clone(), self.clock.clone(), blank);
        Exchange { model, draft, facts: StreamFacts::default(), wasted_costs: Vec::new() }
    }

    /// Gets the model's reply to a question. Afterwards, `exchange` may name another model than before.
    pub(super) async fn ask(
        &self,
        exchange: &mut Exchange,
        question: &mut dyn Question,
    ) -> Result<Reply, RequestError> {
        let result =
            match self.state.cancel_token().run_until_cancelled(self.send_with_retries(exchange, question)).await {
                Some(result) => result,
                None => {
                    self.charge_failed_attempt(exchange, question);
                    Err(RequestError::Cancelled)
                }
            };
        self.store_wasted_costs(exchange).await;
        let mut reason = result?;

        let mut message = exchange.draft.message();
        if message.tool_calls().next().is_some() {
            reason = FinishReason::ToolUse;
        }
        let StreamFacts { usage, order, refusal, .. } = std::mem::take(&mut exchange.facts);
        message.finish = Some(Finish { message: refusal, ..Finish::new(reason, self.clock.now()) });
        Ok(Reply { message, usage, blocks: order.finish() })
    }

    /// Stores what there is of a reply that will not be finished, and returns how the turn ends because of that.
    pub(super) async fn give_up(&self, exchange: &Exchange, error: RequestError) -> Result<Outcome, Failure> {
        let mut finish = Finish::new(FinishReason::Canceled, self.clock.now());
        let outcome = match error {
            RequestError::Cancelled => Outcome::Cancelled,
            RequestError::OverLimit(failure) => Outcome::Stopped(failure),
            RequestError::Failed(error) => {
                self.state.record_provider_error(error.kind);
                let failure = explain(&error, &exchange.model);
                finish.reason = FinishReason::Error;
                finish.message = failure.message.clone();
                finish.details = failure.hint.clone().unwrap_or_default();
                Outcome::Failed(failure)
            }
        };
        let message = Message { finish: Some(finish), ..exchange.draft.message_without_calls() };
        self.state.session().commit(vec![Change::Message(Arc::new(message))]).await?;
        Ok(outcome)
    }

    async fn send_with_retries(
        &self,
        exchange: &mut Exchange,
        question: &mut dyn Question,
    ) -> Result<FinishReason, RequestError> {
        let mut recovery = Recovery::default();
        loop {
            self.spending.check_cost().map_err(RequestError::OverLimit)?;
            match self.attempt(exchange, question).await {
                Ok(reason) => return Ok(reason),
                Err(error) => {
                    self.charge_failed_attempt(exchange, question);
                    self.recover(&mut recovery, error, exchange, question).await?;
                }
            }
        }
    }

    async fn attempt(&self, exchange: &mut Exchange, question: &dyn Question) -> Result<FinishReason, ModelError> {
        let Exchange { model, draft, facts, .. } = exchange;
        let session = self.state.session();
        draft.restart();
        *facts = StreamFacts::default();
        session.set_activity(if draft.is_summary() { Activity::Summarizing } else { Activity::AskingModel });
        let content = question.content(model);
        let request = ModelRequest {
            endpoint: &model.endpoint,
            model: &model.model,
            params: &content.params,
            system: &content.system,
            tools: content.tools,
            deferred_tools: content.deferred_tools,
            history: &content.history,
            session: &session.id().hash(),
            one_off: draft.is_summary(),
            cache_lifetime: content.cache_lifetime,
            extensions: content.extensions,
        };
        let stream = self.stream.open(&request).await?;
        facts.was_accepted = true;
        self.titles.start_if_needed(&model.name);
        self.stream.read(stream, draft, facts).await
    }

    /// Takes the steps that `recovery` names until one makes another attempt worthwhile, or fails if none does.
    async fn recover(
        &self,
        recovery: &mut Recovery,
        error: ModelError,
        exchange: &mut Exchange,
        question: &mut dyn Question,
    ) -> Result<(), RequestError> {
        let reductions = question.possible_reductions(&error, &exchange.model);
        loop {
            let has_helped = match recovery.next_step(error.kind, error.retry_after, &reductions, random_fraction()) {
                RecoveryStep::RefreshKey => self.repair.refresh_key(&mut exchange.model).await,
                RecoveryStep::SignIn => self.repair.sign_in(&mut exchange.model).await,
                RecoveryStep::Wait { retry, pause } => return self.wait(retry, pause, &error, &exchange.model).await,
                RecoveryStep::Reduce(reduction) => {
                    question.reduce(reduction, &error, &exchange.model).await;
                    true
                }
                RecoveryStep::FallBack => {
                    let failed = recovery.record_failed_model(exchange.model.name.clone());
                    let Some(fallback) = self.repair.switch_to_fallback(&exchange.model, &error, failed).await else {
                        return Err(RequestError::Failed(error));
                    };
                    exchange.draft.restart_with(&fallback.name);
                    question.adapt_to(&fallback);
                    exchange.model = fallback;
                    true
                }
                RecoveryStep::GiveUp => return Err(RequestError::Failed(error)),
            };
            if has_helped {
                return Ok(());
            }
        }
    }

    async fn wait(
        &self,
        retry: u32,
        pause: Duration,
        error: &ModelError,
        model: &ResolvedModel,
    ) -> Result<(), RequestError> {
        // There is no point in waiting for a retry that may not be paid for.
        self.spending.check_cost().map_err(RequestError::OverLimit)?;
        let reason = explain(error, model).message;
        tracing::warn!(model = %model.name, retry, error = %reason, "retrying a request");
        let max_retries = error.kind.max_retries();
        let wait_ms = pause.as_millis() as u64;
        self.state.session().set_activity(Activity::Retrying { retry, max_retries, wait_ms, reason });
        tokio::time::sleep(pause).await;
        Ok(())
    }

    /// A provider bills a request that was cut or cancelled, so it is charged for what it had reported. If that is
    /// nothing, the bill still lists it.
    fn charge_failed_attempt(&self, exchange: &mut Exchange, question: &dyn Question) {
        let StreamFacts { usage, was_accepted, .. } = std::mem::take(&mut exchange.facts);
        if !was_accepted {
            return;
        }
        let record = RequestRecord { purpose: Purpose::FailedAttempt, ..question.record(&exchange.model) };
        let partial = exchange.draft.message();
        if let Some(usage) = usage {
            self.spending.count_tokens(usage);
        } else if !partial.parts.is_empty() {
            let input = self.prompt.context_tokens(exchange.model.window());
            let estimate = Usage { input, output: tokens::message_tokens(&partial), ..Usage::default() };
            self.spending.count_estimate(&exchange.model, estimate);
        }
        exchange.wasted_costs.push(self.spending.charge(&exchange.model, usage, record));
    }

    async fn store_wasted_costs(&self, exchange: &mut Exchange) {
        let costs = std::mem::take(&mut exchange.wasted_costs);
        if costs.is_empty() {
            return;
        }
        if let Err(failure) = self.state.commit(costs).await {
            // The turn's next write fails in the same way, and ends the turn.
            tracing::warn!(error = %failure.message, "could not store the cost of a request");
        }
    }
}

/// A random number from 0 to 1.
fn random_fraction() -> f64 {
    f64::from(uuid::Uuid::new_v4().as_bytes()[0]) / 255.0
}
