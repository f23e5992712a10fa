//! The messages of a conversation as they are stored, in a form that belongs to no provider.

use serde::{Deserialize, Serialize};

pub use super::id::MessageId;
use super::id::Timestamp;
use super::sent::Sent;
use crate::model::ModelRef;

/// Who a message is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User,
    /// The message is the model's reply to one request.
    Assistant,
    /// The message holds the result of one tool call.
    Tool,
    /// The message is never sent to a model.
    System,
}

/// One stored message: a prompt, a reply or a tool result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub role: Role,
    pub parts: Vec<Part>,
    /// The model that wrote an assistant message.
    pub model: Option<ModelRef>,
    /// How an assistant message ended. It is `None` while the reply streams, after a crash, and for other roles.
    pub finish: Option<Finish>,
    /// Whether this reply is a summary, which replaces the conversation before it.
    pub is_summary: bool,
    pub created_at: Timestamp,
}

/// One piece of a message's content.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Part {
    Text(String),
    Reasoning(Reasoning),
    Attachment(Attachment),
    ToolCall(ToolCall),
    ToolResult(ToolResult),
    ShellCommand(ShellCommand),
}

/// One block of a model's thinking.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reasoning {
    pub text: String,
    /// The provider's signature, which closes the block. A block without one can still grow.
    #[serde(rename = "seal")]
    pub signature: Option<ReasoningSignature>,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
}

/// A provider's opaque proof that a block of reasoning is its own. It is sent back only to the model that made it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReasoningSignature {
    Signature(String),
    /// The reasoning itself, encrypted. Any text in its block is only a summary.
    Redacted(String),
}

/// A file that is sent with a prompt. Notices from Crush and from hooks are stored this way too, under special paths,
/// because Go Crush can read that.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    pub path: String,
    pub content: AttachmentContent,
}

impl Attachment {
    /// The path of the notice that the project's verify command failed.
    pub(crate) const VERIFY_FAILED: &str = "check:verify-command";
    /// The path of the notice that a background job has ended.
    pub(crate) const ENDED_JOB: &str = "job:ended";
    /// The path of the notice that holds the answer of a sub-agent that has worked in the background.
    pub(crate) const SUBAGENT: &str = "agent:ended";
    /// The path of the notice that lists the files which were applied from a worktree.
    pub(crate) const APPLIED: &str = "worktree:applied";
    /// The path of the notice that the model is repeating itself.
    pub(crate) const REPEATING: &str = "loop:warning";
    /// The path of the notice that holds the instructions of a command that the user has invoked.
    pub(crate) const COMMAND: &str = "command:instructions";

    /// Whether this is a notice from Crush to the model, and not a file.
    pub fn is_notice(&self) -> bool {
        [Self::VERIFY_FAILED, Self::ENDED_JOB, Self::SUBAGENT, Self::APPLIED, Self::REPEATING, Self::COMMAND]
            .contains(&self.path.as_str())
    }
}

/// What an attachment holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttachmentContent {
    Text { mime_type: String, text: String },
    Media(Media),
}

/// Binary content. It is kept in base64, which both providers and the stores take.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Media {
    pub mime_type: String,
    pub base64: String,
}

impl Media {
    /// Whether this is a type of image that providers and browsers show, and that can hold no script.
    pub fn is_image(&self) -> bool {
        matches!(&*self.mime_type, "image/png" | "image/jpeg" | "image/gif" | "image/webp")
    }
}

/// The largest image that may be attached. In base64 this is 5 MB, the most that every provider takes.
pub const MAX_IMAGE_BYTES: usize = 3_750_000;

/// A model's request to run a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// The arguments as the model wrote them, which may not be valid JSON.
    pub input: String,
}

/// What a tool call returned.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub name: String,
    pub content: String,
    pub media: Option<Media>,
    /// JSON for front ends to show, or an empty text. It is never sent to a model.
    pub metadata: String,
    pub is_error: bool,
}

