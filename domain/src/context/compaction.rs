//! Keeps a conversation within the context window. First old tool output is pruned, which means replaced with a
//! placeholder. When that is not enough, a summary replaces the older messages.
//!
//! Nothing stored is changed. Each reply records in a [`CompactionMark`](crate::session::message::CompactionMark) how
//! far pruning has gone. So any process sends the same bytes as the last one did, and the provider's cache holds until
//! the next batch is pruned.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::context::history;
use crate::context::tokens::message_tokens;
use crate::model::cost::estimate_tokens;
use crate::model::window::Window;
use crate::session::message::{Message, MessageId, Part, Role, ToolResult};
use crate::text;
use crate::tool::builtin;

/// Pruning starts when this percentage of the window is used.
const PRUNE_FROM_PERCENT: u64 = 50;
/// While there is room, a larger window is pruned as if it had this size.
const ECONOMIC_WINDOW_TOKENS: u64 = 200_000;
/// Pruning breaks the provider's cache, so it is done only when it frees this percentage of the window.
const MIN_BATCH_PERCENT: u64 = 15;
/// The latest messages that fit in this percentage of the window are never pruned.
const RECENT_OUTPUT_PERCENT: u64 = 20;
/// The latest messages that fit in this percentage of the window are kept beside a summary.
const RECENT_TURNS_PERCENT: u64 = 15;

/// This is about the length of the text that replaces pruned output.
const PLACEHOLDER_BYTES: usize = 80;
/// Shorter output is not worth replacing.
const MIN_PRUNED_BYTES: usize = 5 * PLACEHOLDER_BYTES;

/// A conversation together with how far it has been compacted. A position is an index into `messages`.
#[derive(Clone, Copy)]
pub struct Conversation<'a> {
    pub messages: &'a [Arc<Message>],
    /// The summary at which the model's context starts, if there is one.
    pub summary: Option<&'a MessageId>,
    /// Tool output before this position is pruned.
    pub pruned_to: usize,
}

/// The prices that decide whether pruning is worth a cache miss, in dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CachePrices {
    pub read: f64,
    /// How much more a token costs for not being in the cache. This is 0 if the cache has expired anyway.
    pub miss: f64,
}

/// The position up to which tool output was pruned in the latest request that the provider answered.
pub fn last_pruned(messages: &[Arc<Message>]) -> usize {
    let mut finishes = messages.iter().rev().filter_map(|message| message.finish.as_ref());
    match finishes.find(|finish| finish.was_answered()) {
        Some(finish) => finish.compaction.pruned_to.min(messages.len()),
        None => 0,
    }
}

impl<'a> Conversation<'a> {
    fn visible(self) -> impl Iterator<Item = (usize, &'a Message)> {
        history::in_context(self.messages, self.summary)
    }

    /// The tokens that pruning the messages at these positions frees.
    pub fn savings(self, range: Range<usize>) -> u64 {
        if range.is_empty() {
            return 0;
        }
        self.visible()
            .filter(|(position, _)| range.contains(position))
            .map(|(_, message)| prunable_tokens(message))
            .sum()
    }

    /// Estimates the tokens of the conversation as it is sent, without the system prompt and the tools.
    pub fn tokens(self) -> u64 {
        self.visible().map(|(position, message)| self.sent_tokens(position, message)).sum()
    }

    /// The tokens that pruning has already saved on one message.
    fn pruned_tokens(self, position: usize, message: &Message) -> u64 {
        if position < self.pruned_to { prunable_tokens(message) } else { 0 }
    }

    fn sent_tokens(self, position: usize, message: &Message) -> u64 {
        message_tokens(message) - self.pruned_tokens(position, message)
    }

    /// The position from which the latest messages fit in `budget` tokens. It is never that of a tool result, which
    /// must stay with its call.
    fn start_of_recent(self, budget: u64) -> usize {
        let visible: Vec<_> = self.visible().filter(|(_, message)| !message.is_summary).collect();
        let mut start = self.messages.len();
        let mut used = 0;
        for (position, message) in visible.into_iter().rev() {
            used += self.sent_tokens(position, message);
            if used > budget {
                break;
            }
            if message.role != Role::Tool {
                start = position;
            }
        }
        start
    }

    /// The position up to which to prune now, when `used` tokens of the window are taken. Returns `None` if it is too
    /// early, if pruning would free too little, or if it would cost more than it saves.
    ///
    /// `cache` is asked only when that depends on it, and gives `None` for a model whose cache has no discount.
    pub fn next_prune(self, window: Window, used: u64, cache: impl FnOnce() -> Option<CachePrices>) -> Option<usize> {
        // A summary would break the cache too, and lose more.
        if window.is_filling(used) {
            return self.next_batch(window, used);
        }
        // Every request pays for all that it holds, so a large window is no reason to prune later.
        let economic_window = Window(window.0.min(ECONOMIC_WINDOW_TOKENS));
        let end = self.next_batch(economic_window, used)?;
        let Some(prices) = cache() else { return self.next_batch(window, used) };
        self.saves_money(end, prices).then_some(end)
    }

