//! Checks the requests that are sent to the Chat Completions API, including each vendor's variations.

use ProviderType::{Hyper, Litellm, Llamacpp, Ollama, Openai, OpenaiCompat, Openrouter, Vercel};

use super::*;

#[tokio::test]
async fn a_whole_conversation_is_sent_compactly() {
    let reasoning = [thought("Hm", None), thought("m.", None)];
    let image = png();
    let mut case = Case::new(OpenaiCompat);
    case.endpoint.system_prompt_prefix = "Prefix.".into();
    case.history = long_history(&reasoning, &image);
    let image = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}});
    let text = |text| json!({"type": "text", "text": text});
    let call = |id| json!({"type": "function", "id": id, "function": {"name": "ls", "arguments": "{\"a\": 1}"}});
    let function = json!({"name": "ls", "description": "Lists.", "parameters": {"type": "object"}});
    let expected = json!({
        "model": "m",
        "stream": true,
        "stream_options": {"include_usage": true},
        "tools": [{"type": "function", "function": function}],
        "messages": [
            {"role": "system", "content": "Prefix.\n\nBe brief."},
            {"role": "user", "content": [text("Look"), image]},
            {"role": "assistant", "content": "Seen."},
            {"role": "user", "content": "One\n\nTwo"},
            {"role": "assistant", "reasoning_content": "Hmm.", "tool_calls": [call("a"), call("b")]},
            {"role": "tool", "tool_call_id": "a", "content": "out"},
            {"role": "tool", "tool_call_id": "b", "content": "out"},
            {"role": "user", "content": [text("An image from the tool results above:"), image, text("Also")]},
        ],
    });
    let sent = case.sent().await;
    assert_eq!((sent.path.as_str(), &sent.body), ("/v1/chat/completions", &expected));
    assert_eq!(sent.bytes, expected.to_string().len());
}

#[tokio::test]
async fn reasoning_goes_back_in_the_field_that_the_server_takes() {
    let some = &[thought("Hm", None)][..];
    let none = &[][..];
    let details = json!([{"type": "reasoning.text", "text": "Hm", "format": "unknown"}]);
    for (kind, provider, model, reasoning, expected) in [
        (Openai, "openai", "m", some, json!({})),
        (Ollama, "ollama", "m", some, json!({"reasoning": "Hm"})),
        (OpenaiCompat, "acme", "m", none, json!({})),
        (OpenaiCompat, "acme", "Kimi-K3", none, json!({"reasoning_content": ""})),
        (OpenaiCompat, "groq", "kimi", some, json!({"reasoning": "Hm"})),
        (OpenaiCompat, "groq", "kimi", none, json!({})),
        (Vercel, "vercel", "m", some, json!({"reasoning_details": details})),
    ] {
        let mut case = Case::new(kind);
        case.endpoint.provider = provider.into();
        case.model.id = model.into();
        case.model.can_reason = true;
        case.history.extend([assistant(reasoning, "Hello", &[]), user("More")]);
        let mut reply = case.sent().await.body["messages"][2].take();
        reply.as_object_mut().unwrap().retain(|key, _| key.starts_with("reasoning"));
        assert_eq!(reply, expected, "{provider}/{model}");
    }
}

