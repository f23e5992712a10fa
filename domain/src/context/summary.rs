//! Summaries of a conversation that fills the context window.
//!
//! A model writes notes from a [`transcript`] of the conversation. A [`SummaryAppendix`] then adds what must survive
//! whatever those notes say.

use std::fmt::Write;
use std::sync::Arc;

use super::system_prompt::PromptOverrides;
use crate::context::history;
use crate::model::window::Window;
use crate::model::{GenerationParams, Model};
use crate::permission::REFUSED_WITH_MESSAGE;
use crate::prompt_files::PromptName;
use crate::session::message::{Message, Part, Role};
use crate::session::{Todo, TodoStatus};
use crate::text::clip_middle;

/// The system prompt of a summary request that has no focus.
const INSTRUCTIONS: &str = "\
You are handing a coding session over to a colleague who will see nothing but your notes. \
From the transcript, write those notes: what the user wants, with their constraints in their own words; \
what has been done, naming files and commands; what was learned, including approaches that failed; \
and the next steps. Keep exact paths, names and error messages. Do not continue the work. Reply with the notes only.";

/// The heading that starts the appendix. It also shows where the notes of an earlier summary end.
const REQUESTS_HEADING: &str = "\n\n## The user's requests, word for word";
/// An older request is left out rather than cut to less than this.
const MIN_REQUEST_BYTES: usize = 2000;
/// The room that the requests between the first and the latest have in any case.
const MIN_ROOM_FOR_OTHERS: usize = 1000;
/// The most that the list of changed files may take.
const MAX_FILES_BYTES: usize = 16_000;
const MAX_SUMMARY_TOKENS: u64 = 16_000;
const MIN_SUMMARY_TOKENS: u64 = 500;
/// Tool calls and results in a transcript are not shortened further once they are down to this size.
const MIN_ITEM_BYTES: usize = 200;

/// The size of a summary request, chosen so that the request itself fits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    pub transcript_bytes: usize,
    pub reply_tokens: u64,
}

impl Budget {
    /// The first budget to try for a model with this window.
    pub fn of(window: Window) -> Self {
        let tokens = window.or_default_size().0;
        // Code runs at about three bytes a token, so the transcript takes two thirds of the window.
        let transcript_bytes = usize::try_from(tokens.saturating_mul(2)).unwrap_or(usize::MAX);
        Self { transcript_bytes, reply_tokens: (tokens / 5).min(MAX_SUMMARY_TOKENS) }
    }

    /// The next budget to try when a transcript of `sent_bytes` did not fit.
    #[must_use]
    pub fn after_overflow(self, sent_bytes: usize) -> Self {
        Self { transcript_bytes: sent_bytes / 2, reply_tokens: (self.reply_tokens / 2).max(MIN_SUMMARY_TOKENS) }
    }
}

/// The system prompt of a summary request. `focus` is what the user wants the notes to dwell on, and may be empty.
pub fn instructions(overrides: &PromptOverrides, focus: &str) -> String {
    let instructions = overrides.file(PromptName::Summary).unwrap_or(INSTRUCTIONS);
    match focus.trim() {
        "" => instructions.to_owned(),
        focus => format!("{instructions}\n\nThe user wants the notes to dwell on this: {focus}"),
    }
}

/// What is added to the instructions after a summary has been cut off at `budget`'s limit.
pub fn demand_for_brevity(budget: Budget) -> String {
    format!("\n\nUse at most {} words. Longer notes are cut off and cannot be used.", budget.reply_tokens / 5)
}

/// The parameters of a summary request. Thinking counts towards the limit and could use it up, so it is kept low.
pub fn params(model: &Model, default: GenerationParams, budget: Budget) -> GenerationParams {
    let max_tokens = default.max_tokens.map(|limit| limit.min(budget.reply_tokens));
    let has_low = model.reasoning_levels.is_empty() || model.reasoning_levels.iter().any(|level| level == "low");
    let effort = match default.effort.as_deref() {
        None | Some("none" | "minimal") => default.effort,
        Some(_) if has_low => Some("low".to_owned()),
        Some(_) => model.reasoning_levels.first().cloned(),
    };
    GenerationParams { max_tokens, effort, think: false, ..default }
}

/// The conversation as plain text of about `max_bytes` at most. Tool calls and results are shortened first. If that is
/// not enough, the middle of the whole text is cut out.
pub fn transcript<'a>(messages: impl Iterator<Item = &'a Message>, max_bytes: usize) -> String {
    let mut items = Vec::new();
    for message in messages {
        items.extend(message.parts.iter().filter_map(|part| TranscriptItem::of(message, part)));
    }

    let mut tool_limit = max_bytes;
    while tool_limit > MIN_ITEM_BYTES && items.iter().map(|item| item.size(tool_limit)).sum::<usize>() > max_bytes {
        tool_limit /= 2;
    }

    let mut transcript = String::new();
    for item in items {
        let limit = if item.is_from_tool { tool_limit } else { max_bytes };
        let _ = write!(transcript, "{}:\n{}\n\n", item.label, clip_middle(item.text, limit));
    }
    clip_middle(&transcript, max_bytes).into_owned()
}

