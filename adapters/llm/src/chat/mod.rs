//! OpenAI's Chat Completions API, which many other servers also speak, each with its own differences.

mod cache_markers;
mod conversation;
pub(crate) mod decode;
mod fields;
mod vendors;

use std::borrow::Cow;

use crush_domain::model::provider::Api;
use crush_domain::session::sent::ToolDefinition;
use crush_ports::model::ModelRequest;
use serde::Serialize;
use serde_json::Value;

use self::decode::ChunkDecoder;
use crate::body::{self, Prompt};
use crate::error::ProviderError;
use crate::exchange::Exchange;
use crate::{target, tool_schema};

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: Cow<'a, Value>,
}

/// Writes `request` for the Chat Completions API.
pub(crate) fn exchange(request: &ModelRequest<'_>) -> Result<Exchange, ProviderError> {
    let tools: Vec<_> = request.tools.iter().map(|definition| tool(definition, request)).collect();
    let system = body::system_text(request);
    let messages = conversation::messages(request, system.as_deref());
    Ok(Exchange {
        path: "/chat/completions".into(),
        headers: target::auth_headers(request.endpoint, Api::Chat)?,
        body: fields::for_request(request).encode(request, Prompt::new(&tools, "messages", &messages))?,
        decoder: Box::new(ChunkDecoder { is_gateway: vendors::is_gateway(request.endpoint.kind) }),
        notices: Vec::new(),
    })
}

fn tool<'a>(definition: &'a ToolDefinition, request: &ModelRequest<'_>) -> Tool<'a> {
    let parameters = tool_schema::for_request(definition, request);
    Tool { function: Function { name: &definition.name, description: &definition.description, parameters } }
}