#[tokio::test]
async fn each_vendor_is_told_to_reason_in_its_own_way() {
    let on = json!({"type": "enabled"});
    let kept = json!({"type": "enabled", "clear_thinking": false});
    let high = Some("high");
    for (kind, name, effort, think, expected) in [
        (OpenaiCompat, "acme/m", high, false, json!({"reasoning_effort": "high"})),
        (OpenaiCompat, "acme/m", None, true, json!({})),
        (Llamacpp, "local/m", high, false, json!({"reasoning_effort": "high"})),
        (OpenaiCompat, "openai/gpt-5.2", high, false, json!({"reasoning_effort": "high"})),
        (Vercel, "vercel/m", high, false, json!({"reasoning": {"enabled": true, "effort": "high"}})),
        (Hyper, "hyper/m", high, false, json!({"reasoning_effort": "high", "thinking": false})),
        (OpenaiCompat, "deepseek/m", high, false, json!({"reasoning_effort": "high", "thinking": on})),
        (OpenaiCompat, "zai/glm-5.1", None, false, json!({"thinking": kept, "tool_stream": true})),
        (
            OpenaiCompat,
            "zhipu/glm-5.3",
            Some("xhigh"),
            false,
            json!({"reasoning_effort": "max", "thinking": kept, "tool_stream": true}),
        ),
        (OpenaiCompat, "fireworks/m", high, true, json!({"reasoning_effort": "high"})),
        (OpenaiCompat, "fireworks/m", None, true, json!({"thinking": on})),
        (OpenaiCompat, "ionet/m", None, true, json!({"reasoning": {"effort": "medium"}})),
        (OpenaiCompat, "baseten/m", None, true, json!({"chat_template_args": {"enable_thinking": true}})),
        (OpenaiCompat, "alibaba-us/m", None, false, json!({})),
        (OpenaiCompat, "alibaba-us/m", None, true, json!({"enable_thinking": true})),
        (OpenaiCompat, "opencode-go/m", high, false, json!({"reasoning_effort": "high"})),
        (
            OpenaiCompat,
            "opencode-go/minimax",
            high,
            false,
            json!({"thinking": {"type": "adaptive"}, "reasoning_split": true}),
        ),
    ] {
        let (provider, model) = name.split_once('/').unwrap();
        let mut case = Case::new(kind);
        case.endpoint.provider = provider.into();
        case.model.id = model.into();
        case.model.can_reason = true;
        case.params = GenerationParams { effort: effort.map(String::from), think, ..GenerationParams::default() };
        assert_eq!(case.settings().await, expected, "{name}");
    }
}

#[tokio::test]
async fn sampling_goes_to_the_models_that_take_it() {
    let sampling =
        json!({"temperature": 0.0, "top_p": 0.5, "top_k": 4, "frequency_penalty": 1.0, "presence_penalty": 2.0});
    let mut case = Case::new(Llamacpp);
    case.params = GenerationParams {
        max_tokens: Some(9),
        sampling: serde_json::from_value(sampling.clone()).unwrap(),
        ..case.params
    };
    let mut expected = sampling;
    expected["max_tokens"] = 9.into();
    assert_eq!(case.settings().await, expected);

    case.endpoint.kind = OpenaiCompat;
    case.model.id = "gpt-4o".into();
    expected.as_object_mut().unwrap().remove("top_k");
    assert_eq!(case.settings().await, expected);
    for id in ["o3", "o4-mini", "gpt-oss-120b", "openai/GPT-5", "gpt-6.3-astra", "gpt-10"] {
        case.model.id = id.into();
        assert_eq!(case.settings().await, json!({"max_completion_tokens": 9}), "{id}");
    }
}

#[tokio::test]
async fn provider_options_reach_the_types_that_have_them() {
    let options = json!({
        "reasoning_effort": "low", "user": "u", "text_verbosity": "low", "parallel_tool_calls": false,
        "provider": {"sort": "price"}, "providerOptions": {"order": ["a"]}, "byok": {"a": []},
    });
    let reasoning = json!({"enabled": true, "effort": "low"});
    for (kind, expected) in [
        (
            OpenaiCompat,
            json!({"reasoning_effort": "low", "user": "u", "verbosity": "low", "parallel_tool_calls": false}),
        ),
        (Openai, json!({"reasoning_effort": "low", "user": "u", "verbosity": "low", "parallel_tool_calls": false})),
        (
            Openrouter,
            json!({"reasoning": reasoning, "user": "u", "parallel_tool_calls": false, "provider": {"sort": "price"},
                "usage": {"include": true}}),
        ),
        (
            Vercel,
            json!({"reasoning": reasoning, "user": "u", "parallel_tool_calls": false,
                "providerOptions": {"gateway": {"order": ["a"], "byok": {"a": []}}}}),
        ),
    ] {
        let mut case = Case::new(kind);
        case.params.effort = Some("high".into());
        case.set_options(options.clone());
        assert_eq!(case.settings().await, expected, "{kind:?}");
        case.tools.clear();
        let body = case.sent().await.body;
        assert_eq!((body.get("tools"), body.get("parallel_tool_calls")), (None, None));
    }
}

