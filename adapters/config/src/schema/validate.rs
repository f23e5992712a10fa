//! Checks untyped config against the schema.

use crush_domain::failure::Failure;
use crush_domain::text;
use serde::Deserialize;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::document::{Document, definition};
use crate::json::{self, Object};

/// The keys and list indexes that lead to a value, from the top down.
pub(crate) type KeyPath = Vec<String>;

/// A value that the schema refuses.
pub(crate) struct Invalid {
    pub keys: KeyPath,
    pub cause: String,
}

impl Invalid {
    pub(crate) fn message(&self) -> String {
        format!("{}: {}", dotted(&self.keys), self.cause)
    }
}

/// Writes a path as in `permissions.allowed_tools[1]`.
pub(crate) fn dotted(keys: &[String]) -> String {
    let mut path = String::new();
    for key in keys {
        if key.parse::<usize>().is_ok() {
            path += &format!("[{key}]");
        } else {
            path += &format!(".{}", text::one_line(key, 100));
        }
    }
    path.trim_start_matches('.').to_owned()
}

/// Checks the types of a layer's values, and returns the keys that the schema does not know.
pub(crate) fn check(layer: &Object) -> Result<Vec<KeyPath>, Invalid> {
    let mut unknown_keys = Vec::new();
    let mut on_unknown_key = |path: serde_ignored::Path<'_>| unknown_keys.push(key_path(&path));
    let deserializer = serde_ignored::Deserializer::new(layer, &mut on_unknown_key);
    match serde_path_to_error::deserialize::<_, Document>(deserializer) {
        Ok(_) => Ok(unknown_keys),
        Err(error) => Err(Invalid {
            keys: error.path().iter().map(segment_name).collect(),
            cause: json::describe_error(error.inner()),
        }),
    }
}

/// Gives merged layers their types. Each layer has been checked on its own, so an error here has no file to name.
pub(crate) fn typed(merged: &Object) -> Result<Document, Failure> {
    Document::deserialize(merged)
        .map_err(|error| Failure::new(format!("the merged config is invalid: {}", json::describe_error(&error))))
}

/// The key that an unknown one was probably meant to be. That is a key beside it which is spelt like it, or the
/// option of that name if it was put at the top level.
pub(crate) fn nearest_key(schema: &Value, keys: &[String]) -> Option<String> {
    let (unknown, parents) = keys.split_last()?;
    if let Some(sibling) = nearest_key_under(schema, parents, unknown) {
        return Some(sibling.to_owned());
    }
    if !parents.is_empty() {
        return None;
    }
    let option = nearest_key_under(schema, &["options".into()], unknown)?;
    Some(format!("options.{option}"))
}

fn nearest_key_under<'a>(schema: &'a Value, parents: &[String], unknown: &str) -> Option<&'a str> {
    let mut part = schema;
    for key in parents {
        let candidates = [&part["properties"][key], &part["additionalProperties"], &part["items"]];
        let inner = candidates.into_iter().find(|inner| inner.is_object())?;
        part = definition(schema, inner);
    }
    let known_keys = part["properties"].as_object()?.keys();
    text::nearest(unknown, known_keys.map(String::as_str))
}

fn key_path(path: &serde_ignored::Path<'_>) -> KeyPath {
    use serde_ignored::Path;
    match path {
        Path::Root => Vec::new(),
        Path::Seq { parent, index } => [key_path(parent), vec![index.to_string()]].concat(),
        Path::Map { parent, key } => [key_path(parent), vec![key.clone()]].concat(),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => key_path(parent),
    }
}

fn segment_name(segment: &Segment) -> String {
    match segment {
        Segment::Seq { index } => index.to_string(),
        other => other.to_string(),
    }
}
