//! Tests that a call in another agent's form runs as ours would, under the same rules and hooks.

use serde_json::{Value, json};

use super::new_machine;
use crate::kit::Reply;

#[test]
fn a_repaired_call_runs_where_it_says_and_is_sent_back_as_it_was_written() {
    let written = json!({"command": "rm out.txt", "cwd": "web"});
    let machine = new_machine(vec![Reply::call("Bash", written.clone()), Reply::text("Done.")]);
    machine.write("out.txt", "root");
    machine.write("web/out.txt", "web");
    machine.configure(json!({"hooks": {"PreToolUse": [{"matcher": "^bash$", "command": "cat > ../hook.json"}]}}));
    machine.crush(&["run", "-y", "go"]).exits(0);
    assert_eq!([machine.read("out.txt"), machine.read("web/out.txt")], ["root", ""]);

    let seen: Value = machine.read("../hook.json").parse().unwrap();
    assert_eq!(seen["tool_input"], json!({"command": "rm out.txt", "working_dir": "web"}));
    let sent_back = &machine.model.requests()[1].body["messages"][2]["tool_calls"][0]["function"];
    assert_eq!(*sent_back, json!({"name": "Bash", "arguments": written.to_string()}));
}

#[test]
fn deny_rules_see_the_repaired_call() {
    let twice = json!({"cmd": "rm kept"}).to_string();
    let calls = Reply::call(" bash", Value::from(twice)).and_call("Read", json!({"path": "kept"}));
    let machine = new_machine(vec![calls, Reply::text("Refused.")]);
    machine.write("kept", "hunter2");
    machine.crush(&["run", "-y", "--deny", "bash(rm *)", "--deny", "view(kept)", "go"]).exits(0);
    assert_eq!(
        machine.results(),
        ["Refused by the user's deny rule bash(rm *).", "Refused by the user's deny rule view(kept)."]
    );
}

#[test]
fn no_argument_is_dropped_in_silence_and_an_error_says_how_to_call() {
    let calls = Reply::call("write", json!({"file_path": "a", "content": "new", "append": true}))
        .and_call("view", json!({"file_path": "a", "encoding": "latin1"}))
        .and_call("write", json!({"file_path": "a"}));
    let machine = new_machine(vec![calls, Reply::text("Done.")]);
    machine.write("a", "old");
    machine.crush(&["run", "-y", "go"]).exits(0);
    let results = machine.results();
    let usage = "Call write with {file_path: string, content: string}";
    assert_eq!(results[0], format!("Nothing was run, since write does not take: append. {usage}"));
    assert!(results[1].contains("old") && results[1].contains("view does not take it: encoding"), "{results:?}");
    assert!(results[2].contains("missing field `content`") && results[2].ends_with(usage), "{results:?}");
    assert_eq!(machine.read("a"), "old");
}

#[test]
fn a_patch_in_a_heredoc_is_applied_as_an_edit() {
    let command = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.txt\n+$HOME\n*** End Patch\nEOF";
    let call = Reply::call("bash", json!({"command": command, "workdir": "web"}));
    let machine = new_machine(vec![call, Reply::text("Done.")]);
    machine.crush(&["run", "--allow", "edit", "go"]).exits(0);
    assert_eq!(machine.read("web/a.txt"), "$HOME\n");
}