/// One part of a message, as a transcript shows it.
struct TranscriptItem<'a> {
    label: String,
    text: &'a str,
    /// Whether the text is the input or output of a tool or a command. Such text is shortened first.
    is_from_tool: bool,
}

impl<'a> TranscriptItem<'a> {
    /// Returns `None` for reasoning, which a transcript leaves out.
    fn of(message: &Message, part: &'a Part) -> Option<Self> {
        let item = match part {
            // The appendix of an earlier summary is left out, because the new summary gets its own.
            Part::Text(text) if message.is_summary => {
                Self::prose("Earlier notes", text.split(REQUESTS_HEADING).next().unwrap_or(text))
            }
            Part::Text(text) if message.role == Role::User => Self::prose("User", text),
            Part::Text(text) => Self::prose("Assistant", text),
            Part::Attachment(attachment) => Self::prose("Attached", &attachment.path),
            Part::ToolCall(call) => Self::tool(format!("Call to {}", call.name), &call.input),
            Part::ToolResult(result) => Self::tool(format!("Result of {}", result.name), &result.content),
            Part::ShellCommand(run) => Self::tool(format!("User ran {}", run.command), &run.output),
            Part::Reasoning(_) => return None,
        };
        Some(item)
    }

    fn prose(label: &str, text: &'a str) -> Self {
        Self { label: label.to_owned(), text, is_from_tool: false }
    }

    fn tool(label: String, text: &'a str) -> Self {
        Self { label, text, is_from_tool: true }
    }

    /// About how many bytes the item takes if text from tools is cut to `tool_limit`.
    fn size(&self, tool_limit: usize) -> usize {
        const SEPARATOR_BYTES: usize = 4;
        const CUT_NOTE_BYTES: usize = 40;
        if self.is_from_tool && self.text.len() > tool_limit {
            return self.label.len() + tool_limit + CUT_NOTE_BYTES;
        }
        self.label.len() + self.text.len() + SEPARATOR_BYTES
    }
}

/// What is added to a summary's notes: the user's requests word for word, the to-do list and the changed files.
pub struct SummaryAppendix<'a> {
    pub messages: &'a [Arc<Message>],
    /// The messages from this position on are still sent beside the summary, so their requests are not repeated.
    pub kept_from: usize,
    pub todos: &'a [Todo],
    /// The paths of the files that the session has changed, latest first.
    pub changed_files: &'a [String],
    /// Whether the model has the recall tool, with which it can fetch what the summary replaces.
    pub can_recall: bool,
}

impl SummaryAppendix<'_> {
    /// The appendix as Markdown, shortened to suit the window.
    pub fn text(&self, window: Window) -> String {
        let (replaced, kept) = self.messages.split_at(self.kept_from);
        let mut text = requests(replaced, window, self.can_recall);
        let keeps_a_request = kept.iter().any(|message| message.role == Role::User);
        if !keeps_a_request && history::current_request(self.messages).is_some() {
            text += "\n\nThe last of these is the request in hand.";
        }
        text += &to_do_list(self.todos);
        text += &changed_files(self.changed_files, window);
        if self.can_recall {
            text += "\n\nAll that this summary replaces can be searched and fetched with the recall tool.";
        }
        text
    }
}

/// Something that the user has said, and the position of its message.
struct Request<'a> {
    position: usize,
    text: &'a str,
}

/// The user's prompts among `messages`, and what the user said on refusing a call.
fn find_requests(messages: &[Arc<Message>]) -> Vec<Request<'_>> {
    let mut requests = Vec::new();
    for (position, message) in messages.iter().enumerate() {
        if message.role == Role::User && !message.text().is_empty() {
            requests.push(Request { position, text: message.text() });
        }
        for result in message.tool_results() {
            if result.is_error && result.content.starts_with(REFUSED_WITH_MESSAGE) {
                requests.push(Request { position, text: &result.content });
            }
        }
    }
    requests
}

/// The section that quotes the user's requests among the `replaced` messages.
///
/// The first and the latest request are always quoted, and together may take a quarter of the window. The others get
/// what those two leave of a seventh of the window. Short ones go first, since they are instructions more often than
/// pasted text, and later ones go before earlier ones.
fn requests(replaced: &[Arc<Message>], window: Window, can_recall: bool) -> String {
    let all = find_requests(replaced);
    let Some((first, later)) = all.split_first() else { return String::new() };
    let room_for_ends = request_bytes(window, 100);
    let room_for_all = request_bytes(window, 60);
    let reserved_for_latest = later.last().map_or(0, |latest| latest.text.len().min(room_for_ends / 2));

    let mut by_priority: Vec<_> = [first].into_iter().chain(later.iter().rev()).collect();
    if let Some(others) = by_priority.get_mut(2..) {
        others.sort_by_key(|request| request.text.len() > MIN_REQUEST_BYTES);
    }
    let mut quoted = Vec::new();
    let mut used = 0;
    let mut used_by_others = 0;
    for Request { position, text } in by_priority {
        let room = match quoted.len() {
            0 => room_for_ends - reserved_for_latest,
            1 => room_for_ends.saturating_sub(used).max(reserved_for_latest),
            // Short requests keep a little room, however long the first and the latest are.
            _ => room_for_all.saturating_sub(used).max(MIN_ROOM_FOR_OTHERS.saturating_sub(used_by_others)),
        };
        if quoted.len() >= 2 && room < text.len().min(MIN_REQUEST_BYTES) {
            continue;
        }
        let remedy = if can_recall && text.len() > room { ", which recall returns whole" } else { "" };
        let entry = format!("\n\nMessage {position}{remedy}:\n{}", clip_middle(text, room));
        used += entry.len();
        if quoted.len() >= 2 {
            used_by_others += entry.len();
        }
        quoted.push((position, entry));
    }
    quoted.sort_unstable();

    let mut section = REQUESTS_HEADING.to_owned();
    for (index, (_, entry)) in quoted.iter().enumerate() {
        section += entry;
        if index == 0 && quoted.len() < all.len() {
            let remedy = if can_recall { "; recall finds them" } else { "" };
            let _ = write!(section, "\n\n[{} requests are left out here{remedy}.]", all.len() - quoted.len());
        }
    }
    section
}

