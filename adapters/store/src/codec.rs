//! Messages and to-do lists as the JSON that Go Crush keeps in its columns. No SQL is known here.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crush_domain::session::Todo;
use crush_domain::session::message::{
    Attachment, AttachmentContent, CompactionMark, Finish, FinishReason, Media, Message, Part, Reasoning,
    ReasoningSignature, Role, ShellCommand, ToolCall, ToolResult,
};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// Go Crush refuses a whole session over one type that it does not know, so what we add goes in
/// extra keys, which it ignores.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
enum Stored<'a> {
    Text {
        text: Text<'a>,
        /// Ours. Older releases of Go Crush refuse the type that newer ones have for it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        shell_command: Option<Box<ShellCommand>>,
    },
    Reasoning {
        thinking: Text<'a>,
        signature: Text<'a>,
        started_at: OrZero<i64>,
        finished_at: OrZero<i64>,
        /// Ours.
        #[serde(skip_serializing_if = "Option::is_none")]
        redacted: Option<Text<'a>>,
    },
    Binary {
        #[serde(rename = "Path")]
        path: Text<'a>,
        #[serde(rename = "MIMEType")]
        mime_type: Text<'a>,
        #[serde(rename = "Data")]
        data: Text<'a>,
        /// Ours, for text under a type such as `application/json`.
        is_text: Option<bool>,
    },
    ToolCall {
        id: Text<'a>,
        name: Text<'a>,
        input: Text<'a>,
        provider_executed: OrZero<bool>,
        finished: OrZero<bool>,
    },
    ToolResult {
        tool_call_id: Text<'a>,
        name: Text<'a>,
        content: Text<'a>,
        data: Text<'a>,
        mime_type: Text<'a>,
        metadata: Text<'a>,
        is_error: OrZero<bool>,
    },
    ShellCommand {
        command: Text<'a>,
        output: Text<'a>,
        exit_code: OrZero<i64>,
    },
    Finish {
        reason: Text<'a>,
        time: OrZero<i64>,
        #[serde(skip_serializing_if = "Text::is_empty")]
        message: Text<'a>,
        #[serde(skip_serializing_if = "Text::is_empty")]
        details: Text<'a>,
        /// Ours.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        horizon: Option<CompactionMark>,
    },
}

/// As in Go, a key that is missing or null has its type's zero value.
#[derive(Serialize)]
struct OrZero<T>(T);

impl<'de, T: Deserialize<'de> + Default> Deserialize<'de> for OrZero<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Option::deserialize(deserializer)?.unwrap_or_default()))
    }
}

type Text<'a> = OrZero<Cow<'a, str>>;

impl Text<'_> {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn take(self) -> String {
        self.0.into_owned()
    }
}

fn text(text: &str) -> Text<'_> {
    OrZero(text.into())
}

const ROLES: [(Role, &str); 4] =
    [(Role::User, "user"), (Role::Assistant, "assistant"), (Role::Tool, "tool"), (Role::System, "system")];

const REASONS: [(FinishReason, &str); 7] = [
    (FinishReason::EndTurn, "end_turn"),
    (FinishReason::EndTurn, "stop"),
    (FinishReason::ToolUse, "tool_use"),
    (FinishReason::MaxTokens, "max_tokens"),
    (FinishReason::Canceled, "canceled"),
    (FinishReason::Error, "error"),
    (FinishReason::ContentFilter, "content_filter"),
];

