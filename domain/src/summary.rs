//! Summarising a conversation that fills the window.

use std::fmt::Write;

use crate::message::{Message, Part, Role};
use crate::session::{Todo, TodoStatus};
use crate::text::clip_middle;
use crate::window::Window;

pub const INSTRUCTIONS: &str = "\
You are handing a coding session over to a colleague who will see nothing but your notes. \
From the transcript, write those notes: what the user wants, with their constraints in their own words; \
what has been done, naming files and commands; what was learned, including approaches that failed; \
and the next steps. Keep exact paths, names and error messages. Do not continue the work. Reply with the notes only.";

/// Stands in for a window whose size is not known.
const ASSUMED_WINDOW: u64 = 128_000;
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
        let tokens = if window.0 == 0 { ASSUMED_WINDOW } else { window.0 };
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
    let mut items = Vec::new();
    for message in messages {
        for part in &message.parts {
            items.push(match part {
                Part::Text(text) if message.is_summary => ("Earlier notes".to_owned(), text, false),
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
    let length = |(label, text, is_tool): &(String, &String, bool), cap: usize| {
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

/// What follows the model's notes word for word, since no paraphrase of it is good enough.
pub fn appendix(request: Option<&str>, todos: &[Todo], window: Window) -> String {
    let mut text = String::new();
    if let Some(request) = request {
        let _ = write!(text, "\n\n## The request in hand\n\n{}", clip_middle(request, window.result_bytes()));
    }
    if !todos.is_empty() {
        text.push_str("\n\n## To-do list\n");
    }
    for todo in todos {
        let status = match todo.status {
            TodoStatus::Pending => "pending",
            TodoStatus::InProgress => "in progress",
            TodoStatus::Completed => "completed",
        };
        let _ = write!(text, "\n- {} ({status})", todo.content);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::{MessageId, ToolResult};

    #[test]
    fn tool_output_gives_way_before_the_users_words() {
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
}
