//! The rules of Google's Gemini API, from its third generation on.

use serde_json::Value;

use super::{Verdict, items, require};

pub(super) fn check(body: &Value) -> Verdict {
    for (index, function) in items(&body["tools"][0]["functionDeclarations"]).iter().enumerate() {
        let schema = &function["parametersJsonSchema"];
        require(schema.is_null() || (schema["type"] == "object" && function.get("parameters").is_none()), || {
            format!(
                "tools[0].function_declarations[{index}]: parameters_json_schema must be one object, and stand alone"
            )
        })?;
        require(!has_empty_object(&function["parameters"]), || {
            format!(
                "tools[0].function_declarations[{index}].parameters.properties: should be non-empty for OBJECT type"
            )
        })?;
    }
    let turns = items(&body["contents"]);
    let mut open_calls = Vec::new();
    for turn in turns {
        let parts = items(&turn["parts"]);
        require(!parts.is_empty(), || "contents.parts must not be empty.".into())?;
        let results: Vec<_> = parts.iter().filter_map(|part| part["functionResponse"].get("name")).collect();
        require(results == open_calls, || "Each function call must have its response in the next turn.".into())?;
        let first_call = parts.iter().find(|part| part.get("functionCall").is_some());
        require(first_call.is_none_or(|call| call.get("thoughtSignature").is_some()), || {
            "Function call is missing a thought_signature in functionCall parts.".into()
        })?;
        open_calls = parts.iter().filter_map(|part| part["functionCall"].get("name")).collect();
    }
    require(turns.last().is_some_and(|turn| turn["role"] == "user"), || "The last turn must be the user's.".into())
}

/// Whether a schema in Gemini's own dialect has an object without properties. `parametersJsonSchema` may have one.
fn has_empty_object(schema: &Value) -> bool {
    let is_object = schema["type"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("object"));
    match schema["properties"].as_object() {
        Some(properties) if !properties.is_empty() => properties.values().any(has_empty_object),
        _ => is_object,
    }
}
