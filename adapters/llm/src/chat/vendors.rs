//! How each vendor is told to reason, and takes its reasoning back.

use crush_domain::model::provider::ProviderType;
use crush_ports::model::ModelRequest;
use serde_json::json;

use crate::body::{self, Fields};

#[derive(Clone, Copy, PartialEq)]
enum Switch {
    /// `reasoning_effort: E`
    Effort,
    /// `reasoning: {enabled, effort: E}`
    Gateway,
    /// `reasoning: {effort}`, always
    NestedEffort,
    /// `thinking: {type: enabled | disabled}`
    Thinking,
    /// The same, which the vendor refuses beside an effort.
    ThinkingUnlessEffort,
    /// `thinking: {type: adaptive | disabled}`
    Adaptive,
    /// `thinking: bool`
    ThinkingFlag,
    /// `enable_thinking: bool`
    EnableFlag,
    /// `chat_template_args: {enable_thinking: bool}`
    TemplateFlag,
    /// `tool_stream: true`, without which a call's arguments arrive only at its end.
    ToolStream,
}

/// Provider id, the start of the model id, and what is sent.
const VENDORS: &[(&str, &str, &[Switch])] = &[
    ("alibaba-singapore", "", &[Switch::Effort, Switch::EnableFlag]),
    ("alibaba-us", "", &[Switch::Effort, Switch::EnableFlag]),
    ("baseten", "", &[Switch::Effort, Switch::TemplateFlag]),
    ("deepseek", "", &[Switch::Effort, Switch::Thinking]),
    ("fireworks", "", &[Switch::Effort, Switch::ThinkingUnlessEffort]),
    ("ionet", "", &[Switch::NestedEffort]),
    ("opencode-go", "minimax", &[Switch::Adaptive]),
    ("opencode-zen", "minimax", &[Switch::Adaptive]),
    ("zai", "", &[Switch::Effort, Switch::Thinking, Switch::ToolStream]),
];

fn switches(request: &ModelRequest<'_>) -> &'static [Switch] {
    let (provider, model) = (&request.endpoint.provider, request.model.id.to_ascii_lowercase());
    match request.endpoint.kind {
        ProviderType::Openrouter | ProviderType::Vercel => &[Switch::Gateway],
        ProviderType::Hyper => &[Switch::Effort, Switch::ThinkingFlag],
        _ => {
            let vendor = VENDORS.iter().find(|(id, start, _)| id == provider && model.starts_with(start));
            vendor.map_or(&[Switch::Effort], |(.., switches)| switches)
        }
    }
}

pub(super) fn set_reasoning(fields: &mut Fields, request: &ModelRequest<'_>) {
    let (think, can_reason) = (request.tuning.think, request.model.can_reason);
    let effort = body::option(request, "reasoning_effort").as_str().or(request.tuning.effort.as_deref());
    let is_on = think || effort.is_some_and(|effort| effort != "none");
    let thinking = |on: &str| json!({"type": if is_on { on } else { "disabled" }});
    for switch in switches(request) {
        match switch {
            Switch::Effort => fields.set("reasoning_effort", effort),
            Switch::Gateway => match effort {
                Some(effort) => fields.set("reasoning", json!({"enabled": is_on, "effort": effort})),
                None => fields.set("reasoning", think.then(|| json!({"enabled": true}))),
            },
            Switch::NestedEffort => {
                let effort = effort.unwrap_or(if think { "medium" } else { "none" });
                fields.set("reasoning", can_reason.then(|| json!({"effort": effort})));
            }
            Switch::Thinking => fields.set("thinking", thinking("enabled")),
            Switch::ThinkingUnlessEffort => fields.set("thinking", effort.is_none().then(|| thinking("enabled"))),
            Switch::Adaptive => {
                fields.set("thinking", thinking(if can_reason { "adaptive" } else { "disabled" }));
                fields.set("reasoning_split", (can_reason && is_on).then_some(true));
            }
            Switch::ThinkingFlag => fields.set("thinking", think),
            Switch::EnableFlag => fields.set("enable_thinking", can_reason.then_some(is_on)),
            Switch::TemplateFlag => fields.set("chat_template_args", json!({"enable_thinking": is_on})),
            Switch::ToolStream => fields.set("tool_stream", true),
        }
    }
}

/// The field in which a server takes an earlier reply's reasoning.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ReasoningField {
    Never,
    /// `reasoning_details`
    Details,
    /// `reasoning`
    Plain,
    /// `reasoning_content`, on every reply even when empty, since Kimi and DeepSeek insist on that.
    Content,
}

pub(super) fn replay(request: &ModelRequest<'_>, has_reasoned: bool) -> ReasoningField {
    let model = request.model.id.to_ascii_lowercase();
    let insists = request.model.can_reason && (model.contains("kimi") || model.contains("deepseek"));
    match (request.endpoint.kind, request.endpoint.provider.as_str()) {
        (ProviderType::Openai | ProviderType::Azure, _) => ReasoningField::Never,
        (ProviderType::Openrouter | ProviderType::Vercel, _) => ReasoningField::Details,
        // These refuse a message with a key that they do not know.
        (_, "groq" | "cerebras") => ReasoningField::Plain,
        (_, "moonshot" | "deepseek") => ReasoningField::Content,
        _ if insists || has_reasoned => ReasoningField::Content,
        _ => ReasoningField::Never,
    }
}
