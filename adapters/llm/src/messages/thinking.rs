//! Whether a request asks for thinking, and in which of the API's two ways.

use crush_domain::context::history::Entry;
use crush_ports::model::ModelRequest;
use serde_json::{Value, json};

use crate::body;

const DEFAULT_BUDGET: u64 = 2000;
const SMALLEST_BUDGET: u64 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Off,
    Budget(u64),
    Adaptive,
}

pub(super) struct Thinking<'a> {
    pub(super) mode: Mode,
    pub(super) effort: Option<&'a str>,
    /// Whether earlier thinking goes back to the model.
    pub(super) replays: bool,
    pub(super) allows_sampling: bool,
    display: Option<&'a str>,
}

impl<'a> Thinking<'a> {
    pub(super) fn of(request: &ModelRequest<'a>) -> Self {
        let option = |name| body::option(request, name);
        let version = claude_version(&request.model.id);
        let has_adaptive = version.is_none_or(|version| version >= (4, 6));
        let is_adaptive_only = version.is_some_and(|version| version >= (4, 7)) || request.model.id.contains("mythos");
        let effort = option("effort").as_str().or(request.tuning.effort.as_deref()).filter(|effort| *effort != "none");
        let budget = option("thinking")["budget_tokens"].as_u64();
        let is_wanted = request.tuning.think || budget.is_some();
        let sends_reasoning = option("send_reasoning") != false;

        let mode = if (is_adaptive_only && is_wanted) || (has_adaptive && effort.is_some() && budget.is_none()) {
            Mode::Adaptive
        } else if is_wanted {
            Mode::Budget(budget.unwrap_or(DEFAULT_BUDGET).max(SMALLEST_BUDGET))
        } else {
            Mode::Off
        };
        let is_refused = matches!(mode, Mode::Budget(_)) && !turn_allows_budget(request.history, sends_reasoning);
        let mode = if is_refused { Mode::Off } else { mode };
        Self {
            mode,
            effort,
            replays: sends_reasoning && !is_refused,
            allows_sampling: mode == Mode::Off && !is_adaptive_only,
            // These models show no thinking unless asked to.
            display: option("thinking_display").as_str().or(is_adaptive_only.then_some("summarized")),
        }
    }

    pub(super) fn setting(&self) -> Option<Value> {
        let mut setting = match self.mode {
            Mode::Off => return None,
            Mode::Budget(budget) => json!({"type": "enabled", "budget_tokens": budget}),
            Mode::Adaptive => json!({"type": "adaptive"}),
        };
        if let Some(display) = self.display {
            setting["display"] = display.into();
        }
        Some(setting)
    }
}

/// With a budget, a tool loop that is still open must have begun with a signed block. One that
/// another model began has none. A prompt that follows a result does not close the loop.
fn turn_allows_budget(history: &[Entry<'_>], sends_reasoning: bool) -> bool {
    let begins_turn = |pair: &[Entry<'_>]| matches!(pair, [Entry::Assistant(_), Entry::User(_)]);
    let start = history.windows(2).rposition(begins_turn).map_or(0, |at| at + 1);
    let first = history[start..].iter().find_map(|entry| if let Entry::Assistant(r) = entry { Some(r) } else { None });
    first.is_none_or(|reply| sends_reasoning && reply.reasoning.iter().any(|block| block.seal.is_some()))
}

/// `(4, 5)` for `claude-opus-4-5-20251101`, and `None` for another maker's model.
fn claude_version(id: &str) -> Option<(u8, u8)> {
    let mut numbers = id.split_once("claude-")?.1.split(['-', '.', '@']).filter_map(|word| word.parse().ok());
    Some((numbers.next()?, numbers.next().unwrap_or(0)))
}