/// As many bytes as `percent` of the window has tokens. At four bytes a token, 100 gives a quarter of the window.
fn request_bytes(window: Window, percent: u64) -> usize {
    usize::try_from(window.or_default_size().percent(percent)).unwrap_or(usize::MAX).max(MIN_REQUEST_BYTES)
}

fn to_do_list(todos: &[Todo]) -> String {
    if todos.is_empty() {
        return String::new();
    }
    let mut section = "\n\n## To-do list\n".to_owned();
    for todo in todos {
        let status = match todo.status {
            TodoStatus::Pending => "pending",
            TodoStatus::InProgress => "in progress",
            TodoStatus::Completed => "completed",
        };
        let _ = write!(section, "\n- {} ({status})", todo.content);
    }
    section
}

/// The section that lists `paths`, which come latest first. The oldest are only counted if there is no room for them.
fn changed_files(paths: &[String], window: Window) -> String {
    if paths.is_empty() {
        return String::new();
    }
    let mut section = "\n\n## Changed files\n".to_owned();
    let mut room = (window.result_bytes() / 4).min(MAX_FILES_BYTES);
    for (index, path) in paths.iter().enumerate() {
        let line = format!("\n- {path}");
        if line.len() > room {
            let _ = write!(section, "\n- and {} more", paths.len() - index);
            break;
        }
        room -= line.len();
        section += &line;
    }
    section
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::message::{MessageId, ToolResult};

    #[test]
    fn tool_output_is_shortened_before_the_users_words() {
        let message = |role, part| Message::new(MessageId(String::new()), role, vec![part], 0);
        let result = || Part::ToolResult(ToolResult { content: "x".repeat(50_000), ..ToolResult::default() });
        let messages = [
            message(Role::Tool, result()),
            message(Role::User, Part::Text("keep the API stable".into())),
            message(Role::Tool, result()),
        ];
        let transcript = transcript(messages.iter(), 4000);
        assert!(transcript.len() <= 4000, "{}", transcript.len());
        assert!(transcript.contains("User:\nkeep the API stable"));
    }

    #[test]
    fn the_first_and_the_latest_requests_outlast_the_others() {
        let prompt =
            |n| Arc::new(Message::new(MessageId(String::new()), Role::User, vec![Part::Text(format!("{n:<500}."))], 0));
        let text = requests(&(0..100).map(prompt).collect::<Vec<_>>(), Window(4000), true);
        let starts: Vec<_> =
            text.lines().filter_map(|line| line.split([' ', ':']).find(|word| word.parse::<u8>().is_ok())).collect();
        assert_eq!(starts, ["0", "0", "97", "97", "98", "98", "99", "99"]);
        assert!(text.contains("[96 requests are left out here; recall finds them.]") && text.len() < 2400);
    }

    #[test]
    fn short_instructions_outlast_pasted_text() {
        let message = |role, part| Arc::new(Message::new(MessageId(String::new()), role, vec![part], 0));
        let prompt = |text: String| message(Role::User, Part::Text(text));
        let content = format!("{REFUSED_WITH_MESSAGE}always use pnpm");
        let refusal = Part::ToolResult(ToolResult { content, is_error: true, ..ToolResult::default() });
        let mut messages = vec![prompt("hello".into()), prompt("never touch b".into()), message(Role::Tool, refusal)];
        messages.extend((0..8).map(|_| prompt("log ".repeat(4000))));
        for window in [Window(8000), Window(100_000)] {
            let text = requests(&messages, window, true);
            assert!(text.contains("never touch b") && text.contains("always use pnpm"), "{window:?}");
        }
    }

    #[test]
    fn a_long_task_stays_whole() {
        let task =
            Arc::new(Message::new(MessageId(String::new()), Role::User, vec![Part::Text("word ".repeat(6000))], 0));
        assert!(requests(std::slice::from_ref(&task), Window(32_000), true).ends_with(task.text()));
        assert!(requests(&[task], Window(8000), true).contains("Message 0, which recall returns whole"));
    }
}
