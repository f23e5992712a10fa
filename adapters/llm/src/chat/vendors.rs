//! Where the vendors of this API differ on reasoning: how each is told to reason, and how it takes reasoning back.

use crush_domain::context::history::Entry;
use crush_domain::model::provider::ProviderType;
use crush_ports::model::ModelRequest;
use serde_json::{Value, json};

use crate::body::{Fields, provider_option};

/// One way of turning reasoning on or off in a request's body.
#[derive(Clone, Copy, PartialEq)]
enum Switch {
    /// Sends `reasoning_effort: EFFORT`.
    Effort,
    /// Sends `reasoning: {enabled, effort: EFFORT}`.
    Gateway,
    /// Sends `reasoning: {effort: EFFORT}`, even when the user chose no effort.
    NestedEffort,
    /// Sends `thinking: {type: enabled | disabled}`.
    Thinking,
    /// Acts as `Thinking` only when there is no effort, because the vendor refuses the two together.
    ThinkingUnlessEffort,
    /// Sends `thinking: {type: adaptive | disabled}`.
    Adaptive,
    /// Sends `thinking: BOOL`.
    ThinkingFlag,
    /// Sends `enable_thinking: BOOL`.
    EnableFlag,
    /// Sends `chat_template_args: {enable_thinking: BOOL}`.
    TemplateFlag,
    /// Sends `tool_stream: true`, without which a call's arguments arrive only at its end.
    ToolStream,
}

/// A provider that needs other switches than `Switch::Effort` alone.
struct Vendor {
    provider: &'static str,
    /// The row applies only to models whose id starts with this.
    model_prefix: &'static str,
    switches: &'static [Switch],
}

const VENDORS: &[Vendor] = &[
    Vendor { provider: "alibaba-singapore", model_prefix: "", switches: &[Switch::Effort, Switch::EnableFlag] },
    Vendor { provider: "alibaba-us", model_prefix: "", switches: &[Switch::Effort, Switch::EnableFlag] },
    Vendor { provider: "baseten", model_prefix: "", switches: &[Switch::Effort, Switch::TemplateFlag] },
    Vendor { provider: "deepseek", model_prefix: "", switches: &[Switch::Effort, Switch::Thinking] },
    Vendor { provider: "fireworks", model_prefix: "", switches: &[Switch::Effort, Switch::ThinkingUnlessEffort] },
    Vendor { provider: "ionet", model_prefix: "", switches: &[Switch::NestedEffort] },
    Vendor { provider: "opencode-go", model_prefix: "minimax", switches: &[Switch::Adaptive] },
    Vendor { provider: "opencode-zen", model_prefix: "minimax", switches: &[Switch::Adaptive] },
    Vendor { provider: "zai", model_prefix: "", switches: &[Switch::Effort, Switch::Thinking, Switch::ToolStream] },
];

/// Whether the provider is a gateway, which passes requests on to other vendors and has options of its own.
pub(super) fn is_gateway(provider_type: ProviderType) -> bool {
    matches!(provider_type, ProviderType::Openrouter | ProviderType::Vercel)
}

fn switches(request: &ModelRequest<'_>) -> &'static [Switch] {
    if is_gateway(request.endpoint.kind) {
        return &[Switch::Gateway];
    }
    if request.endpoint.kind == ProviderType::Hyper {
        return &[Switch::Effort, Switch::ThinkingFlag];
    }
    let model = request.model.id.to_ascii_lowercase();
    for vendor in VENDORS {
        if vendor.provider == request.endpoint.provider && model.starts_with(vendor.model_prefix) {
            return vendor.switches;
        }
    }
    &[Switch::Effort]
}

/// Sets the fields that tell this vendor whether to reason, and how hard.
pub(super) fn set_reasoning(fields: &mut Fields, request: &ModelRequest<'_>) {
    let think = request.params.think;
    let can_reason = request.model.can_reason;
    let effort = provider_option(request, "reasoning_effort").as_str().or(request.params.effort.as_deref());
    let is_on = think || effort.is_some_and(|effort| effort != "none");
    let thinking_type = if is_on { "enabled" } else { "disabled" };

    for switch in switches(request) {
        match switch {
            Switch::Effort => fields.set("reasoning_effort", effort),
            Switch::Gateway => match effort {
                Some(effort) => fields.set("reasoning", json!({"enabled": is_on, "effort": effort})),
                None if think => fields.set("reasoning", json!({"enabled": true})),
                None => {}
            },
            Switch::NestedEffort if can_reason => {
                let default = if think { "medium" } else { "none" };
                fields.set("reasoning", json!({"effort": effort.unwrap_or(default)}));
            }
            Switch::Thinking => fields.set("thinking", thinking(thinking_type)),
            Switch::ThinkingUnlessEffort if effort.is_none() => fields.set("thinking", thinking(thinking_type)),
            Switch::Adaptive if can_reason && is_on => {
                fields.set("thinking", thinking("adaptive"));
                fields.set("reasoning_split", true);
            }
            Switch::Adaptive => fields.set("thinking", thinking("disabled")),
            Switch::ThinkingFlag => fields.set("thinking", think),
            Switch::EnableFlag if can_reason => fields.set("enable_thinking", is_on),
            Switch::TemplateFlag => fields.set("chat_template_args", json!({"enable_thinking": is_on})),
            Switch::ToolStream => fields.set("tool_stream", true),
            // These switches send nothing when their condition above does not hold.
            Switch::NestedEffort | Switch::ThinkingUnlessEffort | Switch::EnableFlag => {}
        }
    }
}

fn thinking(thinking_type: &str) -> Value {
    json!({"type": thinking_type})
}

/// The field of a message in which a server takes back the reasoning of an earlier reply.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ReasoningField {
    /// The server takes no reasoning back.
    None,
    ReasoningDetails,
    Reasoning,
    /// This field is sent on every reply, even when it is empty, because Kimi and DeepSeek insist on that.
    ReasoningContent,
}

pub(super) fn reasoning_field(request: &ModelRequest<'_>) -> ReasoningField {
    if matches!(request.endpoint.kind, ProviderType::Openai | ProviderType::Azure) {
        return ReasoningField::None;
    }
    if is_gateway(request.endpoint.kind) {
        return ReasoningField::ReasoningDetails;
    }
    let model = request.model.id.to_ascii_lowercase();
    let model_insists = request.model.can_reason && (model.contains("kimi") || model.contains("deepseek"));
    match request.endpoint.provider.as_str() {
        // These two refuse a message with a key that they do not know.
        "groq" | "cerebras" => ReasoningField::Reasoning,
        "moonshot" | "deepseek" => ReasoningField::ReasoningContent,
        _ if model_insists || request.history.iter().any(has_reasoning_text) => ReasoningField::ReasoningContent,
        _ => ReasoningField::None,
    }
}

fn has_reasoning_text(entry: &Entry<'_>) -> bool {
    let Entry::Assistant(reply) = entry else { return false };
    reply.reasoning.iter().any(|block| !block.text.is_empty())
}
