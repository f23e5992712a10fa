//! Folds the root of a schema into one object, which is all that Anthropic, OpenAI and Gemini take there.

use crush_domain::json::{items, str_of};
use serde_json::{Map, Value, json};

pub(super) const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// The other keywords that a vendor refuses at the root. They only narrow what is valid, so they are left out.
const CONSTRAINTS: [&str; 6] = ["enum", "const", "not", "if", "then", "else"];

pub(super) fn is_plain_object(schema: &Value) -> bool {
    schema["type"] == "object" && COMBINATORS.iter().chain(&CONSTRAINTS).all(|keyword| schema.get(keyword).is_none())
}

/// Returns one object with the properties of the schema and of all that it combines. References must be written out.
pub(super) fn fold(schema: Value) -> Map<String, Value> {
    let Value::Object(mut folded) = schema else { return fold(json!({})) };
    for keyword in COMBINATORS {
        let Some(Value::Array(parts)) = folded.shift_remove(keyword) else { continue };
        let parts: Vec<_> = parts.into_iter().filter(may_be_object).map(|part| Value::from(fold(part))).collect();
        if keyword == "allOf" || parts.len() == 1 {
            for part in parts {
                merge(&mut folded, part);
            }
        } else {
            merge(&mut folded, union(&parts));
            describe_choice(&mut folded, &parts);
        }
    }
    for keyword in CONSTRAINTS {
        folded.shift_remove(keyword);
    }
    folded.insert("type".into(), "object".into());
    folded.entry("properties").or_insert_with(|| json!({}));
    folded
}

fn may_be_object(schema: &Value) -> bool {
    schema["type"].as_str().is_none_or(|name| name == "object")
}

/// Adds to `schema` what `other` says of the same value. Where both have a keyword, that of `schema` stays.
pub(super) fn merge(schema: &mut Map<String, Value>, other: Value) {
    let Value::Object(other) = other else { return };
    let has_own_properties = schema.contains_key("properties");
    for (keyword, value) in other {
        match (keyword.as_str(), schema.get_mut(&keyword), value) {
            ("properties", Some(Value::Object(properties)), Value::Object(more)) => {
                for (name, property) in more {
                    if let Value::Object(known) = properties.entry(name).or_insert_with(|| json!({})) {
                        merge(known, property);
                    }
                }
            }
            ("required", Some(Value::Array(names)), Value::Array(mut more)) => {
                more.retain(|name| !names.contains(name));
                names.extend(more);
            }
            // One part may forbid the properties that another part adds.
            ("additionalProperties", None, Value::Bool(false)) if has_own_properties => {}
            (_, None, value) => {
                schema.insert(keyword, value);
            }
            (_, Some(_), _) => {}
        }
    }
}

/// Returns an object that allows each of the alternatives. It requires only what all of them require.
fn union(alternatives: &[Value]) -> Value {
    let mut properties = Map::new();
    for (name, _) in alternatives.iter().filter_map(|alternative| alternative["properties"].as_object()).flatten() {
        if !properties.contains_key(name) {
            properties.insert(name.clone(), property_of_any(alternatives, name));
        }
    }
    let mut union = json!({"properties": properties});
    let required = required_by_all(alternatives);
    if !required.is_empty() {
        union["required"] = json!(required);
    }
    union
}

/// Returns the names that every alternative requires, in the order of the first.
fn required_by_all(alternatives: &[Value]) -> Vec<&Value> {
    let Some((first, others)) = alternatives.split_first() else { return Vec::new() };
    let mut names: Vec<_> = items(&first["required"]).collect();
    for other in others {
        names.retain(|&name| items(&other["required"]).any(|required| required == name));
    }
    names
}

/// Returns a schema that allows what any of the alternatives allows for one property.
fn property_of_any(alternatives: &[Value], name: &str) -> Value {
    let mut forms = Vec::new();
    for form in alternatives.iter().filter_map(|alternative| alternative["properties"].get(name)) {
        if !forms.contains(&form) {
            forms.push(form);
        }
    }
    match forms[..] {
        [only] => only.clone(),
        _ => json!({"anyOf": forms}),
    }
}

/// Says in words which properties belong together, since the folded schema no longer does.
fn describe_choice(schema: &mut Map<String, Value>, alternatives: &[Value]) {
    let mut sets: Vec<_> = alternatives.iter().map(required_names).collect();
    sets.dedup();
    if sets.len() < 2 {
        return;
    }
    let own = schema.get("description").map_or("", str_of);
    let description = format!("{own} Give at least one of these sets of arguments: ({}).", sets.join(") or ("));
    schema.insert("description".into(), description.trim_start().into());
}

/// Lists what an alternative requires, with the value of each property that tells it from the others.
fn required_names(alternative: &Value) -> String {
    let mut names = Vec::new();
    for name in items(&alternative["required"]).map(str_of) {
        let property = &alternative["properties"][name];
        match (property.get("const"), property["enum"].as_array().map(Vec::as_slice)) {
            (Some(value), _) | (None, Some([value])) => names.push(format!("{name} = {value}")),
            _ => names.push(name.to_owned()),
        }
    }
    names.join(", ")
}
