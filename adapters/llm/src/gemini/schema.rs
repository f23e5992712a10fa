//! A tool's JSON Schema, reduced to the part of OpenAPI that Gemini takes. It refuses any other key.

use crush_domain::json::{items, str_of};
use crush_ports::tool::ToolSpec;
use serde_json::{Map, Value, json};

/// A reference is followed this often within itself.
const MAX_RECURSION: usize = 2;
const MAX_DEPTH: usize = 32;
const MAX_NODES: usize = 5000;
const KEPT: [&str; 8] =
    ["description", "minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "pattern"];

/// Fails with why the tool is of no use.
pub(super) fn declaration(tool: &ToolSpec) -> Result<Value, &'static str> {
    if !tool.name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        return Err("its name does not start with a letter");
    }
    let parameters = Reducer { root: &tool.parameters, following: Vec::new(), nodes: 0 }.reduce(&tool.parameters, 0)?;
    let mut function = json!({"name": tool.name, "description": tool.description});
    if parameters.contains_key("properties") {
        function["parameters"] = parameters.into();
    }
    Ok(function)
}

struct Reducer<'a> {
    root: &'a Value,
    following: Vec<&'a str>,
    nodes: usize,
}

type Reduced = Result<Map<String, Value>, &'static str>;

impl<'a> Reducer<'a> {
    fn reduce(&mut self, schema: &'a Value, depth: usize) -> Reduced {
        self.nodes += 1;
        if self.nodes > MAX_NODES || depth > MAX_DEPTH {
            return Err("its schema is too large once its references are written out");
        }
        let mut reduced = match schema["$ref"].as_str() {
            Some(reference) => self.follow(reference, depth)?,
            None => Map::new(),
        };
        for part in items(&schema["allOf"]) {
            merge(&mut reduced, self.reduce(part, depth + 1)?);
        }
        let (nulls, choices): (Vec<_>, Vec<_>) =
            items(&schema["anyOf"]).chain(items(&schema["oneOf"])).partition(|choice| choice["type"] == "null");
        let mut choices =
            choices.into_iter().map(|choice| self.reduce(choice, depth + 1)).collect::<Result<Vec<_>, _>>()?;
        // The arguments as a whole must be one object, and a choice may have no key beside it.
        if choices.len() > 1 && depth > 0 && schema["properties"].is_null() {
            return Ok(Map::from_iter([("anyOf".to_owned(), json!(choices))]));
        }
        if choices.len() > 1 {
            choices.iter_mut().for_each(|choice| drop(choice.remove("required")));
        }
        choices.into_iter().for_each(|choice| merge(&mut reduced, choice));
        if reduced.contains_key("anyOf") {
            return Ok(reduced);
        }
        merge(&mut reduced, self.own_keys(schema, depth)?);
        if !nulls.is_empty() || items(&schema["type"]).any(|kind| kind == "null") {
            reduced.insert("nullable".into(), true.into());
        }
        Ok(complete(reduced))
    }

    fn follow(&mut self, reference: &'a str, depth: usize) -> Reduced {
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let target = target.ok_or("its schema refers to something outside itself")?;
        if self.following.iter().filter(|earlier| **earlier == reference).count() >= MAX_RECURSION {
            return Ok(Map::from_iter([("type".to_owned(), "OBJECT".into())]));
        }
        self.following.push(reference);
        let reduced = self.reduce(target, depth + 1);
        self.following.pop();
        reduced
    }

