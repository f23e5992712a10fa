//! The results that servers send, as types that tolerate mistakes.
//!
//! Requests are built with `rmcp::model`, but its types for results are strict: one tool without an `inputSchema`
//! makes a whole list unreadable. Here a field that is missing or has the wrong type takes its default value, so a
//! mistake costs only that field.

use std::collections::BTreeMap;

use rmcp::model::{JsonObject, Role, ServerResult};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Reads a result as `T`. It goes through JSON, because rmcp guesses a result's type from its shape, and files a
/// faulty one under another type.
pub(crate) fn parse_result<T: DeserializeOwned + Default>(result: ServerResult) -> T {
    parse(serde_json::to_value(result).unwrap_or_default())
}

pub(crate) fn parse<T: DeserializeOwned + Default>(value: Value) -> T {
    serde_json::from_value(value).unwrap_or_default()
}

/// Deserializes a field, or gives its default if the field has the wrong type.
fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(deserializer: D) -> Result<T, D::Error> {
    Value::deserialize(deserializer).map(parse)
}

/// Deserializes a list item by item, so that a bad item does not spoil the others.
fn lenient_list<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let items: Vec<Value> = lenient(deserializer)?;
    Ok(items.into_iter().map(parse).collect())
}

/// One page of any of a server's lists. Only the field of the list that was asked for is filled.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Page {
    #[serde(deserialize_with = "lenient_list")]
    pub tools: Vec<Tool>,
    #[serde(deserialize_with = "lenient_list")]
    pub prompts: Vec<Prompt>,
    #[serde(deserialize_with = "lenient_list")]
    pub resources: Vec<Resource>,
    #[serde(deserialize_with = "lenient_list")]
    pub resource_templates: Vec<ResourceTemplate>,
    /// The cursor is empty on the last page.
    #[serde(deserialize_with = "lenient")]
    pub next_cursor: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Tool {
    #[serde(deserialize_with = "lenient")]
    pub name: String,
    #[serde(deserialize_with = "lenient")]
    pub description: String,
    #[serde(deserialize_with = "lenient")]
    pub input_schema: JsonObject,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Prompt {
    #[serde(deserialize_with = "lenient")]
    pub name: String,
    #[serde(deserialize_with = "lenient")]
    pub description: String,
    #[serde(deserialize_with = "lenient_list")]
    pub arguments: Vec<PromptArgument>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct PromptArgument {
    #[serde(deserialize_with = "lenient")]
    pub name: String,
    #[serde(deserialize_with = "lenient")]
    pub required: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Resource {
    #[serde(deserialize_with = "lenient")]
    pub name: String,
    #[serde(deserialize_with = "lenient")]
    pub uri: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ResourceTemplate {
    #[serde(deserialize_with = "lenient")]
    pub name: String,
    #[serde(deserialize_with = "lenient")]
    pub uri_template: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CallToolResult {
    #[serde(deserialize_with = "lenient_list")]
    pub content: Vec<ContentBlock>,
    pub structured_content: Option<Value>,
    #[serde(deserialize_with = "lenient")]
    pub is_error: bool,
}

/// A result by which a server asks for the request to be sent again, with the answers to its questions.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct InputRequired {
    #[serde(deserialize_with = "lenient")]
    pub input_requests: BTreeMap<String, InputRequest>,
    /// The server's own note of how far it has got, which goes back unchanged.
    #[serde(deserialize_with = "lenient")]
    pub request_state: Option<String>,
}

impl InputRequired {
    /// Returns `None` for any other kind of result.
    pub(crate) fn read(result: &ServerResult) -> Option<Self> {
        // rmcp files it as a custom result if a question's form is not one that it knows.
        if !matches!(result, ServerResult::InputRequiredResult(_) | ServerResult::CustomResult(_)) {
            return None;
        }
        let value = serde_json::to_value(result).ok()?;
        if value["resultType"] == "input_required" { Some(parse(value)) } else { None }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct InputRequest {
    #[serde(deserialize_with = "lenient")]
    pub method: String,
    #[serde(deserialize_with = "lenient")]
    pub params: Question,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Question {
    #[serde(deserialize_with = "lenient")]
    pub message: String,
    pub requested_schema: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct GetPromptResult {
    #[serde(deserialize_with = "lenient_list")]
    pub messages: Vec<PromptMessage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct PromptMessage {
    #[serde(deserialize_with = "lenient")]
    pub role: Option<Role>,
    #[serde(deserialize_with = "lenient")]
    pub content: ContentBlock,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ReadResourceResult {
    #[serde(deserialize_with = "lenient_list")]
    pub contents: Vec<ContentBlock>,
}

/// Text, binary data or a link, as a block of content or as the contents of a resource.
///
/// Which of them it is follows from the fields that it has, so a missing or unknown `type` does no harm.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ContentBlock {
    #[serde(deserialize_with = "lenient")]
    pub text: Option<String>,
    /// An image or a sound, in base64.
    #[serde(deserialize_with = "lenient")]
    pub data: Option<String>,
    /// The contents of a binary resource, in base64.
    #[serde(deserialize_with = "lenient")]
    pub blob: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub mime_type: String,
    #[serde(deserialize_with = "lenient")]
    pub uri: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub name: String,
    #[serde(deserialize_with = "lenient")]
    pub description: String,
    /// An embedded resource, which holds the content in this block's place.
    #[serde(deserialize_with = "lenient")]
    pub resource: Option<Box<ContentBlock>>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_faulty_tool_spoils_neither_its_other_fields_nor_the_other_tools() {
        let tools = json!([
            {"name": "no_schema", "description": 7},
            null,
            {"name": "sound", "description": "Works.", "inputSchema": {"type": "object"}},
        ]);
        let result = serde_json::from_value(json!({"tools": tools, "nextCursor": null})).unwrap();
        let page: Page = parse_result(result);
        let read: Vec<_> = page.tools.iter().map(|tool| [tool.name.as_str(), tool.description.as_str()]).collect();
        assert_eq!(read, [["no_schema", ""], ["", ""], ["sound", "Works."]]);
        assert_eq!(page.tools[2].input_schema["type"], "object");
        assert_eq!(page.next_cursor, "");
    }
}
