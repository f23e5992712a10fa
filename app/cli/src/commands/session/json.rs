//! Sessions in the JSON that Go Crush prints.

use crush_domain::extension::skill;
use crush_domain::session::Session;
use crush_domain::session::message::{AttachmentContent, Message, Part};
use crush_ports::store::StoredSession;
use serde_json::{Value, json};

use super::rfc_3339;

fn identity(session: &Session) -> Value {
    json!({"id": session.id.hash(), "uuid": session.id, "title": session.title})
}

pub(super) fn receipt(session: &Session, deed: &str) -> Value {
    let mut receipt = identity(session);
    receipt[deed] = true.into();
    receipt
}

pub(super) fn summary(session: &Session) -> Value {
    let mut summary = identity(session);
    summary["created"] = rfc_3339(session.created_at).into();
    summary["modified"] = rfc_3339(session.updated_at).into();
    summary
}

pub(super) fn transcript(StoredSession { session, messages, .. }: &StoredSession) -> Value {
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
    json!({"meta": meta, "messages": messages.iter().map(|each| message(each)).collect::<Value>()})
}

/// With what Go Crush's form leaves out: attachments' content, the user's commands, summaries and to-dos.
pub(super) fn whole(stored: &StoredSession) -> Value {
    let mut document = transcript(stored);
    document["meta"]["todos"] = json!(stored.session.todos);
    for (at, message) in stored.messages.iter().enumerate() {
        let shown = &mut document["messages"][at];
        if message.is_summary {
            shown["is_summary"] = true.into();
        }
        for (index, part) in message.parts.iter().enumerate() {
            let shown = &mut shown["parts"][index];
            match part {
                Part::Attachment(attachment) => {
                    shown["path"] = json!(attachment.path);
                    match &attachment.content {
                        AttachmentContent::Text { text, .. } => shown["text"] = json!(text),
                        AttachmentContent::Media(media) => shown["data"] = json!(media.base64),
                    }
                }
                Part::ToolResult(result) => result.media.iter().for_each(|media| shown["data"] = json!(media.base64)),
                Part::ShellCommand(run) => {
                    *shown = json!({"type": "shell_command", "command": run.command, "output": run.output, "exit_code": run.exit_code});
                }
                _ => {}
            }
        }
    }
    document
}

fn message(message: &Message) -> Value {
    let finish = message.finish.iter().map(|end| json!({"type": "finish", "reason": end.reason, "time": end.at}));
    without_blanks(json!({
        "id": message.id,
        "role": message.role,
        "created": rfc_3339(message.created_at),
        "model": message.model.as_ref().map(|model| &model.model),
        "provider": message.model.as_ref().map(|model| &model.provider),
        "parts": message.parts.iter().map(part).chain(finish).map(without_blanks).collect::<Value>(),
    }))
}

fn part(part: &Part) -> Value {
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
                AttachmentContent::Media(media) => (&media.mime_type, media.base64.trim_end_matches('=').len() * 3 / 4),
            };
            json!({"type": "binary", "mime_type": mime_type, "size": size})
        }
        Part::ShellCommand(_) => json!({"type": "unknown"}),
    }
}

fn without_blanks(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !(value.is_null() || *value == "" || *value == 0 || *value == false));
    }
    object
}
