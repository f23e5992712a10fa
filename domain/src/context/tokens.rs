//! Estimates of how many tokens a conversation takes, for when the provider has not counted them.

use std::sync::Arc;

use crate::context::history;
use crate::model::cost::estimate_tokens;
use crate::model::window::Window;
use crate::session::Session;
use crate::session::message::{AttachmentContent, Finish, Message, Part};

/// This is about what providers charge for a large image.
const IMAGE_TOKENS: u64 = 1600;

/// The tokens that the next request will hold: the provider's last count, plus an estimate of what was added since.
///
/// If the provider has not counted yet, everything is estimated, and `fixed` gives the system prompt and the tools.
pub fn context_tokens(session: &Session, messages: &[Arc<Message>], fixed: impl FnOnce() -> u64) -> u64 {
    let counted = session.context_tokens();
    if counted == 0 {
        let visible = history::in_context(messages, session.summary.as_ref());
        return fixed() + visible.map(|(_, message)| message_tokens(message)).sum::<u64>();
    }
    let added = messages.iter().rev().take_while(|message| !message.finish.as_ref().is_some_and(Finish::was_answered));
    counted.saturating_add(added.map(|message| message_tokens(message)).sum())
}

/// The size of the last request before the latest prompt, or 0 if there was none or a summary has followed it.
pub fn before_last_prompt(messages: &[Arc<Message>]) -> u64 {
    let since_summary = messages.iter().rev().take_while(|message| !message.is_summary);
    let mut earlier = since_summary.skip_while(|message| message.typed().is_none());
    earlier.find_map(|message| message.sent()).map_or(0, |sent| sent.tokens)
}

/// Estimates the tokens that a message takes in a request.
pub fn message_tokens(message: &Message) -> u64 {
    message.parts.iter().map(part_tokens).sum()
}

fn part_tokens(part: &Part) -> u64 {
    match part {
        Part::Text(text) => estimate_tokens(text.len()),
        Part::Reasoning(block) => estimate_tokens(block.text.len()),
        Part::Attachment(attachment) => match &attachment.content {
            AttachmentContent::Text { text, .. } => estimate_tokens(text.len()),
            AttachmentContent::Media(_) => IMAGE_TOKENS,
        },
        Part::ToolCall(call) => estimate_tokens(call.name.len() + call.input.len()),
        Part::ToolResult(result) => {
            let image_tokens = if result.media.is_some() { IMAGE_TOKENS } else { 0 };
            estimate_tokens(result.content.len()) + image_tokens
        }
        Part::ShellCommand(run) => estimate_tokens(run.command.len() + run.output.len()),
    }
}

/// The tokens that would be saved by cutting each of `prompts` down to the size of a tool result.
pub fn excess<'a>(window: Window, prompts: impl Iterator<Item = &'a Message>) -> u64 {
    let limit = estimate_tokens(window.result_bytes());
    prompts.map(|prompt| message_tokens(prompt).saturating_sub(limit)).sum()
}
