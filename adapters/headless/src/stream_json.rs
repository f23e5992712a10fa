//! Translates a session's events into the objects of `--output-format stream-json`. Scripts rely on their keys.

use crush_domain::session::SessionId;
use crush_domain::session::message::{Delta, Message};
use crush_domain::turn::verify;
use crush_ports::protocol::{Activity, SessionEvent};
use serde_json::{Value, json};

use crate::answer::is_finished_reply;

/// The first object of a run.
pub(crate) fn start(session: &SessionId) -> Value {
    json!({"type": "start", "session_id": session})
}

/// The objects that stand for `event`. Most events have none.
pub(crate) fn objects(event: &SessionEvent) -> Vec<Value> {
    match event {
        SessionEvent::Delta { delta: Delta::Text(text), .. } => vec![json!({"type": "text_delta", "text": text})],
        SessionEvent::Delta { delta: Delta::Reasoning(text), .. } => {
            vec![json!({"type": "reasoning_delta", "text": text})]
        }
        SessionEvent::Message(reply) if is_finished_reply(reply) => reply_objects(reply),
        SessionEvent::Message(message) => tool_result_objects(message),
        SessionEvent::Activity(Activity::Retrying { retry, wait_ms, reason, .. }) => {
            vec![json!({"type": "retry", "attempt": retry, "wait_ms": wait_ms, "reason": reason})]
        }
        SessionEvent::Notice(text) => vec![json!({"type": "warning", "text": text})],
        _ => Vec::new(),
    }
}

/// One object for the reply's text, and one for each of its tool calls.
fn reply_objects(reply: &Message) -> Vec<Value> {
    let model = reply.model.as_ref().map(ToString::to_string);
    let mut objects = vec![json!({"type": "assistant", "text": reply.text(), "model": model})];
    for call in reply.tool_calls() {
        // Input that is not valid JSON is passed on as a string.
        let input = serde_json::from_str(&call.input).unwrap_or_else(|_| json!(call.input));
        objects.push(json!({"type": "tool_call", "id": call.id, "name": call.name, "input": input}));
    }
    objects
}

/// One object for each tool result in `message`, and one if it reports that the verify command failed.
fn tool_result_objects(message: &Message) -> Vec<Value> {
    let mut objects = Vec::new();
    for result in message.tool_results() {
        objects.push(json!({
            "type": "tool_result",
            "id": result.call_id,
            "name": result.name,
            "content": result.content,
            "is_error": result.is_error,
        }));
    }
    if let Some(notice) = verify::failure_notice_in(message) {
        objects.push(json!({"type": "check_failed", "text": notice}));
    }
    objects
}
