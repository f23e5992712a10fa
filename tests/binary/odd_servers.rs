//! Tests of sessions with servers that leave calls in the text, want roles to alternate or need a setting.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::kit::{Machine, Reply, Request};

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

fn messages(request: &Request) -> &[Value] {
    request.body["messages"].as_array().unwrap()
}

/// Applies the rule of Devstral's chat template: apart from calls and results, the user and the model take turns.
fn alternates(request: &Request) -> bool {
    let is_turn = |message: &&Value| {
        message["role"] == "user" || (message["role"] == "assistant" && message["tool_calls"].is_null())
    };
    let turns = messages(request).iter().filter(is_turn);
    turns.enumerate().all(|(index, message)| (message["role"] == "user") == (index % 2 == 0))
}

#[test]
fn a_call_that_arrives_as_text_is_run_and_thoughts_stay_off_stdout() {
    let call = r#"<tool_call>{"name": "view", "arguments": {"file_path": "a.txt"}}</tool_call>"#;
    let script = vec![Reply::text(format!("<think>Look.</think>{call}")), Reply::text("<think>Hm.</think>\n\nRainy.")];
    let machine = Machine::new(script);
    machine.write("a.txt", "rainy");
    assert_eq!(machine.crush(&["run", "Weather?"]).exits(0).stdout, "Rainy.\n");
    assert!(machine.results()[0].contains("rainy") && !machine.last_sent().contains("<tool_call>"));
}

#[test]
fn a_call_that_cannot_be_read_is_asked_for_again() {
    let machine = Machine::new(vec![Reply::text(r#"<tool_call>{"name": "view", "argu"#), Reply::text("Done.")]);
    assert_eq!(machine.crush(&["run", "Go"]).exits(0).stdout, "Done.\n");
}

#[test]
fn a_server_that_wants_roles_to_alternate_refuses_only_once() {
    let view = |path| Reply::call("view", json!({"file_path": path}));
    let refusal = "Jinja Exception: After the optional system message, conversation roles must alternate user and \
                   assistant roles except for tool calls and results.";
    let script =
        vec![view("a.txt"), Reply::error(500, refusal), view("a.png"), Reply::text("Seen."), Reply::text("Yes.")];
    let machine = Machine::new(script);
    machine.write("a.txt", "text");
    machine.write("a.png", BASE64_STANDARD.decode(PIXEL).unwrap());
    machine.crush(&["run", "--max-steps", "1", "Look"]);
    machine.crush(&["run", "--continue", "Go on"]).exits(0);
    machine.crush(&["run", "--continue", "Sure?"]).exits(0);

    let requests = machine.model.requests();
    assert_eq!(requests.iter().map(alternates).collect::<Vec<_>>(), [true, false, true, true, true]);
    assert!(requests[3].raw_body.contains("image_url"));
    for pair in requests[2..].windows(2) {
        assert!(messages(&pair[1]).starts_with(messages(&pair[0])));
    }
}

#[test]
fn a_model_that_refuses_tools_over_chat_is_pointed_to_the_type_that_works() {
    let refusal = "Function tools with reasoning_effort are not supported for gpt-6.3-astra in /v1/chat/completions. \
                   Please use /v1/responses instead.";
    Machine::new(vec![Reply::error(400, refusal)]).crush(&["run", "Hi"]).exits(1).says("type: openai");
}

#[test]
fn a_providers_setting_turns_cache_markers_on_or_off() {
    let machine = Machine::new(vec![Reply::text("Hi"); 2]);
    machine.configure(json!({"providers": {"chat": {"cache_markers": true}, "claude": {"cache_markers": false}}}));
    for (model, expected) in [("one", true), ("two", false)] {
        machine.crush(&["run", "-m", model, "Hi"]).exits(0);
        assert_eq!(machine.last_sent().contains("cache_control"), expected);
    }
}

#[test]
fn a_model_thinks_until_the_config_says_otherwise() {
    let machine = Machine::new(vec![Reply::text("Hi"); 2]);
    let models = json!([{"id": "qwen3.8-max", "can_reason": true}]);
    let provider = json!({"base_url": machine.model.url(), "api_key": Machine::KEY, "models": models});
    for think in [None, Some(false)] {
        let mut large = json!({"provider": "alibaba-us", "model": "qwen3.8-max"});
        if let Some(think) = think {
            large["think"] = think.into();
        }
        machine.configure(json!({"providers": {"alibaba-us": provider}, "models": {"large": large}}));
        machine.crush(&["run", "Hi"]).exits(0);
        assert_eq!(machine.model.requests().pop().unwrap().body["enable_thinking"].as_bool(), think);
    }
}
