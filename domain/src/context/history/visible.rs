//! Which part of a stored conversation is in the model's context.

use std::sync::Arc;

use crate::session::message::{Message, MessageId, Role};

/// The messages that a model sees, with their positions: the summary if there is one, then the recent turns
/// that it keeps and the prompts that were still unanswered when it was written, then all that came after.
pub fn in_context<'a>(
    messages: &'a [Arc<Message>],
    summary: Option<&MessageId>,
) -> impl Iterator<Item = (usize, &'a Message)> + use<'a> {
    let start = summary.and_then(|id| messages.iter().rposition(|message| message.id == *id));
    let answers = |message: &Arc<Message>| message.role != Role::User && !is_unsendable_reply(message);
    let waiting = start.map_or(0..0, |start| {
        let unanswered = messages[..start].iter().rposition(answers).map_or(0, |at| at + 1);
        let kept_from = messages[start].finish.as_ref().and_then(|finish| finish.horizon.kept_from);
        kept_from.unwrap_or(start).min(unanswered)..start
    });
    let rest = start.map_or(0, |start| start + 1)..messages.len();
    // Any other summary was cut short or has been superseded.
    let others = waiting.chain(rest).filter(|&at| !messages[at].is_summary);
    start.into_iter().chain(others).map(|at| (at, &*messages[at]))
}

/// Whether a model step left nothing that a later request would carry.
pub(super) fn is_unsendable_reply(message: &Message) -> bool {
    let is_empty = message.text().trim().is_empty() && message.tool_calls().next().is_none();
    message.role == Role::Assistant && (is_empty || message.is_summary)
}

/// Whether the context holds model steps, which a summary could replace.
pub fn has_steps(messages: &[Arc<Message>], summary: Option<&MessageId>) -> bool {
    let mut since_summary = messages.iter().rev().take_while(|message| Some(&message.id) != summary);
    since_summary.any(|message| message.role == Role::Assistant && !is_unsendable_reply(message))
}

/// The prompt that the model is in the middle of. An unanswered one stays in context by itself.
pub(crate) fn current_request(messages: &[Arc<Message>]) -> Option<&str> {
    let answered = messages.iter().rposition(|message| message.role != Role::User && !is_unsendable_reply(message))?;
    let prompt =
        messages[..answered].iter().rfind(|message| message.role == Role::User && !message.text().is_empty())?;
    (messages[answered].role == Role::Tool).then(|| prompt.text())
}

/// Prompts that got no answer before the user wrote the latest one.
pub fn unanswered_prompts(messages: &[Arc<Message>]) -> impl Iterator<Item = &Message> {
    let unanswered =
        messages.iter().rev().take_while(|message| message.role == Role::User || is_unsendable_reply(message));
    unanswered.filter(|message| message.role == Role::User).skip(1).map(|message| &**message)
}

/// Whether there are such steps among the recent turns that a summary keeps, too.
pub fn holds_steps(messages: &[Arc<Message>], summary: Option<&MessageId>) -> bool {
    in_context(messages, summary).any(|(_, message)| message.role == Role::Assistant && !is_unsendable_reply(message))
}
