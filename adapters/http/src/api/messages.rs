//! Messages as the API shows them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crush_domain::json::word;
use crush_domain::session::SessionId;
use crush_domain::session::message::{self, AttachmentContent, ReasoningSignature, Role};
use schemars::JsonSchema;
use serde::Serialize;

use super::is_zero;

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
    pub(crate) fn of(session: &SessionId, original: &message::Message) -> Self {
        let message::Message { id, role, parts, model, finish, is_summary, created_at } = original.clone();
        let updated_at = finish.as_ref().map_or(created_at, |finish| finish.at.max(created_at));
        // A client shows reasoning as under way until it has an end.
        let is_still_reasoning = finish.is_none() && matches!(parts.last(), Some(message::Part::Reasoning(_)));
        let ending = match (role, finish) {
            (Role::Assistant, None) => None,
            (Role::Assistant, Some(it)) => {
                Some(Part::Finish { reason: word(it.reason), time: it.at, message: it.message, details: it.details })
            }
            _ => Some(Part::Finish { reason: "stop".into(), time: 0, message: String::new(), details: String::new() }),
        };
        let (provider, model) = model.map(|by| (by.provider, by.model)).unwrap_or_default();
        Self {
            id: id.0,
            role: word(role),
            session_id: session.0.clone(),
            parts: parts.into_iter().map(|it| part(it, is_still_reasoning)).chain(ending).collect(),
            model,
            provider,
            created_at,
            updated_at,
            is_summary_message: is_summary,
        }
    }
}

fn part(part: message::Part, is_still_reasoning: bool) -> Part {
    match part {
        message::Part::Text(text) => Part::Text { text },
        message::Part::Reasoning(block) => Part::Reasoning {
            thinking: block.text,
            signature: if let Some(ReasoningSignature::Signature(signature)) = block.seal {
                signature
            } else {
                String::new()
            },
            started_at: block.started_at,
            finished_at: if is_still_reasoning { 0 } else { block.finished_at },
        },
        message::Part::Attachment(attachment) => {
            let (mime_type, data) = match attachment.content {
                AttachmentContent::Text { mime_type, text } => (mime_type, BASE64_STANDARD.encode(text)),
                AttachmentContent::Media(media) => (media.mime_type, media.base64),
            };
            Part::Binary { path: attachment.path, mime_type, data }
        }
        message::Part::ToolCall(call) => {
            Part::ToolCall { id: call.id, name: call.name, input: call.input, finished: true }
        }
        message::Part::ToolResult(result) => {
            let (mime_type, data) = result.media.map(|media| (media.mime_type, media.base64)).unwrap_or_default();
            let message::ToolResult { call_id: tool_call_id, name, content, metadata, is_error, .. } = result;
            Part::ToolResult { tool_call_id, name, content, data, mime_type, metadata, is_error }
        }
        message::Part::ShellCommand(run) => {
            Part::ShellCommand { command: run.command, output: run.output, exit_code: run.exit_code }
        }
    }
}
