//! Decides whether a request asks for thinking, and in which of the API's two ways: with a budget, or adaptively.

use crush_domain::context::history::Entry;
use crush_ports::model::ModelRequest;
use serde_json::{Value, json};

use crate::body::provider_option;

const DEFAULT_BUDGET: u64 = 2000;
const MIN_BUDGET: u64 = 1024;
/// The first version of Claude that can think adaptively.
const ADAPTIVE_SINCE: (u8, u8) = (4, 6);
/// The first version of Claude that takes neither a budget nor sampling settings.
const ADAPTIVE_ONLY_SINCE: (u8, u8) = (4, 7);

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Off,
    /// The model may think for up to this many tokens.
    Budget(u64),
    /// The model decides how much to think.
    Adaptive,
}

/// How one request handles thinking.
pub(super) struct Thinking<'a> {
    mode: Mode,
    pub(super) effort: Option<&'a str>,
    /// Whether the thinking of earlier replies goes back to the model.
    pub(super) sends_earlier_thinking: bool,
    /// Whether the request may hold `temperature` and the like, which the API refuses beside thinking.
    pub(super) allows_sampling: bool,
    /// How the API should show the thinking, such as `summarized`.
    display: Option<&'a str>,
}

impl<'a> Thinking<'a> {
    pub(super) fn for_request(request: &ModelRequest<'a>) -> Self {
        let version = claude_version(&request.model.id);
        let supports_adaptive = version.is_none_or(|version| version >= ADAPTIVE_SINCE);
        let is_adaptive_only =
            version.is_some_and(|version| version >= ADAPTIVE_ONLY_SINCE) || request.model.id.contains("mythos");

        let chosen_effort = provider_option(request, "effort").as_str().or(request.params.effort.as_deref());
        let effort = chosen_effort.filter(|effort| *effort != "none");
        let budget = provider_option(request, "thinking")["budget_tokens"].as_u64();
        let is_wanted = request.params.think || budget.is_some();
        let prefers_adaptive = supports_adaptive && effort.is_some() && budget.is_none();
        let mut mode = if (is_adaptive_only && is_wanted) || prefers_adaptive {
            Mode::Adaptive
        } else if is_wanted {
            Mode::Budget(budget.unwrap_or(DEFAULT_BUDGET).max(MIN_BUDGET))
        } else {
            Mode::Off
        };

        // With a budget, the API refuses an open tool loop that does not begin with signed thinking. A loop that
        // another model began has none, so thinking stays off until that loop ends.
        let mut sends_earlier_thinking = provider_option(request, "send_reasoning") != false;
        if matches!(mode, Mode::Budget(_))
            && let Some(first_reply) = first_reply_of_open_loop(request.history)
            && !(sends_earlier_thinking && has_signed_thinking(first_reply))
        {
            mode = Mode::Off;
            sends_earlier_thinking = false;
        }

        // The adaptive-only models show no thinking unless they are asked to.
        let default_display = is_adaptive_only.then_some("summarized");
        Self {
            mode,
            effort,
            sends_earlier_thinking,
            allows_sampling: mode == Mode::Off && !is_adaptive_only,
            display: provider_option(request, "thinking_display").as_str().or(default_display),
        }
    }

    pub(super) fn budget(&self) -> Option<u64> {
        match self.mode {
            Mode::Budget(tokens) => Some(tokens),
            Mode::Off | Mode::Adaptive => None,
        }
    }

    /// Returns the value of the body's `thinking` field.
    pub(super) fn field(&self) -> Option<Value> {
        let mut field = match self.mode {
            Mode::Off => return None,
            Mode::Budget(budget) => json!({"type": "enabled", "budget_tokens": budget}),
            Mode::Adaptive => json!({"type": "adaptive"}),
        };
        if let Some(display) = self.display {
            field["display"] = display.into();
        }
        Some(field)
    }
}

/// Returns the reply that began the tool loop, if the model is in the middle of one.
///
/// Only a prompt that directly follows a reply closes a loop. One that follows a tool's result does not.
fn first_reply_of_open_loop<'a>(history: &'a [Entry<'a>]) -> Option<&'a Entry<'a>> {
    let last_answer = history.windows(2).rposition(|pair| matches!(pair, [Entry::Assistant(_), Entry::User(_)]));
    let loop_start = last_answer.map_or(0, |index| index + 1);
    history[loop_start..].iter().find(|entry| matches!(entry, Entry::Assistant(_)))
}

fn has_signed_thinking(entry: &Entry<'_>) -> bool {
    let Entry::Assistant(reply) = entry else { return false };
    reply.reasoning.iter().any(|block| block.signature.is_some())
}

/// Returns `(4, 5)` for `claude-opus-4-5-20251101`, and `None` for another maker's model.
fn claude_version(id: &str) -> Option<(u8, u8)> {
    let (_, name) = id.split_once("claude-")?;
    let mut numbers = name.split(['-', '.', '@']).filter_map(|word| word.parse().ok());
    let major = numbers.next()?;
    let minor = numbers.next().unwrap_or(0);
    Some((major, minor))
}
