//! Writes a tool for the Responses API, whether it is declared at the start or added later.

use std::borrow::Cow;

use crush_domain::session::sent::ToolDefinition;
use crush_ports::model::ModelRequest;
use serde::Serialize;
use serde_json::Value;

use crate::body::provider_option;
use crate::tool_schema;

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
pub(super) struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: Cow<'a, Value>,
    strict: bool,
}

impl<'a> Tool<'a> {
    pub(super) fn new(definition: &'a ToolDefinition, request: &ModelRequest<'_>) -> Self {
        let strict = provider_option(request, "strict_json_schema") == true;
        Self {
            name: &definition.name,
            description: &definition.description,
            parameters: tool_schema::for_request(definition, request),
            strict,
        }
    }
}
