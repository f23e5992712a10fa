//! One request to a model, streamed into the session's draft and retried while that may help.

use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::cost::Usage;
use crush_domain::failure::Failure;
use crush_domain::history::Entry;
use crush_domain::message::{Finish, FinishReason, Message, MessageId, Role};
use crush_domain::model::Tuning;
use crush_domain::retry::{self, ErrorKind};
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
        let answered = self.cancel.run_until_cancelled(self.persist(bound, &question)).await;
        let (reason, usage) = answered.ok_or(Halt::Cancelled)?.map_err(Halt::Failed)?;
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

    async fn persist(
        &self,
        bound: &mut Bound,
        question: &Question<'_>,
    ) -> Result<(FinishReason, Option<Usage>), ModelError> {
        let (mut retry, mut may_refresh, mut may_sign_in) = (0, true, true);
        loop {
            self.live.restart_draft(question.blank);
            let error = match self.attempt(bound, question).await {
                Ok(finished) => return Ok(finished),
                Err(error) => error,
            };
            if error.kind == ErrorKind::Unauthorized
                && ((take(&mut may_refresh) && self.refresh_key(bound).await)
                    || (take(&mut may_sign_in) && self.sign_in(bound).await))
            {
                continue;
            }
            retry += 1;
            let jitter = f64::from(uuid::Uuid::new_v4().as_bytes()[0]) / 255.0;
            let Some(pause) = retry::pause(error.kind, retry, error.retry_after, jitter) else { return Err(error) };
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
    ) -> Result<(FinishReason, Option<Usage>), ModelError> {
        let Question { system, tools, history, max_tokens, blank } = *question;
        self.live.report(if blank.is_summary { Activity::Summarizing } else { Activity::AskingModel });
        let request = ModelRequest {
            endpoint: &bound.endpoint,
            model: &bound.model,
            tuning: &Tuning { max_tokens, ..bound.tuning.clone() },
            system,
            tools,
            history,
            session: &self.live.id.hash(),
            one_off: blank.is_summary,
        };
        let patience = self.shared.config.settings().idle_timeout;
        let stalled = |_| ModelError::new(ErrorKind::Stalled, format!("nothing arrived for {} s", patience.as_secs()));
        let mut stream = timeout(patience, self.shared.models.stream(&request)).await.map_err(stalled)??;
        self.name_session(&bound.name);

        let mut saved_at = Instant::now();
        loop {
            let cut = || ModelError::new(ErrorKind::Interrupted, "the stream ended early");
            match timeout(patience, stream.next()).await.map_err(stalled)?.ok_or_else(cut)?? {
                ModelEvent::Delta(delta) => {
                    self.live.extend_draft(blank, delta);
                    if saved_at.elapsed() >= SAVE_EVERY {
                        self.live.save_draft();
                        saved_at = Instant::now();
                    }
                }
                ModelEvent::Seal(seal) => {
                    self.live.draft(blank, |draft| draft.seal_reasoning(seal, self.shared.clock.now()))
                }
                ModelEvent::CallStarted(tool) => self.live.report(Activity::WritingCall { tool }),
                ModelEvent::Call(call) => self.live.draft(blank, |draft| draft.add_call(call, new_id)),
                ModelEvent::Notice(text) if self.live.state().remarks.insert(text.clone()) => self.live.notice(text),
                ModelEvent::Notice(_) | ModelEvent::Usage(_) | ModelEvent::Alive => {}
                ModelEvent::Finished { reason, usage } => return Ok((reason, usage)),
            }
        }
    }
}
