//! Tests of the hooks for permission requests, failures, sub-agents and summaries, and of hooks in the background.

use serde_json::{Value, json};

use super::bash;
use crate::kit::{Machine, Reply};

/// Runs one turn with these `hooks`, in which the model gives `replies` and then an answer.
pub(super) fn run_with(hooks: Value, flags: &[&str], replies: impl IntoIterator<Item = Reply>) -> Machine {
    let machine = Machine::new(replies.into_iter().chain([Reply::text("Done.")]).collect());
    machine.configure(json!({"hooks": hooks}));
    machine.crush(&[&["run"], flags, &["go"]].concat()).exits(0);
    machine
}

/// A hook in Claude Code's form that adds each event to the file `log`.
pub(super) fn logger() -> Value {
    json!({"type": "command", "command": "cat >>log; echo >>log"})
}

/// A hook in Claude Code's form that gives this `answer`.
pub(super) fn says(answer: Value) -> Value {
    json!({"type": "command", "command": "echo", "args": [answer.to_string()]})
}

/// Reads a file that has a JSON value on each line.
pub(super) fn logged(machine: &Machine, file: &str) -> Vec<Value> {
    machine.read(file).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn decides(condition: &str, decision: Value) -> Value {
    let mut hook = says(json!({"hookSpecificOutput": {"decision": decision}}));
    hook["if"] = condition.into();
    hook
}

#[test]
fn a_permission_request_hook_answers_in_the_users_place_except_for_an_ask_rule() {
    let hooks = json!({"PermissionRequest": [
        logger(),
        decides("Bash(touch *)", json!({"behavior": "allow"})),
        decides("Bash(mkdir *)", json!({"behavior": "allow", "updatedInput": {"command": "mkdir rewritten"}})),
        decides("Bash(rm *)", json!({"behavior": "deny", "message": "Keep it."})),
    ]});
    let calls = ["echo free", "touch allowed", "mkdir written", "rm allowed", "touch asked"].map(bash);
    let machine = Machine::new(calls.into_iter().chain([Reply::text("Done.")]).collect());
    machine.configure(json!({"hooks": hooks, "permissions": {"ask": ["bash(touch asked)"]}}));
    machine.crush(&["run", "go"]);

    let exists = ["allowed", "rewritten", "written", "asked"].map(|name| machine.project.join(name).exists());
    assert_eq!(exists, [true, true, false, false]);
    assert!(machine.results()[3].ends_with("Keep it."), "{:?}", machine.results());
    assert_eq!(logged(&machine, "log")[0]["tool_input"]["command"], "touch allowed");
}

#[test]
fn a_failed_command_is_a_failure_to_claude_codes_hooks_and_a_result_to_ours() {
    let advice = says(json!({"hookSpecificOutput": {"additionalContext": "Read the log."}}));
    let hooks =
        json!({"PostToolUse": [logger(), {"command": "echo ran >>ours"}], "PostToolUseFailure": [logger(), advice]});
    let calls = [bash("echo broken; exit 3"), Reply::call("view", json!({"file_path": "missing"}))];
    let machine = run_with(hooks, &["-y"], calls);

    let log = logged(&machine, "log");
    assert_eq!(log.iter().map(|event| &event["hook_event_name"]).collect::<Vec<_>>(), ["PostToolUseFailure"; 2]);
    assert_eq!(log[0]["error"], "Exit code 3\nbroken");
    assert_eq!(machine.read("ours"), "ran\n");
    assert!(machine.results().iter().all(|result| result.ends_with("Read the log.")), "{:?}", machine.results());
}

#[test]
fn hooks_brief_a_sub_agent_and_send_it_back() {
    let once = "grep -q '\"stop_hook_active\":true' || { echo Cite a line. >&2; exit 2; }";
    let hooks = json!({
        "SubagentStart": [says(json!({"hookSpecificOutput": {"additionalContext": "Start in src."}}))],
        "PreToolUse": [{"matcher": "Glob", "hooks": [logger()]}],
        "SubagentStop": [{"matcher": "Explore", "hooks": [logger(), {"type": "command", "command": once}]}],
        "Stop": [logger()],
    });
    let replies = [
        Reply::call("agent", json!({"prompt": "look"})),
        Reply::call("glob", json!({"pattern": "*"})),
        Reply::text("Found."),
        Reply::text("Found in a:1."),
    ];
    let machine = run_with(hooks, &[], replies);

    let requests = machine.model.requests();
    assert!(requests[1].raw_body.contains("Start in src.") && requests[3].raw_body.contains("Cite a line."));
    assert_eq!(machine.results(), ["Found in a:1."]);
    let log = logged(&machine, "log");
    let types: Vec<_> = log.iter().map(|event| event["agent_type"].as_str()).collect();
    assert_eq!(types, [Some("Explore"), Some("Explore"), Some("Explore"), None]);
    assert!(log[0]["agent_id"].is_string() && log[0]["agent_id"] == log[1]["agent_id"]);
    assert!(
        log[1]["agent_transcript_path"].is_string() && log[1]["agent_transcript_path"] != log[1]["transcript_path"]
    );
}

#[test]
fn a_failed_turn_tells_the_kind_of_error() {
    let machine = Machine::new(vec![Reply::error(400, "No.")]);
    machine.configure(json!({"hooks": {"StopFailure": [logger()], "Stop": [logger()]}}));
    machine.crush(&["run", "go"]).exits(1);
    let log = logged(&machine, "log");
    assert!(log.len() == 1 && log[0]["error"] == "invalid_request", "{log:?}");
}

#[test]
fn a_hook_gets_the_summary() {
    let machine = Machine::new(vec![bash("echo hi").usage(99_000, 10), Reply::text("So far."), Reply::text("Done.")]);
    machine.model.set_side_reply(Reply::text("So far."));
    machine.configure(json!({"hooks": {"PostCompact": [{"matcher": "auto", "hooks": [logger()]}]}}));
    machine.crush(&["run", "go"]).exits(0);
    assert_eq!(logged(&machine, "log")[0]["compact_summary"], "So far.");
}

#[test]
fn an_async_hook_holds_nothing_up_and_the_model_is_told_later() {
    let late = "until [ -e started ]; do sleep 0.01; done; echo Tests fail. >&2; echo $$ >pid; exit 2";
    let hooks = json!({
        "UserPromptSubmit": [{"type": "command", "command": late, "async": true}],
        "Stop": [{"type": "command", "command": "touch stopped", "async": true}],
    });
    let wait = "touch started; until [ -s pid ] && ! kill -0 $(cat pid); do sleep 0.01; done 2>/dev/null";
    let machine = run_with(hooks, &["-y"], [bash(wait), bash("echo next"), bash("echo last")]);
    assert_eq!(machine.last_sent().matches("Tests fail.").count(), 1);
    assert!(machine.project.join("stopped").exists());
}

#[test]
fn a_slow_hooks_status_is_shown() {
    let machine = Machine::new(vec![Reply::text("Done.")]);
    let slow = json!({"type": "command", "command": "sleep 2", "statusMessage": "Linting"});
    machine.configure(json!({"hooks": {"Stop": [slow]}}));
    machine.crush(&["run", "go"]).exits(0).says("Linting");
}
