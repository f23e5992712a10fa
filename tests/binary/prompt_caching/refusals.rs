//! Tests of what follows when a provider refuses a request or a reply, or a reply is unfinished.

use serde_json::{Value, json};

use super::{extends, look_around, strict_machine};
use crate::binary::undo::write;
use crate::kit::{Machine, ModelServer, Reply};

const OPUS: &str = "opus/claude-opus-5-6";

/// A whole reply of the Messages API.
fn message(content: Value, stop_reason: &str, stop_details: Value) -> Reply {
    Reply::json(
        json!({"type": "message", "content": content, "stop_reason": stop_reason, "stop_details": stop_details}),
    )
}

#[test]
fn the_mock_refuses_an_edit_before_thinking_and_blocks_out_of_order() {
    let machine = strict_machine(100_000);
    machine.model.push(look_around());
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "-m", OPUS, "go"]).exits(0);
    let sent = machine.model.requests().pop().unwrap().body;
    assert_eq!(sent["thinking"]["block_binding"]["prefix_mismatch_behavior"], "drop_block");

    let mut edited = sent.clone();
    edited["system"][0]["text"] = "Another prompt.".into();
    let mut reordered = sent;
    reordered["messages"][1]["content"].as_array_mut().unwrap().swap(1, 2);
    for mut body in [edited, reordered] {
        body["thinking"] = json!({"type": "adaptive"});
        machine.model.post("/v1/messages", &body);
    }
    let refusals = machine.model.refusals();
    assert!(refusals[0].contains("different conversation") && refusals[1].contains("in their order"), "{refusals:?}");
}

#[test]
fn what_a_provider_has_refused_stays_out_after_a_restart() {
    for (error, left_out) in [
        ("messages.1.content.0: Invalid `signature` in `thinking` block", "signature-0"),
        ("tools.0.custom.eager_input_streaming: Extra inputs are not permitted", "eager_input_streaming"),
        ("tools.3.custom.input_schema: JSON schema is invalid", r#""name":"fetch""#),
    ] {
        let machine = strict_machine(100_000);
        for reply in [look_around(), Reply::error(400, error), Reply::text("Done."), Reply::text("Again.")] {
            machine.model.push(reply);
        }
        machine.crush(&["run", "-m", OPUS, "go"]).exits(0).says("going on without it");
        assert!(!machine.crush(&["run", "--continue", "more"]).exits(0).stderr.contains("refused"));

        let requests = machine.model.requests();
        assert!(requests[1].raw_body.contains(left_out) && !requests[3].raw_body.contains(left_out), "{error}");
        assert!(extends(&requests[2], &requests[3]) && machine.model.refusals().is_empty(), "{error}");
    }
}

#[test]
fn a_refused_reply_runs_no_call_gives_its_reason_and_is_not_sent_back() {
    let call = json!({"type": "tool_use", "id": "c", "name": "write", "input": {"file_path": "a", "content": "x"}});
    let details = json!({"type": "refusal", "category": "cyber", "explanation": "It may be malware."});
    let machine = strict_machine(100_000);
    machine.configure(json!({"options": {"fallback_models": ["neon/gemini-4-neon"]}}));
    machine.model.push(message(json!([{"type": "text", "text": "Half a payload"}, call]), "refusal", details));
    let ran = machine.crush(&["run", "--yolo", "-m", OPUS, "go"]).exits(1);
    ran.says("It may be malware. (cyber)").says("your fallback model neon/gemini-4-neon");
    assert!(!machine.project.join("a").exists());

    machine.model.push(Reply::text("Fine."));
    machine.crush(&["run", "--continue", "something else"]).exits(0);
    let requests = machine.model.requests();
    assert!(extends(&requests[0], &requests[1]) && !requests[1].raw_body.contains("payload"));
}

#[test]
fn a_reply_that_runs_into_the_end_of_the_window_starts_a_summary() {
    let machine = strict_machine(100_000);
    let cut = message(json!([{"type": "text", "text": "Half"}]), "model_context_window_exceeded", Value::Null);
    for reply in [look_around(), cut, Reply::text("Whole.")] {
        machine.model.push(reply);
    }
    assert!(machine.crush(&["run", "-m", OPUS, "go"]).exits(0).stdout.ends_with("Whole.\n"));
    assert!(machine.last_sent().contains(ModelServer::SIDE_TEXT));
    assert_eq!(machine.model.refusals(), [""; 0]);
}

#[test]
fn an_empty_reply_in_the_middle_of_the_work_is_asked_for_again() {
    let first = Reply::text("First of two files.").and_call("write", json!({"file_path": "a", "content": "1"}));
    let machine = Machine::new(vec![first, Reply::text(""), write("b", "2"), Reply::text(""), Reply::text("")]);
    machine.crush(&["run", "--yolo", "go"]).exits(0);
    assert_eq!((machine.read("b").as_str(), machine.model.requests().len()), ("2", 5));
}

#[test]
fn a_summary_that_is_cut_off_never_replaces_the_conversation() {
    let machine = Machine::new(vec![Reply::text("An answer to keep."), Reply::text("Next.")]);
    machine.crush(&["run", "go"]).exits(0);
    machine.model.set_side_reply(Reply::text("A stump of a summ").out_of_tokens());
    machine.crush(&["session", "compact"]).exits(1).says("the summary was cut off");
    assert!(machine.model.side_requests().pop().unwrap().raw_body.contains("Use at most"));

    machine.crush(&["run", "--continue", "more"]).exits(0);
    assert!(machine.last_sent().contains("An answer to keep.") && !machine.last_sent().contains("stump"));
}

#[test]
fn a_stream_that_broke_off_without_counts_is_on_the_bill() {
    let machine = Machine::new(vec![Reply::text("Half").then_cut(), Reply::text("Whole.").usage(9, 1)]);
    machine.crush(&["run", "go"]).exits(0);
    let bill: Value = machine.crush(&["session", "cost", "--json"]).stdout.parse().unwrap();
    let first = &bill["requests"][0];
    assert_eq!((&first["purpose"], &first["input_tokens"]), (&json!("failed_attempt"), &Value::Null));
}

#[test]
fn short_runs_in_a_filling_context_do_not_each_begin_a_summary() {
    let machine = Machine::new(Vec::new());
    machine.model.set_side_reply(Reply::text("Too late.").held());
    for session in ["--quiet", "--continue", "--continue"] {
        machine.model.push(Reply::call("ls", "{}").usage(70_000, 1));
        machine.model.push(Reply::text("Done.").usage(70_000, 1));
        machine.crush(&["run", "--yolo", session, "go"]).exits(0);
    }
    let bill: Value = machine.crush(&["session", "cost", "--json"]).stdout.parse().unwrap();
    assert_eq!(bill["requests"].as_array().unwrap().iter().filter(|row| row["purpose"] == "summary").count(), 1);
}
