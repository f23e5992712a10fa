//! Tests of what is known of a model, from the catalog, its relatives and the config: its limits, API and prices.

use serde_json::{Value, json};

use crate::kit::{Machine, Reply, Request};

const CRUSHRC: &str = "../home/.config/crush/crushrc";
const CACHED_CATALOG: &str = "../home/.local/share/crush/providers.json";

/// Returns a machine on which the three large vendors are the scripted server. Titles fail, and so cost nothing.
fn with_vendors(crushrc: &str) -> Machine {
    let mut machine = Machine::with_catalog(Vec::new());
    for key in ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"] {
        machine.set(key, Machine::KEY);
    }
    for address in ["ANTHROPIC_API_ENDPOINT", "OPENAI_API_ENDPOINT", "GEMINI_API_ENDPOINT", "MOCK"] {
        machine.set(address, machine.model.origin());
    }
    machine.write(CRUSHRC, crushrc);
    machine.model.set_side_reply(Reply::error(400, "no title"));
    machine
}

fn json_of(machine: &Machine, args: &[&str]) -> Value {
    serde_json::from_str(&machine.crush(args).exits(0).stdout).unwrap()
}

/// Starts a session with `model`, which reports this many input tokens and 10,000 of output. Returns the request.
fn ask(machine: &Machine, model: &str, input_tokens: u64) -> Request {
    machine.model.push(Reply::text("Hi").usage(input_tokens, 10_000));
    machine.crush(&["run", "-m", model, "Hi"]).exits(0);
    machine.model.requests().pop().unwrap()
}

/// The latest session's cost in cents.
fn cents(machine: &Machine) -> f64 {
    (json_of(machine, &["session", "last", "--json"])["meta"]["cost"].as_f64().unwrap() * 100.0).round()
}

fn window(machine: &Machine) -> Value {
    json_of(machine, &["session", "context", "--json"])["window"].take()
}

#[test]
fn a_long_request_is_priced_at_its_tier_whatever_copy_of_the_catalog_is_on_disk() {
    let stale = json!([{
        "id": "openai", "type": "openai", "api_key": "$OPENAI_API_KEY", "api_endpoint": "$OPENAI_API_ENDPOINT",
        "default_large_model_id": "gpt-5",
        "models": [{"id": "gpt-5"}, {"id": "gpt-5.6-sol", "cost_per_1m_in": 4, "context_window": 1_050_000}],
    }]);
    for copy in [json!([]), stale] {
        let machine = with_vendors("");
        machine.write(CACHED_CATALOG, copy.to_string());
        ask(&machine, "openai/gpt-5.6-sol", 400_000);
        assert_eq!((cents(&machine), window(&machine)), (445.0, json!(272_000)));
        let listed = machine.crush(&["models"]).stdout;
        let is_listed = |name| listed.lines().any(|line| line == name);
        assert!(is_listed("openai/gpt-6.3-astra") && !is_listed("openai/gpt-5"), "{listed}");
    }
}

#[test]
fn room_is_made_before_a_dearer_tier_unless_long_context_is_on() {
    for (crushrc, tokens, is_summarised) in [("", 272_000, true), ("option long-context", 922_000, false)] {
        let machine = with_vendors(crushrc);
        ask(&machine, "openai/gpt-6.2-sol", 260_000);
        assert_eq!(window(&machine), tokens);
        machine.model.set_side_reply(Reply::text("The user greeted me."));
        machine.model.push(Reply::text("Done"));
        machine.crush(&["run", "--continue", "Go on"]).exits(0);
        let request = machine.model.requests().pop().unwrap();
        assert_eq!(request.raw_body.contains("The user greeted me."), is_summarised, "{crushrc}");
    }
}

#[test]
fn a_turn_that_no_summary_brings_below_the_tier_goes_on() {
    let machine = with_vendors("");
    machine.model.set_side_reply(Reply::text("So far so good."));
    for name in ["a", "b", "c", "d"] {
        machine.model.push(Reply::call("glob", json!({"pattern": name})).usage(150_000, 10));
    }
    machine.model.push(Reply::text("Done").usage(150_000, 10));
    assert_eq!(machine.crush(&["run", "-m", "anthropic/claude-haiku-5-5", "Hi"]).exits(0).stdout, "Done\n");
    assert_eq!(machine.model.side_requests().len(), 2, "one title and one summary");
    assert!(machine.model.requests().iter().all(|request| request.body["max_tokens"] == 128_000));
}

#[test]
fn next_months_model_works_by_its_id_alone_and_has_no_price() {
    for [claude, gpt, gemini] in [["anthropic", "openai", "gemini"], ["a", "o", "g"]] {
        let machine = with_vendors(&format!(
            "provider add a --type anthropic --base-url $MOCK; model add {claude}/claude-opus-7; model add a/x
             provider add o --type openai --base-url $MOCK; model add {gpt}/gpt-7; model add o/x
             provider add g --type google --base-url $MOCK; model add {gemini}/gemini-5-pro; model add g/x"
        ));
        let body = ask(&machine, &format!("{claude}/claude-opus-7"), 10).body;
        assert_eq!((&body["max_tokens"], &body["thinking"]["type"]), (&json!(128_000), &json!("adaptive")));
        assert_eq!(window(&machine), 1_000_000);

        let body = ask(&machine, &format!("{gpt}/gpt-7"), 400_000).body;
        assert_eq!((&body["max_output_tokens"], &body["reasoning"]["effort"]), (&json!(128_000), &json!("medium")));
        assert_eq!((cents(&machine), window(&machine)), (0.0, json!(272_000)));

        let body = ask(&machine, &format!("{gemini}/gemini-5-pro"), 10).body;
        assert_eq!(body["generationConfig"]["thinkingConfig"]["thinkingLevel"], "MEDIUM");
        assert_eq!(window(&machine), 200_000);
    }
}

