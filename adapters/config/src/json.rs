//! A `crush.json` as a value: parsed, checked, and merged with the others.

use std::path::Path;

use crush_domain::failure::Failure;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::schema::Document;

pub(crate) type Object = Map<String, Value>;

/// Objects whose keys are names that the user chose, and whose values are ours again.
const NAMED: [&str; 4] = ["providers", "mcp", "lsp", "hooks"];
/// Objects that are passed on as they are.
const VERBATIM: [&str; 6] = ["env", "extra_headers", "extra_body", "provider_options", "headers", "init_options"];

pub(crate) fn parse<T: DeserializeOwned + Default>(path: &Path, text: &str) -> Result<T, Failure> {
    if text.trim().is_empty() {
        return Ok(T::default());
    }
    serde_json::from_str(text).map_err(|error| {
        Failure::new(format!("{}:{}:{}: {}", path.display(), error.line(), error.column(), cause(&error)))
            .hint("correct the JSON; it takes no comments or trailing commas")
    })
}

/// One config file, with its keys in lower case and its nulls gone.
pub(crate) fn layer(path: &Path, text: &str) -> Result<Object, Failure> {
    let object = normalise(parse(path, text)?, "");
    let Err(error) = serde_path_to_error::deserialize::<_, Document>(&object) else { return Ok(object) };
    let place = line_of(text, error.path()).map(|line| format!(":{line}")).unwrap_or_default();
    Err(Failure::new(format!("{}{place}: {}: {}", path.display(), error.path(), cause(error.inner())))
        .hint("correct the value, or remove the key"))
}

/// The error without its position, and without the string that it may quote, which could be a key.
fn cause(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let text = text.rsplit_once(" at line ").filter(|_| error.line() > 0).map_or(&*text, |(cause, _)| cause);
    match (text.split_once(" string \""), text.rsplit_once("\", expected ")) {
        (Some((before, _)), Some((_, expected))) => format!("{before} string, expected {expected}"),
        _ => text.to_owned(),
    }
}

/// The line on which the value at `path` starts.
fn line_of(text: &str, path: &serde_path_to_error::Path) -> Option<usize> {
    use serde_json::value::RawValue;
    use serde_path_to_error::Segment;

    let mut value = text;
    for segment in path {
        let inner: &RawValue = match segment {
            Segment::Seq { index } => serde_json::from_str::<Vec<_>>(value).ok()?.into_iter().nth(*index)?,
            Segment::Map { key } => {
                let entries: std::collections::BTreeMap<String, &RawValue> = serde_json::from_str(value).ok()?;
                entries.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?.1
            }
            _ => break,
        };
        value = inner.get();
    }
    let offset = value.as_ptr().addr().checked_sub(text.as_ptr().addr())?;
    Some(text.get(..offset)?.matches('\n').count() + 1)
}

fn normalise(object: Object, section: &str) -> Object {
    let mut normal = Object::new();
    for (key, value) in object.into_iter().filter(|(_, value)| !value.is_null()) {
        let key = key.to_lowercase();
        let value = match value {
            Value::Object(named) if section.is_empty() && NAMED.contains(&key.as_str()) => {
                let entries = named.into_iter().filter(|(_, entry)| !entry.is_null());
                entries.map(|(name, entry)| (name, normalise_value(entry, &key))).collect()
            }
            value if VERBATIM.contains(&key.as_str()) || (section == "lsp" && key == "options") => value,
            value => normalise_value(value, &key),
        };
        merge(&mut normal, Object::from_iter([(key, value)]));
    }
    normal
}

fn normalise_value(value: Value, section: &str) -> Value {
    match value {
        Value::Object(object) => normalise(object, section).into(),
        Value::Array(items) => items.into_iter().map(|item| normalise_value(item, section)).collect(),
        scalar => scalar,
    }
}

/// Objects merge, lists grow, and otherwise the higher layer wins. A command's `args` are replaced,
/// since two argument lists joined make no sense.
pub(crate) fn merge(lower: &mut Object, higher: Object) {
    for (key, value) in higher {
        match (lower.get_mut(&key), value) {
            (Some(Value::Object(lower)), Value::Object(higher)) => merge(lower, higher),
            (Some(Value::Array(lower)), Value::Array(higher)) if key != "args" => lower.extend(higher),
            (Some(_), Value::Null) => {}
            (_, value) => drop(lower.insert(key, value)),
        }
    }
}

/// Types layers that were each checked on their own.
pub(crate) fn typed(merged: &Object) -> Result<Document, Failure> {
    Document::deserialize(merged)
        .map_err(|error| Failure::new(format!("the merged config is invalid: {}", cause(&error))))
}
