//! Tests of moving one session between providers, by the user's choice or by fallback.

use serde_json::{Value, json};

use crate::kit::{Machine, Reply, Request};

/// Each entry is a provider type and a model. Together they cover the different APIs that Crush speaks.
pub(crate) const APIS: [(&str, &str); 5] = [
    ("openai-compat", "qwen"),
    ("openai", "gpt-5"),
    ("anthropic", "claude"),
    ("bedrock", "claude-on-aws"),
    ("google", "gemini-3-pro"),
];
/// A PNG image of one pixel.
const PIXEL: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\
    \0\0\0\rIDATx\x9cc\xf8\xcf\xc0\xf0\x1f\0\x05\0\x01\xff\x89\x99=\x1d\0\0\0\0IEND\xaeB`\x82";

/// Returns a machine with one provider for each entry of `APIS`, named after its model.
pub(super) fn machine_with_every_api(options: Value) -> Machine {
    let machine = Machine::new(Vec::new());
    let mut providers = serde_json::Map::new();
    for (kind, id) in APIS {
        let model = json!({
            "id": id, "context_window": 100_000, "default_max_tokens": 4000, "supports_attachments": true,
            "can_reason": true, "reasoning_levels": ["low", "high"], "cost_per_1m_out": 1e6,
        });
        let key = format!("key-of-{id}");
        let provider = json!({"type": kind, "base_url": machine.model.origin(), "api_key": key, "models": [model]});
        providers.insert(id.to_owned(), provider);
    }
    machine.configure(json!({"providers": providers, "options": options}));
    machine
}

/// Returns the requests of a session that reasons, calls tools and views an image on the model `from`, and then
/// continues on the model `to`.
pub(crate) fn moved(from: &str, to: &str) -> Vec<Request> {
    let machine = machine_with_every_api(json!({}));
    machine.write("dot.png", PIXEL);
    let look = Reply::call("view", json!({"file_path": "dot.png"})).and_call("ls", "{}").reasoning("Let me look.");
    for reply in [look.clone(), Reply::text("A dot.").reasoning("So small."), look, Reply::text("Still a dot.")] {
        machine.model.push(reply);
    }
    machine.crush(&["run", "-m", from, "What is it?"]).exits(0);
    assert_eq!(machine.crush(&["run", "--continue", "-m", to, "Sure?"]).exits(0).stdout, "Still a dot.\n");
    machine.model.requests()
}

#[test]
fn a_session_moves_between_every_ordered_pair_of_apis() {
    for (_, from) in APIS {
        for (_, to) in APIS {
            if from == to {
                continue;
            }
            let Request { raw_body: sent, headers, .. } = moved(from, to).swap_remove(2);
            for kept in ["What is it?", "dot.png", "iVBORw0KGgo", "A dot.", "Sure?"] {
                assert!(sent.contains(kept), "{from} to {to} lost {kept}: {sent}");
            }
            assert!(!sent.contains(Reply::SIGNATURE), "{to} got a signature of {from}'s");
            assert!(headers.values().any(|value| value.ends_with(&format!("key-of-{to}"))));
            assert!(!headers.values().any(|value| value.ends_with(&format!("key-of-{from}"))));
        }
    }
}

#[test]
fn a_spent_quota_moves_the_session_to_the_next_fallback_that_works() {
    let machine = machine_with_every_api(json!({"fallback_models": ["gone/x", "qwen/qwen", "claude/claude", "gpt-5"]}));
    let out_of_credit = || Reply::error(402, "Insufficient credits");
    for reply in
        [out_of_credit(), out_of_credit(), Reply::call("ls", "{}").usage(9, 2), Reply::text("Done.").usage(9, 3)]
    {
        machine.model.push(reply);
    }
    let ran = machine.crush(&["run", "-m", "qwen", "Go"]).exits(0).says("The fallback gone/x cannot be used");
    assert_eq!(
        ran.says("Going on with gpt-5/gpt-5, since provider \"claude\" reports a spent quota").stdout,
        "Done.\n"
    );
    let paths: Vec<_> = machine.model.requests().into_iter().map(|request| request.path).collect();
    assert_eq!(paths, ["/chat/completions", "/v1/messages", "/responses", "/responses"]);
    let shown: Value = machine.crush(&["session", "last", "--json"]).stdout.parse().unwrap();
    assert_eq!((&shown["meta"]["cost"], &shown["messages"][1]["model"]), (&json!(5.0), &json!("gpt-5")));
}

#[test]
fn spent_retries_fall_back_without_doubling_text_and_a_bad_request_does_not() {
    let machine = machine_with_every_api(json!({"fallback_models": ["claude/claude"]}));
    for _ in 0..5 {
        machine.model.push(Reply::error(503, "Busy").header("retry-after", "0"));
    }
    machine.model.push(Reply::text("Half").then_cut());
    machine.model.push(Reply::text("Whole."));
    assert_eq!(machine.crush(&["run", "-m", "qwen", "Go"]).exits(0).says("Going on with").stdout, "Whole.\n");

    machine.model.push(Reply::error(400, "Unknown field"));
    machine.crush(&["run", "-m", "qwen", "Go"]).exits(1).says("Unknown field");
    assert_eq!(machine.model.requests().len(), 8);
}
