//! Where the vendors of this API differ on reasoning: how each is told to reason, and how it takes reasoning back.

use crush_domain::context::history::Reply;
use crush_domain::model::Model;
use crush_domain::model::family::{self, Family};
use crush_domain::model::provider::ProviderType;
use crush_ports::model::ModelRequest;
use serde_json::json;

use crate::body::{Fields, provider_option};

/// One way of turning reasoning on or off in a request's body.
#[derive(Clone, Copy, PartialEq)]
enum Switch {
    /// Sends `reasoning_effort: EFFORT`.
    Effort,
    /// Sends `reasoning: {enabled, effort: EFFORT}`.
    Gateway,
    /// Sends `reasoning: {effort: EFFORT}`, and turns reasoning on or off with an effort too.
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
    /// Sends the effort, the switch and the options of Z.ai, which is Zhipu in China.
    Zai,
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
    Vendor { provider: "zai", model_prefix: "", switches: &[Switch::Zai] },
    Vendor { provider: "zhipu", model_prefix: "", switches: &[Switch::Zai] },
    Vendor { provider: "zhipu-coding", model_prefix: "", switches: &[Switch::Zai] },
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
    let choice = chosen_state(request, effort);
    let thinking = choice.map(|is_on| json!({"type": if is_on { "enabled" } else { "disabled" }}));

    for switch in switches(request) {
        match switch {
            Switch::Effort => fields.set("reasoning_effort", effort),
            Switch::Gateway => match effort {
                Some(effort) => fields.set("reasoning", json!({"enabled": choice, "effort": effort})),
                None if think => fields.set("reasoning", json!({"enabled": true})),
                None => {}
            },
            Switch::NestedEffort if can_reason => {
                let default = choice.map(|is_on| if is_on { "medium" } else { "none" });
                fields.set("reasoning", effort.or(default).map(|effort| json!({"effort": effort})));
            }
            Switch::Thinking => fields.set("thinking", thinking.clone()),
            Switch::ThinkingUnlessEffort if effort.is_none() => fields.set("thinking", thinking.clone()),
            Switch::Adaptive if can_reason && choice == Some(true) => {
                fields.set("thinking", json!({"type": "adaptive"}));
                fields.set("reasoning_split", true);
            }
            Switch::Adaptive if can_reason && choice.is_none() => fields.set("reasoning_split", true),
            Switch::Adaptive => fields.set("thinking", json!({"type": "disabled"})),
            Switch::ThinkingFlag => fields.set("thinking", think),
            Switch::EnableFlag if can_reason => fields.set("enable_thinking", choice),
            Switch::TemplateFlag => {
                fields.set("chat_template_args", choice.map(|is_on| json!({"enable_thinking": is_on})));
            }
            Switch::Zai => set_zai_fields(fields, request.model, effort, choice),
            // These switches send nothing when their condition above does not hold.
            Switch::NestedEffort | Switch::ThinkingUnlessEffort | Switch::EnableFlag => {}
        }
    }
}

/// Whether reasoning was turned on or off. If it was neither, no switch is sent, and the model's default holds.
fn chosen_state(request: &ModelRequest<'_>, effort: Option<&str>) -> Option<bool> {
    if request.params.think || effort.is_some_and(|effort| effort != "none") {
        return Some(true);
    }
    (effort.is_some() || request.params.is_thinking_off).then_some(false)
}

fn set_zai_fields(fields: &mut Fields, model: &Model, effort: Option<&str>, choice: Option<bool>) {
    let is_off = choice == Some(false);
    let always_thinks = Family::of(&model.id).is_glm_that_always_thinks();
    let effort = match effort {
        _ if !always_thinks => effort,
        _ if is_off => Some("low"),
        Some("none" | "minimal") => Some("low"),
        Some("medium") => Some("high"),
        Some("xhigh") => Some("max"),
        _ => effort,
    };
    fields.set("reasoning_effort", effort);
    if is_off && !always_thinks {
        fields.set("thinking", json!({"type": "disabled"}));
    } else if always_thinks || model.can_reason || choice.is_some() {
        // Thinking is on by default, but earlier reasoning is dropped, so that the model would start over at each step.
        fields.set("thinking", json!({"type": "enabled", "clear_thinking": false}));
    }
    // Without this, a call's arguments arrive only at its end.
    fields.set("tool_stream", true);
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
    /// The server is not known to take reasoning back, until the conversation has a reply in which it sent some.
    NoneUntilUsed,
}

impl ReasoningField {
    /// Returns the field for this reply and those after it. Earlier replies stay as they were sent.
    pub(super) fn starting_with(self, reply: &Reply<'_>) -> Self {
        let has_reasoning = reply.reasoning.iter().any(|block| !block.text.is_empty());
        if self == Self::NoneUntilUsed && has_reasoning { Self::ReasoningContent } else { self }
    }
}

pub(super) fn reasoning_field(request: &ModelRequest<'_>) -> ReasoningField {
    if matches!(request.endpoint.kind, ProviderType::Openai | ProviderType::Azure) {
        return ReasoningField::None;
    }
    if is_gateway(request.endpoint.kind) {
        return ReasoningField::ReasoningDetails;
    }
    // Ollama ignores every other field.
    if request.endpoint.is_ollama() {
        return ReasoningField::Reasoning;
    }
    let model_insists = request.model.can_reason && family::insists_on_earlier_reasoning(&request.model.id);
    match request.endpoint.provider.as_str() {
        // These two refuse a message with a key that they do not know.
        "groq" | "cerebras" => ReasoningField::Reasoning,
        "moonshot" | "deepseek" => ReasoningField::ReasoningContent,
        _ if model_insists => ReasoningField::ReasoningContent,
        _ => ReasoningField::NoneUntilUsed,
    }
}
