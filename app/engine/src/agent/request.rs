//! One request to a model, streamed into the session's draft and retried while that may help.

use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::context::history::Entry;
use crush_domain::context::tokens;
use crush_domain::failure::Failure;
use crush_domain::model::GenerationParams;
use crush_domain::model::cost::Usage;
use crush_domain::model::retry::{self, ErrorKind};
use crush_domain::session::message::{Finish, FinishReason, Message, MessageId, Role};
use crush_domain::turn::{Outcome, Turn};
use crush_ports::model::{ModelError, ModelEvent, ModelRequest};
use crush_ports::protocol::Activity;
use crush_ports::store::Change;
use crush_ports::tool::ToolSpec;
use futures_util::StreamExt;
use tokio::time::{Instant, sleep, timeout};

use super::{Agent, errors};
use crate::models::Bound;
use crate::new_id;

/// A crash loses at most this much of a reply.
const SAVE_EVERY: Duration = Duration::from_secs(2);

pub(super) struct Question<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub history: &'a [Entry<'a>],
    pub max_tokens: Option<u64>,
    /// The empty message that the reply fills.
    pub blank: &'a Message,
}

pub(super) enum Halt {
    Cancelled,
    Failed(ModelError),
    /// The attempts so far have used up what the client may spend.
    OverLimit(Failure),
}

/// What the attempts at one request have cost, when they gave no reply.
#[derive(Default)]
struct Unanswered {
    /// The counts that the attempt in progress has reported.
    usage: Option<Usage>,
    /// The costs of earlier attempts, which are not stored yet.
    costs: Vec<Change>,
}

impl Agent {
    pub(super) fn blank_reply(&self, bound: &Bound) -> Message {
        let blank = Message::new(MessageId(new_id()), Role::Assistant, Vec::new(), self.live.now());
        Message { model: Some(bound.name.clone()), ..blank }
    }

    /// Returns the finished reply, not yet stored.
    pub(super) async fn ask(
        &self,
        bound: &mut Bound,
        question: Question<'_>,
    ) -> Result<(Message, Option<Usage>), Halt> {
        let mut unanswered = Unanswered::default();
        let answered = self.cancel.run_until_cancelled(self.persist(bound, &question, &mut unanswered)).await;
        if answered.is_none() {
            self.charge_attempt(bound, &mut unanswered);
        }
        if !unanswered.costs.is_empty()
            && let Err(failure) = self.commit(unanswered.costs).await
        {
            // The turn's next write fails in the same way, and ends it.
            tracing::warn!(error = %failure.message, "could not store the cost of a request");
        }
        let (reason, usage) = answered.ok_or(Halt::Cancelled)??;
        let reply = self.live.copy_draft().unwrap_or_else(|| question.blank.clone());
        let reason = if reply.tool_calls().next().is_some() { FinishReason::ToolUse } else { reason };
        Ok((Message { finish: Some(Finish::new(reason, self.shared.clock.now())), ..reply }, usage))
    }

    /// Stores what there is of a reply that will not be finished, and ends the turn.
    pub(super) async fn abandon(
        &self,
        turn: &mut Turn,
        bound: &Bound,
        blank: Message,
        halt: Halt,
    ) -> Result<(), Failure> {
        let (now, draft) = (self.shared.clock.now(), self.live.unfinished_draft());
        let (finish, outcome) = match halt {
            Halt::Cancelled => (Finish::new(FinishReason::Canceled, now), Outcome::Cancelled),
            Halt::OverLimit(failure) => (Finish::new(FinishReason::Canceled, now), Outcome::Stopped(failure)),
            Halt::Failed(error) => {
                let failure = errors::explain(&error, bound);
                let (message, details) = (failure.message.clone(), failure.hint.clone().unwrap_or_default());
                (Finish { message, details, ..Finish::new(FinishReason::Error, now) }, Outcome::Failed(failure))
            }
        };
        turn.end(outcome);
        let reply = Message { finish: Some(finish), ..draft.unwrap_or(blank) };
        self.live.commit(vec![Change::Message(Arc::new(reply))]).await
    }

    /// A provider bills a request that was cut or cancelled, so it is charged for what it had reported.
    fn charge_attempt(&self, bound: &Bound, unanswered: &mut Unanswered) {
        if let Some(usage) = unanswered.usage.take() {
            self.spend(|spent| spent.add_usage(usage));
            unanswered.costs.push(self.charge(bound, Some(usage)));
        } else if let Some(draft) = self.live.copy_draft().filter(|draft| !draft.parts.is_empty()) {
            let input = self.context_tokens(bound.window());
            let guess = Usage { input, output: tokens::message_tokens(&draft), ..Usage::default() };
            self.spend(|spent| spent.unreported_cost += guess.cost(&bound.model));
        }
    }

