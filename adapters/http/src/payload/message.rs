//! Messages as the REST API shows them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crush_domain::json::word;
use crush_domain::session::SessionId;
use crush_domain::session::message::{self, AttachmentContent, ReasoningSignature, Role};
use schemars::JsonSchema;
use serde::Serialize;

use super::go::is_zero;

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Message {
    id: String,
    /// `user`, `assistant`, `tool` or `system`.
    role: String,
    session_id: String,
    parts: Vec<Part>,
    model: String,
    provider: String,
    created_at: i64,
    updated_at: i64,
    #[serde(skip_serializing_if = "is_zero")]
    is_summary_message: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
enum Part {
    Text {
        text: String,
    },
    Reasoning {
        thinking: String,
        signature: String,
        #[serde(skip_serializing_if = "is_zero")]
        started_at: i64,
        #[serde(skip_serializing_if = "is_zero")]
        finished_at: i64,
    },
    Binary {
        #[serde(rename = "Path")]
        path: String,
        #[serde(rename = "MIMEType")]
        mime_type: String,
        /// In base64.
        #[serde(rename = "Data")]
        data: String,
    },
    ToolCall {
        id: String,
        name: String,
        /// JSON, as text.
        input: String,
        finished: bool,
    },
    ToolResult {
        tool_call_id: String,
        name: String,
        content: String,
        #[serde(skip_serializing_if = "is_zero")]
        data: String,
        #[serde(skip_serializing_if = "is_zero")]
        mime_type: String,
        /// JSON as text, or empty.
        metadata: String,
        is_error: bool,
    },
    ShellCommand {
        command: String,
        output: String,
        exit_code: i64,
    },
    Finish {
        reason: String,
        time: i64,
        #[serde(skip_serializing_if = "is_zero")]
        message: String,
        #[serde(skip_serializing_if = "is_zero")]
        details: String,
    },
}

impl Message {
    pub(crate) fn new(session: &SessionId, original: &message::Message) -> Self {
        let message::Message { id, role, parts, model, finish, is_summary, created_at } = original.clone();
        let updated_at = finish.as_ref().map_or(created_at, |finish| finish.at.max(created_at));
        let is_still_reasoning = finish.is_none() && matches!(parts.last(), Some(message::Part::Reasoning(_)));

        let mut parts: Vec<Part> = parts.into_iter().map(Part::from).collect();
        if is_still_reasoning {
            clear_reasoning_end_times(&mut parts);
        }
        if let Some(finish) = finish_part(role, finish) {
            parts.push(finish);
        }

        let (provider, model) = model.map(|name| (name.provider, name.model)).unwrap_or_default();
        Self {
            id: id.0,
            role: word(role),
            session_id: session.0.clone(),
            parts,
            model,
            provider,
            created_at,
            updated_at,
            is_summary_message: is_summary,
        }
    }
}

/// A client shows reasoning as under way only while it has no end time.
fn clear_reasoning_end_times(parts: &mut [Part]) {
    for part in parts {
        if let Part::Reasoning { finished_at, .. } = part {
            *finished_at = 0;
        }
    }
}

/// Every message ends with a `finish` part, except a reply that is still streaming.
fn finish_part(role: Role, finish: Option<message::Finish>) -> Option<Part> {
    if role != Role::Assistant {
        return Some(Part::Finish { reason: "stop".into(), time: 0, message: String::new(), details: String::new() });
    }
    let message::Finish { reason, at, message, details, .. } = finish?;
    Some(Part::Finish { reason: word(reason), time: at, message, details })
}

impl From<message::Part> for Part {
    fn from(part: message::Part) -> Self {
        match part {
            message::Part::Text(text) => Self::Text { text },
            message::Part::Reasoning(block) => Self::Reasoning {
                thinking: block.text,
                signature: match block.signature {
                    Some(ReasoningSignature::Signature(signature)) => signature,
                    _ => String::new(),
                },
                started_at: block.started_at,
                finished_at: block.finished_at,
            },
            message::Part::Attachment(message::Attachment { path, content }) => match content {
                AttachmentContent::Text { mime_type, text } => {
                    Self::Binary { path, mime_type, data: BASE64_STANDARD.encode(text) }
                }
                AttachmentContent::Media(media) => {
                    Self::Binary { path, mime_type: media.mime_type, data: media.base64 }
                }
            },
            message::Part::ToolCall(call) => {
                Self::ToolCall { id: call.id, name: call.name, input: call.input, finished: true }
            }
            message::Part::ToolResult(result) => {
                let (mime_type, data) = result.media.map(|media| (media.mime_type, media.base64)).unwrap_or_default();
                Self::ToolResult {
                    tool_call_id: result.call_id,
                    name: result.name,
                    content: result.content,
                    data,
                    mime_type,
                    metadata: result.metadata,
                    is_error: result.is_error,
                }
            }
            message::Part::ShellCommand(run) => {
                Self::ShellCommand { command: run.command, output: run.output, exit_code: run.exit_code }
            }
        }
    }
}
