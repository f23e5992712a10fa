//! Repairs the names and values of arguments by their schema, in the same way for every tool.

use serde_json::{Map, Value};

use super::names::simplify;
use super::{decode, schema};
use crate::json;

/// Names that mean the same in any tool, as [`simplify`] writes them.
const SYNONYMS: [&[&str]; 8] = [
    &["filepath", "path", "file", "filename", "absolutepath", "targetfile"],
    &["workingdir", "cwd", "workdir", "workingdirectory"],
    &["command", "cmd"],
    &["oldstring", "oldstr", "oldtext"],
    &["newstring", "newstr", "newtext"],
    &["content", "contents", "filetext"],
    &["url", "uri"],
    &["query", "q"],
];
/// Values that are nested deeper than this are left as they are. A schema may refer to itself without end.
const MAX_DEPTH: usize = 32;
/// A larger whole number cannot be held exactly as a fraction, so it may have lost digits.
const MAX_EXACT_FLOAT: f64 = (1_u64 << 53) as f64;

pub(super) fn repair(input: &mut Map<String, Value>, schema: &Value) {
    repair_object(input, schema, schema, 0);
}

fn repair_object(fields: &mut Map<String, Value>, schema: &Value, root: &Value, depth: usize) {
    let Some(properties) = schema["properties"].as_object() else { return };
    if schema::is_closed(schema) {
        fields.retain(|name, value| properties.contains_key(name) || !value.is_null());
        let unknown: Vec<_> = fields.keys().filter(|name| !properties.contains_key(*name)).cloned().collect();
        for name in unknown {
            if let Some(meant) = meant_property(&name, properties) {
                rename(fields, &name, meant);
            }
        }
    }
    for (name, property) in properties {
        let Some(value) = fields.get_mut(name) else { continue };
        let alternatives = schema::alternatives(property, root);
        // Models that must fill in every parameter give one of these for "not set".
        let is_blank = value.is_null() || value.as_str().is_some_and(|text| matches!(text.trim(), "" | "null"));
        if is_blank && !accepts(value, &alternatives) && !schema::is_required(name, schema) {
            fields.shift_remove(name);
            continue;
        }
        repair_value(value, &alternatives, root, depth + 1);
    }
}

/// Gives an argument another name. If that name already holds something else, both stay, and the call is refused later.
pub(super) fn rename(fields: &mut Map<String, Value>, from: &str, to: &str) {
    let Some(value) = fields.get(from) else { return };
    if fields.get(to).is_some_and(|present| !present.is_null() && present != value) {
        return;
    }
    if let Some(value) = fields.shift_remove(from) {
        fields.insert(to.to_owned(), value);
    }
}

/// Returns the one property that an unknown name is another spelling or a synonym of.
fn meant_property<'a>(name: &str, properties: &'a Map<String, Value>) -> Option<&'a str> {
    let simple = simplify(name);
    let mut meant: Vec<_> = properties.keys().filter(|property| simplify(property) == simple).collect();
    if meant.is_empty() {
        let synonyms = SYNONYMS.iter().find(|group| group.contains(&simple.as_str()))?;
        meant = properties.keys().filter(|property| synonyms.contains(&simplify(property).as_str())).collect();
    }
    if let [property] = meant[..] { Some(property) } else { None }
}

fn repair_value(value: &mut Value, alternatives: &[&Value], root: &Value, depth: usize) {
    if depth > MAX_DEPTH {
        return;
    }
    if !accepts(value, alternatives)
        && let Some(reading) = other_readings(value).into_iter().find(|reading| accepts(reading, alternatives))
    {
        *value = reading;
    }
    let Some(schema) = schema::sole_match(value, alternatives) else { return };
    match value {
        Value::Object(fields) => repair_object(fields, schema, root, depth),
        Value::Array(items) => {
            let item_alternatives = schema::alternatives(schema::items(schema), root);
            for item in items {
                repair_value(item, &item_alternatives, root, depth + 1);
            }
        }
        Value::String(text) => repair_choice(text, schema),
        _ => {}
    }
}

fn accepts(value: &Value, alternatives: &[&Value]) -> bool {
    alternatives.iter().any(|schema| schema::has_type(value, schema))
}

/// The values of other types that `value` may stand for, the closest first.
fn other_readings(value: &Value) -> Vec<Value> {
    let mut readings = Vec::new();
    match value {
        Value::String(text) => {
            let text = text.trim();
            match text.to_ascii_lowercase().as_str() {
                "true" => readings.push(true.into()),
                "false" => readings.push(false.into()),
                _ => readings.extend(decode::parse(text).filter(|parsed| !parsed.is_string())),
            }
            readings.extend(readings.first().and_then(as_whole_number));
            // A list that was cut off or is otherwise broken must not pass for one item.
            let is_broken_list = text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['"', '{']));
            if is_broken_list || text.is_empty() {
                return readings;
            }
        }
        Value::Number(number) => {
            readings.extend(as_whole_number(value));
            // A fraction is not turned into text, because parsing has lost its spelling: `1.10` would become `1.1`.
            if !number.is_f64() {
                readings.push(number.to_string().into());
            }
        }
        Value::Object(_) => {}
        Value::Null | Value::Bool(_) | Value::Array(_) => return readings,
    }
    readings.push(Value::Array(vec![value.clone()]));
    readings
}

fn as_whole_number(value: &Value) -> Option<Value> {
    let float = value.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < MAX_EXACT_FLOAT)?;
    Some((float as i64).into())
}

/// Replaces a text with the one allowed choice that differs from it only in case or separators.
fn repair_choice(text: &mut String, schema: &Value) {
    let choices: Vec<_> = json::items(&schema["enum"]).filter_map(Value::as_str).collect();
    if choices.is_empty() || choices.contains(&text.as_str()) {
        return;
    }
    // Numbers such as `1.5` and `15` differ only in a separator, and are not the same choice.
    if text.contains(|c: char| c.is_ascii_digit()) || !text.starts_with(char::is_alphabetic) {
        return;
    }
    let simple = simplify(text);
    let meant: Vec<_> = choices.into_iter().filter(|choice| simplify(choice) == simple).collect();
    if let [choice] = meant[..] {
        choice.clone_into(text);
    }
}