#[test]
fn what_the_user_sets_wins_and_the_rest_is_known() {
    let tiers = r#"[{"above_tokens": 100000, "input_factor": 3, "output_factor": 2}]"#;
    let machine = with_vendors(&format!(
        "model add openai/gpt-7 --price-input 5 --price-output 30 --default-max-tokens 9000
         model add anthropic/claude-opus-5-6 --price-tiers '{tiers}' --max-input-tokens 90000"
    ));
    assert_eq!(ask(&machine, "gpt-7", 400_000).body["max_output_tokens"], 9000);
    assert_eq!(cents(&machine), 445.0);
    ask(&machine, "claude-opus-5-6", 200_000);
    assert_eq!((cents(&machine), window(&machine)), (240.0 + 40.0, json!(90_000)));
}

#[test]
fn a_model_is_asked_in_the_api_that_it_names() {
    let machine = with_vendors(
        "provider add own --base-url $MOCK/v1 --api-key key; model add own/gpt-7
         model add own/gpt-7-sol --api responses; model add own/m --api messages; model add own/g --api gemini
         provider add all --type responses --base-url $MOCK/v1 --api-key key; model add all/qwen
         provider add opencode-zen --base-url $MOCK/inference/openai/v1 --api-key key",
    );
    for (model, path, header) in [
        ("own/gpt-7", "/v1/chat/completions", "authorization"),
        ("own/gpt-7-sol", "/v1/responses", "authorization"),
        ("own/m", "/v1/messages", "x-api-key"),
        ("own/g", "/v1beta/models/g:", "x-goog-api-key"),
        ("all/qwen", "/v1/responses", "authorization"),
        ("opencode-zen/claude-opus-5-6", "/inference/anthropic/v1/messages", "x-api-key"),
        ("opencode-zen/qwen3.8-flash", "/inference/anthropic/v1/messages", "x-api-key"),
        ("opencode-zen/gpt-6.2-sol", "/inference/openai/v1/responses", "authorization"),
        ("opencode-zen/gemini-4-neon", "/inference/google/v1beta/models/gemini-4-neon:", "x-goog-api-key"),
        ("opencode-zen/glm-5.3", "/inference/openai/v1/chat/completions", "authorization"),
    ] {
        let request = ask(&machine, model, 10);
        assert!(request.path.starts_with(path), "{model}: {}", request.path);
        assert!(request.header(header).is_some_and(|value| value.ends_with("key")), "{model}");
    }
    let requests = machine.model.requests();
    assert_eq!(requests[0].body.get("reasoning_effort"), None, "OpenAI refuses it beside tools");
    assert_eq!(requests[1].body["reasoning"]["effort"], "medium");
}

#[test]
fn the_catalog_and_the_config_may_have_the_keys_of_crush_1() {
    let levels = json!([{"value": "low", "display": "Low"}, {"value": "high", "display": "High"}]);
    let models = json!([{
        "id": "m", "context_window": 500_000,
        "pricing": {"input": 2, "output": 10, "cache_create": 2.5, "cache_hit": 1},
        "reasoning": {"thinking": "always", "effort_levels": levels, "default_effort_level": "high"},
        "capabilities": {"vision": true, "audio": false},
    }]);
    let machine = with_vendors("");
    let listed =
        json!({"id": "listed", "type": "completions", "api_key": "k", "api_endpoint": "$MOCK", "models": models});
    machine.write("list.json", json!([listed]).to_string());
    machine.crush(&["update-providers", "list.json"]).exits(0);
    machine.configure(json!({"providers": {"own": {"type": "completions", "base_url": "$MOCK", "models": models}}}));
    for model in ["listed/m", "own/m"] {
        assert_eq!(ask(&machine, model, 100_000).body["reasoning_effort"], "high");
        assert_eq!(cents(&machine), 30.0);
    }
    assert_eq!(machine.crush(&["models"]).stderr, "");
}

#[test]
fn a_retired_model_is_named_and_its_prompts_reach_no_other_provider() {
    let mut machine = with_vendors("model add openai/gpt-5");
    ask(&machine, "gpt-5", 10);
    machine.write(CRUSHRC, "");
    machine.set("AZURE_OPENAI_API_KEY", "azure-key");
    machine.set("AZURE_OPENAI_API_ENDPOINT", machine.model.url());
    let message = "openai/gpt-5 has been retired";
    machine.crush(&["run", "--continue", "Hi"]).exits(1).says(message);
    machine.crush(&["run", "-m", "gpt-5", "Hi"]).exits(1).says(message);
    machine.write(CRUSHRC, "model large openai/gpt-5");
    machine.crush(&["run", "Hi"]).exits(1).says(message).says("such as openai/gpt-6.2-sol");
    assert_eq!(machine.model.requests().len(), 1);
}

#[tokio::test]
async fn a_region_of_vertex_costs_a_tenth_more() {
    let mut machine = Machine::with_catalog(Vec::new());
    machine.set("VERTEXAI_PROJECT", "project");
    for (location, price) in [("global", 4.0), ("europe-west1", 4.4)] {
        machine.set("VERTEXAI_LOCATION", location);
        let settings = super::crushrc::load(&machine).await.settings();
        assert_eq!(settings.models.providers[0].model("claude-opus-5-5").unwrap().cost_per_1m_in, price);
    }
}
