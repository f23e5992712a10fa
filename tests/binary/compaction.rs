//! Tests of sessions that outgrow the model's context window, so that old output is pruned or summarised.

use serde_json::{Value, json};

use super::undo::{turn, write};
use crate::kit::{Machine, Reply};

const TASK: &str = "Port the parser, and never touch vendor/.";

/// Returns a machine whose model is configured with a window of `claimed` tokens but accepts only `real` tokens.
fn machine_with_window(claimed: u64, real: usize) -> Machine {
    let machine = Machine::new(Vec::new());
    let model = json!({"id": "fitted", "context_window": claimed, "default_max_tokens": 2000});
    let provider = json!({"base_url": machine.model.url(), "api_key": Machine::KEY, "models": [model]});
    machine.configure(
        json!({"providers": {"sized": provider}, "models": {"large": {"provider": "sized", "model": "fitted"}}}),
    );
    machine.model.enforce_window(real);
    machine.write("long.txt", (0..2100).map(|n| format!("line{n} {}\n", "word ".repeat(10))).collect::<String>());
    machine
}

fn view_lines(offset: usize, lines: usize) -> Reply {
    Reply::call("view", json!({"file_path": "long.txt", "offset": offset, "limit": lines}))
}

#[test]
fn two_thousand_steps_fit_in_a_small_window() {
    let machine = machine_with_window(32_000, 32_000);
    let plan = Reply::call("todos", json!({"todos": [{"content": "Keep the grammar", "status": "pending"}]}));
    let steps = (2..1999).map(|n| view_lines(n, if n % 50 == 0 { 90 } else { 12 }));
    turn(&machine, TASK, [plan, write("src/parser.rs", "new")].into_iter().chain(steps));

    assert_eq!((machine.model.requests().len(), machine.model.overflows()), (2000, 0));
    let last = machine.last_sent();
    assert!([TASK, "Keep the grammar", "- src/parser.rs", "line1998"].iter().all(|kept| last.contains(kept)), "{last}");
}

#[test]
fn old_output_is_pruned_and_can_be_recalled_in_a_later_process() {
    let machine = machine_with_window(32_000, 32_000);
    turn(&machine, TASK, (0..12).map(|n| view_lines(n * 100, 100)));
    let results = machine.results();
    assert!(results[0].contains(r#"recall {"message":2}"#) && results[11].contains("line1100"));
    assert_eq!(machine.model.side_requests().len(), 1, "only the title was asked for");

    let recall = |input: Value| Reply::call("recall", input);
    turn(&machine, "same", []);
    assert_eq!(machine.results(), results, "the cache should hold");
    turn(&machine, "again", [recall(json!({"message": 2})), recall(json!({"query": "line150"}))]);
    let later = machine.results();
    assert!(later[12].contains("line99 ") && later[13].starts_with("This session, message 4"), "{}", later[13]);
}

#[test]
fn the_real_window_is_learned_once() {
    let machine = machine_with_window(200_000, 20_000);
    let stderr = turn(&machine, TASK, (0..20).map(|n| view_lines(n * 100, 100)));
    assert!(stderr.contains("takes only about 20000 tokens"), "{stderr}");
    turn(&machine, "more", (0..20).map(|n| view_lines(n * 100 + 1, 100)));
    assert_eq!(machine.model.overflows(), 1);
}

#[test]
fn the_user_compacts_with_a_focus_and_sees_the_context() {
    let machine = machine_with_window(32_000, 32_000);
    turn(&machine, TASK, [view_lines(0, 100)]);
    turn(&machine, "and the lexer", []);
    let session = |args: &[&str]| machine.crush(&[&["session"], args].concat());
    let context = |ran: crate::kit::Ran| serde_json::from_str::<Value>(&ran.exits(0).stdout).unwrap();
    let before = context(session(&["context", "--json"]));
    assert!(before["window"] == 32_000 && before["parts"].to_string().contains("Output of view"));

    let after = context(session(&["compact", "--focus", "error handling", "--json"]));
    assert!(machine.model.side_requests().pop().unwrap().raw_body.contains("dwell on this: error handling"));
    assert!(after["used"].as_u64() < before["used"].as_u64() && after["parts"].to_string().contains("Summary"));
    session(&["compact"]).exits(1).says("nothing new to summarise");
    turn(&machine, "go on", []);
    let sent = machine.last_sent();
    assert!(sent.contains(TASK) && sent.contains("Did and the lexer.") && !sent.contains("line50"), "{sent}");

    session(&["undo", "--to", "2"]).exits(0);
    turn(&machine, "instead", []);
    assert!(machine.last_sent().contains("line50"), "the summary went with its turn");
}

#[test]
fn the_results_of_parallel_calls_fit_in_the_window_together() {
    let machine = machine_with_window(32_000, 32_000);
    let mut parallel_views = view_lines(0, 250);
    for n in 1..7 {
        parallel_views =
            parallel_views.and_call("view", json!({"file_path": "long.txt", "offset": n * 250, "limit": 250}));
    }
    turn(&machine, TASK, [parallel_views]);
    assert!(machine.results().len() == 7 && machine.results()[6].contains("line1500"));
}

#[test]
fn a_request_that_is_too_large_in_bytes_does_not_shrink_the_window() {
    let machine = machine_with_window(200_000, 200_000);
    let stderr = turn(&machine, TASK, [view_lines(0, 900), Reply::error(413, "Request Entity Too Large")]);
    assert!(!stderr.contains("takes only") && machine.last_sent().contains(TASK), "{stderr}");
}

#[test]
fn a_summary_that_a_hook_blocks_is_not_reported_as_done() {
    let machine = Machine::new(vec![Reply::text("Hello.")]);
    machine.configure(json!({"hooks": {"PreCompact": [{"command": "echo not now >&2; exit 2"}]}}));
    machine.crush(&["run", "hi"]).exits(0);
    machine.crush(&["session", "compact"]).exits(0).says("Not summarised");
}