#[tokio::test]
async fn gateways_get_cache_markers() {
    let marker = json!({"type": "ephemeral"});
    let mut case = Case::new(Openrouter);
    case.model.id = "z-ai/glm-4.6".into();
    case.history.extend([assistant(&[], "", &["a"]), result("a", None, false)]);
    let body = case.sent().await.body;
    assert_eq!(body["model"], "z-ai/glm-4.6:exacto");
    for place in ["/messages/0/content/0", "/messages/1/content/0", "/messages/3/content/0"] {
        assert_eq!(body.pointer(place).unwrap()["cache_control"], marker, "{place}");
    }
    case.endpoint.kind = Vercel;
    assert_eq!(
        case.sent().await.body["messages"][1],
        json!({"role": "user", "content": "Hi", "cache_control": marker})
    );
    case.one_off = true;
    assert!(!case.sent().await.body.to_string().contains("cache_control"));
}

#[tokio::test]
async fn other_servers_get_cache_markers_for_claude_on_litellm_or_when_the_user_says_so() {
    for (kind, model, is_set, expected) in [
        (Litellm, "bedrock/claude-sonnet", false, true),
        (Litellm, "gpt-4o", false, false),
        (OpenaiCompat, "claude-opus-5-6", false, false),
        (OpenaiCompat, "smart", true, true),
    ] {
        let mut case = Case::of(kind, model);
        case.endpoint.takes_cache_markers = is_set;
        case.history.extend([assistant(&[], "", &["a"]), result("a", None, false)]);
        let messages = case.sent().await.body["messages"].take();
        for place in ["/0/content/0/cache_control", "/1/content/0/cache_control", "/3/cache_control"] {
            assert_eq!(messages.pointer(place).is_some(), expected, "{model} {place}");
        }
    }
}

#[tokio::test]
async fn earlier_messages_stay_as_they_were_when_markers_move_and_reasoning_begins() {
    let reasoning = [thought("Hm", None)];
    for kind in [Openrouter, Vercel, Litellm, OpenaiCompat] {
        let mut case = Case::of(kind, "claude-opus-5-6");
        case.history = vec![Entry::User(vec![Content::Text("One".into()), Content::Text("Two".into())])];
        let mut earlier = String::new();
        for (id, reasoning) in [("a", &[][..]), ("b", &reasoning), ("c", &[]), ("d", &[])] {
            let messages = case.sent().await.body["messages"].to_string();
            let messages = messages.replace(r#","cache_control":{"type":"ephemeral"}"#, "");
            assert!(messages.starts_with(earlier.trim_end_matches(']')), "{kind:?}:\n{earlier}\n{messages}");
            earlier = messages;
            case.history.extend([assistant(reasoning, "", &[id]), result(id, None, false)]);
        }
    }
}

#[tokio::test]
async fn thinking_is_turned_off_only_when_that_was_chosen_and_the_model_can() {
    let off = json!({"type": "disabled"});
    let kept = json!({"type": "enabled", "clear_thinking": false});
    for (name, expected) in [
        ("alibaba-us/qwen3.8-max", json!({"enable_thinking": false})),
        ("deepseek/m", json!({"thinking": off})),
        ("zai/glm-5.1", json!({"thinking": off, "tool_stream": true})),
        ("zai/glm-5.4", json!({"reasoning_effort": "low", "thinking": kept, "tool_stream": true})),
    ] {
        let (provider, model) = name.split_once('/').unwrap();
        let mut case = Case::of(OpenaiCompat, model);
        case.endpoint.provider = provider.into();
        case.model.can_reason = true;
        case.params.is_thinking_off = true;
        assert_eq!(case.settings().await, expected, "{name}");
    }
}

#[tokio::test]
async fn only_opencode_gets_its_session_header() {
    for (provider, expected) in [("opencode-go", Some("0123456789abcdef")), ("acme", None)] {
        let mut case = Case::new(OpenaiCompat);
        case.endpoint.provider = provider.into();
        assert_eq!(case.sent().await.header("x-opencode-session"), expected);
    }
}
