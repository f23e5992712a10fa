//! Events into counts.

use std::collections::HashMap;

use crush_domain::session::message::{FinishReason, Message, Role};
use crush_domain::session::{Session, SessionId};
use crush_ports::protocol::{Event, SessionEvent, SessionView};
use tokio::time::Instant;

use crate::batch::{Batch, Labels, Metric};
use crate::labels;

pub(crate) struct Meter {
    batch: Batch,
    sessions: HashMap<SessionId, SessionMeter>,
}

#[derive(Default)]
struct SessionMeter {
    is_counted: bool,
    /// The running total, as last heard.
    cost: Option<f64>,
    turn_started: Option<Instant>,
    /// The reply that has just ended. Its tokens and cost come in the next event.
    reply: Option<Reply>,
}

struct Reply {
    by: Labels,
    /// After a summary, the session's counts are the size of what is left, not those of a request.
    has_tokens: bool,
}

impl Meter {
    pub(crate) fn new() -> Self {
        let mut batch = Batch::new();
        batch.record(Metric::Runs, Vec::new(), 1.0);
        Self { batch, sessions: HashMap::new() }
    }

    pub(crate) fn take(&mut self) -> Batch {
        std::mem::replace(&mut self.batch, Batch::new())
    }

    pub(crate) fn observe(&mut self, event: &Event, now: Instant) {
        match event {
            Event::SessionOpened(view) => {
                self.sessions.entry(view.session.id.clone()).or_default().opened(view, &mut self.batch);
            }
            // Its cost is counted in its parent's.
            Event::Session { session, .. } if session.is_of_a_sub_agent() => {}
            Event::Session { session, event: SessionEvent::Deleted } => drop(self.sessions.remove(session)),
            Event::Session { event: SessionEvent::Delta { .. }, .. } => {}
            Event::Session { session, event } => {
                self.sessions.entry(session.clone()).or_default().follow(event, now, &mut self.batch);
            }
            _ => {}
        }
    }
}

impl SessionMeter {
    fn opened(&mut self, view: &SessionView, batch: &mut Batch) {
        self.cost = Some(view.session.cost);
        if !std::mem::replace(&mut self.is_counted, true) {
            let is_resumed = view.messages.iter().filter(|message| message.role == Role::User).nth(1).is_some();
            batch.record(Metric::Sessions, vec![("kind", if is_resumed { "resumed" } else { "new" }.into())], 1.0);
        }
    }

    fn follow(&mut self, event: &SessionEvent, now: Instant, batch: &mut Batch) {
        let reply = self.reply.take();
        match event {
            SessionEvent::TurnStarted => self.turn_started = Some(now),
            SessionEvent::TurnEnded { outcome, .. } => {
                if let Some(started) = self.turn_started.take() {
                    let outcome = vec![("outcome", labels::outcome(outcome).into())];
                    batch.record(Metric::TurnDuration, outcome, (now - started).as_secs_f64());
                }
            }
            SessionEvent::Message(message) => self.message(message, batch),
            SessionEvent::Updated(session) => self.updated(session, reply, batch),
            _ => {}
        }
    }

    fn message(&mut self, message: &Message, batch: &mut Batch) {
        if message.role == Role::User {
            batch.record(Metric::Prompts, Vec::new(), 1.0);
        }
        for result in message.tool_results() {
            let outcome = if result.is_error { "error" } else { "ok" };
            let labels = vec![("tool", labels::tool(&result.name).into()), ("outcome", outcome.into())];
            batch.record(Metric::ToolCalls, labels, 1.0);
        }
        if let (Some(finish), Some(model)) = (&message.finish, &message.model)
            && !matches!(finish.reason, FinishReason::Canceled | FinishReason::Error)
        {
            let by = labels::model(model);
            batch.record(Metric::Replies, by.clone(), 1.0);
            self.reply = Some(Reply { by, has_tokens: !message.is_summary });
        }
    }

    fn updated(&mut self, session: &Session, reply: Option<Reply>, batch: &mut Batch) {
        if let Some(Reply { by, has_tokens: true }) = &reply {
            for (kind, tokens) in [("input", session.prompt_tokens), ("output", session.completion_tokens)] {
                batch.record(Metric::Tokens, [&by[..], &[("kind", kind.into())]].concat(), tokens as f64);
            }
        }
        let spent = self.cost.replace(session.cost).map_or(0.0, |before| session.cost - before);
        if spent > 0.0 && spent.is_finite() {
            batch.record(Metric::Cost, reply.map(|reply| reply.by).unwrap_or_default(), spent);
        }
    }
}
