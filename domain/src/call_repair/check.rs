//! Deals with what repair has left in a call, so that no argument is dropped in silence.

use serde_json::{Map, Value};

use super::{habits, patch_command, schema};
use crate::tool::builtin;
use crate::{json, text};

/// Arguments of other agents' tools that only comment on a call, or tune how it is shown.
const REMARKS: [&str; 8] = [
    "description",
    "explanation",
    "instruction",
    "justification",
    "reason",
    "login",
    "max_output_tokens",
    "prefix_rule",
];
const MAX_NAMED_ARGUMENTS: usize = 10;
const MAX_NAME_CHARS: usize = 60;
/// How many levels of nested objects a usage line shows.
const USAGE_DEPTH: usize = 3;
const MAX_USAGE_BYTES: usize = 1500;

/// Looks for arguments that a tool does not take. A tool that acts must not run without them, so the error is its
/// result. For any other tool, this returns the note that names them, which is empty if there are none.
pub fn check(tool: &str, parameters: &Value, input: &Map<String, Value>) -> Result<String, String> {
    if tool == "bash" && input.get("command").map(json::str_of).is_some_and(patch_command::starts_with_patch) {
        return Err(format!(
            "Nothing was run: {} is a tool, and not a program. Send the patch alone, and other commands in another call.",
            builtin::PATCH
        ));
    }
    let schema = habits::full_schema(tool, parameters);
    let mut unknown = Vec::new();
    find_unknown(input, &schema, &schema, &mut unknown);
    if unknown.is_empty() {
        return Ok(String::new());
    }

    let built_in = builtin::find(tool);
    let is_harmless = built_in.is_some_and(|tool| tool.is_harmless);
    let are_remarks = built_in.is_some() && unknown.iter().all(|name| REMARKS.contains(name));
    if built_in.is_some() && !are_remarks && !is_harmless {
        // The remarks are not why the call is refused.
        unknown.retain(|name| !REMARKS.contains(name));
    }
    let names: Vec<_> =
        unknown.iter().take(MAX_NAMED_ARGUMENTS).map(|name| text::one_line(name, MAX_NAME_CHARS)).collect();
    let names = names.join(", ");
    if are_remarks {
        Ok(format!("(Not used: {names}.)"))
    } else if is_harmless {
        Ok(format!("(Ignored, since {tool} does not take it: {names}. {})", usage(tool, parameters)))
    } else {
        Err(format!("Nothing was run, since {tool} does not take: {names}. {}", usage(tool, parameters)))
    }
}

fn find_unknown<'a>(fields: &'a Map<String, Value>, schema: &Value, root: &Value, unknown: &mut Vec<&'a str>) {
    let is_closed = schema::is_closed(schema);
    for (name, value) in fields {
        match schema["properties"].get(name) {
            Some(property) => find_unknown_in_value(value, property, root, unknown),
            None if is_closed && unknown.len() <= MAX_NAMED_ARGUMENTS && !unknown.contains(&name.as_str()) => {
                unknown.push(name);
            }
            None => {}
        }
    }
}

fn find_unknown_in_value<'a>(value: &'a Value, schema: &Value, root: &Value, unknown: &mut Vec<&'a str>) {
    let Some(schema) = schema::sole_match(value, &schema::alternatives(schema, root)) else { return };
    match value {
        Value::Object(fields) => find_unknown(fields, schema, root, unknown),
        Value::Array(items) => {
            for item in items {
                find_unknown_in_value(item, schema::items(schema), root, unknown);
            }
        }
        _ => {}
    }
}

/// A sentence that shows how to call a tool. A question mark follows each optional parameter.
pub fn usage(tool: &str, parameters: &Value) -> String {
    let shape = describe_object(parameters, parameters, USAGE_DEPTH);
    format!("Call {tool} with {}", text::clip_middle(&shape, MAX_USAGE_BYTES))
}

fn describe_object(schema: &Value, root: &Value, depth: usize) -> String {
    let mut entries = Vec::new();
    let mut bytes = 0;
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if bytes > MAX_USAGE_BYTES {
            break;
        }
        let mark = if schema::is_required(name, schema) { "" } else { "?" };
        bytes += entries.push_mut(format!("{name}{mark}: {}", describe(property, root, depth - 1))).len();
    }
    format!("{{{}}}", entries.join(", "))
}

/// Describes the first form that a value may take, leaving out null.
fn describe(schema: &Value, root: &Value, depth: usize) -> String {
    let alternatives = schema::alternatives(schema, root);
    let Some(schema) = alternatives.into_iter().find(|schema| schema["type"] != "null") else { return "null".into() };
    if let Some(choices) = schema["enum"].as_array() {
        return choices.iter().map(Value::to_string).collect::<Vec<_>>().join("|");
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or("any") {
        "array" if depth > 0 => format!("[{}]", describe(schema::items(schema), root, depth - 1)),
        "object" if depth > 0 && schema.get("properties").is_some() => describe_object(schema, root, depth),
        kind => kind.to_owned(),
    }
}