    fn next_batch(self, window: Window, used: u64) -> Option<usize> {
        if window.0 == 0 || used < window.percent(PRUNE_FROM_PERCENT) {
            return None;
        }
        // The results that follow the latest reply are kept, because the model has not seen them yet.
        let latest_reply =
            self.messages.iter().rposition(|message| message.role == Role::Assistant && !message.is_summary)?;
        let end = self.start_of_recent(window.percent(RECENT_OUTPUT_PERCENT)).min(latest_reply);
        let min_batch = window.percent(MIN_BATCH_PERCENT).max(1);
        (self.savings(self.pruned_to..end) >= min_batch).then_some(end)
    }

    /// Whether pruning up to `end` saves more on later requests than it costs to cache again all that follows the
    /// first pruned result. The session is expected to go on for as many requests as its context holds.
    fn saves_money(self, end: usize, prices: CachePrices) -> bool {
        let is_untouched =
            |(position, message): &(usize, &Message)| *position < self.pruned_to || prunable_tokens(message) == 0;
        let from_first_change: u64 = self
            .visible()
            .skip_while(is_untouched)
            .map(|(position, message)| self.sent_tokens(position, message))
            .sum();
        let freed = self.savings(self.pruned_to..end);
        let later_requests = self.visible().filter(|(_, message)| message.role == Role::Assistant).count();
        let saved = freed as f64 * prices.read * later_requests as f64;
        saved > from_first_change.saturating_sub(freed) as f64 * prices.miss
    }

    /// The position of the first message that would be kept beside a summary made now. The summary always replaces at
    /// least half of the conversation.
    pub fn kept_from(self, window: Window) -> usize {
        let budget = window.or_default_size().percent(RECENT_TURNS_PERCENT).min(self.tokens() / 2);
        self.start_of_recent(budget)
    }

    /// Returns a test of whether the message at a position has been summarised or pruned, so that the model no longer
    /// sees all of it.
    pub fn dropped(self) -> impl Fn(usize) -> bool + 'a {
        let first_kept = match self.visible().find(|(_, message)| !message.is_summary) {
            Some((position, _)) => position,
            None => self.messages.len(),
        };
        move |position| {
            position < first_kept || (position < self.pruned_to && prunable_tokens(&self.messages[position]) > 0)
        }
    }

    /// The messages, with a placeholder in place of each pruned tool result. If the model has the recall tool, the
    /// placeholder says how to fetch the output with it.
    pub fn pruned(self, can_recall: bool) -> Vec<Arc<Message>> {
        let mut pruned = self.messages.to_vec();
        for (position, message) in self.visible() {
            if self.pruned_tokens(position, message) == 0 {
                continue;
            }
            let parts = message.tool_results().map(|result| placeholder(result, position, can_recall)).collect();
            pruned[position] = Arc::new(Message::new(message.id.clone(), message.role, parts, message.created_at));
        }
        pruned
    }

    /// Says what fills the context. `fixed` names the parts that come before the conversation, with their tokens. All
    /// parts are estimates, and are scaled so that they add up to `used`.
    pub fn breakdown(self, fixed: [(&str, u64); 2], window: Window, used: u64) -> Breakdown {
        let mut parts: Vec<_> = fixed.map(|(name, tokens)| (name.to_owned(), tokens)).into();
        let mut left_out = 0;
        for (position, message) in self.visible() {
            left_out += self.pruned_tokens(position, message);
            let name = category(message);
            let tokens = self.sent_tokens(position, message);
            match parts.iter_mut().find(|(known, _)| *known == name) {
                Some((_, sum)) => *sum += tokens,
                None => parts.push((name, tokens)),
            }
        }
        let estimated = parts.iter().map(|(_, tokens)| tokens).sum::<u64>().max(1);
        for (_, tokens) in &mut parts {
            *tokens = tokens.saturating_mul(used) / estimated;
        }
        parts.sort_by_key(|(_, tokens)| Reverse(*tokens));
        Breakdown { window: window.0, used, parts, left_out }
    }
}

/// Whether a result may be pruned. The user's answers, loaded tools and a skill's instructions are needed however old
/// they are.
fn is_prunable(result: &ToolResult) -> bool {
    let is_large = result.content.len() >= MIN_PRUNED_BYTES || result.media.is_some();
    is_large && result.name != "question" && result.name != builtin::SEARCH && !is_skill(result)
}

