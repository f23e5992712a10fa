//! Rewrites a tool's JSON Schema into one that vendors take. One schema that they refuse fails the whole request.
//!
//! Every API gets the same rules, because a gateway passes a schema on to whichever vendor serves the model. The result
//! depends on nothing but the schema and the model, so it is the same in each request of a session. It may allow more
//! than the original does, and the tool's own server still checks each call.

mod root;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use crush_domain::model::family::Family;
use crush_domain::model::provider::Api;
use crush_domain::session::sent::ToolDefinition;
use crush_ports::model::ModelRequest;
use serde_json::{Map, Value, json};

/// How many times a reference is written out within itself, before it is cut off.
const MAX_RECURSION: usize = 2;
/// How many references may be written out within one another.
const MAX_OPEN_REFERENCES: usize = 12;
/// How much the references that are written out may add to one schema.
const MAX_ADDED_BYTES: usize = 128 << 10;

const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];
/// The keywords whose value holds a schema for each of several names.
const SCHEMA_MAPS: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];
/// The keywords whose value is a schema, or a list of them.
const SUBSCHEMAS: [&str; 10] =
    ["items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"];

type Schema = Map<String, Value>;

/// What becomes of a reference to one of the schema's definitions.
#[derive(Clone, Copy, PartialEq)]
enum Definitions {
    Keep,
    /// Gemini refuses many references, such as one with another keyword beside it.
    WriteOut,
}

/// Returns the schema of the tool's arguments, as the request's model takes it. Most schemas need no change.
pub(crate) fn for_request<'a>(tool: &'a ToolDefinition, request: &ModelRequest<'_>) -> Cow<'a, Value> {
    if is_plain_root(&tool.parameters) {
        return Cow::Borrowed(&tool.parameters);
    }
    let is_gemini = request.api() == Api::Gemini || matches!(Family::of(&request.model.id), Family::Gemini(_));
    Cow::Owned(rewrite(&tool.parameters, if is_gemini { Definitions::WriteOut } else { Definitions::Keep }))
}

fn is_plain_root(schema: &Value) -> bool {
    root::is_plain_object(schema) && is_plain(schema)
}

/// Whether neither the schema nor one within it has a reference, or anything else that [`Rewriter`] would change.
fn is_plain(schema: &Value) -> bool {
    let fields = match schema {
        Value::Object(fields) => fields,
        Value::Array(schemas) => return schemas.iter().all(is_plain),
        _ => return true,
    };
    if lacks_items(fields) || schema["items"].is_array() {
        return false;
    }
    fields.iter().all(|(keyword, value)| match value {
        _ if keyword == "$ref" || is_refused(keyword, value) => false,
        Value::Object(schemas) if SCHEMA_MAPS.contains(&keyword.as_str()) => schemas.values().all(is_plain),
        _ => !SUBSCHEMAS.contains(&keyword.as_str()) || is_plain(value),
    })
}

/// Whether a vendor refuses this keyword, or this value for it. Vendors validate by the draft of 2020.
fn is_refused(keyword: &str, value: &Value) -> bool {
    match keyword {
        "$schema" => true,
        "default" | "const" => false,
        // Early drafts have a flag in these places.
        "required" => !value.is_array(),
        "exclusiveMinimum" | "exclusiveMaximum" => !value.is_number(),
        _ => value.is_null(),
    }
}

/// OpenAI and Gemini refuse a list that does not describe its items.
fn lacks_items(schema: &Schema) -> bool {
    let is_list = match schema.get("type") {
        Some(Value::Array(names)) => names.iter().any(|name| name == "array"),
        Some(name) => name == "array",
        None => false,
    };
    is_list && !schema.contains_key("items")
}

fn rewrite(schema: &Value, definitions: Definitions) -> Value {
    let mut rewriter = Rewriter { root: schema, definitions, open_references: Vec::new(), added_bytes: 0 };
    root::fold(rewriter.rewrite(schema, true)).into()
}

