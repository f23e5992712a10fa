//! Works out which stored messages a model still sees, once a summary has replaced the older ones.

use std::ops::Range;
use std::sync::Arc;

use crate::session::message::{FinishReason, Message, MessageId, Role};

/// The messages that a model sees, with their positions. The summary comes first, if there is one. Then come the
/// earlier messages that are kept beside it, and then all that came after it.
pub fn in_context<'a>(
    messages: &'a [Arc<Message>],
    summary: Option<&MessageId>,
) -> impl Iterator<Item = (usize, &'a Message)> + use<'a> {
    let summary_position = summary.and_then(|id| messages.iter().rposition(|message| message.id == *id));
    let before = summary_position.map_or(0..0, |position| kept_beside_summary(messages, position));
    let after = summary_position.map_or(0, |position| position + 1)..messages.len();
    // Any other summary was cut short or has been superseded.
    let others = before.chain(after).filter(|&position| !messages[position].is_summary);
    summary_position.into_iter().chain(others).map(|position| (position, &*messages[position]))
}

/// The positions before a summary that stay in context: the recent turns that it keeps, and the prompts that were still
/// unanswered when it was written.
fn kept_beside_summary(messages: &[Arc<Message>], summary_position: usize) -> Range<usize> {
    let last_response = messages[..summary_position].iter().rposition(|message| is_response(message));
    let first_unanswered = last_response.map_or(0, |position| position + 1);
    let kept_from = messages[summary_position].finish.as_ref().and_then(|finish| finish.compaction.kept_from);
    kept_from.unwrap_or(summary_position).min(first_unanswered)..summary_position
}

/// Whether a message is the model's, but has nothing that could be sent back because it is empty, was refused or is a summary.
pub(super) fn is_unsendable_reply(message: &Message) -> bool {
    let is_empty = message.text().trim().is_empty() && message.tool_calls().next().is_none();
    let is_refused = message.finish.as_ref().is_some_and(|finish| finish.reason == FinishReason::ContentFilter);
    message.role == Role::Assistant && (is_empty || is_refused || message.is_summary)
}

/// Whether a message is a step of the model's: a reply with text or calls, other than a summary.
fn is_step(message: &Message) -> bool {
    message.role == Role::Assistant && !is_unsendable_reply(message)
}

/// Whether a message takes the model's turn in the conversation that is sent. An empty or refused answer to a request does
/// so too, as a placeholder, so that the next request still begins with that one.
pub(crate) fn takes_models_turn(message: &Message) -> bool {
    message.sent().is_some() || is_step(message)
}

/// Whether a message, such as a step or a tool result, shows that the prompts before it have been taken up.
fn is_response(message: &Message) -> bool {
    message.role != Role::User && !is_unsendable_reply(message)
}

/// Whether the model has taken a step since the summary, so that a new summary would have something to replace.
pub fn has_steps(messages: &[Arc<Message>], summary: Option<&MessageId>) -> bool {
    let mut since_summary = messages.iter().rev().take_while(|message| Some(&message.id) != summary);
    since_summary.any(|message| is_step(message))
}

/// Whether any step is in context. Unlike [`has_steps`], this counts the steps that are kept beside the summary.
pub fn context_has_steps(messages: &[Arc<Message>], summary: Option<&MessageId>) -> bool {
    in_context(messages, summary).any(|(_, message)| is_step(message))
}

/// The prompt that the model is still working on, which it is if the latest response is a tool result. An unanswered
/// prompt does not count, because it stays in context anyway.
pub(crate) fn current_request(messages: &[Arc<Message>]) -> Option<&str> {
    let last_response = messages.iter().rposition(|message| is_response(message))?;
    if messages[last_response].role != Role::Tool {
        return None;
    }
    let prompt =
        messages[..last_response].iter().rfind(|message| message.role == Role::User && !message.text().is_empty())?;
    Some(prompt.text())
}

/// The prompts that got no answer before the user wrote the latest one, newest first.
pub fn unanswered_prompts(messages: &[Arc<Message>]) -> impl Iterator<Item = &Message> {
    let unanswered = messages.iter().rev().take_while(|message| !is_response(message));
    unanswered.filter(|message| message.is_from_user()).skip(1).map(|message| &**message)
}
