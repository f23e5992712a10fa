//! The OpenAPI description, made from the table of routes.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::error::ErrorBody;
use crate::routing::Operation;

pub(crate) fn describe(operations: &[Operation], version: &str) -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let mut requests = settings.clone().for_deserialize().into_generator();
    let mut responses = settings.for_serialize().into_generator();
    let mut paths = json!({});
    for operation in operations {
        paths[&operation.path][operation.method.as_str().to_lowercase()] =
            one(operation, &mut requests, &mut responses);
    }
    let mut schemas = requests.take_definitions(true);
    schemas.extend(responses.take_definitions(true));
    json!({
        "openapi": "3.1.0",
        "info": {"title": "crush-rs", "version": version},
        "security": [{"token": []}, {}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer", "description": "Required on TCP."}},
        },
    })
}

fn one(operation: &Operation, requests: &mut SchemaGenerator, responses: &mut SchemaGenerator) -> Value {
    let in_path = operation.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let names = in_path.map(|name| (name, "path")).chain(operation.query.iter().map(|name| (*name, "query")));
    let parameter = |(name, place)| json!({"name": name, "in": place, "required": true, "schema": {"type": "string"}});
    let mut success = json!({"description": operation.status.canonical_reason()});
    if let Some((media_type, schema)) = operation.response {
        success["content"] = json!({media_type: {"schema": schema(responses)}});
    }
    let error = json!({"application/json": {"schema": responses.subschema_for::<ErrorBody>()}});
    let mut described = json!({
        "summary": operation.summary,
        "parameters": names.map(parameter).collect::<Value>(),
        "responses": {operation.status.as_str(): success, "default": {"description": "An error", "content": error}},
    });
    if let Some(schema) = operation.request {
        described["requestBody"] = json!({"content": {"application/json": {"schema": schema(requests)}}});
    }
    described
}
