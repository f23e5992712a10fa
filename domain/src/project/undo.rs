//! The rules of undo and redo for a conversation: where it is cut, what can be redone, and which calls have no
//! checkpoint. The rules for files are in [`checkpoint`](super::checkpoint).

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::failure::{Failure, Kind};
use crate::project::checkpoint::{Step, StepKind};
use crate::session::message::{Attachment, AttachmentContent, Finish, Message, MessageId, Part, Role, ToolResult};
use crate::session::{Session, Timestamp, Todo};
use crate::text;
use crate::tool::builtin;

/// A tool result has this metadata key if its command only read, and so needed no checkpoint.
pub const ONLY_READ: &str = "only_read";
/// A tool result has this metadata key if its command wrote nothing besides its output.
pub const ONLY_PRINTED: &str = "only_printed";
/// The attachment that [`reminder`] makes has this in place of a file's path.
const REMINDER_PATH: &str = "undone changes";
/// The most names that [`listed`] spells out.
const MAX_NAMED: usize = 10;

/// What an undo takes back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Both,
    Files,
    Conversation,
}

/// What the user asks undo to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum UndoRequest {
    /// Goes back to just before the prompt `to`, which defaults to the latest one.
    Rewind { to: Option<MessageId>, scope: Scope },
    /// Reverses the latest rewind.
    Redo,
}

/// The stored record of one rewind. Old records must still load, so fields may be added but never removed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Undo {
    pub id: String,
    /// The first words of each prompt that was taken back.
    pub prompts: Vec<String>,
    /// The first message that left the conversation, if any did.
    pub from: Option<MessageId>,
    /// The last message that stayed in the conversation.
    pub anchor: Option<MessageId>,
    /// The replies whose changes to files were taken back.
    pub replies: Vec<MessageId>,
    /// The files that were left as they were because of a conflict, by the names that the user was shown.
    #[serde(default)]
    pub skipped: Vec<String>,
    /// Whether what changed while background jobs ran was taken back too.
    #[serde(default)]
    pub includes_jobs: bool,
    /// The session's state before the rewind, which redo restores.
    pub before: SessionSnapshot,
}

/// The fields of a session that depend on its conversation, and so change when it is rewound.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionSnapshot {
    pub summary: Option<MessageId>,
    pub todos: Vec<Todo>,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
}

impl SessionSnapshot {
    pub fn of(session: &Session) -> Self {
        let Session { summary, todos, prompt_tokens, completion_tokens, .. } = session.clone();
        Self { summary, todos, prompt_tokens, completion_tokens }
    }

    /// Works out the snapshot from when the conversation had `length` messages. If any message is cut, the token counts
    /// are left at zero, to be estimated later.
    pub fn at(session: &Session, messages: &[Arc<Message>], length: usize) -> Self {
        let (kept, gone) = messages.split_at(length);
        if gone.is_empty() {
            return Self::of(session);
        }
        let summary = kept.iter().rfind(|message| is_finished_summary(message)).map(|message| message.id.clone());
        let todos =
            if latest_todos(gone).is_some() { latest_todos(kept).unwrap_or_default() } else { session.todos.clone() };
        Self { summary, todos, ..Self::default() }
    }
}

fn is_finished_summary(message: &Message) -> bool {
    message.is_summary && message.finish.as_ref().is_some_and(Finish::was_answered)
}

/// Returns the list that the last successful `todos` call among `messages` set.
fn latest_todos(messages: &[Arc<Message>]) -> Option<Vec<Todo>> {
    let mut results = messages.iter().rev().flat_map(|message| message.tool_results());
    let result = results.find(|result| result.name == "todos" && !result.is_error)?;
    serde_json::from_value(metadata(result)["todos"].clone()).ok()
}

fn metadata(result: &ToolResult) -> Value {
    serde_json::from_str(&result.metadata).unwrap_or_default()
}

/// Whether `message` starts a turn. The user's own shell commands and a hook's feedback belong to the turn before.
pub fn is_prompt(message: &Message) -> bool {
    message.role == Role::User && message.parts.iter().any(|part| matches!(part, Part::Text(_)))
}

/// Returns the replies whose changes to files have been undone.
pub fn taken_back(undos: &[Undo]) -> HashSet<&MessageId> {
    undos.iter().flat_map(|undo| &undo.replies).collect()
}

/// Returns the index of the prompt to rewind to: `to` if it is given, or else the latest. An undo of files alone passes
/// over the turns whose files have been undone already.
pub fn start(
    messages: &[Arc<Message>],
    undos: &[Undo],
    to: Option<&MessageId>,
    scope: Scope,
) -> Result<usize, Failure> {
    if let Some(to) = to {
        let found = messages.iter().position(|message| message.id == *to && is_prompt(message));
        return found.ok_or_else(|| Failure::new("that prompt is no longer in the conversation").of(Kind::NotFound));
    }
    let undone = taken_back(undos);
    let mut end = messages.len();
    while let Some(start) = messages[..end].iter().rposition(|message| is_prompt(message)) {
        if scope != Scope::Files || !messages[start..end].iter().any(|message| undone.contains(&message.id)) {
            return Ok(start);
        }
        end = start;
    }
    Err(Failure::new("there is nothing to undo").of(Kind::Invalid))
}

