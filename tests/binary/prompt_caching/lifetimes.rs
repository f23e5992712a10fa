//! Tests of the cache lifetime that requests ask for, and of its price.

use diesel::connection::{Connection, SimpleConnection};
use serde_json::{Value, json};

use super::strict_machine;
use crate::kit::{Machine, Reply};

const OPUS: &str = "opus/claude-opus-5-6";

/// Runs a turn of one request, and returns that request's body.
fn turn(machine: &Machine, model: &str) -> Value {
    let session = if machine.model.requests().is_empty() { "--quiet" } else { "--continue" };
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", session, "-m", model, "go"]).exits(0);
    machine.model.requests().pop().unwrap().body
}

/// Moves every message so far into the past.
fn pause(machine: &Machine, minutes: u32) {
    let database = machine.project.join(".crush/crush.db");
    let mut connection = diesel::SqliteConnection::establish(database.to_str().unwrap()).unwrap();
    connection.batch_execute(&format!("UPDATE messages SET created_at = created_at - {}", minutes * 60)).unwrap();
}

#[test]
fn auto_buys_the_long_lifetime_once_a_pause_has_outlasted_the_short_one() {
    let machine = strict_machine(100_000);
    let lifetime = || turn(&machine, OPUS)["system"][0]["cache_control"]["ttl"].clone();
    assert_eq!([lifetime(), lifetime()], [Value::Null, Value::Null]);
    pause(&machine, 20);
    assert_eq!(lifetime(), "1h");
    machine.configure(json!({"options": {"cache_ttl": "short"}}));
    assert_eq!(lifetime(), Value::Null);
}

#[test]
fn the_setting_reaches_each_vendor_in_its_own_words() {
    let machine = strict_machine(100_000);
    machine.write("../home/.config/crush/crushrc", "option cache-ttl long\n");
    assert_eq!(turn(&machine, "gpt6/gpt-6.3-astra")["prompt_cache_options"], json!({"ttl": "12h"}));
    assert_eq!(turn(&machine, "gpt5/gpt-5.2").get("prompt_cache_options"), None);
    assert_eq!(turn(&machine, OPUS).to_string().matches(r#""ttl":"1h""#).count(), 4);
}

#[test]
fn a_summary_thinks_little_and_writes_no_cache() {
    let machine = strict_machine(100_000);
    assert_eq!(turn(&machine, "gpt6/gpt-6.3-astra")["reasoning"]["effort"], "high");
    machine.crush(&["session", "compact"]).exits(0);
    let summary = machine.model.side_requests().pop().unwrap().body;
    assert_eq!([&summary["reasoning"]["effort"], &summary["prompt_cache_options"]["mode"]], ["low", "explicit"]);
}

#[test]
fn tokens_written_for_an_hour_cost_twice_the_input_price() {
    let usage = json!({
        "input_tokens": 0, "cache_creation_input_tokens": 30_000, "output_tokens": 0,
        "cache_creation": {"ephemeral_1h_input_tokens": 20_000, "ephemeral_5m_input_tokens": 10_000},
    });
    let content = json!([{"type": "text", "text": "Done."}]);
    let machine = strict_machine(100_000);
    machine
        .model
        .push(Reply::json(json!({"type": "message", "content": content, "stop_reason": "end_turn", "usage": usage})));
    machine.crush(&["run", "-m", OPUS, "go"]).exits(0);
    let shown: Value = machine.crush(&["session", "last", "--json"]).stdout.parse().unwrap();
    assert_eq!(shown["meta"]["cost"], 0.21);
}
