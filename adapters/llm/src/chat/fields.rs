//! The settings of a Chat Completions request: all of its body but the tools and the messages.

use crush_domain::model::family::{self, Family};
use crush_domain::model::provider::ProviderType::{
    self, Litellm, Llamacpp, Lmstudio, Ollama, Omlx, Openai, Openrouter, Vercel,
};
use crush_ports::model::ModelRequest;
use serde_json::json;

use super::vendors;
use crate::body::{self, Fields, provider_option};

/// For these models, the suffix `:exacto` makes OpenRouter choose the hosts that call tools best.
const EXACTO_MODELS: &[&str] = &[
    "deepseek/deepseek-v3.1-terminus",
    "moonshotai/kimi-k2-0905",
    "openai/gpt-oss-120b",
    "qwen/qwen3-coder",
    "z-ai/glm-4.6",
];

/// One of the `provider_options` whose value is sent unchanged.
struct ForwardedOption {
    name: &'static str,
    /// The field of the body that gets the value.
    field: &'static str,
    /// The types of provider that take it. `Openai` stands for every type that is not a gateway.
    taken_by: &'static [ProviderType],
}

const fn forward(name: &'static str, field: &'static str, taken_by: &'static [ProviderType]) -> ForwardedOption {
    ForwardedOption { name, field, taken_by }
}

const FORWARDED_OPTIONS: &[ForwardedOption] = &[
    forward("log_probs", "logprobs", &[Openai, Openrouter]),
    forward("logit_bias", "logit_bias", &[Openai, Openrouter, Vercel]),
    forward("logprobs", "logprobs", &[Vercel]),
    forward("max_completion_tokens", "max_completion_tokens", &[Openai]),
    forward("metadata", "metadata", &[Openai]),
    forward("parallel_tool_calls", "parallel_tool_calls", &[Openai, Openrouter, Vercel]),
    forward("prediction", "prediction", &[Openai]),
    forward("prompt_cache_key", "prompt_cache_key", &[Openai]),
    forward("provider", "provider", &[Openrouter]),
    forward("reasoning", "reasoning", &[Openrouter, Vercel]),
    forward("safety_identifier", "safety_identifier", &[Openai]),
    forward("service_tier", "service_tier", &[Openai]),
    forward("store", "store", &[Openai]),
    forward("text_verbosity", "verbosity", &[Openai]),
    forward("top_log_probs", "top_logprobs", &[Openai]),
    forward("top_logprobs", "top_logprobs", &[Vercel]),
];

pub(super) fn for_request(request: &ModelRequest<'_>) -> Fields {
    let model = request.model.id.as_str();
    let provider_type = request.endpoint.kind;
    let mut fields = Fields::default();
    if provider_type == Openrouter && EXACTO_MODELS.contains(&model) {
        fields.set("model", format!("{model}:exacto"));
    } else {
        fields.set("model", model);
    }
    fields.set("stream", true);
    fields.set("stream_options", json!({"include_usage": true}));

    let is_local = matches!(provider_type, Ollama | Llamacpp | Lmstudio | Omlx);
    if family::is_openai_reasoning_model(model) && !is_local {
        fields.set("max_completion_tokens", request.params.max_tokens);
    } else {
        fields.set("max_tokens", request.params.max_tokens);
        set_sampling(&mut fields, request);
    }
    vendors::set_reasoning(&mut fields, request);
    set_provider_options(&mut fields, request);
    fields
}

fn set_sampling(fields: &mut Fields, request: &ModelRequest<'_>) {
    let sampling = &request.params.sampling;
    fields.set("temperature", sampling.temperature);
    fields.set("top_p", sampling.top_p);
    // `top_k` is not part of the API, and strict servers refuse it.
    if matches!(request.endpoint.kind, Openrouter | Llamacpp | Lmstudio | Litellm | Omlx) {
        fields.set("top_k", sampling.top_k);
    }
    if Family::of(&request.model.id).takes_penalties() {
        fields.set("frequency_penalty", sampling.frequency_penalty);
        fields.set("presence_penalty", sampling.presence_penalty);
    }
}

fn set_provider_options(fields: &mut Fields, request: &ModelRequest<'_>) {
    let provider_type = if vendors::is_gateway(request.endpoint.kind) { request.endpoint.kind } else { Openai };
    for option in forwarded_options(provider_type) {
        let value = provider_option(request, option.name);
        if !value.is_null() {
            fields.set(option.field, value.clone());
        }
    }
    fields.set("user", provider_option(request, "user").clone());
    if request.tools.is_empty() {
        fields.remove("parallel_tool_calls");
    }

    match provider_type {
        Openrouter => {
            let includes_usage = provider_option(request, "include_usage").as_bool().unwrap_or(true);
            fields.set("usage", json!({"include": includes_usage}));
        }
        Vercel => set_vercel_options(fields, request),
        // The user's limit takes the place of ours, which has the older name.
        _ if !provider_option(request, "max_completion_tokens").is_null() => fields.remove("max_tokens"),
        _ => {}
    }
    body::warn_of_unused_options(request, |name| is_known_option(name, provider_type));
}

fn set_vercel_options(fields: &mut Fields, request: &ModelRequest<'_>) {
    let mut gateway = provider_option(request, "providerOptions").as_object().cloned().unwrap_or_default();
    let own_keys = provider_option(request, "byok");
    if own_keys.is_object() {
        gateway.insert("byok".into(), own_keys.clone());
    }
    if !gateway.is_empty() {
        fields.set("providerOptions", json!({"gateway": gateway}));
    }
}

fn forwarded_options(provider_type: ProviderType) -> impl Iterator<Item = &'static ForwardedOption> {
    FORWARDED_OPTIONS.iter().filter(move |option| option.taken_by.contains(&provider_type))
}

fn is_known_option(name: &str, provider_type: ProviderType) -> bool {
    match name {
        "user" | "reasoning_effort" => true,
        "include_usage" => provider_type == Openrouter,
        "providerOptions" | "byok" => provider_type == Vercel,
        _ => forwarded_options(provider_type).any(|option| option.name == name),
    }
}
