//! Noticing a model that repeats itself.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::failure::Failure;
use crate::session::message::{Attachment, AttachmentContent, ToolCall, ToolResult};
use crate::text;
use crate::tool::long_output;

/// This many steps are remembered, which is enough to catch a cycle of up to four.
const REMEMBERED_STEPS: usize = 24;
/// The model is warned when it has taken the same step this many times.
const WARN_AT_REPEATS: usize = 3;
const MAX_REPEATS: usize = 5;

/// What is to be done about a step.
pub(super) enum Repetition {
    Harmless,
    Warn,
    Stop(Failure),
}

/// The notice that tells the model that it is repeating itself. It is stored as an attachment, because Go Crush can
/// read that.
pub fn loop_warning() -> Attachment {
    let text = format!(
        "You are repeating yourself: this step has had the same result {WARN_AT_REPEATS} times, and the turn will be \
         stopped if that goes on. Try another way, or say what blocks you. To wait for something, use one command \
         that loops until it is ready."
    );
    Attachment {
        path: Attachment::REPEATING.into(),
        content: AttachmentContent::Text { mime_type: "text/plain".into(), text },
    }
}

/// Counts repeated steps. A step repeats when its calls and their results are all the same.
///
/// Rerunning the tests between different edits is progress, so a step that has not been seen before clears the count.
#[derive(Debug, Default)]
pub(super) struct LoopDetector {
    /// The hashes of the latest steps, newest first.
    recent: VecDeque<u64>,
    /// The hashes of the steps from the last new one on.
    since_new_step: Vec<u64>,
    /// Whether the model has been warned since the last new step. A cycle of several steps gets one warning.
    has_warned: bool,
}

impl LoopDetector {
    /// Records a step, and judges how often it has now been repeated.
    pub(super) fn record(&mut self, calls: &[ToolCall], results: &[&ToolResult]) -> Repetition {
        let step = hash_step(calls, results);
        if !self.recent.contains(&step) {
            self.since_new_step.clear();
            self.has_warned = false;
        }
        self.recent.truncate(REMEMBERED_STEPS - 1);
        self.recent.push_front(step);
        self.since_new_step.push(step);

        let repeats = self.since_new_step.iter().filter(|&&earlier| earlier == step).count();
        if repeats == WARN_AT_REPEATS && !self.has_warned {
            self.has_warned = true;
            return Repetition::Warn;
        }
        if repeats <= MAX_REPEATS {
            return Repetition::Harmless;
        }
        let Some(call) = calls.first() else { return Repetition::Harmless };
        let call = text::one_line(&format!("{} {}", call.name, call.input), 80);
        let message =
            format!("the model is in a loop: it made the same call {repeats} times with the same result: {call}");
        Repetition::Stop(Failure::new(message).hint("tell it what to try instead, or switch model"))
    }
}

fn hash_step(calls: &[ToolCall], results: &[&ToolResult]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for call in calls {
        (&call.name, &call.input).hash(&mut hasher);
    }
    for result in results {
        // Each long output is saved under a new name, which does not make it a new result.
        for line in result.content.lines().filter(|line| !long_output::is_gap(line)) {
            line.hash(&mut hasher);
        }
    }
    hasher.finish()
}
