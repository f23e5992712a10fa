//! Checks that an odd schema is sent in a form that vendors take, and that a refusal says what to leave out.

use super::*;

fn tool(name: &str, parameters: Value) -> ToolDefinition {
    ToolDefinition { name: name.into(), description: "Does.".into(), parameters }
}

#[tokio::test]
async fn every_api_gets_one_object_for_alternatives_at_the_root() {
    let text = json!({"type": "string"});
    for (api, place) in [
        (Api::Chat, "/tools/0/function/parameters"),
        (Api::Responses, "/tools/0/parameters"),
        (Api::Messages, "/tools/0/input_schema"),
        (Api::Gemini, "/tools/0/functionDeclarations/0/parametersJsonSchema"),
    ] {
        let mut case = Case::on(api);
        let alternatives = json!([{"properties": {"id": text}}, {"properties": {"url": text}}]);
        case.tools = vec![tool("mcp_a_open", json!({"oneOf": alternatives}))];
        let expected = json!({"type": "object", "properties": {"id": text, "url": text}});
        assert_eq!(case.sent().await.body.pointer(place), Some(&expected), "{api:?}");
    }
}

#[tokio::test]
async fn a_refused_tool_is_named_by_its_place_in_the_list_that_was_sent() {
    for (api, error) in [
        (Api::Messages, json!({"message": "tools.2.custom.input_schema: JSON schema is invalid"})),
        (Api::Chat, json!({"message": "The value is too long.", "param": "tools[2].function.description"})),
        (Api::Responses, json!({"message": "Invalid schema for function 'mcp_a_image': no"})),
        (Api::Gemini, json!({"message": "tools[0].function_declarations[1].parameters.properties: bad"})),
    ] {
        let mut case = Case::on(api);
        case.tools.extend(["9lives", "mcp_a_image"].map(|name| tool(name, json!({"type": "object"}))));
        let error = case.failure(Reply::raw(400, "application/json", json!({"error": error}).to_string())).await;
        assert_eq!((error.kind, error.tool.as_deref()), (ErrorKind::OneToolRejected, Some("mcp_a_image")), "{api:?}");
    }
}

#[tokio::test]
async fn an_extension_is_blamed_only_if_the_request_could_use_one() {
    let refusal = Reply::error(400, "tools.0.custom.eager_input_streaming: Extra inputs are not permitted");
    for (model, kind) in [("claude-opus-5-6", ErrorKind::ExtensionRejected), ("kimi-k3", ErrorKind::Rejected)] {
        assert_eq!(Case::of(ProviderType::Anthropic, model).failure(refusal.clone()).await.kind, kind);
    }
}

#[tokio::test]
async fn anthropics_spend_cap_is_no_brief_limit() {
    let details = json!({"error_code": "enforced_spend_limit_reached"});
    let body = json!({"type": "error", "error": {"type": "rate_limit_error", "message": "No.", "details": details}});
    let error = Case::on(Api::Messages).failure(Reply::raw(429, "application/json", body.to_string())).await;
    assert_eq!(error.kind, ErrorKind::QuotaSpent);
}