impl ToolResult {
    /// The exit code in a result of `bash`. It is `None` for a command that is still running.
    pub fn exit_code(&self) -> Option<i64> {
        let metadata: serde_json::Value = serde_json::from_str(&self.metadata).unwrap_or_default();
        if let Some(code) = metadata.get("exit_code") {
            return code.as_i64();
        }
        // Go Crush and other agents record the code only in a line near the end, and not at all when it is 0.
        let mut ending = self.content.lines().rev().take(3);
        Some(ending.find_map(|line| line.strip_prefix("Exit code ")?.parse().ok()).unwrap_or(0))
    }
}

/// A command that the user ran themselves.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShellCommand {
    pub command: String,
    pub output: String,
    pub exit_code: i64,
}

impl ShellCommand {
    /// The command and its output, worded for the model.
    pub fn as_text(&self) -> String {
        format!("I ran `{}` (exit code {}):\n{}", self.command, self.exit_code, self.output)
    }
}

/// How and when a reply ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finish {
    pub reason: FinishReason,
    pub at: Timestamp,
    /// What went wrong, if the reply ended in an error or a refusal. Otherwise it is empty.
    pub message: String,
    /// What to do next, if the reply ended in an error. Otherwise it is empty.
    pub details: String,
    /// How far the conversation had been compacted in the request for this reply.
    #[serde(default, rename = "horizon")]
    pub compaction: CompactionMark,
    /// What the request for this reply held. Only a step that the provider has answered has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent: Option<Box<Sent>>,
}

/// Records how the conversation before a reply was compacted, as positions in its list of messages.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CompactionMark {
    /// Tool output before this position was pruned, which means replaced with placeholders.
    #[serde(rename = "trimmed")]
    pub pruned_to: usize,
    /// For a summary, the messages from this position on are still sent beside it.
    pub kept_from: Option<usize>,
}

impl Finish {
    pub fn new(reason: FinishReason, at: Timestamp) -> Self {
        Self {
            reason,
            at,
            message: String::new(),
            details: String::new(),
            compaction: CompactionMark::default(),
            sent: None,
        }
    }

    /// Whether the provider answered the request, and so counted its tokens.
    pub(crate) fn was_answered(&self) -> bool {
        !matches!(self.reason, FinishReason::Canceled | FinishReason::Error)
    }
}

/// The reason why a reply ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FinishReason {
    EndTurn,
    ToolUse,
    MaxTokens,
    Canceled,
    Error,
    ContentFilter,
    #[serde(other)]
    Unknown,
}

/// A piece of a reply as it streams.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "text", rename_all = "snake_case")]
pub enum Delta {
    Text(String),
    Reasoning(String),
}

impl Message {
    pub fn new(id: MessageId, role: Role, parts: Vec<Part>, now: Timestamp) -> Self {
        Self { id, role, parts, model: None, finish: None, is_summary: false, created_at: now }
    }

    /// The message's text. There is at most one text part, because Go Crush reads only the first.
    pub fn text(&self) -> &str {
        for part in &self.parts {
            if let Part::Text(text) = part {
                return text;
            }
        }
        ""
    }

    /// What the user typed for this message, with a `!` before a shell command. Returns `None` if they typed nothing.
    pub fn typed(&self) -> Option<String> {
        if self.role != Role::User {
            return None;
        }
        for part in &self.parts {
            if let Part::ShellCommand(run) = part {
                return Some(format!("!{}", run.command));
            }
            if matches!(part, Part::Attachment(attachment) if attachment.path == Attachment::APPLIED) {
                return None;
            }
        }
        let text = self.text();
        if text.trim().is_empty() { None } else { Some(text.to_owned()) }
    }

    /// Whether this has the user's role, and holds more than Crush's own notices.
    pub fn is_from_user(&self) -> bool {
        let is_notice = |part: &Part| matches!(part, Part::Attachment(attachment) if attachment.is_notice());
        self.role == Role::User && !self.parts.iter().all(is_notice)
    }

    /// Whether this is a reply of the model's that has text, and is no summary.
    pub fn is_answer(&self) -> bool {
        self.role == Role::Assistant && !self.is_summary && !self.text().trim().is_empty()
    }

