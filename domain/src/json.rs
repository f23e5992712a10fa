//! Lenient helpers for JSON. Servers send null, or leave a key out, to mean an empty value.

use serde_json::Value;

/// The text of a JSON string. Any other value gives an empty text.
pub fn str_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a JSON array. Any other value has no items.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The name under which a unit variant of an enum is written in JSON.
pub fn word(choice: impl serde::Serialize) -> String {
    str_of(&serde_json::to_value(choice).unwrap_or_default()).to_owned()
}