/// Returns the latest rewind and the messages added since. It fails if any of those is more than a shell command of the
/// user's.
pub fn redoable<'a>(
    messages: &'a [Arc<Message>],
    undos: &'a [Undo],
) -> Result<(&'a Undo, &'a [Arc<Message>]), Failure> {
    let nothing = || Failure::new("there is nothing to redo").of(Kind::Invalid);
    let undo = undos.last().ok_or_else(nothing)?;
    let length = match &undo.anchor {
        Some(anchor) => messages.iter().rposition(|message| message.id == *anchor).ok_or_else(nothing)? + 1,
        None => 0,
    };
    let since = &messages[length..];
    let is_command = |message: &Arc<Message>| matches!(message.parts[..], [Part::ShellCommand(_)]);
    if !since.iter().all(is_command) {
        return Err(nothing().hint("a new prompt ends what can be redone"));
    }
    Ok((undo, since))
}

/// Returns the results of the successful calls among `messages` that may have written but have no checkpoint.
pub fn unrecorded<'a>(messages: &'a [Arc<Message>], steps: &[Step]) -> Vec<&'a ToolResult> {
    let recorded: HashSet<_> = steps.iter().map(|step| (&step.id.reply, &*step.id.call)).collect();
    let mut latest_reply = None;
    let mut results = Vec::new();
    for message in messages {
        if message.role == Role::Assistant {
            latest_reply = Some(&message.id);
        }
        for result in message.tool_results() {
            if result.is_error || !(builtin::writes_files(&result.name) || runs_code(result)) {
                continue;
            }
            let has_checkpoint = latest_reply.is_some_and(|reply| recorded.contains(&(reply, &*result.call_id)));
            if !has_checkpoint {
                results.push(result);
            }
        }
    }
    results
}

/// Whether the call ran a command or an MCP tool, either of which can write anywhere.
fn runs_code(result: &ToolResult) -> bool {
    (result.name == "bash" && metadata(result)[ONLY_READ] != true) || result.name.starts_with(builtin::MCP_PREFIX)
}

/// Returns a sentence that names the calls among `messages` whose changes cannot be taken back, if there are any.
pub fn missing_checkpoints(messages: &[Arc<Message>], steps: &[Step]) -> Option<String> {
    let mut names: Vec<_> = unrecorded(messages, steps).iter().map(|result| text::one_line(&result.name, 64)).collect();
    let replies: HashSet<_> = messages.iter().map(|message| &message.id).collect();
    for step in steps {
        if step.kind == StepKind::Pruned && replies.contains(&step.id.reply) {
            names.push(format!("`{}`", step.summary));
        }
    }
    names.sort();
    names.dedup();
    if names.is_empty() {
        return None;
    }
    Some(format!("What some calls of {} changed stays, since this machine has no checkpoint of them.", listed(&names)))
}

/// Whether any of the calls among `messages` could write anywhere.
pub fn has_run_code(messages: &[Arc<Message>]) -> bool {
    messages.iter().flat_map(|message| message.tool_results()).any(runs_code)
}

/// Joins the first few names with commas, and counts the rest.
pub fn listed(names: &[String]) -> String {
    let (shown, rest) = names.split_at(names.len().min(MAX_NAMED));
    let shown = shown.join(", ");
    if rest.is_empty() { shown } else { format!("{shown} and {} more", rest.len()) }
}

/// Whether the model's latest read of a file, made at `read_at`, may be among the `undone` messages. If so, what is left
/// of the conversation may hold an older version of the file.
pub fn takes_back_read(undone: &[Arc<Message>], path: &Path, read_at: Timestamp) -> bool {
    let Some(name) = path.file_name().and_then(|name| name.to_str()) else { return false };
    let names_file = |part: &Part| match part {
        Part::ToolCall(call) => call.input.contains(name),
        Part::Attachment(attachment) => attachment.path.ends_with(name),
        _ => false,
    };
    undone.first().is_some_and(|first| read_at >= first.created_at)
        && undone.iter().any(|message| message.parts.iter().any(names_file))
}

/// Builds a note for the next prompt after an undo of files alone. The model still sees its edits in the conversation,
/// so it must be told that they are gone.
pub fn reminder(messages: &[Arc<Message>], undos: &[Undo]) -> Option<Attachment> {
    let (latest, _) = redoable(messages, undos).ok()?;
    if latest.from.is_some() {
        return None;
    }
    let file_undos = undos.iter().filter(|undo| undo.from.is_none() && undo.anchor == latest.anchor);
    let prompts: String = file_undos.flat_map(|undo| &undo.prompts).map(|prompt| format!("\n- {prompt}")).collect();
    let text = format!("The user has taken back the changes to files that you made for these requests:{prompts}");
    Some(Attachment {
        path: REMINDER_PATH.into(),
        content: AttachmentContent::Text { mime_type: "text/plain".into(), text },
    })
}

/// Whether [`reminder`] made this attachment.
pub fn is_reminder(attachment: &Attachment) -> bool {
    attachment.path == REMINDER_PATH
}
