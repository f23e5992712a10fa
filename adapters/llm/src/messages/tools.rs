//! Writes the tools of a Messages request.

use std::borrow::Cow;

use crush_domain::session::sent::ToolDefinition;
use crush_ports::model::ModelRequest;
use serde::Serialize;
use serde_json::Value;

use crate::body::CacheControl;
use crate::tool_schema;

#[derive(Serialize)]
pub(super) struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: Cow<'a, Value>,
    /// Without this, the API holds a call's arguments back until they are complete, and a large `write` looks stalled.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    eager_input_streaming: bool,
    /// A deferred tool stays out of the prompt until the conversation refers to it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    defer_loading: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

impl<'a> Tool<'a> {
    fn new(definition: &'a ToolDefinition, request: &ModelRequest<'_>) -> Self {
        Self {
            name: &definition.name,
            description: &definition.description,
            input_schema: tool_schema::for_request(definition, request),
            eager_input_streaming: request.extensions.eager_input,
            defer_loading: false,
            cache_control: None,
        }
    }
}

/// Returns the described tools and then the deferred ones. The API refuses a cache marker on a deferred tool.
pub(super) fn for_request<'a>(request: &ModelRequest<'a>, cache_marker: Option<CacheControl>) -> Vec<Tool<'a>> {
    let mut tools: Vec<_> = request.tools.iter().map(|definition| Tool::new(definition, request)).collect();
    if let Some(last) = tools.last_mut() {
        last.cache_control = cache_marker;
    }
    for definition in request.deferred_tools {
        tools.push(Tool { defer_loading: true, ..Tool::new(definition, request) });
    }
    tools
}
