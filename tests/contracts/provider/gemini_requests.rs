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

#[tokio::test]
async fn an_object_without_listed_properties_is_declared_as_it_is() {
    let mut case = Case::on(Api::Gemini);
    let arguments = json!({"type": "object", "additionalProperties": true});
    case.tools[0].parameters = json!({"type": "object", "properties": {"arguments": arguments}});
    let function = json!({"name": "ls", "description": "Lists.", "parametersJsonSchema": case.tools[0].parameters});
    assert_eq!(case.sent().await.body["tools"], json!([{"functionDeclarations": [function]}]));
}

#[tokio::test]
async fn the_generation_decides_on_call_ids_and_penalties() {
    for kind in [ProviderType::Google, ProviderType::GoogleVertex] {
        for (model, expected) in
            [("gemini-2.5-pro", [false, true]), ("gemini-3-pro", [true, true]), ("gemini-4-neon", [true, false])]
        {
            let mut case = Case::of(kind, model);
            case.params.sampling.presence_penalty = Some(1.0);
            case.history.extend([assistant(&[], "", &["a"]), result("a", None, false)]);
            let sent = case.sent().await.raw_body;
            assert_eq!([r#""id":"a""#, "presencePenalty"].map(|field| sent.contains(field)), expected, "{model}");
        }
    }
}

/// Returns a response that has one candidate, and that counts 10 tokens of prompt and 3 of output.
fn segment(candidate: Value) -> Reply {
    let usage = json!({"promptTokenCount": 10, "candidatesTokenCount": 3});
    events(&format!("data: {}\n\n", json!({"candidates": [candidate], "usageMetadata": usage})))
}

fn unfinished(text: &str, token: &str) -> Reply {
    segment(json!({"content": {"parts": [{"text": text}]}, "finishReason": "CONTINUATION", "continuationToken": token}))
}

#[tokio::test]
async fn an_answer_in_segments_is_read_whole_and_each_is_paid_for() {
    let case = Case::of(ProviderType::GoogleVertex, "gemini-4-neon");
    case.server.push(unfinished("One, ", "first"));
    case.server.push(unfinished("two, ", "second"));
    let outcome = case.answered(Reply::text("three.").usage(10, 1)).await;
    assert_eq!((outcome.text.as_str(), outcome.reason), ("One, two, three.", Some(FinishReason::EndTurn)));
    assert_eq!(outcome.usage.map(|usage| (usage.input, usage.output, usage.context_tokens())), Some((30, 7, 10)));

    let requests = case.server.requests();
    for (request, token) in requests[1..].iter().zip(["first", "second"]) {
        let mut expected = requests[0].body.clone();
        expected["continuationToken"] = token.into();
        assert_eq!((&request.body, request.header("authorization")), (&expected, Some("Bearer k")));
    }
}

#[tokio::test]
async fn a_segment_that_meets_a_brief_limit_is_asked_for_again() {
    let case = Case::of(ProviderType::Google, "gemini-4-neon");
    case.server.push(unfinished("One, ", "first"));
    case.server.push(Reply::error(429, "Slow down.").header("retry-after", "0"));
    assert_eq!(case.answered(Reply::text("two.")).await.text, "One, two.");
    assert_eq!(case.server.requests()[2].body["continuationToken"], "first");
}

#[tokio::test]
async fn an_answer_that_cannot_be_continued_never_counts_as_finished() {
    let case = Case::of(ProviderType::Google, "gemini-4-neon");
    assert_eq!(case.answered(unfinished("One", "")).await.reason, Some(FinishReason::MaxTokens));
    case.server.push(unfinished("One", "same"));
    assert_eq!(case.answered(unfinished("Two", "same")).await.reason, Some(FinishReason::MaxTokens));

    case.server.push(unfinished("One", "first"));
    let overloaded = || Reply::error(503, "The model is overloaded.").header("retry-after", "0");
    case.server.push(overloaded());
    case.server.push(overloaded());
    let outcome = case.answered(overloaded()).await;
    assert_eq!((outcome.error.unwrap().kind, outcome.usage.unwrap().input), (ErrorKind::Server, 10));
    case.server.push(unfinished("One", "first"));
    assert_eq!(case.failure(Reply::text("Two").then_cut()).await.kind, ErrorKind::Interrupted);
}

#[tokio::test]
async fn a_filter_is_named_and_its_reply_runs_no_call() {
    let case = Case::on(Api::Gemini);
    for filter in ["SAFETY", "MODEL_ARMOR", "ESCALATION", "PUP_LIMITED_DISABLED"] {
        let content = json!({"parts": [{"functionCall": {"name": "ls"}}]});
        let outcome =
            case.answered(segment(json!({"content": content, "finishReason": filter, "finishMessage": "No."}))).await;
        assert_eq!((outcome.reason, outcome.calls), (Some(FinishReason::ContentFilter), vec![]));
        assert_eq!(outcome.refusal, format!("{filter}: No."));
    }
    let blocked = events("data: {\"promptFeedback\": {\"blockReason\": \"JAILBREAK\"}}\n\n");
    assert_eq!(case.answered(blocked).await.refusal, "JAILBREAK");
}
