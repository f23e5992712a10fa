//! Converts messages and to-do lists to and from the JSON that Go Crush keeps in its columns. Both databases use it, so
//! it knows no SQL.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crush_domain::session::Todo;
use crush_domain::session::message::{
    Attachment, AttachmentContent, CompactionMark, Finish, FinishReason, Media, Message, Part, Reasoning,
    ReasoningSignature, Role, ShellCommand, ToolCall, ToolResult,
};
use crush_domain::session::sent::Sent;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// One part of a message as it is stored.
///
/// Go Crush refuses a whole session over one type that it does not know. So what we add goes in extra keys, which it
/// ignores.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
enum StoredPart<'a> {
    Text {
        text: Text<'a>,
        /// We add this key for a command that the user ran. Newer releases of Go Crush have a type for that, but older
        /// ones refuse it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        shell_command: Option<Box<ShellCommand>>,
    },
    Reasoning {
        thinking: Text<'a>,
        signature: Text<'a>,
        started_at: OrZero<i64>,
        finished_at: OrZero<i64>,
        /// We add this key for reasoning that the provider has encrypted.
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
        /// We add this key, since text can have a type such as `application/json`.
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
    /// Only Go Crush writes this type.
    ShellCommand {
        command: Text<'a>,
        output: Text<'a>,
        exit_code: OrZero<i64>,
    },
    /// This is the last part of every message but an unfinished reply.
    Finish {
        reason: Text<'a>,
        time: OrZero<i64>,
        #[serde(skip_serializing_if = "Text::is_empty")]
        message: Text<'a>,
        #[serde(skip_serializing_if = "Text::is_empty")]
        details: Text<'a>,
        /// We add this key, which says how far old tool output had been pruned.
        #[serde(rename = "horizon", default, skip_serializing_if = "Option::is_none")]
        compaction_mark: Option<CompactionMark>,
        /// We add this key, which says what the request for the reply held.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        sent: Option<Box<Sent>>,
    },
}

/// A value that, as in Go, is its type's zero value if its key is missing or null.
#[derive(Serialize)]
struct OrZero<T>(T);

impl<'de, T: Deserialize<'de> + Default> Deserialize<'de> for OrZero<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Option::deserialize(deserializer)?.unwrap_or_default()))
    }
}

/// A stored string, which borrows from the message while that is encoded.
type Text<'a> = OrZero<Cow<'a, str>>;

impl Text<'_> {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn into_string(self) -> String {
        self.0.into_owned()
    }
}

/// Borrows a string for encoding.
fn text(text: &str) -> Text<'_> {
    OrZero(text.into())
}

const ROLES: [(Role, &str); 4] =
    [(Role::User, "user"), (Role::Assistant, "assistant"), (Role::Tool, "tool"), (Role::System, "system")];

/// A reason is written under the first of its names.
const FINISH_REASONS: [(FinishReason, &str); 7] = [
    (FinishReason::EndTurn, "end_turn"),
    (FinishReason::EndTurn, "stop"),
    (FinishReason::ToolUse, "tool_use"),
    (FinishReason::MaxTokens, "max_tokens"),
    (FinishReason::Canceled, "canceled"),
    (FinishReason::Error, "error"),
    (FinishReason::ContentFilter, "content_filter"),
];

