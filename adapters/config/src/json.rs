//! Helpers for untyped JSON. The config files are merged in this form, and only the result is given its types.

use std::fmt;
use std::path::Path;

use crush_domain::failure::Failure;
use serde::de::{DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

pub(crate) type Object = Map<String, Value>;

/// Parses the text of the file at `path`. Blank text gives the default value.
pub(crate) fn parse<T: DeserializeOwned + Default>(path: &Path, text: &str) -> Result<T, Failure> {
    if text.trim().is_empty() {
        return Ok(T::default());
    }
    serde_json::from_str(text).map_err(|error| {
        Failure::new(format!("{}:{}:{}: {}", path.display(), error.line(), error.column(), describe_error(&error)))
            .hint("correct the JSON; it takes no comments or trailing commas")
    })
}

/// Parses an object and merges the values of a repeated key. An ordinary parser keeps only the last value, which
/// would drop the rules or hooks of the first.
pub(crate) fn parse_merging_repeated_keys(path: &Path, text: &str) -> Result<Object, Failure> {
    // The ordinary parser gives the better error messages and accepts a blank file, so it goes first.
    let parsed: Object = parse(path, text)?;
    Ok(parse_object(text).unwrap_or(parsed))
}

fn parse_object(text: &str) -> serde_json::Result<Object> {
    let entries = serde_json::Deserializer::from_str(text).deserialize_map(EntriesVisitor)?;
    let mut object = Object::new();
    for (key, raw) in entries {
        merge_entry(&mut object, key, parse_value(raw.get())?);
    }
    Ok(object)
}

/// Parses any value, and merges the repeated keys of every object in it.
fn parse_value(text: &str) -> serde_json::Result<Value> {
    if text.starts_with('{') {
        return Ok(parse_object(text)?.into());
    }
    if text.starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(text)?;
        return items.into_iter().map(|item| parse_value(item.get())).collect();
    }
    serde_json::from_str(text)
}

/// Reads an object's entries in their order, including those with a repeated key.
struct EntriesVisitor;

impl<'de> Visitor<'de> for EntriesVisitor {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = map.next_entry()? {
            entries.push(entry);
        }
        Ok(entries)
    }
}

/// An error's message without its position, and without any string that it quotes, which could be an API key.
pub(crate) fn describe_error(error: &serde_json::Error) -> String {
    let full = error.to_string();
    let message = match full.rsplit_once(" at line ") {
        Some((message, _)) if error.line() > 0 => message,
        _ => &full,
    };
    if let Some((before, _)) = message.split_once(" string \"")
        && let Some((_, expected)) = message.rsplit_once("\", expected ")
    {
        return format!("{before} string, expected {expected}");
    }
    message.to_owned()
}

/// The value that the keys in `path` lead to.
pub(crate) fn at<'a>(object: &'a Object, path: &[impl AsRef<str>]) -> Option<&'a Value> {
    let (first, rest) = path.split_first()?;
    let mut value = object.get(first.as_ref())?;
    for key in rest {
        value = value.get(key.as_ref())?;
    }
    Some(value)
}

/// The value that the keys and list indexes in `path` lead to.
pub(crate) fn at_mut<'a>(object: &'a mut Object, path: &[String]) -> Option<&'a mut Value> {
    let (first, rest) = path.split_first()?;
    let mut value = object.get_mut(first)?;
    for key in rest {
        value = match value {
            Value::Array(items) => items.get_mut(key.parse::<usize>().ok()?)?,
            other => other.get_mut(key)?,
        };
    }
    Some(value)
}

/// The items of the list that the keys in `path` lead to. There are none if no list is there.
pub(crate) fn items_at<'a>(object: &'a Object, path: &[&str]) -> &'a [Value] {
    match at(object, path) {
        Some(Value::Array(items)) => items,
        _ => &[],
    }
}

/// An object in which the keys in `path` lead to `value`.
pub(crate) fn nest(path: &[impl AsRef<str>], mut value: Value) -> Object {
    for key in path.iter().rev() {
        value = json!({key.as_ref(): value});
    }
    match value {
        Value::Object(object) => object,
        _ => Object::new(),
    }
}

/// The object under `key`. If something else or nothing is there, an empty object takes its place.
pub(crate) fn section<'a>(object: &'a mut Object, key: &str) -> &'a mut Object {
    let value = object.entry(key).or_insert(Value::Null);
    if !value.is_object() {
        *value = Object::new().into();
    }
    let Value::Object(section) = value else { unreachable!("it was just made an object") };
    section
}

/// Merges a layer of higher priority into a lower one, entry by entry, as [`merge_entry`] describes.
pub(crate) fn merge(lower: &mut Object, higher: Object) {
    for (key, value) in higher {
        merge_entry(lower, key, value);
    }
}

/// Merges one entry into `object`. Objects merge, lists grow, and otherwise the new value wins. A command's `args`
/// are replaced, because two argument lists make no sense when they are joined.
pub(crate) fn merge_entry(object: &mut Object, key: String, value: Value) {
    match (object.get_mut(&key), value) {
        (Some(Value::Object(lower)), Value::Object(higher)) => merge(lower, higher),
        (Some(Value::Array(lower)), Value::Array(higher)) if key != "args" => lower.extend(higher),
        (Some(_), Value::Null) => {}
        (_, value) => {
            object.insert(key, value);
        }
    }
}

/// Replaces every text in a value, at any depth, with what `replace` makes of it. Keys stay as they are.
pub(crate) fn replace_texts(value: &mut Value, replace: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = replace(text),
        Value::Array(items) => {
            for item in items {
                replace_texts(item, replace);
            }
        }
        Value::Object(object) => {
            for item in object.values_mut() {
                replace_texts(item, replace);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_key_inside_a_list_keeps_both_values() {
        let parsed = parse_value(r#"{"groups": [{"hooks": [1], "hooks": [2]}]}"#).unwrap();
        assert_eq!(parsed, json!({"groups": [{"hooks": [1, 2]}]}));
    }
}
