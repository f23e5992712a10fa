//! Anthropic's Messages API, on its own and on Bedrock and Vertex AI.

mod conversation;
pub(crate) mod decode;
mod thinking;
mod tools;

use crush_domain::model::provider::{Api, ProviderType};
use crush_ports::model::ModelRequest;
use reqwest::header::HeaderValue;
use serde_json::json;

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
/// The beta feature without which `thinking.block_binding` is refused.
const BLOCK_BINDING: &str = "thinking-binding-controls-2026-08-01";
/// The beta feature that lets a system message add a tool.
const TOOL_CHANGES: &str = "mid-conversation-tool-changes-2026-07-01";
/// The `provider_options` that this API uses.
const KNOWN_OPTIONS: [&str; 5] =
    ["effort", "thinking", "thinking_display", "send_reasoning", "disable_parallel_tool_use"];

/// Writes `request` for the Messages API.
pub(crate) fn exchange(request: &ModelRequest<'_>) -> Result<Exchange, ProviderError> {
    let thinking = Thinking::for_request(request);
    body::warn_of_unused_options(request, |name| KNOWN_OPTIONS.contains(&name));

    let mut headers = target::auth_headers(request.endpoint, Api::Messages)?;
    let path = path(request)?;
    let mut fields = fields(request, &thinking);
    let betas = betas(request, &thinking);
    if !betas.is_empty() {
        if request.endpoint.kind == ProviderType::Bedrock {
            fields.set("anthropic_beta", betas);
        } else {
            headers.insert("anthropic-beta", HeaderValue::try_from(betas.join(",")).expect("the names are ASCII"));
        }
    }

    let cache_marker = CacheControl::for_request(request);
    let tools = tools::for_request(request, cache_marker);
    let system = body::system_text(request);
    let system_blocks = system.as_deref().map(|text| conversation::system_prompt_blocks(text, cache_marker));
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

/// Returns the beta features that the request relies on.
fn betas(request: &ModelRequest<'_>, thinking: &Thinking<'_>) -> Vec<&'static str> {
    let mut betas = Vec::new();
    if thinking.budget().is_some() {
        betas.push(INTERLEAVED_THINKING);
    }
    if thinking.drops_stale_blocks {
        betas.push(BLOCK_BINDING);
    }
    // This is asked for from the first request on, so that the requests of a session stay alike.
    if request.extensions.system_messages && !request.tools.is_empty() {
        betas.push(TOOL_CHANGES);
    }
    betas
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
