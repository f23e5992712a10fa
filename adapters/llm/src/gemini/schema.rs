//! Reduces a tool's JSON Schema to the subset of OpenAPI that Gemini takes. Gemini refuses a schema with any other key.

use crush_domain::json::{items, str_of};
use crush_domain::session::sent::ToolDefinition;
use serde_json::{Map, Value, json};

/// How many times a reference is followed within itself, before it is cut off as a plain object.
const MAX_RECURSION: usize = 2;
const MAX_DEPTH: usize = 32;
const MAX_NODES: usize = 5000;
/// The keys that Gemini takes unchanged.
const COPIED_KEYS: [&str; 8] =
    ["description", "minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "pattern"];

type Schema = Map<String, Value>;

/// Returns the tool as Gemini takes it, or the reason why it cannot be given to Gemini.
pub(super) fn function_declaration(tool: &ToolDefinition) -> Result<Value, &'static str> {
    if !tool.name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
        return Err("its name does not start with a letter");
    }
    let mut reducer = Reducer { root: &tool.parameters, open_references: Vec::new(), node_count: 0 };
    let parameters = reducer.reduce(&tool.parameters, 0)?;
    let mut function = json!({"name": tool.name, "description": tool.description});
    if parameters.contains_key("properties") {
        function["parameters"] = parameters.into();
    }
    Ok(function)
}

/// Walks one tool's schema, and writes out its references as it goes.
struct Reducer<'a> {
    root: &'a Value,
    /// The references that are being written out, from the outermost to the innermost.
    open_references: Vec<&'a str>,
    node_count: usize,
}