/// Copies one tool's schema without what vendors refuse.
struct Rewriter<'a> {
    root: &'a Value,
    definitions: Definitions,
    /// The references that are being written out, from the outermost to the innermost.
    open_references: Vec<&'a str>,
    added_bytes: usize,
}

impl<'a> Rewriter<'a> {
    /// `is_at_root` says whether the schema describes the arguments as a whole, and will be folded into the root.
    fn rewrite(&mut self, schema: &'a Value, is_at_root: bool) -> Value {
        let fields = match schema {
            Value::Object(fields) => fields,
            Value::Array(schemas) => return schemas.iter().map(|schema| self.rewrite(schema, is_at_root)).collect(),
            other => return other.clone(),
        };
        let mut copy = Schema::new();
        for (keyword, value) in fields {
            if let Some(value) = self.rewrite_keyword(keyword, value, is_at_root) {
                copy.insert(keyword.clone(), value);
            }
        }
        if let Some(reference) = schema["$ref"].as_str()
            && !self.can_keep(reference, is_at_root)
        {
            copy.shift_remove("$ref");
            root::merge(&mut copy, self.write_out(reference, is_at_root));
        }
        // In older drafts, a list in this place gives a schema for each position.
        if let Some(items @ Value::Array(_)) = copy.get_mut("items") {
            *items = if items[0].is_null() { json!({}) } else { json!({"anyOf": items.take()}) };
        }
        if lacks_items(&copy) {
            copy.insert("items".into(), json!({}));
        }
        copy.into()
    }

    /// Returns `None` for a keyword that is left out.
    fn rewrite_keyword(&mut self, keyword: &str, value: &'a Value, is_at_root: bool) -> Option<Value> {
        if is_refused(keyword, value) {
            return None;
        }
        let are_definitions_used = self.definitions == Definitions::Keep && self.open_references.is_empty();
        if DEFINITIONS.contains(&keyword) && !are_definitions_used {
            return None;
        }
        if SUBSCHEMAS.contains(&keyword) {
            return Some(self.rewrite(value, is_at_root && root::COMBINATORS.contains(&keyword)));
        }
        if SCHEMA_MAPS.contains(&keyword) {
            let mut schemas = Schema::new();
            for (name, schema) in value.as_object()? {
                schemas.insert(name.clone(), self.rewrite(schema, false));
            }
            return Some(schemas.into());
        }
        Some(value.clone())
    }

    /// Only a reference to a definition is sure to lead to the same place once the root has been folded.
    fn can_keep(&self, reference: &str, is_at_root: bool) -> bool {
        let is_to_definition = reference.split('/').nth(1).is_some_and(|keyword| DEFINITIONS.contains(&keyword));
        self.definitions == Definitions::Keep && !is_at_root && is_to_definition && self.target(reference).is_some()
    }

    fn target(&self, reference: &str) -> Option<&'a Value> {
        let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
        self.root.pointer(&pointer).filter(|target| target.is_object())
    }

    /// Returns the schema that a reference leads to. One that leads outside the tool's schema allows any value, and one
    /// that goes too deep keeps only its type.
    fn write_out(&mut self, reference: &'a str, is_at_root: bool) -> Value {
        let Some(target) = self.target(reference) else { return json!({}) };
        let recursion = self.open_references.iter().filter(|open| **open == reference).count();
        let is_too_deep = recursion >= MAX_RECURSION || self.open_references.len() >= MAX_OPEN_REFERENCES;
        if is_too_deep || self.added_bytes > MAX_ADDED_BYTES {
            return if target["type"].is_string() { json!({"type": target["type"]}) } else { json!({}) };
        }
        self.added_bytes += target.to_string().len();
        self.open_references.push(reference);
        let written = self.rewrite(target, is_at_root);
        self.open_references.pop();
        written
    }
}
