//! Mends arguments whose meaning is plain although their type is wrong.

use serde_json::Value;

/// Brings `value` as near to `schema` as is safe. What is still wrong is reported when it is typed.
pub(crate) fn repair(value: &mut Value, schema: &Value) {
    let kind = schema["type"].as_str().unwrap_or_default();
    if let Some(converted) = convert(value, kind) {
        *value = converted;
    }
    match value {
        Value::Object(fields) if kind == "object" => fields.retain(|name, field| {
            repair(field, &schema["properties"][name]);
            !field.is_null()
        }),
        Value::Array(items) if kind == "array" => items.iter_mut().for_each(|item| repair(item, &schema["items"])),
        _ => {}
    }
}

fn convert(value: &Value, kind: &str) -> Option<Value> {
    match (value, kind) {
        (Value::String(text), "integer" | "boolean" | "array") if text.trim().is_empty() => Some(Value::Null),
        (Value::String(text), "integer" | "boolean") => {
            let parsed = serde_json::from_str::<Value>(&text.to_lowercase()).ok().filter(|value| !value.is_string())?;
            convert(&parsed, kind).or(Some(parsed))
        }
        (Value::String(text), "array") => {
            Some(serde_json::from_str(text).ok().filter(Value::is_array).unwrap_or_else(|| vec![value.clone()].into()))
        }
        (Value::String(text), "object") => serde_json::from_str(text).ok().filter(Value::is_object),
        (Value::Object(_), "array") => Some(vec![value.clone()].into()),
        (Value::Number(number), "integer") if number.is_f64() => {
            number.as_f64().filter(|float| float.fract() == 0.0).map(|whole| (whole as i64).into())
        }
        // A fraction is left alone: its spelling is already lost.
        (Value::Number(number), "string") if !number.is_f64() => Some(number.to_string().into()),
        _ => None,
    }
}
