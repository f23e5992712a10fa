//! Rewrites a Chat Completions request for Ollama's own `/api/chat`, so that both give the model the same prompt.

use std::collections::HashMap;

use crush_domain::json::{items, str_of};
use serde_json::{Value, json};

/// Returns a request that asks for one token, and that Ollama refuses if the prompt does not fit.
pub(super) fn trial_request(chat: Value) -> Value {
    let mut messages = Vec::new();
    let mut tool_names = HashMap::new();
    for message in items(&chat["messages"]) {
        let role = &message["role"];
        // Ollama makes a message of each part.
        if let Some(parts) = message["content"].as_array() {
            messages.extend(parts.iter().map(|part| part_message(role, part)));
            continue;
        }
        for call in items(&message["tool_calls"]) {
            tool_names.insert(str_of(&call["id"]), &call["function"]["name"]);
        }
        messages.push(json!({
            "role": role,
            "content": message["content"],
            "thinking": message["reasoning"],
            "tool_calls": items(&message["tool_calls"]).map(tool_call).collect::<Value>(),
            "tool_call_id": message["tool_call_id"],
            "tool_name": tool_names.get(str_of(&message["tool_call_id"])),
        }));
    }
    let effort = &chat["reasoning_effort"];
    json!({
        "model": chat["model"],
        "messages": messages,
        "tools": chat["tools"],
        "think": if effort == "none" { &Value::Bool(false) } else { effort },
        "stream": false,
        "truncate": false,
        "options": {"num_predict": 1},
    })
}

fn part_message(role: &Value, part: &Value) -> Value {
    match str_of(&part["image_url"]["url"]).split_once(";base64,") {
        Some((_, base64)) => json!({"role": role, "images": [base64]}),
        None => json!({"role": role, "content": part["text"]}),
    }
}

fn tool_call(call: &Value) -> Value {
    let arguments: Value = serde_json::from_str(str_of(&call["function"]["arguments"])).unwrap_or_default();
    json!({"id": call["id"], "function": {"name": call["function"]["name"], "arguments": arguments}})
}
