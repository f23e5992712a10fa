//! Anthropic's Messages API, on its own and on Bedrock and Vertex AI.

mod conversation;
pub(crate) mod decode;
mod thinking;

use crush_domain::model::provider::{Api, ProviderType};
use crush_ports::model::ModelRequest;
use reqwest::header::HeaderValue;
use serde::Serialize;
use serde_json::{Value, json};

use self::decode::EventDecoder;
use self::thinking::Thinking;
use crate::body::{self, CacheControl, Fields, Prompt, provider_option};
use crate::error::ProviderError;
use crate::exchange::Exchange;
use crate::target;

/// The API requires a limit on the output, so this one is sent when none is known.
const DEFAULT_MAX_TOKENS: u64 = 4096;
/// The beta feature that lets a model with a thinking budget think between its tool calls.
const INTERLEAVED_THINKING: &str = "interleaved-thinking-2025-05-14";
/// The `provider_options` that this API uses.
const KNOWN_OPTIONS: [&str; 5] =
    ["effort", "thinking", "thinking_display", "send_reasoning", "disable_parallel_tool_use"];

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

/// Writes `request` for the Messages API.
pub(crate) fn exchange(request: &ModelRequest<'_>) -> Result<Exchange, ProviderError> {
    let thinking = Thinking::for_request(request);
    body::warn_of_unused_options(request, |name| KNOWN_OPTIONS.contains(&name));

    let mut headers = target::auth_headers(request.endpoint, Api::Messages)?;
    let path = path(request)?;
    let mut fields = fields(request, &thinking);
    if thinking.budget().is_some() {
        if request.endpoint.kind == ProviderType::Bedrock {
            fields.set("anthropic_beta", json!([INTERLEAVED_THINKING]));
        } else {
            headers.insert("anthropic-beta", HeaderValue::from_static(INTERLEAVED_THINKING));
        }
    }

    let cache_marker = CacheControl::for_request(request);
    let tools = tools(request, cache_marker);
    let system = body::system_text(request);
    let system_blocks = system.as_deref().map(|text| [conversation::system_block(text, cache_marker)]);
    let messages = conversation::messages(request, &thinking);
    let prompt = Prompt::new(&tools, "messages", &messages).with_system("system", system_blocks);
    let body = fields.encode(request, prompt)?;
    Ok(Exchange { path, headers, body, decoder: Box::new(EventDecoder::default()), notices: Vec::new() })
}

/// Returns the request's path, in which the clouds name the model.
fn path(request: &ModelRequest<'_>) -> Result<String, ProviderError> {
    let model = target::encode_segment(&request.model.id);
    Ok(match request.endpoint.kind {
        ProviderType::Bedrock => format!("/model/{model}/invoke-with-response-stream"),
        ProviderType::GoogleVertex => {
            let location = target::vertex::location_path(request.endpoint)?;
            format!("/v1/{location}/publishers/anthropic/models/{}:streamRawPredict", vertex_model_id(model))
        }
        _ => "/v1/messages".into(),
    })
}

/// The catalog puts a dash before a model's date, as Anthropic does, but Vertex AI wants an `@`.
fn vertex_model_id(model: String) -> String {
    match model.rsplit_once('-') {
        Some((name, date)) if date.len() == 8 && date.parse::<u32>().is_ok() => format!("{name}@{date}"),
        _ => model,
    }
}

/// Returns the tools, with the cache marker on the last one.
fn tools<'a>(request: &ModelRequest<'a>, cache_marker: Option<CacheControl>) -> Vec<Tool<'a>> {
    let mut tools = Vec::with_capacity(request.tools.len());
    for spec in request.tools {
        tools.push(Tool {
            name: &spec.name,
            description: &spec.description,
            input_schema: &spec.parameters,
            cache_control: None,
        });
    }
    if let Some(last) = tools.last_mut() {
        last.cache_control = cache_marker;
    }
    tools
}

fn fields(request: &ModelRequest<'_>, thinking: &Thinking<'_>) -> Fields {
    let provider_type = request.endpoint.kind;
    let mut fields = Fields::default();
    if !provider_type.is_cloud() {
        fields.set("model", request.model.id.as_str());
    }
    // On Bedrock it is the path that asks for a stream.
    if provider_type != ProviderType::Bedrock {
        fields.set("stream", true);
    }
    fields.set("max_tokens", max_tokens(request, thinking));
    fields.set("thinking", thinking.field());
    if let Some(effort) = thinking.effort {
        fields.set("output_config", json!({"effort": effort}));
    }
    if thinking.allows_sampling {
        let sampling = &request.params.sampling;
        fields.set("temperature", sampling.temperature);
        fields.set("top_p", sampling.top_p);
        fields.set("top_k", sampling.top_k);
    }
    if provider_option(request, "disable_parallel_tool_use") == true && !request.tools.is_empty() {
        fields.set("tool_choice", json!({"type": "auto", "disable_parallel_tool_use": true}));
    }
    // The clouds take the API's version in the body, and not in a header.
    match provider_type {
        ProviderType::Bedrock => fields.set("anthropic_version", "bedrock-2023-05-31"),
        ProviderType::GoogleVertex => fields.set("anthropic_version", "vertex-2023-10-16"),
        _ => {}
    }
    fields
}

/// Thinking counts towards the limit, so a limit that the budget would use up is raised to leave room for an answer.
fn max_tokens(request: &ModelRequest<'_>, thinking: &Thinking<'_>) -> u64 {
    let limit = request.params.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
    match thinking.budget() {
        Some(budget) if limit <= budget => limit.saturating_add(budget),
        _ => limit,
    }
}
