//! Having the model write a summary of the conversation: in the turn, with retries, or ahead of need beside it.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::context::history::{self, Content, Entry};
use crush_domain::context::summary::{self, Budget};
use crush_domain::failure::Failure;
use crush_domain::model::cache::Lifetime;
use crush_domain::model::cost::estimate_tokens;
use crush_domain::model::retry::{ErrorKind, Reduction};
use crush_domain::session::message::{Finish, FinishReason, Message, Part};
use crush_domain::session::request::{Purpose, RequestRecord};
use crush_domain::turn::Outcome;
use crush_ports::clock::Clock;
use crush_ports::model::ModelError;
use crush_ports::store::Change;
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use super::model_call::{ModelCall, Question, Reply, RequestContent, RequestError};
use super::model_repair::ModelRepair;
use super::prompt::PromptBuilder;
use super::side_request::{SideRequests, TextAnswer, TextRequest};
use super::spending::Spending;
use super::state::TurnState;
use crate::models::ResolvedModel;
use crate::session::context::PendingSummary;
use crate::session::draft::blank_reply;
use crate::tasks::Tasks;

/// The transcript is shortened at most this often. A provider's real window may be far smaller than the configured one.
const MAX_SHORTENINGS: u32 = 6;

#[derive(Clone)]
pub(super) struct SummaryWriter {
    pub state: Arc<TurnState>,
    pub prompt: PromptBuilder,
    pub call: ModelCall,
    pub repair: ModelRepair,
    pub side_requests: SideRequests,
    pub spending: Spending,
    pub clock: Arc<dyn Clock>,
    pub tasks: Tasks,
}

pub(super) enum SummaryResult {
    /// The summary and the record of its request, neither of which has been stored.
    Written { message: Box<Message>, request: Change },
    /// There is no summary, and the turn ends in this way.
    TurnEnds(Outcome),
}

impl SummaryWriter {
    /// Writes a summary while the user watches. `focus` says what it should dwell on, or is empty.
    pub(super) async fn write_now(&self, model: ResolvedModel, focus: &str) -> Result<SummaryResult, Failure> {
        let budget = Budget::of(model.window());
        let mut question = SummaryQuestion {
            writer: self,
            instructions: summary::instructions(&self.state.settings().prompt_overrides, focus),
            transcript: self.transcript(budget),
            budget,
            shortenings: 0,
        };
        let blank = self.blank_summary(&model);
        let mut exchange = self.call.begin(model, blank);
        let mut was_cut_before = false;
        let error = loop {
            let Reply { message, usage, .. } = match self.call.ask(&mut exchange, &mut question).await {
                Ok(reply) => reply,
                Err(error) => break error,
            };
            let mut record = question.record(&exchange.model);
            let reason = message.finish.as_ref().map_or(FinishReason::Unknown, |finish| finish.reason);
            let Some(fault) = fault_of(message.text(), reason) else {
                record.reply = Some(message.id.clone());
                let request = self.spending.charge(&exchange.model, usage, record);
                return Ok(SummaryResult::Written { message: Box::new(message), request });
            };
            self.state.commit(vec![self.spending.charge(&exchange.model, usage, record)]).await?;
            if reason != FinishReason::MaxTokens || was_cut_before {
                let message = format!("the summary {fault}, so the conversation stays as it is");
                break RequestError::Failed(ModelError::new(ErrorKind::Server, message));
            }
            was_cut_before = true;
            question.instructions += &summary::demand_for_brevity(question.budget);
        };
        Ok(SummaryResult::TurnEnds(self.call.give_up(&exchange, error).await?))
    }

    /// Starts a summary in the background, where it may outlast the turn. It gets one attempt. If that fails, the
    /// summary is written in the turn once it is needed.
    pub(super) fn start_in_background(&self, model: ResolvedModel) -> PendingSummary {
        let budget = Budget::of(model.window());
        let transcript = self.transcript(budget);
        let kept_from = self.state.session().state().conversation().kept_from(model.window());
        let cancel = self.tasks.cancellation_token();
        let cancel_on_drop = cancel.clone().drop_guard();
        let this = self.clone();
        let task = self.tasks.spawn(async move { this.write_once(&model, budget, &transcript, &cancel).await });
        let message = task.map(|joined| joined.ok().flatten()).boxed().shared();
        PendingSummary { kept_from, message, _cancel_on_drop: cancel_on_drop }
    }

