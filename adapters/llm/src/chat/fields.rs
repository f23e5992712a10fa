//! A request's settings.

use crush_domain::model::provider::ProviderType::{
    self, Litellm, Llamacpp, Lmstudio, Omlx, Openai, Openrouter, Vercel,
};
use crush_ports::model::ModelRequest;
use serde_json::{Value, json};

use super::vendors;
use crate::body::{self, Fields};

/// Models for which OpenRouter has a route to the hosts that call tools best.
const EXACTO: &[&str] = &[
    "deepseek/deepseek-v3.1-terminus",
    "moonshotai/kimi-k2-0905",
    "openai/gpt-oss-120b",
    "qwen/qwen3-coder",
    "z-ai/glm-4.6",
];

/// Each `provider_options` key that is sent as it is: its field, and the types that take it.
const PASSED_ON: &[(&str, &str, &[ProviderType])] = &[
    ("log_probs", "logprobs", &[Openai, Openrouter]),
    ("logit_bias", "logit_bias", &[Openai, Openrouter, Vercel]),
    ("logprobs", "logprobs", &[Vercel]),
    ("max_completion_tokens", "max_completion_tokens", &[Openai]),
    ("metadata", "metadata", &[Openai]),
    ("parallel_tool_calls", "parallel_tool_calls", &[Openai, Openrouter, Vercel]),
    ("prediction", "prediction", &[Openai]),
    ("prompt_cache_key", "prompt_cache_key", &[Openai]),
    ("provider", "provider", &[Openrouter]),
    ("reasoning", "reasoning", &[Openrouter, Vercel]),
    ("safety_identifier", "safety_identifier", &[Openai]),
    ("service_tier", "service_tier", &[Openai]),
    ("store", "store", &[Openai]),
    ("text_verbosity", "verbosity", &[Openai]),
    ("top_log_probs", "top_logprobs", &[Openai]),
    ("top_logprobs", "top_logprobs", &[Vercel]),
];

pub(super) fn of(request: &ModelRequest<'_>) -> Fields {
    let (id, kind, tuning) = (request.model.id.as_str(), request.endpoint.kind, request.tuning);
    let mut fields = Fields::default();
    fields.set("model", if kind == Openrouter && EXACTO.contains(&id) { format!("{id}:exacto") } else { id.into() });
    fields.set("stream", true);
    fields.set("stream_options", json!({"include_usage": true}));
    let is_local = matches!(kind, ProviderType::Ollama | Llamacpp | Lmstudio | Omlx);
    if is_openai_reasoning_model(id) && !is_local {
        fields.set("max_completion_tokens", tuning.max_tokens);
    } else {
        let sampling = &tuning.sampling;
        fields.set("max_tokens", tuning.max_tokens);
        fields.set("temperature", sampling.temperature);
        fields.set("top_p", sampling.top_p);
        // It is no part of the API, and strict servers refuse it.
        let takes_top_k = matches!(kind, Openrouter | Llamacpp | Lmstudio | Litellm | Omlx);
        fields.set("top_k", sampling.top_k.filter(|_| takes_top_k));
        fields.set("frequency_penalty", sampling.frequency_penalty);
        fields.set("presence_penalty", sampling.presence_penalty);
    }
    vendors::set_reasoning(&mut fields, request);
    set_options(&mut fields, request);
    fields
}

/// OpenAI's reasoning models, which name the output limit differently and refuse sampling settings.
pub(crate) fn is_openai_reasoning_model(id: &str) -> bool {
    let id = id.to_ascii_lowercase();
    let is_family = |word: &str| ["o1", "o3", "o4", "oss"].iter().any(|family| word.starts_with(family));
    id.contains("gpt-5") || id.split('-').any(is_family)
}

fn set_options(fields: &mut Fields, request: &ModelRequest<'_>) {
    let kind = Some(request.endpoint.kind).filter(|kind| matches!(kind, Openrouter | Vercel)).unwrap_or(Openai);
    let option = |name| body::option(request, name);
    let passed_on = || PASSED_ON.iter().filter(|(.., kinds)| kinds.contains(&kind));
    for (name, field, _) in passed_on().filter(|(name, ..)| !option(name).is_null()) {
        fields.set(field, option(name).clone());
    }
    fields.set("user", option("user").clone());
    if request.tools.is_empty() {
        fields.set("parallel_tool_calls", Value::Null);
    }
    let own: &[&str] = match kind {
        Openai if !option("max_completion_tokens").is_null() => {
            fields.set("max_tokens", Value::Null);
            &[]
        }
        Openrouter => {
            fields.set("usage", json!({"include": option("include_usage").as_bool().unwrap_or(true)}));
            &["include_usage"]
        }
        Vercel => {
            let mut gateway = option("providerOptions").as_object().cloned().unwrap_or_default();
            gateway.extend(option("byok").is_object().then(|| ("byok".into(), option("byok").clone())));
            fields.set("providerOptions", (!gateway.is_empty()).then(|| json!({"gateway": gateway})));
            &["providerOptions", "byok"]
        }
        _ => &[],
    };
    body::note_unused_options(request, |name| {
        matches!(name, "user" | "reasoning_effort") || own.contains(&name) || passed_on().any(|row| row.0 == name)
    });
}
