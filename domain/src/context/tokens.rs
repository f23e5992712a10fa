//! Estimates of how many tokens a conversation takes, for when the provider has not counted them.

use std::sync::Arc;

use crate::context::history;
use crate::model::cost::estimate_tokens;
use crate::model::window::Window;
use crate::session::Session;
use crate::session::message::{AttachmentContent, Finish, Message, Part};

/// About what providers charge for a large image.
const IMAGE_TOKENS: u64 = 1600;

/// The tokens that the next request will hold: the provider's last count, and a guess at what was
/// added since. `fixed` guesses the system prompt and tools, for when there is no count yet.
pub fn context_tokens(session: &Session, messages: &[Arc<Message>], fixed: impl FnOnce() -> u64) -> u64 {
    if session.context_tokens() == 0 {
        return fixed()
            + history::in_context(messages, session.summary.as_ref()).map(|(_, m)| message_tokens(m)).sum::<u64>();
    }

    let added = messages.iter().rev().take_while(|message| !message.finish.as_ref().is_some_and(Finish::is_answer));
    session.context_tokens().saturating_add(added.map(|message| message_tokens(message)).sum())
}

/// A guess at the tokens that a message takes in a request.
pub fn message_tokens(message: &Message) -> u64 {
    let of_part = |part: &Part| match part {
        Part::Text(text) => estimate_tokens(text.len()),
        Part::Reasoning(block) => estimate_tokens(block.text.len()),
        Part::Attachment(attachment) => match &attachment.content {
            AttachmentContent::Text { text, .. } => estimate_tokens(text.len()),
            AttachmentContent::Media(_) => IMAGE_TOKENS,
        },
        Part::ToolCall(call) => estimate_tokens(call.name.len() + call.input.len()),
        Part::ToolResult(result) => {
            estimate_tokens(result.content.len()) + result.media.as_ref().map_or(0, |_| IMAGE_TOKENS)
        }
        Part::ShellCommand(run) => estimate_tokens(run.command.len() + run.output.len()),
    };
    message.parts.iter().map(of_part).sum()
}

/// The tokens that cutting `prompts` down to the size of a tool result would save.
pub fn excess<'a>(window: Window, prompts: impl Iterator<Item = &'a Message>) -> u64 {
    prompts.map(|prompt| message_tokens(prompt).saturating_sub(estimate_tokens(window.result_bytes()))).sum()
}