/// Returns the stored name of a value, or `unknown` if the table has none for it.
fn name_in<T: PartialEq>(table: &[(T, &'static str)], wanted: &T) -> &'static str {
    table.iter().find(|(value, _)| value == wanted).map_or("unknown", |(_, name)| name)
}

/// Returns the value that a stored name stands for.
fn value_in<T: Copy>(table: &[(T, &str)], wanted: &str) -> Option<T> {
    table.iter().find(|(_, name)| *name == wanted).map(|(value, _)| *value)
}

pub(crate) fn encode_role(role: Role) -> &'static str {
    name_in(&ROLES, &role)
}

/// Reads a role that we do not know as `System`, so that its message is kept but never sent to a model.
pub(crate) fn decode_role(name: &str) -> Role {
    value_in(&ROLES, name).unwrap_or(Role::System)
}

/// Returns the message's parts as a JSON list, which ends with how the message finished.
pub(crate) fn encode_parts(message: &Message) -> String {
    let mut parts = Vec::with_capacity(message.parts.len() + 1);
    parts.extend(message.parts.iter().map(encode_part));
    if message.role != Role::Assistant {
        parts.push(finish_of_non_reply());
    } else if let Some(finish) = &message.finish {
        parts.push(encode_finish(finish));
    }
    to_json(&parts)
}

fn encode_finish(finish: &Finish) -> StoredPart<'_> {
    StoredPart::Finish {
        reason: text(name_in(&FINISH_REASONS, &finish.reason)),
        time: OrZero(finish.at),
        message: text(&finish.message),
        details: text(&finish.details),
        compaction_mark: if finish.compaction == CompactionMark::default() { None } else { Some(finish.compaction) },
        sent: finish.sent.clone(),
    }
}

/// Go Crush ends every message that is not a reply with this part.
fn finish_of_non_reply() -> StoredPart<'static> {
    StoredPart::Finish {
        reason: text("stop"),
        time: OrZero(0),
        message: text(""),
        details: text(""),
        compaction_mark: None,
        sent: None,
    }
}

fn encode_part(part: &Part) -> StoredPart<'_> {
    match part {
        Part::Text(body) => StoredPart::Text { text: text(body), shell_command: None },
        Part::Reasoning(reasoning) => encode_reasoning(reasoning),
        Part::Attachment(attachment) => encode_attachment(attachment),
        Part::ToolCall(call) => StoredPart::ToolCall {
            id: text(&call.id),
            name: text(&call.name),
            input: text(&call.input),
            provider_executed: OrZero(false),
            finished: OrZero(true),
        },
        Part::ToolResult(result) => StoredPart::ToolResult {
            tool_call_id: text(&result.call_id),
            name: text(&result.name),
            content: text(&result.content),
            data: text(result.media.as_ref().map_or("", |media| &media.base64)),
            mime_type: text(result.media.as_ref().map_or("", |media| &media.mime_type)),
            metadata: text(&result.metadata),
            is_error: OrZero(result.is_error),
        },
        Part::ShellCommand(run) => {
            StoredPart::Text { text: OrZero(run.as_text().into()), shell_command: Some(Box::new(run.clone())) }
        }
    }
}

fn encode_reasoning(reasoning: &Reasoning) -> StoredPart<'_> {
    let (signature, redacted) = match &reasoning.signature {
        Some(ReasoningSignature::Signature(signature)) => (text(signature), None),
        Some(ReasoningSignature::Redacted(data)) => (text(""), Some(text(data))),
        None => (text(""), None),
    };
    StoredPart::Reasoning {
        thinking: text(&reasoning.text),
        signature,
        started_at: OrZero(reasoning.started_at),
        finished_at: OrZero(reasoning.finished_at),
        redacted,
    }
}

/// Stores an attachment's content as Base64, whether it is text or not.
fn encode_attachment(attachment: &Attachment) -> StoredPart<'_> {
    let path = text(&attachment.path);
    match &attachment.content {
        AttachmentContent::Text { mime_type, text: content } => {
            let data = OrZero(BASE64_STANDARD.encode(content).into());
            StoredPart::Binary { path, mime_type: text(mime_type), data, is_text: Some(true) }
        }
        AttachmentContent::Media(media) => StoredPart::Binary {
            path,
            mime_type: text(&media.mime_type),
            data: text(&media.base64),
            is_text: Some(false),
        },
    }
}

/// Gives `message` the parts and the finish that `json` holds. A part that cannot be read is left out.
pub(crate) fn decode_parts(json: &str, message: &mut Message) {
    let stored = match serde_json::from_str::<Vec<StoredPart<'_>>>(json) {
        Ok(stored) => stored,
        Err(error) => {
            tracing::debug!(
                id = message.id.0,
                column = error.column(),
                "a stored message has parts that cannot be read"
            );
            parse_readable_parts(json)
        }
    };
    // The last stored part is usually the finish, which needs no room among the message's parts.
    message.parts.reserve_exact(stored.len().saturating_sub(1));
    for part in stored {
        match part {
            StoredPart::Finish { reason, time, message: summary, details, compaction_mark, sent }
                if message.role == Role::Assistant =>
            {
                message.finish = Some(Finish {
                    reason: value_in(&FINISH_REASONS, &reason.0).unwrap_or(FinishReason::Unknown),
                    at: time.0,
                    message: summary.into_string(),
                    details: details.into_string(),
                    compaction: compaction_mark.unwrap_or_default(),
                    sent,
                });
            }
            part => {
                if let Some(part) = decode_part(part) {
                    message.parts.push(part);
                }
            }
        }
    }
}

