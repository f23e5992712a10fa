use super::*;

#[track_caller]
fn rewritten(schema: Value, definitions: Definitions) -> Value {
    assert!(!is_plain_root(&schema), "{schema}");
    rewrite(&schema, definitions)
}

#[test]
fn an_ordinary_schema_is_left_alone() {
    assert!(is_plain_root(&json!({
        "type": "object",
        "properties": {
            "required": {"type": "boolean", "default": null},
            "$ref": {"anyOf": [{"type": "string"}, {"type": "array", "items": {"enum": [1, null]}}]},
            "arguments": {"type": "object", "additionalProperties": true},
        },
    })));
}

#[test]
fn alternatives_at_the_root_become_one_object_that_allows_each() {
    let text = json!({"type": "string"});
    let schema = json!({
        "oneOf": [
            {"properties": {"kind": {"const": "page"}, "id": text}, "required": ["kind", "id"],
                "additionalProperties": false},
            {"$ref": "#/$defs/link"},
            {"type": "null"},
        ],
        "$defs": {"link": {"properties": {"kind": {"const": "link"}, "url": {"$ref": "#/oneOf/0/properties/id"}},
            "required": ["kind", "url"]}},
    });
    let expected = json!({
        "type": "object",
        "description": "Give at least one of these sets of arguments: (kind = \"page\", id) or (kind = \"link\", url).",
        "properties": {"kind": {"anyOf": [{"const": "page"}, {"const": "link"}]}, "id": text, "url": text},
        "required": ["kind"],
    });
    assert_eq!(rewritten(schema, Definitions::WriteOut), expected);
}

#[test]
fn parts_at_the_root_are_joined_and_other_definitions_stay_where_they_are_taken() {
    let definitions = json!({
        "base": {"properties": {"a": {"$ref": "#/$defs/size"}}, "required": ["a"]},
        "size": {"type": "integer"},
    });
    let schema = json!({
        "$ref": "#/$defs/base",
        "allOf": [{"properties": {"b": {}}, "required": ["a", "b"], "additionalProperties": false}],
        "not": {"required": ["c"]},
        "$defs": definitions,
    });
    let properties = json!({"a": {"$ref": "#/$defs/size"}, "b": {}});
    let expected = json!({"type": "object", "properties": properties, "required": ["a", "b"], "$defs": definitions});
    assert_eq!(rewritten(schema, Definitions::Keep), expected);
}

#[test]
fn what_vendors_refuse_below_the_root_is_mended() {
    let properties = json!({
        "list": {"type": ["array", "null"], "description": null},
        "pair": {"type": "array", "items": [{"type": "string"}, {"type": "number"}]},
        "size": {"$schema": "x", "type": "number", "required": true, "exclusiveMinimum": true},
        "far": {"$ref": "https://example.com/schema", "description": "Far."},
    });
    let expected = json!({
        "list": {"type": ["array", "null"], "items": {}},
        "pair": {"type": "array", "items": {"anyOf": [{"type": "string"}, {"type": "number"}]}},
        "size": {"type": "number"},
        "far": {"description": "Far."},
    });
    let schema = json!({"type": "object", "properties": properties});
    assert_eq!(rewritten(schema, Definitions::Keep)["properties"], expected);
}

#[test]
fn any_value_gives_an_object() {
    for schema in
        [json!(null), json!([1]), json!({}), json!({"anyOf": []}), json!({"oneOf": [1]}), json!({"$ref": "#"})]
    {
        assert_eq!(rewritten(schema, Definitions::Keep), json!({"type": "object", "properties": {}}));
    }
}

#[test]
fn a_cycle_ends_and_an_explosion_is_bounded() {
    let tree = rewritten(json!({"type": "object", "properties": {"child": {"$ref": "#"}}}), Definitions::WriteOut);
    assert_eq!(tree.pointer(&"/properties/child".repeat(3)), Some(&json!({"type": "object"})));
    let wide: Schema = (0..500).map(|number| (number.to_string(), json!({"$ref": "#"}))).collect();
    let written = rewritten(json!({"properties": wide}), Definitions::WriteOut);
    assert!(written.to_string().len() < 2 * MAX_ADDED_BYTES);
}
