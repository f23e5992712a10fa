//! Checks that we can read the replies of servers that follow their API only loosely.

use super::*;

const DONE: &str = "data: [DONE]\n\n";

/// Writes each event as a `data:` line of an event stream.
fn data(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn call_delta(call: Value) -> Value {
    delta(json!({"tool_calls": [call]}))
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"finish_reason": reason}]})
}

/// Returns what the Chat Completions adapter reads from `reply`.
async fn chat(reply: Reply) -> Outcome {
    Case::on(Api::Chat).answered(reply).await
}

#[tokio::test]
async fn what_was_received_decides_the_reason() {
    let pieces = [
        call_delta(json!({"index": 0, "id": "a", "function": {"name": "ls", "arguments": "{\"n\""}})),
        call_delta(json!({"id": "", "type": null, "function": {"name": null, "arguments": null}})),
        call_delta(json!({"function": {"arguments": ":1}"}})),
        call_delta(json!({"index": 0, "id": "w", "type": "web_search", "function": {"name": "search"}})),
        call_delta(json!({"index": 0, "function": {"name": "view", "arguments": {"n": 2}}})),
        finish("stop"),
    ];
    let outcome = chat(events(&(data(&pieces) + DONE))).await;
    assert_eq!(outcome.calls, [call("a", "ls", r#"{"n":1}"#), call("", "view", r#"{"n":2}"#)]);
    assert_eq!(outcome.reason, Some(FinishReason::ToolUse));

    let reason = async |word| chat(events(&(data(&[finish(word)]) + DONE))).await.reason;
    assert_eq!(reason("tool_calls").await, Some(FinishReason::EndTurn));
    assert_eq!(reason("content_filter").await, Some(FinishReason::ContentFilter));
    assert_eq!(reason("novel").await, Some(FinishReason::Unknown));
    assert_eq!(reason("error").await, None);
}

#[tokio::test]
async fn either_ending_completes_a_reply_whatever_the_connection_does() {
    let text = data(&[delta(json!({"content": "Hi"}))]);
    let stop = data(&[finish("stop")]);
    let nulls = data(&[
        json!({"choices": null, "usage": null, "error": null}),
        json!({"choices": [null]}),
        json!({"choices": [{"delta": null, "finish_reason": ""}]}),
        delta(json!({"content": null, "tool_calls": null, "reasoning": null})),
    ]);
    for reply in [
        events(&format!("{text}{DONE}")),
        events(&format!("{text}{DONE}{text}")).then_hang(),
        events(&format!("{text}data: [DONE]")),
        events(&format!("{text}{stop}")),
        events(&format!("{text}{stop}data: {{\"usa")).then_cut(),
        events(&format!("{text}{stop}")).then_hang(),
        events(&format!("{nulls}data: ping\n\ndata:\n\n{text}{DONE}")),
        events(&format!("{text}{stop}{DONE}").replace("\n\n", "\n")),
        Reply::raw(200, "application/json", format!("\u{feff}{text}{DONE}").replace('\n', "\r\n")),
    ] {
        let expected = Outcome { text: "Hi".into(), reason: Some(FinishReason::EndTurn), ..Outcome::default() };
        assert_eq!(chat(reply.clone()).await, expected, "{reply:?}");
    }
}

#[tokio::test]
async fn a_reply_that_was_not_streamed_is_read_whole() {
    let calls = json!([{"id": "a", "function": {"name": "ls", "arguments": "{\"n\":1}"}}]);
    let completion = json!({
        "choices": [{"message": {"content": "Hi", "reasoning_content": "Hm", "tool_calls": calls}}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 2,
            "prompt_tokens_details": {"cached_tokens": 3, "cache_write_tokens": 6}},
    });
    let message = json!({
        "type": "message",
        "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Hi"},
            {"type": "tool_use", "id": "a", "name": "ls", "input": {"n": 1}}],
        "usage": {"input_tokens": 1, "output_tokens": 2, "cache_read_input_tokens": 3, "cache_creation_input_tokens": 6},
    });
    for (api, body) in [(Api::Chat, completion), (Api::Messages, message)] {
        let outcome = Case::on(api).answered(Reply::raw(200, "application/json", format!("{body:#}")).chunked(9)).await;
        assert_eq!((outcome.text.as_str(), outcome.reasoning.as_str()), ("Hi", "Hm"));
        assert_eq!(outcome.calls, [call("a", "ls", r#"{"n":1}"#)]);
        assert_eq!(
            outcome.usage,
            Some(Usage { input: 1, output: 2, cache_read: 3, cache_write: 6, ..Usage::default() })
        );
    }
}

#[tokio::test]
async fn content_may_be_a_list_of_parts() {
    let parts =
        json!([{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}, {"type": "text", "text": "Hi"}]);
    let outcome = chat(events(&(data(&[delta(json!({"content": parts}))]) + DONE))).await;
    assert_eq!((outcome.text.as_str(), outcome.reasoning.as_str()), ("Hi", "Hm"));
}

#[tokio::test]
async fn each_thinking_block_gets_its_own_signature() {
    let start = |index: u8, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let sign = |part| json!({"type": "content_block_delta", "index": 1, "delta": {"signature": part}});
    let body = data(&[
        start(0, json!({"type": "redacted_thinking", "data": "opaque"})),
        start(1, json!({"type": "thinking", "thinking": "Hm"})),
        sign("one "),
        json!({"type": "novel"}),
        sign("two"),
        json!({"type": "message_delta", "delta": {"stop_reason": "refusal"}}),
    ]);
    let outcome = Case::on(Api::Messages).answered(events(&body)).await;
    assert_eq!(
        outcome.signatures,
        [ReasoningSignature::Redacted("opaque".into()), ReasoningSignature::Signature("one two".into())]
    );
    assert_eq!(outcome.reason, Some(FinishReason::ContentFilter));
}

#[tokio::test]
async fn a_gateways_signed_reasoning_is_sent_back_unchanged() {
    let details = [
        json!({"type": "reasoning.text", "text": "A", "signature": "s", "format": "anthropic-claude-v1"}),
        json!({"type": "reasoning.text", "text": "B", "signature": "t", "format": "google-gemini-v1", "index": 0}),
        json!({"type": "reasoning.encrypted", "data": "d", "id": "rs_1", "format": "openai-responses-v1", "index": 1}),
    ];
    let chunks = details.clone().map(|detail| delta(json!({"reasoning_details": [detail]})));
    let outcome = chat(events(&(data(&chunks) + DONE))).await;
    assert_eq!(outcome.reasoning, "AB");

    let blocks: Vec<_> =
        ["A", "B", ""].iter().zip(outcome.signatures).map(|(text, signature)| thought(text, Some(signature))).collect();
    let mut case = Case::new(ProviderType::Openrouter);
    case.history.extend([assistant(&blocks, "", &["a"]), result("a", None, false)]);
    assert_eq!(case.sent().await.body["messages"][2]["reasoning_details"], json!(details));
}

#[tokio::test]
async fn geminis_signature_on_a_chat_call_goes_back_on_it() {
    let signed = |signature| json!({"google": {"thought_signature": signature}});
    let call = json!({"id": "a", "function": {"name": "ls", "arguments": "{}"}, "extra_content": signed("proof")});
    let signature = chat(events(&(data(&[call_delta(call)]) + DONE))).await.signatures.pop();
    let own = [thought("", signature)];
    let mut case = Case::of(ProviderType::OpenaiCompat, "gemini-3-pro");
    case.endpoint.base_url += "/googleapis.com";
    case.history = vec![
        user("Go"),
        assistant(&own, "", &["a", "b"]),
        result("a", None, false),
        result("b", None, false),
        assistant(&[], "", &["c"]),
        result("c", None, false),
    ];
    let messages = &case.sent().await.body["messages"];
    let extra = |message: usize, call: usize| messages[message]["tool_calls"][call]["extra_content"].clone();
    assert_eq!(
        [extra(2, 0), extra(2, 1), extra(5, 0)],
        [signed("proof"), Value::Null, signed("skip_thought_signature_validator")]
    );
    assert_eq!(messages[2].get("reasoning_content"), None);
}

#[tokio::test]
async fn a_gateway_passes_on_the_long_cache_lifetime_and_geminis_unfinished_answer() {
    let details = json!({"cache_creation_tokens": 6, "cache_creation_token_details": {"ephemeral_1h_input_tokens": 4}});
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 2, "prompt_tokens_details": details});
    let chunk = json!({"choices": [{"finish_reason": "stop", "native_finish_reason": "CONTINUATION"}], "usage": usage});
    let outcome = chat(events(&(data(&[chunk]) + DONE))).await;
    let expected = Usage { input: 4, output: 2, cache_write: 6, cache_write_long: 4, ..Usage::default() };
    assert_eq!((outcome.usage, outcome.reason), (Some(expected), Some(FinishReason::MaxTokens)));
}
