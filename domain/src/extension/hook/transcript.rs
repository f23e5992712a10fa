//! Writes messages as the lines of Claude Code's transcripts, which hooks that were made for it read.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::claude_tools;
use crate::permission::claude_names;
use crate::session::SessionId;
use crate::session::message::{AttachmentContent, Message, Part, Role, ToolCall};
use crate::text;
use crate::tool::masking::Masker;

/// A longer text is cut in its middle.
const MAX_TEXT_BYTES: usize = 1 << 20;

/// A conversation, with what is needed to write it out.
pub struct Transcript {
    pub session: SessionId,
    pub is_of_subagent: bool,
    pub messages: Arc<Vec<Arc<Message>>>,
    pub cwd: PathBuf,
    /// The names of the MCP servers, which show where a server's name ends in the name of its tool.
    pub mcp_servers: Vec<String>,
    pub masker: Arc<Masker>,
}

impl Transcript {
    /// Returns the JSON line for the message at `index`, with its line break. It is empty if the message has none.
    /// `timestamp` is the message's time in RFC 3339.
    pub fn line(&self, index: usize, timestamp: &str) -> String {
        let Some(message) = self.messages.get(index) else { return String::new() };
        let Some(body) = self.body(message) else { return String::new() };
        let parent = self.messages[..index].last().map(|parent| &parent.id);
        let mut line = json!({
            "parentUuid": parent,
            "isSidechain": self.is_of_subagent,
            "type": body["role"],
            "message": body,
            "uuid": message.id,
            "timestamp": timestamp,
            "cwd": self.cwd.to_string_lossy(),
            "sessionId": self.session,
        });
        if message.is_summary {
            line["isCompactSummary"] = true.into();
        }
        format!("{line}\n")
    }

    /// Returns as many of the latest messages as fit in `max_bytes`, one JSON object to a line.
    pub fn ending(&self, max_bytes: usize) -> String {
        let mut lines = Vec::new();
        let mut bytes = 0;
        for body in self.messages.iter().rev().filter_map(|message| self.body(message)) {
            let line = format!("{body}\n");
            bytes += line.len();
            if bytes > max_bytes {
                break;
            }
            lines.push(line);
        }
        lines.reverse();
        lines.concat()
    }

    fn body(&self, message: &Message) -> Option<Value> {
        let blocks: Vec<_> = message.parts.iter().filter_map(|part| self.block(part)).collect();
        let mut body = match message.role {
            Role::System => return None,
            // There, a summary is a message from the user.
            Role::Assistant if !message.is_summary => {
                let model = message.model.as_ref().map(|model| &model.model);
                json!({"id": message.id, "type": "message", "role": "assistant", "model": model, "content": blocks})
            }
            _ => match &blocks[..] {
                [only] if only["type"] == "text" => json!({"role": "user", "content": only["text"]}),
                _ => json!({"role": "user", "content": blocks}),
            },
        };
        self.masker.mask_json(&mut body["content"]);
        Some(body)
    }

    fn block(&self, part: &Part) -> Option<Value> {
        match part {
            Part::Text(text) => Some(self.text_block(text)),
            Part::ShellCommand(command) => Some(self.text_block(&command.as_text())),
            Part::Attachment(attachment) => match &attachment.content {
                AttachmentContent::Text { text, .. } => Some(self.text_block(text)),
                AttachmentContent::Media(_) => None,
            },
            Part::ToolCall(call) => Some(self.call_block(call)),
            Part::ToolResult(result) => Some(json!({
                "type": "tool_result",
                "tool_use_id": result.call_id,
                "content": result.content,
                "is_error": result.is_error,
            })),
            Part::Reasoning(_) => None,
        }
    }

    /// The text is masked before it is cut, since half of a credential would not be recognised.
    fn text_block(&self, text: &str) -> Value {
        json!({"type": "text", "text": text::clip_middle(&self.masker.mask(text), MAX_TEXT_BYTES)})
    }

    fn call_block(&self, call: &ToolCall) -> Value {
        let mut input: Map<String, Value> = serde_json::from_str(&call.input).unwrap_or_default();
        if let Some(Value::String(path)) = input.get_mut("file_path")
            && !path.starts_with('~')
        {
            *path = self.cwd.join(&*path).to_string_lossy().into_owned();
        }
        let names = claude_names::of_tool(&call.name, self.mcp_servers.iter());
        let name = names.first().unwrap_or(&call.name);
        json!({"type": "tool_use", "id": call.id, "name": name, "input": claude_tools::input(&call.name, name, &input)})
    }
}