    /// The record of the request that this message answers.
    pub fn sent(&self) -> Option<&Sent> {
        self.finish.as_ref()?.sent.as_deref()
    }

    pub fn reasoning(&self) -> impl Iterator<Item = &Reasoning> {
        self.parts.iter().filter_map(|part| if let Part::Reasoning(block) = part { Some(block) } else { None })
    }

    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(|part| if let Part::ToolCall(call) = part { Some(call) } else { None })
    }

    pub fn tool_results(&self) -> impl Iterator<Item = &ToolResult> {
        self.parts.iter().filter_map(|part| if let Part::ToolResult(result) = part { Some(result) } else { None })
    }

    /// Adds streamed text. The engine and every front end build a reply with this one rule.
    pub fn append(&mut self, delta: &Delta, now: Timestamp) {
        match delta {
            Delta::Reasoning(more) => self.open_reasoning(now).text.push_str(more),
            Delta::Text(more) => match self.parts.iter_mut().find(|part| matches!(part, Part::Text(_))) {
                Some(Part::Text(text)) => text.push_str(more),
                _ => self.parts.push(Part::Text(more.clone())),
            },
        }
    }

    /// Closes the open reasoning block, so that further reasoning starts another.
    pub fn sign_reasoning(&mut self, signature: ReasoningSignature, now: Timestamp) {
        self.open_reasoning(now).signature = Some(signature);
    }

    /// Adds a call, unless it repeats an earlier one in id, name and arguments. A different call
    /// under a used or missing id gets `spare_id`, so that each result names one call.
    pub fn add_call(&mut self, mut call: ToolCall, spare_id: impl FnOnce() -> String) {
        if !call.id.is_empty() && self.tool_calls().any(|earlier| *earlier == call) {
            return;
        }
        if call.id.is_empty() || self.tool_calls().any(|earlier| earlier.id == call.id) {
            call.id = spare_id();
        }
        self.parts.push(Part::ToolCall(call));
    }

    /// The reasoning block that has no signature yet, marked as last written at `now`. One is started if there is none.
    fn open_reasoning(&mut self, now: Timestamp) -> &mut Reasoning {
        let open =
            self.parts.iter().rposition(|part| matches!(part, Part::Reasoning(Reasoning { signature: None, .. })));
        let index = match open {
            Some(index) => index,
            None => {
                self.parts.push(Part::Reasoning(Reasoning { started_at: now, ..Reasoning::default() }));
                self.parts.len() - 1
            }
        };
        let Part::Reasoning(block) = &mut self.parts[index] else { unreachable!("the index is a reasoning part's") };
        block.finished_at = now;
        block
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply() -> Message {
        Message::new(MessageId("m".into()), Role::Assistant, Vec::new(), 0)
    }

    #[test]
    fn text_joins_and_a_signature_closes_a_reasoning_block() {
        let mut reply = reply();
        reply.append(&Delta::Reasoning("a".into()), 1);
        reply.append(&Delta::Reasoning("b".into()), 2);
        reply.sign_reasoning(ReasoningSignature::Signature("s".into()), 3);
        reply.append(&Delta::Text("x".into()), 3);
        reply.append(&Delta::Reasoning("c".into()), 4);
        reply.append(&Delta::Text("y".into()), 5);
        let blocks: Vec<_> =
            reply.reasoning().map(|block| (block.text.as_str(), block.signature.is_some(), block.started_at)).collect();
        assert_eq!(blocks, [("ab", true, 1), ("c", false, 4)]);
        assert_eq!(reply.text(), "xy");
    }

    #[test]
    fn a_repeated_call_counts_once_and_a_reused_id_is_replaced() {
        let mut reply = reply();
        for (id, input) in [("a", "1"), ("a", "1"), ("a", "2")] {
            reply.add_call(ToolCall { id: id.into(), name: "ls".into(), input: input.into() }, || "spare".into());
        }
        let calls: Vec<_> = reply.tool_calls().map(|call| (call.id.as_str(), call.input.as_str())).collect();
        assert_eq!(calls, [("a", "1"), ("spare", "2")]);
    }
}
