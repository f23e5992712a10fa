//! Decides whether a request asks for thinking, and in which of the API's two ways: with a budget, or adaptively.

use crush_domain::context::history::Entry;
use crush_domain::model::family::Family;
use crush_ports::model::ModelRequest;
use serde_json::{Value, json};

use crate::body::provider_option;

const DEFAULT_BUDGET: u64 = 2000;
const MIN_BUDGET: u64 = 1024;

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
    /// Whether the API is asked to drop earlier thinking that does not fit the conversation, rather than fail.
    pub(super) drops_stale_blocks: bool,
    /// How the API should show the thinking, such as `summarized`.
    display: Option<&'a str>,
}

impl<'a> Thinking<'a> {
    pub(super) fn for_request(request: &ModelRequest<'a>) -> Self {
        let family = Family::of(&request.model.id);
        let supports_adaptive = family.can_think_adaptively();
        let is_adaptive_only = family.only_thinks_adaptively();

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
            drops_stale_blocks: request.extensions.block_binding && mode != Mode::Off,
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
        if self.drops_stale_blocks {
            field["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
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