    async fn persist(
        &self,
        bound: &mut Bound,
        question: &Question<'_>,
        unanswered: &mut Unanswered,
    ) -> Result<(FinishReason, Option<Usage>), Halt> {
        let (mut retry, mut may_refresh, mut may_sign_in) = (0, true, true);
        loop {
            self.check_cost().map_err(Halt::OverLimit)?;
            self.live.restart_draft(question.blank);
            let error = match self.attempt(bound, question, &mut unanswered.usage).await {
                Ok((reason, usage)) => return Ok((reason, usage.or(unanswered.usage))),
                Err(error) => error,
            };
            self.charge_attempt(bound, unanswered);
            if error.kind == ErrorKind::Unauthorized
                && ((take(&mut may_refresh) && self.refresh_key(bound).await)
                    || (take(&mut may_sign_in) && self.sign_in(bound).await))
            {
                continue;
            }
            retry += 1;
            let jitter = f64::from(uuid::Uuid::new_v4().as_bytes()[0]) / 255.0;
            let Some(pause) = retry::pause(error.kind, retry, error.retry_after, jitter) else {
                return Err(Halt::Failed(error));
            };
            self.check_cost().map_err(Halt::OverLimit)?;
            let (max_retries, reason) = (error.kind.max_retries(), errors::explain(&error, bound).message);
            tracing::warn!(model = %bound.name, retry, error = %reason, "retrying a request");
            self.live.report(Activity::Retrying { retry, max_retries, wait_ms: pause.as_millis() as u64, reason });
            sleep(pause).await;
        }
    }

    async fn attempt(
        &self,
        bound: &Bound,
        question: &Question<'_>,
        reported: &mut Option<Usage>,
    ) -> Result<(FinishReason, Option<Usage>), ModelError> {
        let Question { system, tools, history, max_tokens, blank } = *question;
        self.live.report(if blank.is_summary { Activity::Summarizing } else { Activity::AskingModel });
        let request = ModelRequest {
            endpoint: &bound.endpoint,
            model: &bound.model,
            tuning: &GenerationParams { max_tokens, ..bound.tuning.clone() },
            system,
            tools,
            history,
            session: &self.live.id.hash(),
            one_off: blank.is_summary,
        };
        let patience = self.shared.settings.settings().idle_timeout;
        let stalled = || ModelError::new(ErrorKind::Stalled, format!("nothing arrived for {} s", patience.as_secs()));
        let mut stream = timeout(patience, self.shared.models.stream(&request)).await.map_err(|_| stalled())??;
        self.name_session(&bound.name);

        let mut last_event_at = Instant::now();
        let mut unsaved_since: Option<Instant> = None;
        loop {
            if unsaved_since.is_some_and(|since| since.elapsed() >= SAVE_EVERY) {
                self.live.save_draft();
                unsaved_since = None;
            }
            let until_stalled = patience.saturating_sub(last_event_at.elapsed());
            let until_save = unsaved_since.map_or(Duration::MAX, |since| SAVE_EVERY.saturating_sub(since.elapsed()));
            let event = match timeout(until_stalled.min(until_save), stream.next()).await {
                Ok(Some(event)) => event?,
                Ok(None) => return Err(ModelError::new(ErrorKind::Interrupted, "the stream ended early")),
                Err(_) if until_save < until_stalled => continue,
                Err(_) => return Err(stalled()),
            };
            last_event_at = Instant::now();
            match event {
                ModelEvent::Delta(delta) => {
                    self.live.extend_draft(blank, delta);
                    unsaved_since.get_or_insert(last_event_at);
                }
                ModelEvent::Usage(usage) => *reported = Some(usage),
                ModelEvent::ReasoningSignature(seal) => {
                    self.live.draft(blank, |draft| draft.sign_reasoning(seal, self.shared.clock.now()))
                }
                ModelEvent::CallStarted(tool) => self.live.report(Activity::WritingCall { tool }),
                ModelEvent::Call(call) => self.live.draft(blank, |draft| draft.add_call(call, new_id)),
                ModelEvent::Notice(text) if self.live.state().remarks.insert(text.clone()) => self.live.notice(text),
                ModelEvent::Notice(_) | ModelEvent::Alive => {}
                ModelEvent::Finished { reason, usage } => return Ok((reason, usage)),
            }
        }
    }
}
