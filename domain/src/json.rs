//! Reading JSON from servers, which send null, or leave a key out, to mean an empty value.

use serde_json::Value;

/// A string's text. Anything else has none.
pub fn str_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A list's items. Anything else has none.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A choice as JSON spells it.
pub fn word(choice: impl serde::Serialize) -> String {
    str_of(&serde_json::to_value(choice).unwrap_or_default()).to_owned()
}