fn name_in<T: PartialEq>(table: &[(T, &'static str)], wanted: &T) -> &'static str {
    table.iter().find(|(value, _)| value == wanted).map_or("unknown", |(_, name)| name)
}

fn value_in<T: Copy>(table: &[(T, &str)], wanted: &str) -> Option<T> {
    table.iter().find(|(_, name)| *name == wanted).map(|(value, _)| *value)
}

pub(crate) fn encode_role(role: Role) -> &'static str {
    name_in(&ROLES, &role)
}

/// A role that we do not know is kept, but never sent to a model.
pub(crate) fn decode_role(name: &str) -> Role {
    value_in(&ROLES, name).unwrap_or(Role::System)
}

pub(crate) fn encode_parts(message: &Message) -> String {
    let finish = match (message.role, &message.finish) {
        (Role::Assistant, None) => None,
        (Role::Assistant, Some(finish)) => Some(Stored::Finish {
            reason: text(name_in(&REASONS, &finish.reason)),
            time: OrZero(finish.at),
            message: text(&finish.message),
            details: text(&finish.details),
            horizon: Some(finish.horizon).filter(|horizon| *horizon != CompactionMark::default()),
        }),
        _ => Some(Stored::Finish {
            reason: text("stop"),
            time: OrZero(0),
            message: text(""),
            details: text(""),
            horizon: None,
        }),
    };
    to_json(&message.parts.iter().map(encode_part).chain(finish).collect::<Vec<_>>())
}

fn encode_part(part: &Part) -> Stored<'_> {
    match part {
        Part::Text(body) => Stored::Text { text: text(body), shell_command: None },
        Part::Reasoning(block) => Stored::Reasoning {
            thinking: text(&block.text),
            signature: text(if let Some(ReasoningSignature::Signature(signature)) = &block.seal {
                signature
            } else {
                ""
            }),
            started_at: OrZero(block.started_at),
            finished_at: OrZero(block.finished_at),
            redacted: if let Some(ReasoningSignature::Redacted(data)) = &block.seal { Some(text(data)) } else { None },
        },
        Part::Attachment(Attachment { path, content }) => {
            let (mime_type, data, is_text) = match content {
                AttachmentContent::Text { mime_type, text } => (mime_type, BASE64_STANDARD.encode(text).into(), true),
                AttachmentContent::Media(media) => (&media.mime_type, media.base64.as_str().into(), false),
            };
            Stored::Binary { path: text(path), mime_type: text(mime_type), data: OrZero(data), is_text: Some(is_text) }
        }
        Part::ToolCall(call) => Stored::ToolCall {
            id: text(&call.id),
            name: text(&call.name),
            input: text(&call.input),
            provider_executed: OrZero(false),
            finished: OrZero(true),
        },
        Part::ToolResult(result) => Stored::ToolResult {
            tool_call_id: text(&result.call_id),
            name: text(&result.name),
            content: text(&result.content),
            data: text(result.media.as_ref().map_or("", |media| &media.base64)),
            mime_type: text(result.media.as_ref().map_or("", |media| &media.mime_type)),
            metadata: text(&result.metadata),
            is_error: OrZero(result.is_error),
        },
        Part::ShellCommand(run) => {
            Stored::Text { text: OrZero(run.as_text().into()), shell_command: Some(Box::new(run.clone())) }
        }
    }
}

/// Gives `message` the parts and the finish in `json`. A part that cannot be read is left out.
pub(crate) fn decode_parts(json: &str, message: &mut Message) {
    let stored = serde_json::from_str::<Vec<Stored<'_>>>(json).unwrap_or_else(|error| {
        tracing::debug!(id = message.id.0, column = error.column(), "a stored message has parts that cannot be read");
        let parts = serde_json::from_str::<Vec<&RawValue>>(json).unwrap_or_default();
        parts.iter().filter_map(|part| serde_json::from_str(part.get()).ok()).collect()
    });
    message.parts.reserve_exact(stored.len().saturating_sub(1));
    for part in stored {
        match part {
            Stored::Finish { reason, time, message: what, details, horizon } if message.role == Role::Assistant => {
                let reason = value_in(&REASONS, &reason.0).unwrap_or(FinishReason::Unknown);
                let horizon = horizon.unwrap_or_default();
                message.finish =
                    Some(Finish { reason, at: time.0, message: what.take(), details: details.take(), horizon });
            }
            part => message.parts.extend(decode_part(part)),
        }
    }
}

fn decode_part(part: Stored<'_>) -> Option<Part> {
    Some(match part {
        Stored::Text { shell_command: Some(run), .. } => Part::ShellCommand(*run),
        Stored::Text { text, .. } => Part::Text(text.take()),
        Stored::Reasoning { thinking, signature, started_at, finished_at, redacted } => {
            let signature = (!signature.is_empty()).then(|| ReasoningSignature::Signature(signature.take()));
            Part::Reasoning(Reasoning {
                text: thinking.take(),
                seal: redacted.map(|data| ReasoningSignature::Redacted(data.take())).or(signature),
                started_at: started_at.0,
                finished_at: finished_at.0,
            })
        }
        Stored::Binary { path, mime_type, data, is_text } => {
            let mime_type = mime_type.take();
            let content = if is_text.unwrap_or_else(|| mime_type.starts_with("text/")) {
                let bytes = BASE64_STANDARD.decode(&*data.0).ok()?;
                AttachmentContent::Text { mime_type, text: String::from_utf8_lossy(&bytes).into_owned() }
            } else {
                AttachmentContent::Media(Media { mime_type, base64: data.take() })
            };
            Part::Attachment(Attachment { path: path.take(), content })
        }
        Stored::ToolCall { provider_executed: OrZero(true), .. } | Stored::Finish { .. } => return None,
        Stored::ToolCall { id, name, input, .. } => {
            Part::ToolCall(ToolCall { id: id.take(), name: name.take(), input: input.take() })
        }
        Stored::ToolResult { tool_call_id, name, content, data, mime_type, metadata, is_error } => {
            Part::ToolResult(ToolResult {
                call_id: tool_call_id.take(),
                name: name.take(),
                content: content.take(),
                media: (!data.is_empty()).then(|| Media { mime_type: mime_type.take(), base64: data.take() }),
                metadata: metadata.take(),
                is_error: is_error.0,
            })
        }
        Stored::ShellCommand { command, output, exit_code } => {
            Part::ShellCommand(ShellCommand { command: command.take(), output: output.take(), exit_code: exit_code.0 })
        }
    })
}

pub(crate) fn encode_todos(todos: &[Todo]) -> Option<String> {
    (!todos.is_empty()).then(|| to_json(todos))
}

pub(crate) fn decode_todos(json: &str) -> Vec<Todo> {
    serde_json::from_str(json).unwrap_or_default()
}

fn to_json<T: Serialize>(items: &[T]) -> String {
    serde_json::to_string(items).expect("strings, integers and booleans always serialise")
}
