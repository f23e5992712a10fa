//! Reads as much of a JSON Schema as repair needs. Whatever it does not understand accepts any value.

use serde_json::Value;

use crate::json;

/// A schema is followed through at most this many references and alternatives, since it may refer to itself.
const MAX_VISITS: usize = 64;
/// These keywords can add properties that `properties` does not list.
const OPENING_KEYWORDS: [&str; 9] =
    ["$ref", "allOf", "anyOf", "oneOf", "if", "dependencies", "dependentSchemas", "patternProperties", "propertyNames"];

/// The schema that accepts every value.
static ANY: Value = Value::Bool(true);

/// The schemas of which a value must fit one, with `$ref`, `anyOf` and `oneOf` followed.
pub(super) fn alternatives<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a Value> {
    let mut found = Vec::new();
    let mut pending = vec![schema];
    for _ in 0..MAX_VISITS {
        let Some(schema) = pending.pop() else { return found };
        if schema.get("type").is_some() {
            found.push(schema);
        } else if let Some(reference) = schema["$ref"].as_str() {
            pending.push(reference.strip_prefix('#').and_then(|pointer| root.pointer(pointer)).unwrap_or(&ANY));
        } else if let Some(options) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
            pending.extend(options.iter().rev());
        } else {
            found.push(schema);
        }
    }
    vec![&ANY]
}

/// The one alternative whose type `value` has. If there are several, it is not known which one is meant.
pub(super) fn sole_match<'a>(value: &Value, alternatives: &[&'a Value]) -> Option<&'a Value> {
    let mut matching = alternatives.iter().filter(|schema| has_type(value, schema));
    let first = matching.next()?;
    if matching.next().is_none() { Some(first) } else { None }
}

pub(super) fn has_type(value: &Value, schema: &Value) -> bool {
    let is_of = |name: &str| match name {
        "null" => value.is_null(),
        "boolean" => value.is_boolean(),
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "string" => value.is_string(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => true,
    };
    match &schema["type"] {
        _ if value.is_null() && schema["nullable"] == true => true,
        Value::String(name) => is_of(name),
        Value::Array(names) => names.iter().map(json::str_of).any(is_of),
        _ => true,
    }
}

/// Whether an object's schema lists all the properties that its tool looks at.
///
/// JSON Schema allows others unless they are forbidden, but servers drop them without a word. So a schema that lists any
/// counts as complete, unless it says that there may be more.
pub(super) fn is_closed(schema: &Value) -> bool {
    if OPENING_KEYWORDS.iter().any(|keyword| schema.get(keyword).is_some()) {
        return false;
    }
    match schema.get("additionalProperties") {
        Some(more) => *more == false,
        None => {
            let listed = &schema["properties"];
            let lists_required = json::items(&schema["required"]).all(|name| listed.get(json::str_of(name)).is_some());
            lists_required && listed.as_object().is_some_and(|properties| !properties.is_empty())
        }
    }
}

pub(super) fn is_required(name: &str, schema: &Value) -> bool {
    json::items(&schema["required"]).any(|required| required == name)
}

/// The schema of every item of an array, unless its items differ by position.
pub(super) fn items(schema: &Value) -> &Value {
    if schema.get("prefixItems").is_some() || !schema["items"].is_object() { &ANY } else { &schema["items"] }
}
