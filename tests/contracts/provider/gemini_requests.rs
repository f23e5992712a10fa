//! Checks the requests that are sent to the Gemini API.

use super::*;

#[tokio::test]
async fn a_signature_goes_back_on_its_call_and_another_models_call_is_marked_as_unsigned() {
    let case = Case::of(ProviderType::Google, "gemini-3-pro");
    let mut signatures = case.answered(Reply::call("ls", "{}").reasoning("Hm")).await.signatures;
    let reasoning = [thought("Hm", signatures.pop())];
    let history = vec![
        user("Hi"),
        assistant(&reasoning, "", &["a"]),
        result("a", None, false),
        assistant(&[], "", &["b"]),
        result("b", None, true),
    ];
    let called = |id, signature| {
        let part = json!({"functionCall": {"id": id, "name": "ls", "args": {"a": 1}}, "thoughtSignature": signature});
        json!({"role": "model", "parts": [part]})
    };
    let answered = |id, key: &str| json!({"role": "user", "parts": [{"functionResponse": {"id": id, "name": "ls", "response": {key: "out"}}}]});
    let expected = json!([
        {"role": "user", "parts": [{"text": "Hi"}]},
        called("a", Reply::SIGNATURE),
        answered("a", "result"),
        called("b", "skip_thought_signature_validator"),
        answered("b", "error"),
    ]);
    assert_eq!(Case { history, ..case }.sent().await.body["contents"], expected);
}

#[tokio::test]
async fn thinking_is_a_level_or_a_budget_by_generation() {
    let mut case = Case::of(ProviderType::Google, "gemini-3-pro");
    case.model.can_reason = true;
    case.params.effort = Some("low".into());
    case.params.sampling.top_k = Some(3);
    let config = |thinking| json!({"generationConfig": {"topK": 3, "thinkingConfig": thinking}});
    assert_eq!(case.settings().await, config(json!({"includeThoughts": true, "thinkingLevel": "LOW"})));
    case.model.id = "gemini-2.5-pro".into();
    assert_eq!(case.settings().await, config(json!({"includeThoughts": true, "thinkingBudget": 2000})));
    case.set_options(json!({"thinking_config": {"thinking_budget": 128, "include_thoughts": false}}));
    assert_eq!(case.settings().await, config(json!({"includeThoughts": false, "thinkingBudget": 128})));
}

#[tokio::test]
async fn a_tool_that_gemini_cannot_take_is_left_out_with_a_notice() {
    let mut case = Case::on(Api::Gemini);
    case.tools.push(ToolDefinition { name: "9 lives".into(), ..case.tools[0].clone() });
    assert!(case.answered(Reply::text("ok")).await.notices[0].contains("9 lives"));
    assert!(!case.sent().await.raw_body.contains("9 lives"));
}
