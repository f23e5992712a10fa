//! Turns a workspace's events into counts.

use std::collections::HashMap;

use crush_domain::session::message::{FinishReason, Message, Role};
use crush_domain::session::{Session, SessionId};
use crush_ports::protocol::{Event, SessionEvent, SessionView};
use tokio::time::Instant;

use crate::batch::{Batch, Labels, Metric};
use crate::labels;

/// Counts events into the current batch.
pub(crate) struct Meter {
    batch: Batch,
    sessions: HashMap<SessionId, SessionMeter>,
}

/// What must be remembered about one session from one event to the next.
#[derive(Default)]
struct SessionMeter {
    is_counted: bool,
    /// The session's total cost as it was last reported. Only the increase is counted.
    last_cost: Option<f64>,
    turn_started: Option<Instant>,
    /// The reply that has just ended. Its tokens and cost come in the next event.
    ended_reply: Option<EndedReply>,
}

struct EndedReply {
    model_labels: Labels,
    /// After a summary, the session's token counts give the size of what is left and not that of a request.
    is_summary: bool,
}

impl Meter {
    /// Starts with this run of the program already counted.
    pub(crate) fn new() -> Self {
        let mut batch = Batch::new();
        batch.record(Metric::Runs, Vec::new(), 1.0);
        Self { batch, sessions: HashMap::new() }
    }

    /// Returns what has been counted, and starts a new batch.
    pub(crate) fn take_batch(&mut self) -> Batch {
        std::mem::replace(&mut self.batch, Batch::new())
    }

    pub(crate) fn observe(&mut self, event: &Event, now: Instant) {
        match event {
            Event::SessionOpened(view) => {
                self.sessions.entry(view.session.id.clone()).or_default().record_opening(view, &mut self.batch);
            }
            // A sub-agent's cost is counted as part of its parent's.
            Event::Session { session, .. } if session.is_subagent() => {}
            Event::Session { session, event: SessionEvent::Deleted } => {
                self.sessions.remove(session);
            }
            // Deltas are the most frequent events, and hold nothing to count.
            Event::Session { event: SessionEvent::Delta { .. }, .. } => {}
            Event::Session { session, event } => {
                self.sessions.entry(session.clone()).or_default().observe(event, now, &mut self.batch);
            }
            _ => {}
        }
    }
}

impl SessionMeter {
    /// The session is opened at the start of every turn, and counted only the first time.
    fn record_opening(&mut self, view: &SessionView, batch: &mut Batch) {
        self.last_cost = Some(view.session.cost);
        if self.is_counted {
            return;
        }
        self.is_counted = true;
        // The snapshot already holds the prompt that started this turn.
        let prompt_count = view.messages.iter().filter(|message| message.role == Role::User).count();
        let kind = if prompt_count > 1 { "resumed" } else { "new" };
        batch.record(Metric::Sessions, vec![("kind", kind.into())], 1.0);
    }

    fn observe(&mut self, event: &SessionEvent, now: Instant, batch: &mut Batch) {
        let ended_reply = self.ended_reply.take();
        match event {
            SessionEvent::TurnStarted => self.turn_started = Some(now),
            SessionEvent::TurnEnded { outcome, .. } => {
                if let Some(started) = self.turn_started.take() {
                    let labels = vec![("outcome", labels::outcome(outcome).into())];
                    batch.record(Metric::TurnDuration, labels, (now - started).as_secs_f64());
                }
            }
            SessionEvent::Message(message) => self.record_message(message, batch),
            SessionEvent::Updated(session) => self.record_usage(session, ended_reply, batch),
            _ => {}
        }
    }

    fn record_message(&mut self, message: &Message, batch: &mut Batch) {
        if message.role == Role::User {
            batch.record(Metric::Prompts, Vec::new(), 1.0);
        }
        for result in message.tool_results() {
            let outcome = if result.is_error { "error" } else { "ok" };
            let labels = vec![("tool", labels::tool(&result.name).into()), ("outcome", outcome.into())];
            batch.record(Metric::ToolCalls, labels, 1.0);
        }
        if let Some(finish) = &message.finish
            && let Some(model) = &message.model
            && !matches!(finish.reason, FinishReason::Canceled | FinishReason::Error)
        {
            let model_labels = labels::model(model);
            batch.record(Metric::Replies, model_labels.clone(), 1.0);
            self.ended_reply = Some(EndedReply { model_labels, is_summary: message.is_summary });
        }
    }

    /// Counts the tokens of the reply that has just ended, and whatever the session's cost has grown by.
    fn record_usage(&mut self, session: &Session, ended_reply: Option<EndedReply>, batch: &mut Batch) {
        if let Some(reply) = &ended_reply
            && !reply.is_summary
        {
            for (kind, tokens) in [("input", session.prompt_tokens), ("output", session.completion_tokens)] {
                let mut labels = reply.model_labels.clone();
                labels.push(("kind", kind.into()));
                batch.record(Metric::Tokens, labels, tokens as f64);
            }
        }
        let Some(previous_cost) = self.last_cost.replace(session.cost) else { return };
        let spent = session.cost - previous_cost;
        if spent > 0.0 && spent.is_finite() {
            let labels = ended_reply.map(|reply| reply.model_labels).unwrap_or_default();
            batch.record(Metric::Cost, labels, spent);
        }
    }
}
