//! Tests of `verify_command`, the `apply_patch` tool, and edits whose old text nearly matches.

use serde_json::json;

use super::{bash, new_machine};
use crate::binary::undo::write;
use crate::kit::{Machine, Reply};

/// Returns a machine whose check passes once the file `a` contains "good". Each check adds a line to `../runs`.
fn machine_with_verify_command(script: Vec<Reply>) -> Machine {
    let machine = new_machine(script);
    let check = "echo run >> ../runs; grep -q good a || { echo a is $(cat a); exit 1; }";
    machine.configure(json!({"options": {"verify_command": check}}));
    machine
}

fn patch(body: &str) -> Reply {
    Reply::call("apply_patch", json!({"input": format!("*** Begin Patch\n{body}\n*** End Patch")}))
}

#[test]
fn a_failed_check_goes_back_to_the_model_and_a_turn_without_changes_has_none() {
    let machine = machine_with_verify_command(vec![
        write("a", "bad"),
        Reply::text("Done?"),
        bash("echo good > a"),
        Reply::text("Done."),
    ]);
    machine.crush(&["run", "-y", "go"]).exits(0).says("• check");
    assert!(machine.last_sent().contains("a is bad"));
    for reply in [bash("cat a"), Reply::text("Read.")] {
        machine.model.push(reply);
    }
    machine.crush(&["run", "-Cy", "look"]).exits(0);
    assert_eq!(machine.read("../runs"), "run\nrun\n");
}

#[test]
fn a_check_that_keeps_failing_stops_the_turn() {
    let machine = machine_with_verify_command([vec![write("a", "bad")], vec![Reply::text("Done."); 9]].concat());
    machine.crush(&["run", "-y", "go"]).exits(3).says("still fails after 3 repairs");
    assert_eq!(machine.read("../runs").lines().count(), 4);
}

#[test]
fn only_gpt_models_are_told_of_apply_patch() {
    let machine = new_machine(vec![Reply::text("Hello."); 2]);
    machine.configure(json!({"providers": {"chat": {"models": [{"id": "gpt-5"}]}}}));
    for (model, is_offered) in [("chat/one", false), ("chat/gpt-5", true)] {
        machine.crush(&["run", "-m", model, "go"]).exits(0);
        assert_eq!(machine.model.requests().pop().unwrap().tool_names().contains(&"apply_patch".into()), is_offered);
    }
}

#[test]
fn rules_hooks_and_checkpoints_see_each_file_of_a_patch() {
    let change = "*** Update File: src/a\n*** Move to: src/b\n@@\n one\n-two\n+three\n*** Delete File: src/c";
    let patch_adding = |path: &str| patch(&format!("{change}\n*** Add File: {path}\n+new"));
    let machine = new_machine(vec![
        patch_adding("src/denied"),
        patch_adding("src/hooked"),
        patch_adding("top"),
        patch_adding("src/d"),
        Reply::text("Done."),
    ]);
    machine.write("src/a", "one\r\ntwo\r\n");
    machine.write("src/c", "");
    let guard = json!({"matcher": "^edit$", "command": "case $CRUSH_TOOL_INPUT_FILE_PATH in *hooked) exit 2; esac"});
    machine.configure(json!({"hooks": {"PreToolUse": [guard]}}));
    let before = crate::kit::files_in(&machine.project);
    machine.crush(&["run", "--allow", "edit(src/**)", "--deny", "edit(src/denied)", "go"]).exits(3);
    let after: Vec<_> = crate::kit::files_in(&machine.project).into_keys().collect();
    assert_eq!(after, ["src", "src/b", "src/d"].map(std::path::PathBuf::from), "{:#?}", machine.results());
    assert_eq!(machine.read("src/b"), "one\r\nthree\r\n");
    machine.crush(&["session", "undo"]).exits(0);
    assert_eq!(crate::kit::files_in(&machine.project), before);
}

#[test]
fn a_near_miss_is_answered_with_the_closest_text() {
    let edit = json!({"file_path": "a", "old_string": "let total = price * count;", "new_string": ""});
    let hunk = patch("*** Update File: a\n@@\n-let total = price * count;\n+x");
    let view = Reply::call("view", json!({"file_path": "a"}));
    let machine = new_machine(vec![view, Reply::call("edit", edit), hunk, Reply::text("Done.")]);
    machine.write("a", "fn main() {\nlet total = price * amount;\n}\n");
    machine.crush(&["run", "-y", "go"]).exits(0);
    assert!(
        machine.results()[1..].iter().all(|result| result.contains("let total = price * amount;")),
        "{:#?}",
        machine.results()
    );
}
