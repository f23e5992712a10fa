//! Keeping a conversation within the window: old tool output gives way first, and a summary follows.
//!
//! Nothing stored is changed. Each reply records its [`CompactionMark`](crate::session::message::Horizon), so any process sends
//! the same bytes as the last, and the provider's cache holds until the next batch.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::context::history;
use crate::context::tokens::message_tokens;
use crate::model::cost::estimate_tokens;
use crate::model::window::Window;
use crate::session::message::{Message, MessageId, Part, Role, ToolResult};

/// Shares of the window, in hundredths.
const PRUNE_FROM_PERCENT: u64 = 50;
const MIN_BATCH_PERCENT: u64 = 15;
const RECENT_OUTPUT_PERCENT: u64 = 20;
const RECENT_TURNS_PERCENT: u64 = 15;

const PLACEHOLDER_BYTES: usize = 80;
const MIN_PRUNED_BYTES: usize = 5 * PLACEHOLDER_BYTES;

/// A conversation as a request sees it.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub messages: &'a [Arc<Message>],
    pub summary: Option<&'a MessageId>,
    /// Tool output before this position has given way.
    pub trimmed: usize,
}

/// Where the latest request that was answered had its tool output trimmed to.
pub fn last_trimmed(messages: &[Arc<Message>]) -> usize {
    let mut finishes = messages.iter().rev().filter_map(|message| message.finish.as_ref());
    finishes.find(|finish| finish.is_answer()).map_or(0, |finish| finish.horizon.trimmed.min(messages.len()))
}

