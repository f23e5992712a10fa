//! The rules of OpenAI's two APIs, and of a local server whose chat template wants roles to alternate.

use std::collections::HashSet;

use serde_json::Value;

use super::{Verdict, check_tool, items, require, text};

pub(super) const ROLES_MUST_ALTERNATE: &str = "conversation roles must alternate";

/// The version of a GPT model, such as 5.6. It is 0 for any other model.
fn gpt_version(body: &Value) -> f64 {
    let version = text(&body["model"]).strip_prefix("gpt-").and_then(|rest| rest.split('-').next()?.parse().ok());
    version.unwrap_or(0.0)
}

pub(super) fn check_chat(body: &Value) -> Verdict {
    if gpt_version(body) >= 5.0 {
        for parameter in ["max_tokens", "temperature"] {
            require(body.get(parameter).is_none(), || format!("Unsupported parameter: '{parameter}'"))?;
        }
        for (index, tool) in items(&body["tools"]).iter().enumerate() {
            check_tool(
                &format!("tools[{index}].function"),
                &tool["function"]["name"],
                &tool["function"]["parameters"],
            )?;
        }
    }
    let messages = items(&body["messages"]);
    let mut open_calls: Vec<&Value> = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        require(message["role"] != "system" || index == 0, || "System message must be at the beginning.".into())?;
        let expected = if open_calls.is_empty() { None } else { Some(open_calls.remove(0)) };
        require(message.get("tool_call_id") == expected, || {
            format!("messages[{index}]: tool_calls must be followed by a tool message for each")
        })?;
        open_calls.extend(items(&message["tool_calls"]).iter().map(|call| &call["id"]));
    }
    if text(&body["model"]).contains("alternating") { check_alternation(messages) } else { Ok(()) }
}

/// Such a template passes over calls and results, and wants the user and the model to take turns in the rest.
fn check_alternation(messages: &[Value]) -> Verdict {
    let is_counted = |message: &&Value| {
        message["role"] == "user" || (message["role"] == "assistant" && message.get("tool_calls").is_none())
    };
    for (index, message) in messages.iter().filter(is_counted).enumerate() {
        require((message["role"] == "user") == (index % 2 == 0), || {
            format!("After the optional system message, {ROLES_MUST_ALTERNATE} user and assistant roles.")
        })?;
    }
    Ok(())
}

pub(super) fn check_responses(body: &Value) -> Verdict {
    let is_recent = gpt_version(body) >= 5.6;
    for parameter in ["max_tokens", "messages", "reasoning_effort"] {
        require(body.get(parameter).is_none(), || format!("Unknown parameter: '{parameter}'"))?;
    }
    require(is_recent || body.get("prompt_cache_options").is_none(), || {
        "Unknown parameter: 'prompt_cache_options'".into()
    })?;

    let input = items(&body["input"]);
    let added: Vec<_> = input.iter().filter(|item| item["type"] == "additional_tools").collect();
    require(is_recent || added.is_empty(), || "Invalid value: 'additional_tools'".into())?;
    let mut names = HashSet::new();
    for (index, tool) in [body].into_iter().chain(added).flat_map(|holder| items(&holder["tools"])).enumerate() {
        check_tool(&format!("tools[{index}]"), &tool["name"], &tool["parameters"])?;
        require(names.insert(text(&tool["name"])), || format!("tools[{index}]: this tool is defined already"))?;
    }

    let ids_of = |kind: &str| -> Vec<_> {
        input.iter().filter(|item| item["type"] == kind).map(|item| &item["call_id"]).collect()
    };
    require(ids_of("function_call") == ids_of("function_call_output"), || {
        "No tool output found for a function call.".into()
    })?;
    for (index, item) in input.iter().enumerate().filter(|(_, item)| item["type"] == "reasoning") {
        let has_output =
            input.get(index + 1).is_some_and(|next| next["type"] != "message" || next["role"] == "assistant");
        require(has_output, || format!("Item {} of type 'reasoning' lacks its required following item.", item["id"]))?;
    }
    Ok(())
}
