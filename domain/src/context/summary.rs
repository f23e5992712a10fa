//! Summarising a conversation that fills the window.

use std::fmt::Write;
use std::sync::Arc;

use crate::context::history;
use crate::model::window::Window;
use crate::session::message::{Message, Part, Role};
use crate::session::{Todo, TodoStatus};
use crate::text::clip_middle;

pub const INSTRUCTIONS: &str = "\
You are handing a coding session over to a colleague who will see nothing but your notes. \
From the transcript, write those notes: what the user wants, with their constraints in their own words; \
what has been done, naming files and commands; what was learned, including approaches that failed; \
and the next steps. Keep exact paths, names and error messages. Do not continue the work. Reply with the notes only.";

const REQUESTS_HEADING: &str = "\n\n## The user's requests, word for word";
const MIN_REQUEST_BYTES: usize = 2000;
const MAX_FILES_BYTES: usize = 16_000;
const MAX_SUMMARY_TOKENS: u64 = 16_000;
const MIN_SUMMARY_TOKENS: u64 = 500;
const MIN_ITEM_BYTES: usize = 200;

/// The size of a summary request, chosen so that the request itself fits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    pub transcript_bytes: usize,
    pub reply_tokens: u64,
}

impl Budget {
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

/// The conversation as plain text of about `max_bytes` at most. Tool traffic is shortened first;
/// if that is not enough, the middle goes.
pub fn transcript<'a>(messages: impl Iterator<Item = &'a Message>, max_bytes: usize) -> String {
    let mut items: Vec<(String, &str, bool)> = Vec::new();
    for message in messages {
        for part in &message.parts {
            items.push(match part {
                Part::Text(text) if message.is_summary => {
                    ("Earlier notes".to_owned(), text.split(REQUESTS_HEADING).next().unwrap_or(text), false)
                }
                Part::Text(text) if message.role == Role::User => ("User".to_owned(), text, false),
                Part::Text(text) => ("Assistant".to_owned(), text, false),
                Part::Attachment(attachment) => ("Attached".to_owned(), &attachment.path, false),
                Part::ToolCall(call) => (format!("Call to {}", call.name), &call.input, true),
                Part::ToolResult(result) => (format!("Result of {}", result.name), &result.content, true),
                Part::ShellCommand(run) => (format!("User ran {}", run.command), &run.output, true),
                Part::Reasoning(_) => continue,
            });
        }
    }
    let length = |(label, text, is_tool): &(String, &str, bool), cap: usize| {
        label.len() + if *is_tool && text.len() > cap { cap + 40 } else { text.len() + 4 }
    };
    let mut cap = max_bytes;
    while cap > MIN_ITEM_BYTES && items.iter().map(|item| length(item, cap)).sum::<usize>() > max_bytes {
        cap /= 2;
    }
    let mut transcript = String::new();
    for (label, text, is_tool) in items {
        let text = clip_middle(text, if is_tool { cap } else { max_bytes });
        let _ = write!(transcript, "{label}:\n{text}\n\n");
    }
    clip_middle(&transcript, max_bytes).into_owned()
}

fn to_do_list(todos: &[Todo]) -> String {
    let item = |todo: &Todo| {
        let status = match todo.status {
            TodoStatus::Pending => "pending",
            TodoStatus::InProgress => "in progress",
            TodoStatus::Completed => "completed",
        };
        format!("\n- {} ({status})", todo.content)
    };
    if todos.is_empty() {
        String::new()
    } else {
        format!("\n\n## To-do list\n{}", todos.iter().map(item).collect::<String>())
    }
}

/// The instructions, with what the user wants the notes to dwell on.
pub fn instructions(focus: &str) -> String {
    match focus.trim() {
        "" => INSTRUCTIONS.to_owned(),
        focus => format!("{INSTRUCTIONS}\n\nThe user wants the notes to dwell on this: {focus}"),
    }
}