    async fn write_once(
        &self,
        model: &ResolvedModel,
        budget: Budget,
        transcript: &str,
        cancel: &CancellationToken,
    ) -> Option<Message> {
        let params = summary::params(&model.model, model.params.clone(), budget);
        let blank = self.blank_summary(model);
        let mut record = RequestRecord::new(blank.created_at, model.name.clone(), Purpose::Summary);
        record.reply = Some(blank.id.clone());
        let instructions = &summary::instructions(&self.state.settings().prompt_overrides, "");
        let request = TextRequest { model, params, instructions, text: transcript, record };
        let TextAnswer { text, reason } = match self.side_requests.complete_text(request, cancel).await {
            Ok(answer) => answer?,
            Err(failure) => {
                tracing::warn!(error = %failure.message, "could not prepare a summary");
                return None;
            }
        };
        if let Some(fault) = fault_of(&text, reason) {
            tracing::warn!("the summary that was prepared {fault}");
            return None;
        }
        let finish = Some(Finish::new(FinishReason::EndTurn, self.clock.now()));
        Some(Message { parts: vec![Part::Text(text)], finish, ..blank })
    }

    fn blank_summary(&self, model: &ResolvedModel) -> Message {
        Message { is_summary: true, ..blank_reply(self.state.session(), &model.name) }
    }

    /// The text to summarise. It covers the turns that stay too, since Go Crush reads nothing before a summary.
    fn transcript(&self, budget: Budget) -> String {
        let messages = self.prompt.messages();
        let last_summary = self.state.session().state().history.session().summary.clone();
        let in_context = history::in_context(&messages, last_summary.as_ref()).map(|(_, message)| message);
        summary::transcript(in_context, budget.transcript_bytes)
    }
}

/// Says why a summary cannot take the place of the conversation, if it cannot.
fn fault_of(text: &str, reason: FinishReason) -> Option<&'static str> {
    match reason {
        FinishReason::MaxTokens => Some("was cut off at the output limit"),
        FinishReason::ContentFilter => Some("was stopped by the content filter"),
        _ if text.trim().is_empty() => Some("came back empty"),
        _ => None,
    }
}

struct SummaryQuestion<'a> {
    writer: &'a SummaryWriter,
    instructions: String,
    transcript: String,
    budget: Budget,
    shortenings: u32,
}

impl SummaryQuestion<'_> {
    fn set_budget(&mut self, budget: Budget) {
        self.budget = budget;
        self.transcript = self.writer.transcript(budget);
    }
}

#[async_trait]
impl Question for SummaryQuestion<'_> {
    fn content<'a>(&'a self, model: &'a ResolvedModel) -> RequestContent<'a> {
        RequestContent {
            system: self.instructions.clone(),
            tools: &[],
            deferred_tools: &[],
            history: vec![Entry::User(vec![Content::Text(self.transcript.as_str().into())])],
            params: summary::params(&model.model, model.params.clone(), self.budget),
            cache_lifetime: Lifetime::Short,
            extensions: self.writer.state.extensions_for_one_off(model),
        }
    }

    fn record(&self, model: &ResolvedModel) -> RequestRecord {
        RequestRecord::new(self.writer.clock.now(), model.name.clone(), Purpose::Summary)
    }

    fn possible_reductions(&self, _: &ModelError, _: &ResolvedModel) -> Vec<Reduction> {
        if self.shortenings < MAX_SHORTENINGS { vec![Reduction::Shorten] } else { Vec::new() }
    }

    async fn reduce(&mut self, _: Reduction, error: &ModelError, model: &ResolvedModel) {
        self.writer.repair.record_window(model, error, estimate_tokens(self.transcript.len())).await;
        self.shortenings += 1;
        self.set_budget(self.budget.after_overflow(self.transcript.len()));
    }

    fn adapt_to(&mut self, model: &ResolvedModel) {
        self.set_budget(Budget::of(model.window()));
    }
}
