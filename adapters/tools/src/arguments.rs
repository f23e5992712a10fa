//! Repairs arguments that have the wrong JSON type but a clear meaning, such as `"2"` for the number 2.

use serde_json::Value;

/// Brings `value` as near to `schema` as is safe, and removes null fields so that their defaults apply.
/// Whatever is still wrong is reported when the arguments are deserialized.
pub(crate) fn repair(value: &mut Value, schema: &Value) {
    let wanted_type = schema["type"].as_str().unwrap_or_default();
    if let Some(converted) = convert(value, wanted_type) {
        *value = converted;
    }
    match value {
        Value::Object(fields) if wanted_type == "object" => {
            for (name, field) in fields.iter_mut() {
                repair(field, &schema["properties"][name]);
            }
            fields.retain(|_, field| !field.is_null());
        }
        Value::Array(items) if wanted_type == "array" => {
            for item in items {
                repair(item, &schema["items"]);
            }
        }
        _ => {}
    }
}

/// Returns `None` if the value needs no conversion, or has no safe one.
fn convert(value: &Value, wanted_type: &str) -> Option<Value> {
    match (value, wanted_type) {
        (Value::String(text), "integer" | "boolean" | "array") if text.trim().is_empty() => Some(Value::Null),
        (Value::String(text), "integer" | "boolean") => {
            let parsed: Value = serde_json::from_str(&text.to_lowercase()).ok()?;
            if parsed.is_string() {
                return None;
            }
            convert(&parsed, wanted_type).or(Some(parsed))
        }
        (Value::String(text), "array") => match serde_json::from_str(text) {
            Ok(array @ Value::Array(_)) => Some(array),
            _ => Some(Value::Array(vec![value.clone()])),
        },
        (Value::String(text), "object") => serde_json::from_str(text).ok().filter(Value::is_object),
        (Value::Object(_), "array") => Some(Value::Array(vec![value.clone()])),
        (Value::Number(number), "integer") if number.is_f64() => {
            let whole = number.as_f64().filter(|float| float.fract() == 0.0)?;
            Some((whole as i64).into())
        }
        // A fraction is not turned into text, because parsing has lost its spelling: `1.10` would become `1.1`.
        (Value::Number(number), "string") if !number.is_f64() => Some(number.to_string().into()),
        _ => None,
    }
}