fn is_skill(result: &ToolResult) -> bool {
    result.name == "view" && result.metadata.contains(r#""resource_type":"skill""#)
}

/// The tokens that pruning this message would free, which are none unless it is a prunable tool result.
fn prunable_tokens(message: &Message) -> u64 {
    match &message.parts[..] {
        [Part::ToolResult(result)] if is_prunable(result) => {
            message_tokens(message) - estimate_tokens(PLACEHOLDER_BYTES)
        }
        _ => 0,
    }
}

/// The short result that is sent in place of a pruned one.
fn placeholder(result: &ToolResult, position: usize, can_recall: bool) -> Part {
    let remedy = if can_recall {
        format!(r#"recall {{"message":{position}}} returns it"#)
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
}

/// The name of the part of a [`Breakdown`] that a message counts towards.
fn category(message: &Message) -> String {
    if message.is_summary {
        return "Summary".to_owned();
    }
    if let Some(result) = message.tool_results().next() {
        return format!("Output of {}", text::one_line(&result.name, 40));
    }
    if message.role == Role::User {
        return "Your prompts and files".to_owned();
    }
    "Replies and calls".to_owned()
}

/// What fills the context, in tokens.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breakdown {
    /// The size of the window, or 0 if it is not known.
    pub window: u64,
    pub used: u64,
    /// The name and the tokens of each part, largest first.
    pub parts: Vec<(String, u64)>,
    /// The tokens that pruning has saved.
    pub left_out: u64,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::message::ToolCall;

    const WINDOW: Window = Window(10_000);

    /// A prompt, then steps that each hold about 500 tokens of output.
    fn conversation(steps: usize) -> Vec<Arc<Message>> {
        let message = |role, part| Arc::new(Message::new(MessageId(String::new()), role, vec![part], 0));
        let call = ToolCall { id: "c".into(), name: "bash".into(), input: "{}".into() };
        let result = ToolResult { call_id: "c".into(), content: "x".repeat(1992), ..ToolResult::default() };
        let step = [message(Role::Assistant, Part::ToolCall(call)), message(Role::Tool, Part::ToolResult(result))];
        let mut messages = vec![message(Role::User, Part::Text("go".into()))];
        for _ in 0..steps {
            messages.extend(step.clone());
        }
        messages
    }

    #[test]
    fn output_is_pruned_in_batches_and_the_latest_stays() {
        let mut pruned_to = 0;
        let mut batches = Vec::new();
        for steps in 1..=30 {
            let messages = conversation(steps);
            let context = Conversation { messages: &messages, summary: None, pruned_to };
            if let Some(end) = context.next_prune(WINDOW, context.tokens(), || None) {
                assert_eq!(messages.len() - end, 8);
                pruned_to = end;
                batches.push(steps);
            }
        }
        assert_eq!(batches, [10, 16, 22, 28]);
    }

    #[test]
    fn pruning_waits_until_it_saves_more_than_the_miss_costs_or_room_runs_out() {
        let first_pruning = |read, miss| {
            (1..).find(|&steps| {
                let messages = conversation(steps);
                let context = Conversation { messages: &messages, summary: None, pruned_to: 0 };
                context.next_prune(WINDOW, context.tokens(), || Some(CachePrices { read, miss })).is_some()
            })
        };
        assert_eq!(first_pruning(0.1, 0.0), Some(10));
        assert_eq!(first_pruning(0.1, 1.9), Some(12));
        assert_eq!(first_pruning(0.025, 1.9), Some(14));
    }

    #[test]
    fn a_placeholder_says_how_to_get_the_output() {
        let messages = conversation(2);
        let context = Conversation { messages: &messages, summary: None, pruned_to: 3 };
        let content = |can_recall, position: usize| {
            context.pruned(can_recall)[position].tool_results().next().unwrap().content.clone()
        };
        assert_eq!(content(true, 2), r#"[Old output, 1992 bytes, left out; recall {"message":2} returns it.]"#);
        assert!(content(false, 2).contains("repeat the call") && content(true, 4).len() == 1992);
        assert_eq!((0..5).filter(|&position| context.dropped()(position)).collect::<Vec<_>>(), [2]);
    }

    #[test]
    fn a_summary_keeps_whole_steps_and_never_most_of_them() {
        let kept = |steps| {
            let messages = conversation(steps);
            let context = Conversation { messages: &messages, summary: None, pruned_to: 0 };
            messages.len() - context.kept_from(WINDOW)
        };
        assert_eq!([1, 3, 20].map(kept), [0, 2, 6]);
    }
}
