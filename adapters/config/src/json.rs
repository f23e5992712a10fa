//! A `crush.json` as a value: parsed, checked, and merged with the others.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use crush_domain::failure::Failure;
use crush_domain::text;
use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use crate::hooks::{self, Problem};
use crate::schema::{self, Document};

pub(crate) type Object = Map<String, Value>;

/// Objects whose keys are names that the user chose, and whose values are ours again.
const NAMED: [&str; 4] = ["providers", "mcp", "lsp", "hooks"];
/// Objects that are passed on as they are.
const VERBATIM: [&str; 6] = ["env", "extra_headers", "extra_body", "provider_options", "headers", "init_options"];
const GUARD_KEYS: [&str; 6] = ["ask", "deny", "disabled_tools", "hooks", "permissions", "sandbox"];
const MAX_UNKNOWN_KEYS: usize = 10;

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
pub(crate) fn layer(path: &Path, text: &str, warnings: &mut Vec<String>) -> Result<Object, Failure> {
    let parsed: Object = parse(path, text)?;
    let mut object = normalise(with_repeated_keys_merged(text).unwrap_or(parsed), "");
    let place = |keys: &[String]| {
        format!("{}{}", path.display(), line_of(text, keys).map(|line| format!(":{line}")).unwrap_or_default())
    };
    let mut unknown = check(&object).map_err(|Invalid { keys, message }| {
        Failure::new(format!("{}: {message}", place(&keys))).hint("correct the value, or remove the key")
    })?;
    // A hook's keys are judged below, with the hook.
    unknown.retain(|keys| keys.len() == 1 || keys[0] != "hooks");
    if !unknown.is_empty() {
        let schema = schema::json_schema();
        for (index, keys) in unknown.iter().enumerate() {
            let nearest = nearest_key(&schema, keys);
            let is_of_a_guard = may_mean_a_guard(&object, keys, nearest.as_deref());
            if index >= MAX_UNKNOWN_KEYS && !is_of_a_guard {
                continue;
            }
            let advice = nearest.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
            let problem = format!("{}: unknown key {}{advice}", place(keys), text::one_line(&keys.join("."), 200));
            if is_of_a_guard {
                return Err(
                    Failure::new(problem).hint("correct or remove it, since it may be meant to restrict the agent")
                );
            }
            warnings.push(problem);
        }
        if unknown.len() > MAX_UNKNOWN_KEYS {
            warnings.push(format!("{}: {} more unknown keys", path.display(), unknown.len() - MAX_UNKNOWN_KEYS));
        }
    }
    let mut problems = hooks::flatten(&mut object);
    problems.sort_by_key(|problem| !problem.is_of_a_guard);
    for Problem { event, cause, is_of_a_guard } in problems.into_iter().take(MAX_UNKNOWN_KEYS) {
        let problem = format!("{}: {cause}", place(&["hooks".into(), event]));
        if is_of_a_guard {
            return Err(
                Failure::new(problem).hint("correct or remove the hook, since it may be meant to refuse something")
            );
        }
        warnings.push(problem);
    }
    Ok(object)
}

/// An object's entries in their order, with repeated keys.
struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// The parser keeps only the last value of a repeated key, which would drop the rules or hooks of the first.
fn with_repeated_keys_merged(text: &str) -> serde_json::Result<Object> {
    let Entries(entries) = serde_json::Deserializer::from_str(text).deserialize_map(Entries(Vec::new()))?;
    let mut object = Object::new();
    for (key, raw) in entries {
        let raw = raw.get();
        let value =
            if raw.starts_with('{') { with_repeated_keys_merged(raw)?.into() } else { serde_json::from_str(raw)? };
        merge(&mut object, Object::from_iter([(key, value)]));
    }
    Ok(object)
}

