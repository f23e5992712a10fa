//! Noticing a model that repeats itself.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::failure::Failure;
use crate::session::message::{ToolCall, ToolResult};
use crate::text;

/// This many steps are remembered, which is enough to catch a cycle of up to four.
const REMEMBERED_STEPS: usize = 24;
const MAX_REPEATS: usize = 5;

/// Counts repeated steps. A step repeats when its calls and their results are all the same.
///
/// Rerunning the tests between different edits is progress, so a step that has not been seen before clears the count.
#[derive(Debug, Default)]
pub(super) struct LoopDetector {
    /// The hashes of the latest steps, newest first.
    recent: VecDeque<u64>,
    /// The hashes of the steps from the last new one on.
    since_new_step: Vec<u64>,
}

impl LoopDetector {
    /// Records a step, and returns a failure if it has now been repeated too often.
    pub(super) fn record(&mut self, calls: &[ToolCall], results: &[&ToolResult]) -> Option<Failure> {
        let step = hash_step(calls, results);
        if !self.recent.contains(&step) {
            self.since_new_step.clear();
        }
        self.recent.truncate(REMEMBERED_STEPS - 1);
        self.recent.push_front(step);
        self.since_new_step.push(step);

        let repeats = self.since_new_step.iter().filter(|&&earlier| earlier == step).count();
        if repeats <= MAX_REPEATS {
            return None;
        }
        let call = calls.first()?;
        let call = text::one_line(&format!("{} {}", call.name, call.input), 80);
        let message =
            format!("the model is in a loop: it made the same call {repeats} times with the same result: {call}");
        Some(Failure::new(message).hint("tell it what to try instead, or switch model"))
    }
}

fn hash_step(calls: &[ToolCall], results: &[&ToolResult]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for call in calls {
        (&call.name, &call.input).hash(&mut hasher);
    }
    for result in results {
        result.content.hash(&mut hasher);
    }
    hasher.finish()
}