/// The user's answers and a skill's instructions are no less needed for being old.
fn is_prunable(result: &ToolResult) -> bool {
    (result.content.len() >= MIN_PRUNED_BYTES || result.media.is_some())
        && result.name != "question"
        && !(result.name == "view" && result.metadata.contains(r#""resource_type":"skill""#))
}

fn prunable_tokens(message: &Message) -> u64 {
    match &message.parts[..] {
        [Part::ToolResult(result)] if is_prunable(result) => {
            message_tokens(message) - estimate_tokens(PLACEHOLDER_BYTES)
        }
        _ => 0,
    }
}

impl<'a> Context<'a> {
    fn visible(self) -> impl Iterator<Item = (usize, &'a Message)> {
        history::in_context(self.messages, self.summary)
    }

    /// The tokens that trimming these positions frees.
    pub fn savings(self, range: Range<usize>) -> u64 {
        if range.is_empty() {
            return 0;
        }
        self.visible().filter(|(at, _)| range.contains(at)).map(|(_, message)| prunable_tokens(message)).sum()
    }

    /// A guess, without the system prompt and the tools.
    pub fn tokens(self) -> u64 {
        self.visible().map(|(at, message)| self.tokens_at(at, message)).sum()
    }

    fn tokens_at(self, at: usize, message: &Message) -> u64 {
        message_tokens(message) - if at < self.trimmed { prunable_tokens(message) } else { 0 }
    }

    /// The start of the latest whole steps and prompts that fit in `budget` tokens.
    fn recent(self, budget: u64) -> usize {
        let (mut start, mut used) = (self.messages.len(), 0);
        let visible: Vec<_> = self.visible().filter(|(_, message)| !message.is_summary).collect();
        for (at, message) in visible.into_iter().rev() {
            used += self.tokens_at(at, message);
            if used > budget {
                break;
            }
            start = if message.role == Role::Tool { start } else { at };
        }
        start
    }

    /// Where to trim to, if it is time and that frees enough to be worth breaking the cache for.
    pub fn next_trim(self, window: Window, used: u64) -> Option<usize> {
        if window.0 == 0 || used < window.percent(PRUNE_FROM_PERCENT) {
            return None;
        }
        // The model has not yet seen the results of its latest step.
        let latest =
            self.messages.iter().rposition(|message| message.role == Role::Assistant && !message.is_summary)?;
        let end = self.recent(window.percent(RECENT_OUTPUT_PERCENT)).min(latest);
        (self.savings(self.trimmed..end) >= window.percent(MIN_BATCH_PERCENT).max(1)).then_some(end)
    }

    /// Where the messages start that stay beside a summary made now. It always replaces at least half.
    pub fn kept_from(self, window: Window) -> usize {
        self.recent(window.or_default_size().percent(RECENT_TURNS_PERCENT).min(self.tokens() / 2))
    }

    /// Whether the model can no longer see all of the message at this position.
    pub fn dropped(self) -> impl Fn(usize) -> bool + 'a {
        let first = self.visible().find(|(_, message)| !message.is_summary).map_or(self.messages.len(), |(at, _)| at);
        move |at| at < first || (at < self.trimmed && prunable_tokens(&self.messages[at]) > 0)
    }

    /// The messages with placeholders for the output that has given way.
    pub fn pruned(self, can_recall: bool) -> Vec<Arc<Message>> {
        let mut pruned = self.messages.to_vec();
        for (at, message) in self.visible().filter(|(at, message)| *at < self.trimmed && prunable_tokens(message) > 0) {
            let placeholder = |result: &ToolResult| {
                let remedy = if can_recall {
                    format!(r#"recall {{"message":{at}}} returns it"#)
                } else {
                    "repeat the call to see it".into()
                };
                Part::ToolResult(ToolResult {
                    call_id: result.call_id.clone(),
                    name: result.name.clone(),
                    content: format!("[Old output, {} bytes, left out; {remedy}.]", result.content.len()),
                    is_error: result.is_error,
                    ..ToolResult::default()
                })
            };
            let parts = message.tool_results().map(placeholder).collect();
            pruned[at] = Arc::new(Message::new(message.id.clone(), message.role, parts, message.created_at));
        }
        pruned
    }

    /// `fixed` is what comes before the conversation. The parts are guesses, scaled to `used`.
    pub fn breakdown(self, fixed: [(&str, u64); 2], window: Window, used: u64) -> Breakdown {
        let mut parts: Vec<_> = fixed.map(|(name, tokens)| (name.to_owned(), tokens)).into();
        let mut left_out = 0;
        for (at, message) in self.visible() {
            let tool = message.tool_results().next().map(|result| crate::text::one_line(&result.name, 40));
            let name = match (message.role, tool) {
                _ if message.is_summary => "Summary".to_owned(),
                (_, Some(tool)) => format!("Output of {tool}"),
                (Role::User, _) => "Your prompts and files".to_owned(),
                _ => "Replies and calls".to_owned(),
            };
            let tokens = self.tokens_at(at, message);
            left_out += message_tokens(message) - tokens;
            match parts.iter_mut().find(|part| part.0 == name) {
                Some(part) => part.1 += tokens,
                None => parts.push((name, tokens)),
            }
        }
        let guessed = parts.iter().map(|part| part.1).sum::<u64>().max(1);
        parts.iter_mut().for_each(|part| part.1 = part.1.saturating_mul(used) / guessed);
        parts.sort_by_key(|part| std::cmp::Reverse(part.1));
        Breakdown { window: window.0, used, parts, left_out }
    }
}

/// What fills the context, in tokens.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breakdown {
    /// 0 if it is not known.
    pub window: u64,
    pub used: u64,
    /// The largest first.
    pub parts: Vec<(String, u64)>,
    /// Old output that placeholders stand for.
    pub left_out: u64,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::message::ToolCall;

    const WINDOW: Window = Window(10_000);

    /// A prompt, then steps that each hold about 500 tokens of output.
    fn working(steps: usize) -> Vec<Arc<Message>> {
        let message = |role, part| Arc::new(Message::new(MessageId(String::new()), role, vec![part], 0));
        let call = ToolCall { id: "c".into(), name: "bash".into(), input: "{}".into() };
        let result = ToolResult { call_id: "c".into(), content: "x".repeat(1992), ..ToolResult::default() };
        let step = [message(Role::Assistant, Part::ToolCall(call)), message(Role::Tool, Part::ToolResult(result))];
        [message(Role::User, Part::Text("go".into()))]
            .into_iter()
            .chain(step.into_iter().cycle().take(2 * steps))
            .collect()
    }

    #[test]
    fn output_is_pruned_in_batches_and_the_latest_stays() {
        let (mut trimmed, mut batches) = (0, Vec::new());
        for steps in 1..=30 {
            let messages = working(steps);
            let context = Context { messages: &messages, summary: None, trimmed };
            if let Some(end) = context.next_trim(WINDOW, context.tokens()) {
                assert_eq!(messages.len() - end, 8);
                trimmed = end;
                batches.push(steps);
            }
        }
        assert_eq!(batches, [10, 16, 22, 28]);
    }

    #[test]
    fn a_placeholder_says_how_to_get_the_output() {
        let messages = working(2);
        let context = Context { messages: &messages, summary: None, trimmed: 3 };
        let content =
            |can_recall, at: usize| context.pruned(can_recall)[at].tool_results().next().unwrap().content.clone();
        assert_eq!(content(true, 2), r#"[Old output, 1992 bytes, left out; recall {"message":2} returns it.]"#);
        assert!(content(false, 2).contains("repeat the call") && content(true, 4).len() == 1992);
        assert_eq!((0..5).filter(|&at| context.dropped()(at)).collect::<Vec<_>>(), [2]);
    }

    #[test]
    fn a_summary_keeps_whole_steps_and_never_most_of_them() {
        let kept =
            |steps| 1 + 2 * steps - Context { messages: &working(steps), summary: None, trimmed: 0 }.kept_from(WINDOW);
        assert_eq!([1, 3, 20].map(kept), [0, 2, 6]);
    }
}
