//! Google's Gemini API, on its own and on Vertex AI.

mod conversation;
pub(crate) mod decode;

use std::borrow::Cow;

use crush_domain::model::family::{self, Family};
use crush_domain::model::provider::{Api, Endpoint, ProviderType};
use crush_domain::session::sent::ToolDefinition;
use crush_ports::model::ModelRequest;
use serde::Serialize;
use serde_json::Value;

pub(crate) use self::conversation::PLACEHOLDER_SIGNATURE;
use self::decode::ChunkDecoder;
use crate::body::{self, Fields, Prompt, provider_option};
use crate::error::ProviderError;
use crate::exchange::Exchange;
use crate::{target, tool_schema};

const DEFAULT_THINKING_BUDGET: u64 = 2000;
/// The `provider_options` that this API uses.
const KNOWN_OPTIONS: [&str; 3] = ["thinking_config", "safety_settings", "cached_content"];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tool<'a> {
    function_declarations: Vec<Function<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    /// Unlike `parameters`, this field takes JSON Schema, and so an object whose properties are not listed.
    parameters_json_schema: Cow<'a, Value>,
}

/// Whether Gemini takes the tool's name.
pub(crate) fn can_declare(tool: &ToolDefinition) -> bool {
    tool.name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

/// Writes `request` for the Gemini API. A tool that Gemini would refuse is left out, with a notice.
pub(crate) fn exchange(request: &ModelRequest<'_>) -> Result<Exchange, ProviderError> {
    let model = request.model.id.trim_start_matches("models/");
    let path = path(request.endpoint, model)?;

    let mut functions = Vec::new();
    let mut notices = Vec::new();
    for tool in request.tools {
        if can_declare(tool) {
            let parameters_json_schema = tool_schema::for_request(tool, request);
            functions.push(Function { name: &tool.name, description: &tool.description, parameters_json_schema });
        } else {
            notices
                .push(format!("Gemini cannot be given the tool {}: its name does not start with a letter.", tool.name));
        }
    }
    let mut tools = Vec::new();
    if !functions.is_empty() {
        tools.push(Tool { function_declarations: functions });
    }

    let system = body::system_text(request);
    let mut instruction = system.as_deref();
    // Gemma has no system role, so its system prompt goes before the user's first.
    let preamble = if family::is_gemma(model) { instruction.take() } else { None };
    let turns = conversation::turns(request, preamble);
    let prompt = Prompt::new(&tools, "contents", &turns)
        .with_system("systemInstruction", instruction.map(conversation::system_instruction));

    let body = fields(request, model).encode(request, prompt)?;
    let headers = target::auth_headers(request.endpoint, Api::Gemini)?;
    Ok(Exchange { path, headers, body, decoder: Box::new(ChunkDecoder::default()), notices })
}

fn path(endpoint: &Endpoint, model: &str) -> Result<String, ProviderError> {
    let method = format!("models/{}:streamGenerateContent?alt=sse", target::encode_segment(model));
    if endpoint.kind == ProviderType::GoogleVertex {
        let location = target::vertex::location_path(endpoint)?;
        return Ok(format!("/v1beta1/{location}/publishers/google/{method}"));
    }
    Ok(format!("/v1beta/{method}"))
}

fn fields(request: &ModelRequest<'_>, model: &str) -> Fields {
    body::warn_of_unused_options(request, |name| KNOWN_OPTIONS.contains(&name));
    let sampling = &request.params.sampling;
    let mut generation = Fields::default();
    generation.set("maxOutputTokens", request.params.max_tokens);
    generation.set("temperature", sampling.temperature);
    generation.set("topP", sampling.top_p);
    generation.set("topK", sampling.top_k);
    if Family::of(model).takes_penalties() {
        generation.set("frequencyPenalty", sampling.frequency_penalty);
        generation.set("presencePenalty", sampling.presence_penalty);
    }
    generation.set("thinkingConfig", thinking_config(request, model));

    let mut fields = Fields::default();
    fields.set("generationConfig", generation);
    fields.set("safetySettings", provider_option(request, "safety_settings").clone());
    fields.set("cachedContent", provider_option(request, "cached_content").clone());
    fields
}

/// Gemini 2 takes a budget of tokens, and later models take a level. A request with both is refused.
fn thinking_config(request: &ModelRequest<'_>, model: &str) -> Option<Fields> {
    let configured = provider_option(request, "thinking_config");
    if !request.model.can_reason && !request.params.think && configured.is_null() {
        return None;
    }
    let mut config = Fields::default();
    config.set("includeThoughts", configured["include_thoughts"] != false);
    let level = configured["thinking_level"].as_str();
    if let Value::Number(budget) = &configured["thinking_budget"] {
        config.set("thinkingBudget", budget.clone());
    } else if level.is_none() && Family::of(model).takes_gemini_budget() {
        config.set("thinkingBudget", DEFAULT_THINKING_BUDGET);
    } else if let Some(level) = level.or(request.params.effort.as_deref()) {
        config.set("thinkingLevel", level.to_uppercase());
    }
    Some(config)
}