/// The prompts among `dropped`. The first and the latest may take a quarter of the window, and the others what
/// those leave of a seventh, the later ones first.
fn requests(dropped: &[Arc<Message>], window: Window, can_recall: bool) -> String {
    let is_request = |(_, message): &(usize, &Arc<Message>)| message.role == Role::User && !message.text().is_empty();
    let all: Vec<_> = dropped.iter().enumerate().filter(is_request).map(|(at, message)| (at, message.text())).collect();
    let Some((first, later)) = all.split_first() else { return String::new() };
    let [most, usual] = [100, 60].map(|share| {
        usize::try_from(window.or_default_size().percent(share)).unwrap_or(usize::MAX).max(MIN_REQUEST_BYTES)
    });
    let reserved = later.last().map_or(0, |(_, latest)| latest.len().min(most / 2));
    let (mut kept, mut used) = (Vec::new(), 0);
    for (at, text) in [first].into_iter().chain(later.iter().rev()) {
        let room = match kept.len() {
            0 => most - reserved,
            1 => most.saturating_sub(used).max(reserved),
            _ => usual.saturating_sub(used),
        };
        if kept.len() >= 2 && room < text.len().min(MIN_REQUEST_BYTES) {
            break;
        }
        let remedy = if can_recall && text.len() > room { ", which recall returns whole" } else { "" };
        let entry = format!("\n\nMessage {at}{remedy}:\n{}", clip_middle(text, room));
        used += entry.len();
        kept.push(entry);
    }
    if kept.len() < all.len() {
        let remedy = if can_recall { "; recall finds them" } else { "" };
        kept.push(format!("\n\n[{} requests are left out here{remedy}.]", all.len() - kept.len()));
    }
    kept[1..].reverse();
    REQUESTS_HEADING.to_owned() + &kept.concat()
}

/// `paths` are the latest first, and the oldest give way.
fn changed_files(paths: &[String], window: Window) -> String {
    let mut room = (window.result_bytes() / 4).min(MAX_FILES_BYTES);
    let fits = |path: &&String| room.checked_sub(path.len() + 3).map(|left| room = left).is_some();
    let shown: Vec<_> = paths.iter().take_while(fits).map(|path| format!("\n- {path}")).collect();
    let rest =
        if shown.len() < paths.len() { format!("\n- and {} more", paths.len() - shown.len()) } else { String::new() };
    if paths.is_empty() { String::new() } else { format!("\n\n## Changed files\n{}{rest}", shown.concat()) }
}

/// All that a summary carries over whatever its notes say. The messages from `kept_from` on stay by themselves.
pub struct SummaryAppendix<'a> {
    pub messages: &'a [Arc<Message>],
    pub kept_from: usize,
    pub todos: &'a [Todo],
    /// The latest first.
    pub changed_files: &'a [String],
    pub can_recall: bool,
}

impl SummaryAppendix<'_> {
    pub fn text(&self, window: Window) -> String {
        let Self { messages, kept_from, todos, can_recall, .. } = *self;
        let is_answered = messages[kept_from..].iter().any(|message| message.role == Role::User)
            || history::current_request(messages).is_none();
        let in_hand = if is_answered { "" } else { "\n\nThe last of these is the request in hand." };
        let advice = "\n\nAll that this summary replaces can be searched and fetched with the recall tool.";
        requests(&messages[..kept_from], window, can_recall)
            + in_hand
            + &to_do_list(todos)
            + &changed_files(self.changed_files, window)
            + if can_recall { advice } else { "" }
    }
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
    fn a_long_task_stays_whole() {
        let task =
            Arc::new(Message::new(MessageId(String::new()), Role::User, vec![Part::Text("word ".repeat(6000))], 0));
        assert!(requests(std::slice::from_ref(&task), Window(32_000), true).ends_with(task.text()));
        assert!(requests(&[task], Window(8000), true).contains("Message 0, which recall returns whole"));
    }
}