/// Parses each part on its own, which is slower but lets the others through if one is damaged or of an unknown type.
fn parse_readable_parts(json: &str) -> Vec<StoredPart<'_>> {
    let parts = serde_json::from_str::<Vec<&RawValue>>(json).unwrap_or_default();
    parts.iter().filter_map(|part| serde_json::from_str(part.get()).ok()).collect()
}

/// Returns `None` for a part that does not belong among a message's own: the finish, a tool call that the provider ran
/// itself, or an attachment whose text is damaged.
fn decode_part(stored: StoredPart<'_>) -> Option<Part> {
    let part = match stored {
        StoredPart::Text { shell_command: Some(run), .. } => Part::ShellCommand(*run),
        StoredPart::Text { text, .. } => Part::Text(text.into_string()),
        StoredPart::Reasoning { thinking, signature, started_at, finished_at, redacted } => {
            Part::Reasoning(Reasoning {
                text: thinking.into_string(),
                signature: decode_signature(signature, redacted),
                started_at: started_at.0,
                finished_at: finished_at.0,
            })
        }
        StoredPart::Binary { path, mime_type, data, is_text } => {
            let mime_type = mime_type.into_string();
            let content = if is_text.unwrap_or_else(|| mime_type.starts_with("text/")) {
                let bytes = BASE64_STANDARD.decode(&*data.0).ok()?;
                AttachmentContent::Text { mime_type, text: String::from_utf8_lossy(&bytes).into_owned() }
            } else {
                AttachmentContent::Media(Media { mime_type, base64: data.into_string() })
            };
            Part::Attachment(Attachment { path: path.into_string(), content })
        }
        StoredPart::ToolCall { provider_executed: OrZero(true), .. } | StoredPart::Finish { .. } => return None,
        StoredPart::ToolCall { id, name, input, .. } => {
            Part::ToolCall(ToolCall { id: id.into_string(), name: name.into_string(), input: input.into_string() })
        }
        StoredPart::ToolResult { tool_call_id, name, content, data, mime_type, metadata, is_error } => {
            let media = if data.is_empty() {
                None
            } else {
                Some(Media { mime_type: mime_type.into_string(), base64: data.into_string() })
            };
            Part::ToolResult(ToolResult {
                call_id: tool_call_id.into_string(),
                name: name.into_string(),
                content: content.into_string(),
                media,
                metadata: metadata.into_string(),
                is_error: is_error.0,
            })
        }
        StoredPart::ShellCommand { command, output, exit_code } => Part::ShellCommand(ShellCommand {
            command: command.into_string(),
            output: output.into_string(),
            exit_code: exit_code.0,
        }),
    };
    Some(part)
}

fn decode_signature(signature: Text<'_>, redacted: Option<Text<'_>>) -> Option<ReasoningSignature> {
    match redacted {
        Some(data) => Some(ReasoningSignature::Redacted(data.into_string())),
        None if signature.is_empty() => None,
        None => Some(ReasoningSignature::Signature(signature.into_string())),
    }
}

/// Returns `None` for an empty list, which is stored as null.
pub(crate) fn encode_todos(todos: &[Todo]) -> Option<String> {
    if todos.is_empty() { None } else { Some(to_json(todos)) }
}

/// Reads a damaged or missing list as an empty one.
pub(crate) fn decode_todos(json: &str) -> Vec<Todo> {
    serde_json::from_str(json).unwrap_or_default()
}

fn to_json<T: Serialize>(items: &[T]) -> String {
    serde_json::to_string(items).expect("strings, integers and booleans always serialise")
}
