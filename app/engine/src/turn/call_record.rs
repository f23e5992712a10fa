//! The last stages of the tool pipeline: capping a result, masking its credentials, and turning it into changes to store.

use std::sync::Arc;

use crush_domain::extension::hook::HookResults;
use crush_domain::session::Timestamp;
use crush_domain::session::message::{Message, MessageId, Part, Role, ToolCall, ToolResult};
use crush_domain::text;
use crush_domain::tool::masking::Masker;
use crush_ports::store::Change;
use crush_ports::tool::{Effect, ToolError, ToolOutput};
use serde_json::Value;

use crate::new_id;

/// Bounds a text before it enters the history. NUL is replaced too, since some servers and databases refuse it.
pub(super) fn cap(mut text: String, max_bytes: usize) -> String {
    if text.len() > max_bytes {
        text = text::clip_middle(&text, max_bytes).into_owned();
        text += "\n(The result was too long. Ask for a narrower part to see the rest.)";
    }
    if text.contains('\0') { text.replace('\0', "␀") } else { text }
}

/// Returns the changes that store a call's result and what it did to the session. `hooks` ran before the call.
pub(super) fn changes_for(
    call: &ToolCall,
    result: Result<ToolOutput, ToolError>,
    hooks: &HookResults,
    masker: &Masker,
    at: Timestamp,
) -> Vec<Change> {
    tracing::debug!(tool = text::head(&call.name, 100), ok = result.is_ok(), "tool call");
    let is_error = result.is_err();
    let mut output = result.unwrap_or_else(|error| ToolOutput::new(error.0, Value::Null));
    if let Some(record) = hooks.record()
        && (output.metadata.is_null() || output.metadata.is_object())
    {
        output.metadata["hook"] = record;
    }
    masker.mask_in_place(&mut output.text);
    masker.mask_json(&mut output.metadata);

    let result = ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        content: output.text,
        media: output.media,
        metadata: if output.metadata.is_null() { String::new() } else { output.metadata.to_string() },
        is_error,
    };
    let message = Message::new(MessageId(new_id()), Role::Tool, vec![Part::ToolResult(result)], at);
    let mut changes = vec![Change::Message(Arc::new(message))];
    for effect in output.effects {
        changes.push(match effect {
            Effect::Seen(path, digest) => Change::Seen { path, digest, at },
            Effect::Edited(change) => Change::Edited { change, at },
            Effect::Todos(todos) => Change::Todos(todos),
        });
    }
    changes
}

#[cfg(test)]
mod tests {
    use crush_domain::secret::Secret;
    use crush_domain::session::SessionId;

    use super::*;

    #[test]
    fn a_credential_is_masked_in_the_text_and_in_the_metadata() {
        let key = "key-0123456789abcdef";
        let masker = Masker::new(&[Secret::new(key)], &SessionId("s".into()));
        let call = ToolCall { id: "c".into(), name: "bash".into(), input: "{}".into() };
        let output = ToolOutput::new(key, serde_json::json!({"output": key}));
        let stored = format!("{:?}", changes_for(&call, Ok(output), &HookResults::default(), &masker, 0));
        assert_eq!(stored.matches("[masked:").count(), 2);
        assert!(!stored.contains(key));
    }
}
