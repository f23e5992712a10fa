//! Builds the OpenAPI description from the table of routes.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::routing::Operation;
use crate::wire::ErrorBody;

pub(super) fn describe(operations: &[Operation], version: &str) -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.definitions_path = "/components/schemas".into();
    // Serde's attributes make other fields optional on reading than on writing, so each direction has a generator.
    let mut requests = settings.clone().for_deserialize().into_generator();
    let mut responses = settings.for_serialize().into_generator();

    let mut paths = json!({});
    for operation in operations {
        let method = operation.method.as_str().to_lowercase();
        paths[&operation.path][method] = describe_operation(operation, &mut requests, &mut responses);
    }
    let apply_transforms = true;
    let mut schemas = requests.take_definitions(apply_transforms);
    schemas.extend(responses.take_definitions(apply_transforms));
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

fn describe_operation(operation: &Operation, requests: &mut SchemaGenerator, responses: &mut SchemaGenerator) -> Value {
    let mut success = json!({"description": operation.status.canonical_reason()});
    if let Some(content) = &operation.response {
        success["content"] = json!({content.media_type: {"schema": (content.schema)(responses)}});
    }
    let error = json!({"application/json": {"schema": responses.subschema_for::<ErrorBody>()}});
    let mut description = json!({
        "summary": operation.summary,
        "parameters": describe_parameters(operation),
        "responses": {operation.status.as_str(): success, "default": {"description": "An error", "content": error}},
    });
    if let Some(schema) = operation.request {
        description["requestBody"] = json!({"content": {"application/json": {"schema": schema(requests)}}});
    }
    description
}

fn describe_parameters(operation: &Operation) -> Vec<Value> {
    let mut parameters = Vec::new();
    for segment in operation.path.split('/') {
        if let Some(name) = segment.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            parameters.push(describe_parameter(name, "path"));
        }
    }
    for name in &operation.query_parameters {
        parameters.push(describe_parameter(name, "query"));
    }
    parameters
}

fn describe_parameter(name: &str, location: &str) -> Value {
    json!({"name": name, "in": location, "required": true, "schema": {"type": "string"}})
}