impl<'a> Reducer<'a> {
    /// Merges the target of `$ref`, the parts of `allOf`, the alternatives and the schema's own keys into one schema.
    fn reduce(&mut self, schema: &'a Value, depth: usize) -> Result<Schema, &'static str> {
        self.node_count += 1;
        if self.node_count > MAX_NODES || depth > MAX_DEPTH {
            return Err("its schema is too large once its references are written out");
        }
        let mut reduced = match schema["$ref"].as_str() {
            Some(reference) => self.follow_reference(reference, depth)?,
            None => Schema::new(),
        };
        for part in items(&schema["allOf"]) {
            merge(&mut reduced, self.reduce(part, depth + 1)?);
        }

        let mut is_nullable = items(&schema["type"]).any(|name| name == "null");
        let mut alternatives = Vec::new();
        for alternative in items(&schema["anyOf"]).chain(items(&schema["oneOf"])) {
            if alternative["type"] == "null" {
                is_nullable = true;
            } else {
                alternatives.push(self.reduce(alternative, depth + 1)?);
            }
        }
        // Gemini takes `anyOf` only below the top level, and only with no other key beside it.
        let has_several = alternatives.len() > 1;
        if has_several && depth > 0 && schema["properties"].is_null() {
            return Ok(Schema::from_iter([("anyOf".to_owned(), json!(alternatives))]));
        }
        // Otherwise the alternatives are merged, and what only one of several requires becomes optional.
        for mut alternative in alternatives {
            if has_several {
                alternative.remove("required");
            }
            merge(&mut reduced, alternative);
        }
        if reduced.contains_key("anyOf") {
            return Ok(reduced);
        }

        merge(&mut reduced, self.reduce_own_keys(schema, depth)?);
        if is_nullable {
            reduced.insert("nullable".into(), true.into());
        }
        add_missing_types(&mut reduced);
        drop_unknown_required_names(&mut reduced);
        Ok(reduced)
    }

    fn follow_reference(&mut self, reference: &'a str, depth: usize) -> Result<Schema, &'static str> {
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let target = target.ok_or("its schema refers to something outside itself")?;
        let recursion = self.open_references.iter().filter(|open| **open == reference).count();
        if recursion >= MAX_RECURSION {
            return Ok(Schema::from_iter([("type".to_owned(), "OBJECT".into())]));
        }
        self.open_references.push(reference);
        let reduced = self.reduce(target, depth + 1);
        self.open_references.pop();
        reduced
    }

    /// Reduces the keys that describe the value itself, as opposed to those that combine other schemas.
    fn reduce_own_keys(&mut self, schema: &'a Value, depth: usize) -> Result<Schema, &'static str> {
        let mut own = Schema::new();
        for key in COPIED_KEYS {
            if !schema[key].is_null() {
                own.insert(key.into(), schema[key].clone());
            }
        }
        if let Some(name) = type_name(schema) {
            own.insert("type".into(), name.to_uppercase().into());
        }
        if let Some(values) = string_enum(schema) {
            own.insert("enum".into(), values);
        }
        if let Some(item) = schema.get("items") {
            // A tuple lists a schema for each item, but Gemini takes only one.
            let item = item.get(0).unwrap_or(item);
            own.insert("items".into(), self.reduce(item, depth + 1)?.into());
        }
        if let Some(properties) = schema["properties"].as_object()
            && !properties.is_empty()
        {
            let mut reduced = Map::new();
            for (name, property) in properties {
                reduced.insert(name.clone(), self.reduce(property, depth + 1)?.into());
            }
            own.insert("properties".into(), reduced.into());
        }
        if schema["required"].is_array() {
            own.insert("required".into(), schema["required"].clone());
        }
        Ok(own)
    }
}

/// Returns the first type other than null. JSON Schema allows a list of types, and Gemini only one.
fn type_name(schema: &Value) -> Option<&str> {
    let names = match &schema["type"] {
        Value::Array(names) => names.as_slice(),
        name => std::slice::from_ref(name),
    };
    names.iter().map(str_of).find(|name| !matches!(*name, "" | "null"))
}

/// Returns the allowed values, unless one of them is not text, which is all that Gemini takes in an `enum`.
fn string_enum(schema: &Value) -> Option<Value> {
    let values: Vec<_> = items(&schema["enum"]).chain(schema.get("const")).filter(|value| !value.is_null()).collect();
    if values.is_empty() || values.iter().any(|value| str_of(value).is_empty()) {
        return None;
    }
    Some(json!(values))
}

/// Adds `other` to `schema`. Properties and lists are joined, and any other key of `other` replaces the schema's.
fn merge(schema: &mut Schema, other: Schema) {
    for (key, value) in other {
        match (schema.get_mut(&key), value) {
            (Some(Value::Object(properties)), Value::Object(more)) if key == "properties" => properties.extend(more),
            (Some(Value::Array(list)), Value::Array(more)) => list.extend(more),
            (_, value) => {
                schema.insert(key, value);
            }
        }
    }
}

/// Gemini needs a type on every schema, and the type of the items on every list.
fn add_missing_types(schema: &mut Schema) {
    if schema.contains_key("properties") {
        schema.insert("type".into(), "OBJECT".into());
    } else if !schema.contains_key("type") {
        let likely = if schema.contains_key("items") { "ARRAY" } else { "STRING" };
        schema.insert("type".into(), likely.into());
    }
    if schema["type"] == "ARRAY" && !schema.contains_key("items") {
        schema.insert("items".into(), json!({"type": "STRING"}));
    }
}

/// Gemini needs a property for every required name.
fn drop_unknown_required_names(schema: &mut Schema) {
    let required = schema.shift_remove("required").unwrap_or_default();
    let Some(Value::Object(properties)) = schema.get("properties") else { return };
    let is_required = |name: &String| items(&required).any(|required_name| required_name == name);
    let known: Vec<_> = properties.keys().filter(|name| is_required(name)).cloned().collect();
    if !known.is_empty() {
        schema.insert("required".into(), known.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reduced(parameters: Value) -> Result<Value, &'static str> {
        let tool = ToolDefinition { name: "t".into(), description: String::new(), parameters };
        function_declaration(&tool).map(|function| function["parameters"].clone())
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
        let wide: Map<_, _> = (0..50).map(|number| (number.to_string(), json!({"$ref": "#"}))).collect();
        assert!(reduced(json!({"properties": wide})).is_err());
        assert!(reduced(json!({"$ref": "https://example.com/schema"})).is_err());
    }
}
