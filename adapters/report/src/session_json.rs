//! Writes sessions as JSON, in the form that Go Crush prints. Scripts rely on the keys.

use crush_domain::extension::skill;
use crush_domain::session::Session;
use crush_domain::session::message::{AttachmentContent, Message, Part};
use crush_ports::store::StoredSession;
use serde_json::{Value, json};

use crate::time::rfc_3339;

/// Confirms that something was done to a session. `action` is the key that says what, such as `renamed`.
pub fn confirmation(session: &Session, action: &str) -> Value {
    let mut confirmation = identity(session);
    confirmation[action] = true.into();
    confirmation
}

/// One entry of the list of sessions.
pub fn summary(session: &Session) -> Value {
    let mut summary = identity(session);
    summary["created"] = rfc_3339(session.created_at).into();
    summary["modified"] = rfc_3339(session.updated_at).into();
    summary
}

/// A session with its messages.
pub fn transcript(stored: &StoredSession) -> Value {
    let StoredSession { session, messages, .. } = stored;
    let mut meta = summary(session);
    meta["cost"] = session.cost.into();
    meta["prompt_tokens"] = session.prompt_tokens.into();
    meta["completion_tokens"] = session.completion_tokens.into();
    meta["total_tokens"] = session.context_tokens().into();
    let skills = skill::loaded(messages);
    if !skills.is_empty() {
        meta["skills"] = skills
            .iter()
            .map(|skill| json!({"name": skill.name, "description": skill.description, "loaded_at": rfc_3339(skill.at)}))
            .collect();
    }
    let messages: Value = messages.iter().map(|message| message_json(message)).collect();
    json!({"meta": meta, "messages": messages})
}

/// The [`transcript`] with what Go Crush's form leaves out: attachments' content, the user's commands, summaries and
/// to-dos.
pub fn full_transcript(stored: &StoredSession) -> Value {
    let mut document = transcript(stored);
    document["meta"]["todos"] = json!(stored.session.todos);
    for (message_index, message) in stored.messages.iter().enumerate() {
        let object = &mut document["messages"][message_index];
        if message.is_summary {
            object["is_summary"] = true.into();
        }
        for (part_index, part) in message.parts.iter().enumerate() {
            add_content(&mut object["parts"][part_index], part);
        }
    }
    document
}

/// Adds to the `object` of a part what [`part_json`] leaves out.
fn add_content(object: &mut Value, part: &Part) {
    match part {
        Part::Attachment(attachment) => {
            object["path"] = json!(attachment.path);
            match &attachment.content {
                AttachmentContent::Text { text, .. } => object["text"] = json!(text),
                AttachmentContent::Media(media) => object["data"] = json!(media.base64),
            }
        }
        Part::ToolResult(result) => {
            if let Some(media) = &result.media {
                object["data"] = json!(media.base64);
            }
        }
        Part::ShellCommand(run) => {
            *object = json!({
                "type": "shell_command",
                "command": run.command,
                "output": run.output,
                "exit_code": run.exit_code,
            });
        }
        Part::Text(_) | Part::Reasoning(_) | Part::ToolCall(_) => {}
    }
}

fn identity(session: &Session) -> Value {
    json!({"id": session.id.hash(), "uuid": session.id, "title": session.title})
}

fn message_json(message: &Message) -> Value {
    let mut parts: Vec<_> = message.parts.iter().map(part_json).collect();
    if let Some(finish) = &message.finish {
        parts.push(json!({"type": "finish", "reason": finish.reason, "time": finish.at}));
    }
    without_empty_fields(json!({
        "id": message.id,
        "role": message.role,
        "created": rfc_3339(message.created_at),
        "model": message.model.as_ref().map(|model| &model.model),
        "provider": message.model.as_ref().map(|model| &model.provider),
        "parts": parts.into_iter().map(without_empty_fields).collect::<Value>(),
    }))
}

fn part_json(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Reasoning(block) => json!({
            "type": "reasoning",
            "thinking": block.text,
            "started_at": block.started_at,
            "finished_at": block.finished_at,
        }),
        Part::ToolCall(call) => {
            json!({"type": "tool_call", "tool_call_id": call.id, "name": call.name, "input": call.input})
        }
        Part::ToolResult(result) => json!({
            "type": "tool_result",
            "tool_call_id": result.call_id,
            "name": result.name,
            "content": result.content,
            "is_error": result.is_error,
            "mime_type": result.media.as_ref().map(|media| &media.mime_type),
        }),
        Part::Attachment(attachment) => {
            let (mime_type, size) = match &attachment.content {
                AttachmentContent::Text { mime_type, text } => (mime_type, text.len()),
                AttachmentContent::Media(media) => (&media.mime_type, decoded_size(&media.base64)),
            };
            json!({"type": "binary", "mime_type": mime_type, "size": size})
        }
        Part::ShellCommand(_) => json!({"type": "unknown"}),
    }
}

fn decoded_size(base64: &str) -> usize {
    base64.trim_end_matches('=').len() * 3 / 4
}

/// Removes the fields that are null, empty, zero or false, as Go Crush does.
fn without_empty_fields(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !(value.is_null() || *value == "" || *value == 0 || *value == false));
    }
    object
}
