//! Anthropic Messages.

mod conversation;
pub(crate) mod decode;
mod thinking;

use crush_domain::model::provider::{Api, ProviderType};
use crush_ports::model::ModelRequest;
use reqwest::header::HeaderValue;
use serde::Serialize;
use serde_json::{Value, json};

use self::thinking::{Mode, Thinking};
use crate::body::{self, CacheControl, Fields};
use crate::error::ProviderError;
use crate::{Exchange, cloud, target};

/// The API requires a limit.
const DEFAULT_MAX_TOKENS: u64 = 4096;
const OPTIONS: [&str; 5] = ["effort", "thinking", "thinking_display", "send_reasoning", "disable_parallel_tool_use"];

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

pub(crate) fn exchange(request: &ModelRequest<'_>) -> Result<Exchange, ProviderError> {
    let (thinking, cache) = (Thinking::of(request), CacheControl::of(request));
    body::note_unused_options(request, |name| OPTIONS.contains(&name));

    let mut headers = target::credentials(request.endpoint, Api::Messages)?;
    let (mut fields, model) = (fields(request, &thinking), target::segment(&request.model.id));
    let beta = matches!(thinking.mode, Mode::Budget(_)).then_some("interleaved-thinking-2025-05-14");
    // The clouds name the model in the path, and the API's version in the body.
    let path = match request.endpoint.kind {
        ProviderType::Bedrock => {
            fields.set("anthropic_version", "bedrock-2023-05-31");
            fields.set("anthropic_beta", beta.map(|beta| json!([beta])));
            fields.set("stream", Value::Null);
            format!("/model/{model}/invoke-with-response-stream")
        }
        ProviderType::GoogleVertex => {
            fields.set("anthropic_version", "vertex-2023-10-16");
            let place = cloud::vertex_location_path(request.endpoint)?;
            // The catalog spells a version as Anthropic does.
            let dated = model.rsplit_once('-').filter(|(_, date)| date.len() == 8 && date.parse::<u32>().is_ok());
            let model = dated.map_or_else(|| model.clone(), |(name, date)| format!("{name}@{date}"));
            format!("/v1/{place}/publishers/anthropic/models/{model}:streamRawPredict")
        }
        _ => "/v1/messages".into(),
    };
    if let Some(beta) = beta.filter(|_| request.endpoint.kind != ProviderType::Bedrock) {
        headers.insert("anthropic-beta", HeaderValue::from_static(beta));
    }

    let tools = request.tools.iter().enumerate().map(|(at, tool)| Tool {
        name: &tool.name,
        description: &tool.description,
        input_schema: &tool.parameters,
        cache_control: cache.filter(|_| at + 1 == request.tools.len()),
    });
    let system = body::system_text(request);
    let body = fields.encode(
        request,
        ("system", system.as_deref().map(|system| [conversation::system(system, cache)])),
        &tools.collect::<Vec<_>>(),
        ("messages", &conversation::messages(request, thinking.replays)),
    )?;
    Ok(Exchange { path, headers, body, decoder: Box::new(decode::EventDecoder::default()), notices: Vec::new() })
}

fn fields(request: &ModelRequest<'_>, thinking: &Thinking<'_>) -> Fields {
    let mut fields = Fields::default();
    fields.set("model", (!request.endpoint.kind.is_cloud()).then_some(&*request.model.id));
    fields.set("stream", true);
    let limit = request.tuning.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
    // Thinking counts towards the limit, which has to leave room for an answer.
    let room = if let Mode::Budget(budget) = thinking.mode { budget } else { 0 };
    fields.set("max_tokens", if limit > room { limit } else { limit.saturating_add(room) });
    fields.set("thinking", thinking.setting());
    fields.set("output_config", thinking.effort.map(|effort| json!({"effort": effort})));
    if thinking.allows_sampling {
        let sampling = &request.tuning.sampling;
        fields.set("temperature", sampling.temperature);
        fields.set("top_p", sampling.top_p);
        fields.set("top_k", sampling.top_k);
    }
    if body::option(request, "disable_parallel_tool_use") == true && !request.tools.is_empty() {
        fields.set("tool_choice", json!({"type": "auto", "disable_parallel_tool_use": true}));
    }
    fields
}
