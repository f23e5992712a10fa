//! Checks the requests that are sent to OpenAI's Responses API.

use super::*;

#[tokio::test]
async fn encrypted_reasoning_goes_back_before_the_calls_that_followed_it() {
    let case = Case::of(ProviderType::Openai, "gpt-5");
    let mut signatures = case.answered(Reply::call("ls", "{}").reasoning("Hm")).await.signatures;
    let reasoning = [thought("Hm", signatures.pop())];
    let history = vec![user("Hi"), assistant(&reasoning, "", &["a"]), result("a", None, false)];
    let expected = json!([
        {"type": "message", "role": "developer", "content": "Be brief."},
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
        {
            "type": "reasoning",
            "id": "rs_1",
            "summary": [{"type": "summary_text", "text": "Hm"}],
            "encrypted_content": Reply::SIGNATURE,
        },
        {"type": "function_call", "call_id": "a", "name": "ls", "arguments": "{\"a\": 1}"},
        {"type": "function_call_output", "call_id": "a", "output": "out"},
    ]);
    assert_eq!(Case { history, ..case }.sent().await.body["input"], expected);
}

#[tokio::test]
async fn a_reasoning_model_gets_an_effort_and_any_other_gets_sampling() {
    let mut case = Case::of(ProviderType::Openai, "gpt-5");
    case.params.effort = Some("low".into());
    case.params.sampling.temperature = Some(0.5);
    case.params.max_tokens = Some(99);
    case.set_options(json!({"service_tier": "flex", "text_verbosity": "low"}));
    let mut expected = json!({
        "store": false,
        "max_output_tokens": 99,
        "prompt_cache_key": "0123456789abcdef",
        "reasoning": {"effort": "low", "summary": "auto"},
        "include": ["reasoning.encrypted_content"],
        "text": {"verbosity": "low"},
        "service_tier": "flex",
    });
    assert_eq!(case.settings().await, expected);

    case.model.id = "gpt-4.1".into();
    expected.as_object_mut().unwrap().retain(|key, _| key != "reasoning" && key != "include");
    expected["temperature"] = 0.5.into();
    assert_eq!(case.settings().await, expected);
}
