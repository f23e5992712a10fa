//! OpenAI's Responses API. Nothing is stored with the provider, so each request brings the whole history.

mod conversation;
pub(crate) mod decode;
mod tools;

use crush_domain::model::Model;
use crush_domain::model::cache::Lifetime;
use crush_domain::model::family;
use crush_domain::model::provider::Api;
use crush_ports::model::ModelRequest;
use serde_json::{Value, json};

use self::decode::EventDecoder;
use self::tools::Tool;
use crate::body::{self, Fields, Prompt, provider_option};
use crate::error::ProviderError;
use crate::exchange::Exchange;
use crate::target;

/// The API refuses a lower limit on the output.
const MIN_OUTPUT_TOKENS: u64 = 16;
/// The `provider_options` that are sent unchanged, under their own names.
const FORWARDED_OPTIONS: [&str; 10] = [
    "instructions",
    "max_tool_calls",
    "metadata",
    "parallel_tool_calls",
    "previous_response_id",
    "prompt_cache_key",
    "safety_identifier",
    "service_tier",
    "store",
    "user",
];
/// The other `provider_options` that this API uses.
const TRANSLATED_OPTIONS: [&str; 6] =
    ["include", "logprobs", "reasoning_effort", "reasoning_summary", "strict_json_schema", "text_verbosity"];

/// Writes `request` for the Responses API.
pub(crate) fn exchange(request: &ModelRequest<'_>) -> Result<Exchange, ProviderError> {
    let is_reasoning_model = is_reasoning_model(request.model);
    let tools: Vec<_> = request.tools.iter().map(|definition| Tool::new(definition, request)).collect();
    let system = body::system_text(request);
    let system_role = if is_reasoning_model { "developer" } else { "system" };
    let input = conversation::items(request, system.as_deref(), system_role);
    Ok(Exchange {
        path: "/responses".into(),
        headers: target::auth_headers(request.endpoint, Api::Responses)?,
        body: fields(request, is_reasoning_model).encode(request, Prompt::new(&tools, "input", &input))?,
        decoder: Box::new(EventDecoder::default()),
        notices: Vec::new(),
    })
}

/// Whether the model reasons. Its id is looked at too, since a model that the user added may lack `can_reason`.
fn is_reasoning_model(model: &Model) -> bool {
    let id = model.id.to_ascii_lowercase();
    let is_in_reasoning_family = model.can_reason || family::is_openai_reasoning_model(&id) || id.starts_with("codex-");
    is_in_reasoning_family && !id.contains("-chat")
}

fn fields(request: &ModelRequest<'_>, is_reasoning_model: bool) -> Fields {
    body::warn_of_unused_options(request, |name| {
        FORWARDED_OPTIONS.contains(&name) || TRANSLATED_OPTIONS.contains(&name)
    });
    let mut fields = Fields::default();
    fields.set("model", request.model.id.as_str());
    fields.set("stream", true);
    fields.set("store", false);
    if let Some(limit) = request.params.max_tokens {
        fields.set("max_output_tokens", limit.max(MIN_OUTPUT_TOKENS));
    }
    if !request.session.is_empty() && !request.one_off {
        fields.set("prompt_cache_key", request.session);
    }
    if request.extensions.cache_options && request.one_off {
        // With no breakpoint of ours, nothing is written to a cache that no request would read.
        fields.set("prompt_cache_options", json!({"mode": "explicit"}));
    } else if request.extensions.cache_options && request.cache_lifetime == Lifetime::Long {
        fields.set("prompt_cache_options", json!({"ttl": "12h"}));
    }

    // `include` lists the optional outputs that the response should have.
    let mut include = provider_option(request, "include").as_array().cloned().unwrap_or_default();
    if is_reasoning_model {
        fields.set("reasoning", reasoning_fields(request));
        add_once(&mut include, "reasoning.encrypted_content");
    } else {
        fields.set("temperature", request.params.sampling.temperature);
        fields.set("top_p", request.params.sampling.top_p);
    }
    let logprobs = provider_option(request, "logprobs");
    if logprobs == true || logprobs.is_u64() {
        fields.set("top_logprobs", logprobs.as_u64());
        add_once(&mut include, "message.output_text.logprobs");
    }
    if !include.is_empty() {
        fields.set("include", include);
    }

    if let Some(verbosity) = provider_option(request, "text_verbosity").as_str() {
        fields.set("text", json!({"verbosity": verbosity}));
    }
    for name in FORWARDED_OPTIONS {
        let value = provider_option(request, name);
        if !value.is_null() {
            fields.set(name, value.clone());
        }
    }
    fields
}

fn reasoning_fields(request: &ModelRequest<'_>) -> Fields {
    let mut reasoning = Fields::default();
    let effort = provider_option(request, "reasoning_effort").as_str().or(request.params.effort.as_deref());
    reasoning.set("effort", effort);
    // An organisation that is not verified is refused summaries, so there must be a way to ask for none.
    let summary = provider_option(request, "reasoning_summary").as_str().unwrap_or("auto");
    if summary != "none" {
        reasoning.set("summary", summary);
    }
    reasoning
}

fn add_once(list: &mut Vec<Value>, name: &str) {
    if !list.iter().any(|listed| listed == name) {
        list.push(name.into());
    }
}
