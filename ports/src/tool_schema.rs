//! Derives the JSON Schema of a tool's arguments from the type that they are parsed into.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

/// Returns the schema for [`ToolSpec::parameters`](crate::tool::ToolSpec). A field's doc comment is its description.
///
/// The schema is sent with every request, and some providers accept only a few keywords. So it keeps only what helps a
/// model: no titles, formats, defaults, bounds or null types, and no description of the type itself.
pub fn parameters_of<T: JsonSchema>() -> Value {
    let generator = SchemaSettings::default().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = simplify(generator.into_root_schema_for::<T>().as_value());
    schema.shift_remove("description");
    // Providers want this key even for a tool that takes no arguments.
    schema.entry("properties").or_insert_with(|| Map::new().into());
    schema.into()
}

/// Copies the keywords that help a model, from this schema and from those nested in it.
fn simplify(schema: &Value) -> Map<String, Value> {
    let mut simple = Map::new();
    for keyword in ["type", "enum", "items", "properties", "required", "description"] {
        let Some(value) = schema.get(keyword) else { continue };
        let value = match (keyword, value) {
            // An optional field has the type `[T, "null"]`.
            ("type", Value::Array(types)) => types.first().cloned().unwrap_or_default(),
            ("enum", Value::Array(values)) => values.iter().filter(|value| !value.is_null()).cloned().collect(),
            ("items", _) => {
                let mut item = simplify(value);
                item.shift_remove("description");
                item.into()
            }
            ("properties", Value::Object(fields)) => {
                fields.iter().map(|(name, field)| (name, simplify(field))).collect()
            }
            _ => value.clone(),
        };
        simple.insert(keyword.to_owned(), value);
    }
    simple
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// This comment is for programmers.
    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only the schema is used")]
    struct Arguments {
        paths: Vec<String>,
        /// Lines to skip
        offset: Option<usize>,
    }

    #[test]
    fn only_types_descriptions_and_required_fields_are_kept() {
        let expected = json!({
            "type": "object",
            "properties": {
                "paths": {"type": "array", "items": {"type": "string"}},
                "offset": {"type": "integer", "description": "Lines to skip"},
            },
            "required": ["paths"],
        });
        assert_eq!(parameters_of::<Arguments>().to_string(), expected.to_string());
    }
}
