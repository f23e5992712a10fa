//! Noticing a model that repeats itself.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::failure::Failure;
use crate::session::message::{ToolCall, ToolResult};
use crate::text;

/// Long enough to catch a cycle of up to four steps.
const REMEMBERED_STEPS: usize = 24;
const MAX_REPEATS: usize = 5;

/// A step repeats when its calls and their results are all the same. Rerunning the tests between
/// different edits is progress, so a step that was never seen before clears the count.
#[derive(Debug, Default)]
pub(super) struct LoopWatch {
    recent: VecDeque<u64>,
    since_novelty: Vec<u64>,
}

impl LoopWatch {
    pub(super) fn record(&mut self, calls: &[ToolCall], results: &[&ToolResult]) -> Option<Failure> {
        let mut hasher = DefaultHasher::new();
        calls.iter().for_each(|call| (&call.name, &call.input).hash(&mut hasher));
        results.iter().for_each(|result| result.content.hash(&mut hasher));
        let step = hasher.finish();

        if !self.recent.contains(&step) {
            self.since_novelty.clear();
        }
        self.recent.truncate(REMEMBERED_STEPS - 1);
        self.recent.push_front(step);
        self.since_novelty.push(step);

        let repeats = self.since_novelty.iter().filter(|&&earlier| earlier == step).count();
        let call = calls.first().filter(|_| repeats > MAX_REPEATS)?;
        let call = text::one_line(&format!("{} {}", call.name, call.input), 80);
        Some(
            Failure::new(format!(
                "the model is in a loop: it made the same call {repeats} times with the same result: {call}"
            ))
            .hint("tell it what to try instead, or switch model"),
        )
    }
}
