//! Tests of `crush session cost` and `/cost`.

use serde_json::{Value, json};

use super::new_machine;
use crate::kit::{Machine, Reply, Terminal};

/// Returns a reply in the Chat Completions API, whose provider read `cached` of the prompt's tokens from its cache.
fn answer(prompt: u64, cached: u64) -> Reply {
    let usage =
        json!({"prompt_tokens": prompt, "completion_tokens": 0, "prompt_tokens_details": {"cached_tokens": cached}});
    let choice = json!({"index": 0, "delta": {"content": "Noted."}, "finish_reason": "stop"});
    let chunk = json!({"choices": [choice], "usage": usage});
    Reply::raw(200, "text/event-stream", format!("data: {chunk}\n\ndata: [DONE]\n\n"))
}

/// Returns a machine on whose models 10,000 tokens cost $1.25, or $0.25 from the cache. Titles fail, and so are free.
fn priced_machine(script: Vec<Reply>) -> Machine {
    let machine = new_machine(script);
    let model = |id| json!({"id": id, "context_window": 200_000, "cost_per_1m_in": 125, "cost_per_1m_out_cached": 25});
    let priced = json!({"base_url": machine.model.url(), "api_key": "k", "models": [model("m"), model("n")]});
    let large = json!({"provider": "priced", "model": "m"});
    machine.configure(json!({"providers": {"priced": priced}, "models": {"large": large}}));
    machine.model.set_side_reply(Reply::error(400, "no title"));
    machine
}

fn bill(machine: &Machine, more: &[&str]) -> Value {
    machine.crush(&[&["session", "cost", "--json"], more].concat()).exits(0).stdout.parse().unwrap()
}

/// Returns one field of each request.
fn each(bill: &Value, key: &str) -> Value {
    bill["requests"].as_array().unwrap().iter().map(|request| request[key].clone()).collect()
}

#[test]
fn each_miss_has_its_cause_and_price_and_no_provider_is_needed_to_see_them() {
    let counts = [(10_000, 0), (20_000, 10_000), (20_000, 10_000), (30_000, 0), (40_000, 0)];
    let machine = priced_machine(counts.map(|(prompt, cached)| answer(prompt, cached)).into());
    machine.crush(&["session", "cost"]).exits(1).says("no sessions found");
    machine.crush(&["run", "one"]).exits(0);
    machine.crush(&["run", "-C", "two"]).exits(0);
    machine.crush(&["session", "undo"]).exits(0);
    machine.crush(&["run", "-C", "three"]).exits(0);
    machine.crush(&["run", "-C", "four"]).exits(0);
    machine.crush(&["run", "-C", "-m", "priced/n", "five"]).exits(0);
    machine.configure(json!({}));
    machine.write("../home/.config/crush/crush.json", "{}");

    let bill = bill(&machine, &[]);
    assert_eq!(each(&bill, "cost"), json!([1.25, 1.5, 1.5, 3.75, 5.0]));
    assert_eq!(each(&bill, "prefix_break"), json!([null, null, "undo", null, "model_change"]));
    let unknown = json!({"cause": "unknown", "tokens": 20_000, "cost": 2.0});
    let switch = json!({"cause": "model_change", "tokens": 30_000, "cost": 3.0});
    assert_eq!(each(&bill, "miss"), json!([null, null, null, unknown, switch]));
    assert_eq!(json!([bill["cost"], bill["unrecorded_cost"], bill["cache_read_tokens"]]), json!([13.0, 0.0, 20_000]));

    let text = machine.crush(&["session", "cost"]).exits(0).stdout;
    assert!(text.contains("16.7% hit rate") && text.contains("$3.0000  the model changed (#5)"), "{text}");
}

#[test]
fn the_bill_holds_sub_agents_and_goes_with_a_copy_but_not_with_a_fork() {
    let delegate = Reply::call("agent", json!({"prompt": "Look"})).usage(10_000, 0);
    let machine = priced_machine(vec![delegate, answer(2000, 0), answer(20_000, 10_000)]);
    machine.crush(&["run", "go"]).exits(0);
    let original = bill(&machine, &[]);
    assert_eq!(each(&original, "cost"), json!([1.25, 0.25, 1.5]));
    assert_eq!(each(&original, "prefix_break"), json!([null, null, null]));
    let subagent = original["requests"][1]["subagent"].as_str().unwrap();
    assert_eq!(each(&bill(&machine, &[subagent]), "cost"), json!([0.25]));

    machine.crush(&["session", "copy", "--to", "sqlite:../copy"]).exits(0);
    assert_eq!(bill(&machine, &["--data-dir", "../copy"]), original);

    machine.crush(&["session", "fork"]).exits(0);
    let fork = bill(&machine, &[]);
    assert_eq!(json!([fork["cost"], fork["requests"]]), json!([0.0, []]));
}

#[test]
fn the_interface_shows_the_bill() {
    let machine = priced_machine(vec![answer(10_000, 1000), answer(20_000, 0)]);
    machine.crush(&["run", "one"]).exits(0);
    machine.crush(&["run", "-C", "two"]).exits(0);
    let mut terminal = Terminal::start(&machine, &["--continue"]);
    terminal.shows("Noted.").press("/").shows("Commands").press("cost").press_after_a_pause("\r");
    terminal.shows("$3.6500").shows("missed 10,000 tokens for $1.0000");
}
