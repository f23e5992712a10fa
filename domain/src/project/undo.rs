//! Taking turns back, and bringing them back again.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::failure::{Failure, Kind};
use crate::project::checkpoint::{Step, StepKind};
use crate::session::message::{Attachment, AttachmentContent, Finish, Message, MessageId, Part, Role, ToolResult};
use crate::session::{Session, Todo};
use crate::text;
use crate::tool::builtin;

/// The key of a result's metadata that tells why its command has no checkpoint.
pub const ONLY_READ: &str = "only_read";
/// The key of a result's metadata that tells that its command wrote no bytes besides its output.
pub const ONLY_PRINTED: &str = "only_printed";
/// The name of the attachment that [`reminder`] makes.
pub const REMINDER: &str = "undone changes";
const MAX_NAMED: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Both,
    Files,
    Conversation,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum UndoRequest {
    /// To just before a prompt, or else the latest.
    Rewind { to: Option<MessageId>, scope: Scope },
    /// Reverses the latest rewind.
    Redo,
}

/// The record of one rewind. It is stored, so its keys only ever grow.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Undo {
    pub id: String,
    /// The start of each prompt that was taken back.
    pub prompts: Vec<String>,
    /// The first message that left the conversation, if any did.
    pub from: Option<MessageId>,
    /// The last that stayed.
    pub anchor: Option<MessageId>,
    /// The replies whose changes to files were taken back.
    pub replies: Vec<MessageId>,
    /// The files that were left as they were because of a conflict, by the names that the user was shown.
    #[serde(default)]
    pub skipped: Vec<String>,
    /// Whether what changed while background jobs ran was taken back too.
    #[serde(default)]
    pub includes_jobs: bool,
    pub before: SessionSnapshot,
}

/// What a session's own fields say of its conversation.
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

    /// As they were when the conversation had `length` messages. The tokens are left to be guessed.
    pub fn at(session: &Session, messages: &[Arc<Message>], length: usize) -> Self {
        let (kept, gone) = messages.split_at(length);
        if gone.is_empty() {
            return Self::of(session);
        }
        let is_summary =
            |message: &&Arc<Message>| message.is_summary && message.finish.as_ref().is_some_and(Finish::is_answer);
        let todos_in = |messages: &[Arc<Message>]| {
            let mut results = messages.iter().rev().flat_map(|message| message.tool_results());
            let set = results.find(|result| result.name == "todos" && !result.is_error)?;
            serde_json::from_value::<Vec<Todo>>(metadata(set)["todos"].clone()).ok()
        };
        let todos = todos_in(gone).map_or_else(|| session.todos.clone(), |_| todos_in(kept).unwrap_or_default());
        Self { summary: kept.iter().rfind(is_summary).map(|summary| summary.id.clone()), todos, ..Self::default() }
    }
}

fn metadata(result: &ToolResult) -> Value {
    serde_json::from_str(&result.metadata).unwrap_or_default()
}

/// Whether a turn can start here. A command of the user's own and a hook's feedback belong to the turn before.
pub fn is_prompt(message: &Message) -> bool {
    message.role == Role::User && message.parts.iter().any(|part| matches!(part, Part::Text(_)))
}

/// The replies whose changes to files are not on disk.
pub fn taken_back(undos: &[Undo]) -> HashSet<&MessageId> {
    undos.iter().flat_map(|undo| &undo.replies).collect()
}

/// Where the conversation is cut. For files alone, the latest turn is the latest whose files are still there.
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
    let (taken, mut end) = (taken_back(undos), messages.len());
    while let Some(start) = messages[..end].iter().rposition(|message| is_prompt(message)) {
        if scope != Scope::Files || !messages[start..end].iter().any(|message| taken.contains(&message.id)) {
            return Ok(start);
        }
        end = start;
    }
    Err(Failure::new("there is nothing to undo").of(Kind::Invalid))
}

/// The latest rewind, with what has been added since, which can only be the user's own commands.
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
    since
        .iter()
        .all(is_command)
        .then_some((undo, since))
        .ok_or_else(|| nothing().hint("a new prompt ends what can be redone"))
}

/// The calls among `messages` that may have written, and have no checkpoint.
pub fn unrecorded<'a>(messages: &'a [Arc<Message>], steps: &[Step]) -> Vec<&'a ToolResult> {
    let recorded: HashSet<_> = steps.iter().map(|step| (&step.id.reply, &*step.id.call)).collect();
    let (mut reply, mut found) = (None, Vec::new());
    for message in messages {
        reply = Some(&message.id).filter(|_| message.role == Role::Assistant).or(reply);
        found.extend(message.tool_results().filter(|result| {
            (builtin::writes_files(&result.name) || runs_code(result))
                && !reply.is_some_and(|reply| recorded.contains(&(reply, &*result.call_id)))
        }));
    }
    found.retain(|result| !result.is_error);
    found
}

fn runs_code(result: &ToolResult) -> bool {
    (result.name == "bash" && metadata(result)[ONLY_READ] != true) || result.name.starts_with(builtin::MCP_PREFIX)
}

/// A sentence that names the calls among `messages` whose changes cannot be taken back, if there are any.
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

/// The first few, and a count of the rest.
pub fn listed(names: &[String]) -> String {
    let (shown, rest) = names.split_at(names.len().min(MAX_NAMED));
    shown.join(", ") + &if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) }
}

/// Tells a model that still sees its edits in the conversation that they are gone.
pub fn reminder(messages: &[Arc<Message>], undos: &[Undo]) -> Option<Attachment> {
    let (latest, _) = redoable(messages, undos).ok().filter(|(undo, _)| undo.from.is_none())?;
    let prompts = undos.iter().filter(|undo| undo.from.is_none() && undo.anchor == latest.anchor);
    let prompts: String = prompts.flat_map(|undo| &undo.prompts).map(|prompt| format!("\n- {prompt}")).collect();
    let text = format!("The user has taken back the changes to files that you made for these requests:{prompts}");
    Some(Attachment {
        path: REMINDER.into(),
        content: AttachmentContent::Text { mime_type: "text/plain".into(), text },
    })
}
