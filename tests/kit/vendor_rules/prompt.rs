//! Reduces a request on any API to the prompt that a provider would cache.

use serde_json::Value;

use super::items;
use crate::kit::Request;

/// Returns the tools, the system prompt and then each message.
///
/// Cache markers are left out, since they move with each request. So is a deferred tool, which joins the prompt only
/// where the conversation refers to it, and so is put in the place of each such reference.
pub(crate) fn prompt_parts(request: &Request) -> Vec<Value> {
    let body = &request.body;
    let (deferred, described): (Vec<_>, Vec<_>) =
        items(&body["tools"]).iter().cloned().partition(|tool| tool["defer_loading"] == true);
    let conversation = ["messages", "input", "contents"].into_iter().flat_map(|key| items(&body[key]));
    let start = [&Value::Array(described), &body["system"], &body["systemInstruction"]];
    start.into_iter().chain(conversation).map(|part| as_cached(part, &deferred)).collect()
}

fn as_cached(value: &Value, deferred: &[Value]) -> Value {
    match value {
        Value::Array(list) => list.iter().map(|item| as_cached(item, deferred)).collect(),
        Value::Object(fields) if value["type"] == "tool_reference" => {
            let name = fields.get("tool_name").or(fields.get("name"));
            deferred.iter().find(|tool| tool.get("name") == name).cloned().unwrap_or_default()
        }
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, _)| *key != "cache_control");
            kept.map(|(key, inner)| (key, as_cached(inner, deferred))).collect()
        }
        leaf => leaf.clone(),
    }
}