    fn own_keys(&mut self, schema: &'a Value, depth: usize) -> Reduced {
        let kept =
            KEPT.iter().filter_map(|&key| Some((key.to_owned(), schema.get(key).filter(|it| !it.is_null())?.clone())));
        let mut own: Map<_, _> = kept.collect();
        let kind =
            items(&schema["type"]).chain([&schema["type"]]).map(str_of).find(|kind| !matches!(*kind, "" | "null"));
        own.extend(kind.map(|kind| ("type".into(), kind.to_uppercase().into())));
        // Only text may be listed.
        let values: Vec<_> =
            items(&schema["enum"]).chain(schema.get("const")).filter(|value| !value.is_null()).collect();
        if !values.is_empty() && values.iter().all(|value| !str_of(value).is_empty()) {
            own.insert("enum".into(), json!(values));
        }
        if let Some(item) = schema.get("items") {
            own.insert("items".into(), self.reduce(item.get(0).unwrap_or(item), depth + 1)?.into());
        }
        let mut properties = Map::new();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            properties.insert(name.clone(), self.reduce(property, depth + 1)?.into());
        }
        own.extend((!properties.is_empty()).then(|| ("properties".into(), properties.into())));
        own.extend(
            schema.get("required").filter(|names| names.is_array()).map(|names| ("required".into(), names.clone())),
        );
        Ok(own)
    }
}

fn merge(into: &mut Map<String, Value>, more: Map<String, Value>) {
    for (key, value) in more {
        match (into.get_mut(&key), value) {
            (Some(Value::Object(properties)), Value::Object(more)) if key == "properties" => properties.extend(more),
            (Some(Value::Array(names)), Value::Array(more)) => names.extend(more),
            (_, value) => drop(into.insert(key, value)),
        }
    }
}

/// Every schema needs a type, every list the type of its items, and every required name a property.
fn complete(mut schema: Map<String, Value>) -> Map<String, Value> {
    if schema.contains_key("properties") {
        schema.insert("type".into(), "OBJECT".into());
    }
    let likely = if schema.contains_key("items") { "ARRAY" } else { "STRING" };
    if *schema.entry("type").or_insert(likely.into()) == "ARRAY" {
        schema.entry("items").or_insert(json!({"type": "STRING"}));
    }
    let required = schema.shift_remove("required").unwrap_or_default();
    let known = schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
    let required: Vec<_> = known.filter(|name| items(&required).any(|it| it == *name)).cloned().collect();
    schema.extend((!required.is_empty()).then(|| ("required".into(), required.into())));
    schema
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reduced(parameters: Value) -> Result<Value, &'static str> {
        let tool = ToolSpec { name: "t".into(), description: String::new(), parameters, action: "", read_only: false };
        declaration(&tool).map(|function| function["parameters"].clone())
    }

    #[test]
    fn only_what_gemini_takes_is_left() {
        let schema = json!({
            "$schema": "x", "type": "object", "additionalProperties": false, "required": ["mode", "gone"],
            "$defs": {"mode": {"enum": ["a", "b"], "title": "Mode"}},
            "properties": {
                "mode": {"$ref": "#/$defs/mode", "description": "How"},
                "size": {"type": ["integer", "null"], "enum": [1, 2], "exclusiveMinimum": 0},
                "link": {"anyOf": [{"type": "string", "format": "uri"}, {"type": "null"}], "default": null},
                "tags": {"type": "array"},
                "either": {"oneOf": [{"const": "x"}, {"type": "number"}]},
            },
        });
        let properties = json!({
            "mode": {"enum": ["a", "b"], "type": "STRING", "description": "How"},
            "size": {"type": "INTEGER", "nullable": true},
            "link": {"type": "STRING", "nullable": true},
            "tags": {"type": "ARRAY", "items": {"type": "STRING"}},
            "either": {"anyOf": [{"enum": ["x"], "type": "STRING"}, {"type": "NUMBER"}]},
        });
        assert_eq!(reduced(schema), Ok(json!({"type": "OBJECT", "properties": properties, "required": ["mode"]})));
        assert_eq!(reduced(json!({"type": "object", "properties": {}})), Ok(Value::Null));
    }

    #[test]
    fn a_cycle_ends_and_an_explosion_is_refused() {
        let tree = reduced(json!({"properties": {"child": {"$ref": "#"}}})).unwrap();
        assert_eq!(tree.pointer(&"/properties/child".repeat(3)), Some(&json!({"type": "OBJECT"})));
        let wide: Map<_, _> = (0..50).map(|n| (n.to_string(), json!({"$ref": "#"}))).collect();
        assert!(reduced(json!({"properties": wide})).is_err());
        assert!(reduced(json!({"$ref": "https://example.com/schema"})).is_err());
    }
}
