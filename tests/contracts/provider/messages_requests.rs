//! Checks the requests that are sent to Anthropic's Messages API.

use crush_domain::secret::Secret;

use super::*;

fn signed() -> [Reasoning; 2] {
    [
        thought("Hm", Some(ReasoningSignature::Signature("s".into()))),
        thought("", Some(ReasoningSignature::Redacted("r".into()))),
    ]
}

#[tokio::test]
async fn a_whole_conversation_is_sent_with_four_cache_markers() {
    let reasoning = signed();
    let image = png();
    let mut case = Case::on(Api::Messages);
    case.endpoint.provider = "anthropic".into();
    case.endpoint.system_prompt_prefix = "Prefix.".into();
    case.history = long_history(&reasoning, &image);
    let marker = json!({"type": "ephemeral"});
    let image = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}});
    let text = |text| json!({"type": "text", "text": text});
    let marked = |text| json!({"type": "text", "text": text, "cache_control": marker});
    let call = |id| json!({"type": "tool_use", "id": id, "name": "ls", "input": {"a": 1}});
    let failed = json!({"type": "tool_result", "tool_use_id": "b", "content": "out", "is_error": true});
    let expected = json!({
        "model": "m",
        "stream": true,
        "max_tokens": 4096,
        "tools": [{"name": "ls", "description": "Lists.", "input_schema": {"type": "object"}, "cache_control": marker}],
        "system": [marked("Prefix.\n\nBe brief.")],
        "messages": [
            {"role": "user", "content": [text("Look"), image]},
            {"role": "assistant", "content": [text("Seen.")]},
            {"role": "user", "content": [text("One"), marked("Two")]},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "Hm", "signature": "s"}, {"type": "redacted_thinking", "data": "r"},
                call("a"), call("b"),
            ]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": [text("out"), image]}, failed, marked("Also"),
            ]},
        ],
    });
    let sent = case.sent().await;
    assert_eq!((sent.path.as_str(), &sent.body), ("/v1/messages", &expected));
    assert_eq!(sent.header("anthropic-version"), Some("2023-06-01"));

    case.endpoint.provider = "acme".into();
    let plain = json!({"type": "tool_result", "tool_use_id": "a", "content": "out"});
    assert_eq!(case.sent().await.body["messages"][4]["content"], json!([plain, failed, image, marked("Also")]));

    for (cache_markers, one_off) in [(true, true), (false, false)] {
        case.endpoint.cache_markers = cache_markers;
        case.one_off = one_off;
        assert!(!case.sent().await.body.to_string().contains("cache_control"));
    }
}

#[tokio::test]
async fn each_generation_is_asked_to_think_in_the_way_that_it_takes() {
    let high = Some("high");
    let effort = json!({"effort": "high"});
    let budget = json!({"type": "enabled", "budget_tokens": 2000});
    let summarized = json!({"type": "adaptive", "display": "summarized"});
    for (id, level, think, mut expected) in [
        ("claude-sonnet-4-20250514", None, false, json!({"temperature": 0.5})),
        ("claude-sonnet-4-20250514", None, true, json!({"thinking": budget})),
        ("claude-3-7-sonnet", None, true, json!({"thinking": budget})),
        ("k3", None, true, json!({"thinking": budget})),
        ("claude-opus-4-5-20251101", high, false, json!({"output_config": effort, "temperature": 0.5})),
        ("claude-sonnet-4-6", high, true, json!({"output_config": effort, "thinking": {"type": "adaptive"}})),
        ("claude-opus-4-7", None, false, json!({})),
        ("claude-mythos-preview", None, true, json!({"thinking": summarized})),
        ("claude-opus-5", high, false, json!({"output_config": effort, "thinking": summarized})),
    ] {
        let mut case = Case::on(Api::Messages);
        case.model.id = id.into();
        case.params = GenerationParams { effort: level.map(String::from), think, ..GenerationParams::default() };
        case.params.sampling.temperature = Some(0.5);
        case.params.sampling.presence_penalty = Some(1.0);
        expected["max_tokens"] = 4096.into();
        assert_eq!(case.settings().await, expected, "{id}");
    }
}

#[tokio::test]
async fn options_are_sent_and_the_limit_stays_above_the_budget() {
    let mut case = Case::on(Api::Messages);
    case.endpoint.headers = vec![("Anthropic-Beta".into(), Secret::new("theirs"))];
    case.set_options(json!({
        "thinking": {"budget_tokens": 4096}, "effort": "low", "thinking_display": "omitted",
        "disable_parallel_tool_use": true,
    }));
    let expected = json!({
        "max_tokens": 8192,
        "thinking": {"type": "enabled", "budget_tokens": 4096, "display": "omitted"},
        "output_config": {"effort": "low"},
        "tool_choice": {"type": "auto", "disable_parallel_tool_use": true},
    });
    assert_eq!(case.settings().await, expected);
    assert_eq!(case.sent().await.header("anthropic-beta"), Some("theirs,interleaved-thinking-2025-05-14"));
}

#[tokio::test]
async fn budget_thinking_is_off_while_a_loop_without_a_signed_block_is_open() {
    let signed = signed();
    let step = |reasoning, id| vec![assistant(reasoning, "", &[id]), result(id, None, false)];
    let next_turn = |reasoning| vec![assistant(reasoning, "Done.", &[]), user("Next")];
    for (steps, sends_reasoning, thinks) in [
        (vec![step(&signed, "a"), step(&[], "b")], true, true),
        (vec![step(&[], "a"), next_turn(&[])], true, true),
        (vec![step(&[], "a")], true, false),
        (vec![step(&[], "a"), vec![user("Also")]], true, false),
        (vec![next_turn(&signed), step(&[], "a")], true, false),
        (vec![step(&signed, "a")], false, false),
    ] {
        let mut case = Case::on(Api::Messages);
        case.params.think = true;
        case.set_options(json!({"send_reasoning": sends_reasoning}));
        case.history.extend(steps.concat());
        let body = case.sent().await.body;
        assert_eq!(body.to_string().contains("thinking"), thinks, "{body}");
        assert_eq!(body.get("thinking").is_some(), thinks, "{body}");
    }
}
