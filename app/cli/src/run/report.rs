//! A run as JSON. Its keys are public interface.

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::SessionId;
use crush_domain::session::message::{Delta, FinishReason, Message, Role};
use crush_domain::turn::limits::Spent;
use crush_domain::turn::verification;
use crush_ports::protocol::{Activity, SessionEvent};
use serde_json::{Value, json};

use super::args::Format;
use crate::status::Status;

/// What is known of a run so far.
#[derive(Default)]
pub(crate) struct Report {
    pub session: Option<SessionId>,
    /// The text of the latest whole reply.
    pub answer: String,
    pub structured: Option<Value>,
    pub spent: Spent,
    /// Why it has not ended well.
    pub failure: Option<Failure>,
}

impl Report {
    /// Tells the user too.
    pub(crate) fn fail(&mut self, status: Status, failure: Failure) -> Status {
        status.because(self.failure.insert(failure))
    }

    /// The last line, unless the format is text.
    pub(crate) fn result(&self, format: Format, status: Status) -> Option<String> {
        let stop_reason = match (status, self.failure.as_ref().map(|failure| failure.kind)) {
            (Status::Done, _) => json!("end_turn"),
            (Status::Signalled(_), _) => json!("interrupted"),
            (_, Some(Kind::Stop(stop))) => json!(stop),
            (Status::Stopped, _) => json!("stopped"),
            _ => json!("error"),
        };
        let Spent { steps, usage, cost, .. } = self.spent;
        let mut result = json!({
            "type": "result",
            "session_id": self.session,
            "result": self.structured.as_ref().map_or_else(|| self.answer.clone(), Value::to_string),
            "stop_reason": stop_reason,
            "is_error": status != Status::Done,
            "steps": steps,
            "cost": cost,
            "usage": {"input": usage.input, "output": usage.output, "cache_read": usage.cache_read, "cache_write": usage.cache_write},
        });
        self.structured.iter().for_each(|value| result["structured_output"] = value.clone());
        self.failure.iter().for_each(|it| result["error"] = json!({"message": it.message, "hint": it.hint}));
        (format != Format::Text).then(|| line(&result))
    }
}

/// Escaped where a terminal would obey it.
pub(super) fn line(value: &Value) -> String {
    crate::commands::output::json_line(value) + "\n"
}

pub(super) fn is_answer(message: &Message) -> bool {
    let is_whole =
        message.finish.as_ref().is_some_and(|end| !matches!(end.reason, FinishReason::Error | FinishReason::Canceled));
    message.role == Role::Assistant && is_whole && !message.is_summary
}

/// The lines of `stream-json` that an event gives.
pub(super) fn events(event: &SessionEvent) -> Vec<Value> {
    match event {
        SessionEvent::Delta { delta: Delta::Text(text), .. } => vec![json!({"type": "text_delta", "text": text})],
        SessionEvent::Delta { delta: Delta::Reasoning(text), .. } => {
            vec![json!({"type": "reasoning_delta", "text": text})]
        }
        SessionEvent::Message(reply) if is_answer(reply) => {
            let calls = reply.tool_calls().map(|call| {
                let input = serde_json::from_str(&call.input).unwrap_or_else(|_| json!(call.input));
                json!({"type": "tool_call", "id": call.id, "name": call.name, "input": input})
            });
            let model = reply.model.as_ref().map(ToString::to_string);
            std::iter::once(json!({"type": "assistant", "text": reply.text(), "model": model})).chain(calls).collect()
        }
        SessionEvent::Message(message) => {
            let results = message.tool_results().map(|it| {
                json!({"type": "tool_result", "id": it.call_id, "name": it.name, "content": it.content, "is_error": it.is_error})
            });
            results
                .chain(verification::feedback_in(message).map(|text| json!({"type": "check_failed", "text": text})))
                .collect()
        }
        SessionEvent::Activity(Activity::Retrying { retry, wait_ms, reason, .. }) => {
            vec![json!({"type": "retry", "attempt": retry, "wait_ms": wait_ms, "reason": reason})]
        }
        SessionEvent::Notice(text) => vec![json!({"type": "warning", "text": text})],
        _ => Vec::new(),
    }
}
