//! OpenAI Chat Completions, and the many servers that resemble it.

mod conversation;
pub(crate) mod decode;
mod fields;
mod vendors;

use crush_domain::model::provider::{Api, ProviderType};
use crush_ports::model::ModelRequest;
use serde::Serialize;
use serde_json::Value;

pub(crate) use self::fields::is_openai_reasoning_model;
use crate::Exchange;
use crate::error::ProviderError;

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
}

pub(crate) fn exchange(request: &ModelRequest<'_>) -> Result<Exchange, ProviderError> {
    let functions = request.tools.iter().map(|tool| Function {
        name: &tool.name,
        description: &tool.description,
        parameters: &tool.parameters,
    });
    let tools: Vec<_> = functions.map(|function| Tool { function }).collect();
    let system = crate::body::system_text(request);
    let messages = conversation::messages(request, system.as_deref());
    let is_gateway = matches!(request.endpoint.kind, ProviderType::Openrouter | ProviderType::Vercel);
    Ok(Exchange {
        path: "/chat/completions".into(),
        headers: crate::target::credentials(request.endpoint, Api::Chat)?,
        body: fields::of(request).encode(request, ("", None::<()>), &tools, ("messages", &messages))?,
        decoder: Box::new(decode::ChunkDecoder { is_gateway }),
        notices: Vec::new(),
    })
}