/// Whether an unknown key looks like a deny rule, an ask rule, a hook or the sandbox, misspelt or misplaced.
fn may_mean_a_guard(object: &Object, keys: &[String], nearest: Option<&str>) -> bool {
    let is_guard_key = |key: &str| GUARD_KEYS.contains(&key.trim_start_matches("options."));
    let Some(key) = keys.last() else { return false };
    // These sections have keys of their own with such names.
    if keys.len() > 1 && !["options", "permissions", "tools"].contains(&keys[0].as_str()) {
        return false;
    }
    let inner = at(object, keys).and_then(Value::as_object);
    let plain = key.replace(['_', '-'], "");
    is_guard_key(key)
        || nearest.is_some_and(is_guard_key)
        || inner.is_some_and(|inner| inner.keys().any(|key| is_guard_key(key)))
        || ["blocked", "denied", "deny", "disallowed"].iter().any(|start| plain.starts_with(start))
}

/// A value that the schema refuses.
pub(crate) struct Invalid {
    keys: Vec<String>,
    pub message: String,
}

/// Returns the keys that the schema does not know, each with the keys that lead to it.
pub(crate) fn check(object: &Object) -> Result<Vec<Vec<String>>, Invalid> {
    fn keys_to(path: &serde_ignored::Path<'_>) -> Vec<String> {
        use serde_ignored::Path::{Map, NewtypeStruct, NewtypeVariant, Root, Seq, Some};
        match path {
            Root => Vec::new(),
            Seq { parent, index } => [keys_to(parent), vec![index.to_string()]].concat(),
            Map { parent, key } => [keys_to(parent), vec![key.clone()]].concat(),
            Some { parent } | NewtypeStruct { parent } | NewtypeVariant { parent } => keys_to(parent),
        }
    }
    let mut unknown = Vec::new();
    let mut note = |path: serde_ignored::Path<'_>| unknown.push(keys_to(&path));
    let checked = serde_path_to_error::deserialize::<_, Document>(serde_ignored::Deserializer::new(object, &mut note));
    let key = |segment: &Segment| match segment {
        Segment::Seq { index } => index.to_string(),
        other => other.to_string(),
    };
    checked.map(|_| unknown).map_err(|error| Invalid {
        keys: error.path().iter().map(key).collect(),
        message: format!("{}: {}", error.path(), cause(error.inner())),
    })
}

/// A key beside the unknown one that is spelt like it, or the option of that name if it was put at the top.
fn nearest_key(schema: &Value, keys: &[String]) -> Option<String> {
    let (unknown, parents) = keys.split_last()?;
    let known = |parents: &[String]| {
        let object = parents.iter().try_fold(schema, |outer, key| {
            let inner = [&outer["properties"][key], &outer["additionalProperties"], &outer["items"]];
            inner.into_iter().find(|inner| inner.is_object()).map(|inner| schema::definition(schema, inner))
        });
        text::nearest(unknown, object?["properties"].as_object()?.keys().map(String::as_str))
    };
    let misplaced = || known(&["options".into()]).filter(|_| parents.is_empty()).map(|key| format!("options.{key}"));
    known(parents).map(str::to_owned).or_else(misplaced)
}

pub(crate) fn at<'a>(object: &'a Object, path: &[impl AsRef<str>]) -> Option<&'a Value> {
    let (first, rest) = path.split_first()?;
    rest.iter().try_fold(object.get(first.as_ref())?, |value, key| value.get(key.as_ref()))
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

/// The line on which the value under `keys` starts.
fn line_of(text: &str, keys: &[String]) -> Option<usize> {
    let mut value = text;
    for key in keys {
        let inner: &RawValue = if value.starts_with('[') {
            serde_json::from_str::<Vec<_>>(value).ok()?.into_iter().nth(key.parse().ok()?)?
        } else {
            let entries: BTreeMap<String, &RawValue> = serde_json::from_str(value).ok()?;
            entries.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?.1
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

/// The object under `key`. If something else or nothing is there, an empty object takes its place.
pub(crate) fn section<'a>(object: &'a mut Object, key: &str) -> &'a mut Object {
    let value = object.entry(key).or_insert(Value::Null);
    if !value.is_object() {
        *value = Object::new().into();
    }
    let Value::Object(section) = value else { unreachable!("it was just made an object") };
    section
}
