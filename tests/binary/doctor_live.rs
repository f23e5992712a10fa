//! Tests of `crush doctor --live` against the scripted model.

use serde_json::{Value, json};

use crate::kit::{Machine, Ran, Reply};

/// A provider's type and a model for each of the four APIs.
const APIS: [(&str, &str); 4] = [
    ("openai-compat", "local-thinker"),
    ("anthropic", "claude-opus-5-6"),
    ("openai", "gpt-6.3-astra"),
    ("google", "gemini-4-neon"),
];
const ANSWER: &str = "It holds a Marigold.";

fn machine_with((kind, id): (&str, &str), script: Vec<Reply>) -> Machine {
    let machine = Machine::new(script);
    let model = json!({
        "id": id, "context_window": 100_000, "default_max_tokens": 4000, "can_reason": true,
        "cost_per_1m_in": 10, "cost_per_1m_out": 100, "cost_per_1m_out_cached": 1,
    });
    let provider = json!({"type": kind, "base_url": machine.model.url(), "api_key": Machine::KEY, "models": [model]});
    machine.configure(json!({"providers": {"tried": provider}}));
    machine
}

fn check(machine: &Machine, (_, id): (&str, &str)) -> Ran {
    machine.crush(&["doctor", "--live", "-m", &format!("tried/{id}")])
}

fn opening() -> Reply {
    Reply::call("open_locker", json!({"number": 331})).reasoning("The product is 323.").usage(5000, 50)
}

/// The final answer in the format of one API, with 4,000 of its 5,000 prompt tokens read from the cache.
fn cached_answer(kind: &str) -> Reply {
    let events = match kind {
        "anthropic" => json!([
            {"type": "message_start", "message": {"usage": {"input_tokens": 1000, "cache_read_input_tokens": 4000}}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": ANSWER}},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 10}},
            {"type": "message_stop"},
        ]),
        "openai" => json!([
            {"type": "response.output_text.delta", "output_index": 0, "delta": ANSWER},
            {"type": "response.completed", "response": {"status": "completed", "usage": {
                "input_tokens": 5000, "output_tokens": 10, "input_tokens_details": {"cached_tokens": 4000},
            }}},
        ]),
        "google" => json!([{
            "candidates": [{"content": {"parts": [{"text": ANSWER}]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 5000, "candidatesTokenCount": 10, "cachedContentTokenCount": 4000},
        }]),
        _ => json!([{
            "choices": [{"index": 0, "delta": {"content": ANSWER}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 5000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 4000}},
        }]),
    };
    let to_sse = |event: &Value| format!("data: {event}\n\n");
    Reply::raw(200, "text/event-stream", events.as_array().unwrap().iter().map(to_sse).collect::<String>())
}

/// Returns the levels of the tool call, the reasoning and the cache.
fn levels(report: &str) -> Vec<&str> {
    let is_check = |line: &&str| ["tool call", "reasoning", "cache "].iter().any(|area| line[8..].starts_with(area));
    report.lines().filter(is_check).map(|line| line[..8].trim()).collect()
}

#[test]
fn every_check_works_on_each_api_and_nothing_is_sent_of_the_project_or_stored() {
    for api in APIS {
        let machine = machine_with(api, vec![opening(), cached_answer(api.0)]);
        machine.write("AGENTS.md", "The plans are private.");
        let report = check(&machine, api).exits(0).stdout;
        assert_eq!(levels(&report), ["ok"; 3], "{report}");
        let bill = format!("2 requests to tried/{}, 10000 tokens in and 60 out; $0.0700", api.1);
        assert!(report.contains("4000 of 5000") && report.contains(&bill), "{report}");

        let [first, second] = &machine.model.requests()[..] else { panic!("{api:?} did not get two requests") };
        let replayed = if api.0 == "openai-compat" { "The product is 323." } else { Reply::SIGNATURE };
        assert!(second.raw_body.contains(replayed) && second.raw_body.contains("marigold"), "{api:?}");
        assert!(first.raw_body.split(' ').count() > 4096 && !first.raw_body.contains("marigold"));
        assert!(!second.raw_body.contains("private") && !second.raw_body.contains(machine.project.to_str().unwrap()));
        assert_eq!(second.raw_body.contains("block_binding"), api.0 == "anthropic", "extensions are used");
        assert!(machine.model.side_requests().is_empty() && !machine.project.join(".crush").exists());
    }
}

#[test]
fn no_request_is_sent_without_the_flag_or_without_trust() {
    let machine = Machine::new(Vec::new());
    machine.crush(&["doctor"]).exits(0);
    machine.crush(&["doctor", "-m", "one"]).exits(2).says("--live");
    assert!(machine.crush(&["doctor", "--live", "-m", "onne"]).exits(1).stdout.contains("broken  model"));
    machine.write("crush.json", json!({"mcp": {"db": {"command": "db"}}}).to_string());
    assert!(machine.crush(&["doctor", "--live"]).exits(1).stdout.contains("skipped model"));
    assert_eq!(machine.model.connections(), 0);
}

#[test]
fn what_the_default_model_does_not_have_is_no_failure() {
    let call = Reply::call("open_locker", json!({"number": 331})).usage(5000, 9);
    let machine = Machine::new(vec![call, Reply::text(ANSWER).usage(5020, 9)]);
    let report = machine.crush(&["doctor", "--live"]).exits(0).stdout;
    assert_eq!(levels(&report), ["ok", "n/a", "n/a"], "{report}");
    assert!(report.contains("chat/one") && report.contains("no price is known"), "{report}");
}

#[test]
fn each_failure_is_laid_to_its_check_with_a_fix() {
    let api = APIS[1];
    let hit = || cached_answer(api.0);
    let miss = || Reply::text(ANSWER).usage(5000, 9);
    let bad_key = Reply::error(401, &format!("no such key: {}", Machine::KEY));
    let bad_signature = Reply::error(400, "Invalid `signature` in `thinking` block");
    let real_tool = Reply::call("bash", json!({"command": "touch ran"}));
    for (script, expected, cause) in [
        (vec![bad_key], ["broken", "skipped", "skipped"], "rejected the API key (401): no such key"),
        (vec![opening(), bad_signature], ["skipped", "broken", "skipped"], "Invalid `signature`"),
        (vec![Reply::text("No.\x1b[2J"), hit()], ["broken", "n/a", "ok"], "called no tool"),
        (vec![real_tool, hit()], ["broken", "n/a", "ok"], "does not fit the tool: bash"),
        (vec![opening(), Reply::text("Empty.")], ["broken", "ok", "n/a"], "did not use its result"),
        (vec![opening(), miss(), miss()], ["ok", "ok", "broken"], "only 0 of 5000"),
    ] {
        let machine = machine_with(api, script);
        let report = check(&machine, api).exits(1).stdout;
        assert_eq!(levels(&report), expected, "{report}");
        assert!(report.contains(cause) && report.contains("fix: "), "{report}");
        assert!(!report.contains(Machine::KEY) && !report.contains('\x1b') && !machine.project.join("ran").exists());
    }
}

#[test]
fn a_window_that_is_smaller_than_configured_gets_smaller_requests() {
    let machine = machine_with(APIS[0], vec![opening(), Reply::text(ANSWER)]);
    machine.model.enforce_window(4096);
    let report = check(&machine, APIS[0]).exits(0).stdout;
    assert_eq!(levels(&report), ["ok", "ok", "n/a"], "{report}");
    assert!(report.contains("window is only 4096 tokens"), "{report}");
}
