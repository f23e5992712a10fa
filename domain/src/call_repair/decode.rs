//! Reads a call's arguments from their text. Text that was cut off is never completed.

use serde_json::{Map, Value};

use super::KnownTool;
use crate::tool::builtin;

/// Keys under which some servers nest the real arguments.
const ENVELOPES: [&str; 4] = ["arguments", "args", "parameters", "input"];
/// How many layers of encoding and nesting are removed.
const MAX_LAYERS: usize = 3;

pub(super) struct Decoded {
    pub fields: Map<String, Value>,
    /// Whether the text was these fields as a plain JSON object.
    pub was_plain: bool,
}

/// Returns `None` if the text holds no object.
pub(super) fn arguments(text: &str, tool: &KnownTool<'_>) -> Option<Decoded> {
    let (mut value, mut was_plain) = match serde_json::from_str(text) {
        Ok(value) => (value, true),
        Err(_) => (Value::from(text), false),
    };
    for _ in 0..=MAX_LAYERS {
        value = match value {
            Value::Object(fields) => match envelope_content(&fields, tool.parameters) {
                Some(content) => content,
                None => return Some(Decoded { fields, was_plain }),
            },
            Value::Null => Map::new().into(),
            Value::String(text) if text.trim().is_empty() => Map::new().into(),
            // OpenAI's own tool takes the patch as plain text.
            Value::String(text) if tool.name == builtin::PATCH && text.trim_start().starts_with("***") => {
                Value::from_iter([("input", text)])
            }
            Value::String(text) => parse(&text)?,
            _ => return None,
        };
        was_plain = false;
    }
    None
}

/// Returns the real arguments, if `fields` is only an envelope around them.
fn envelope_content(fields: &Map<String, Value>, schema: &Value) -> Option<Value> {
    let (key, content) = fields.iter().next()?;
    let is_envelope = fields.len() == 1 && ENVELOPES.contains(&key.as_str());
    if !is_envelope || !super::schema::is_closed(schema) || schema["properties"].get(key).is_some() {
        return None;
    }
    match content {
        Value::Object(_) => Some(content.clone()),
        Value::String(text) => parse(text).filter(Value::is_object),
        _ => None,
    }
}

/// Parses JSON whose strings may hold line breaks and tabs that are not escaped.
pub(super) fn parse(text: &str) -> Option<Value> {
    if let Ok(value) = serde_json::from_str(text) {
        return Some(value);
    }
    let mut escaped = String::with_capacity(text.len());
    let mut is_in_string = false;
    let mut follows_backslash = false;
    for character in text.chars() {
        match character {
            // A backslash before a line break may be meant as either one, so that text stays invalid.
            _ if follows_backslash || !is_in_string => escaped.push(character),
            '\n' => escaped += "\\n",
            '\r' => escaped += "\\r",
            '\t' => escaped += "\\t",
            _ => escaped.push(character),
        }
        if character == '"' && !follows_backslash {
            is_in_string = !is_in_string;
        }
        follows_backslash = character == '\\' && !follows_backslash;
    }
    serde_json::from_str(&escaped).ok()
}
