//! Tests of permission prompts, deny rules and project trust in `crush run`.

use serde_json::json;

use super::{bash, broken_project, new_machine};
use crate::kit::{Ran, Reply, Terminal};

#[test]
fn without_a_terminal_a_call_that_would_ask_is_refused() {
    let machine = broken_project();
    machine.crush(&["run", "-q", "fix it"]).exits(3).says("--allow 'edit(**)'").says("--allow 'bash(sh test.sh)'");
    assert_eq!(machine.read("greet.sh"), "echo helo\n");
    assert!(machine.results()[1].contains("needs approval"));

    let machine = broken_project();
    machine.configure(json!({"options": {"run_approval": "all"}}));
    machine.crush(&["run", "fix it"]).exits(0);
    assert_eq!(machine.read("greet.sh"), "echo hello\n");
}

#[test]
fn on_a_terminal_it_asks_and_remembers_always() {
    let machine = broken_project();
    let mut terminal = Terminal::start(&machine, &["run", "fix it"]);
    terminal.shows("-echo helo\n+echo hello").shows("Your answer").press("a\r");
    terminal.shows("(bash(sh test.sh))").press("p\r").shows("Fixed the").exits(0);

    machine.model.push(bash("sh test.sh"));
    machine.model.push(Reply::text("Still fine."));
    machine.crush(&["run", "check"]).exits(0);
    assert_eq!(machine.results(), ["PASSED"]);

    // A new project at the same path does not inherit the rule.
    std::fs::remove_dir_all(&machine.project).unwrap();
    machine.write("test.sh", "touch ran");
    machine.model.push(bash("sh test.sh"));
    machine.model.push(Reply::text("Refused."));
    machine.crush(&["run", "check"]).exits(3);
    assert!(!machine.project.join("ran").exists());
}

#[test]
fn a_refusal_ends_the_turn_unless_it_has_a_message() {
    let machine =
        new_machine(vec![bash("touch a"), bash("touch b").and_call("write", json!({"file_path": "c", "content": ""}))]);
    let mut terminal = Terminal::start(&machine, &["run", "go"]);
    terminal.shows("Your answer").press("m\r").shows("Message for the model").press("use b\r");
    terminal.shows("(bash(touch b))").press("d\r").exits(3);
    assert!(machine.results()[0].ends_with("use b"));
    assert!(["a", "b", "c"].iter().all(|name| !machine.project.join(name).exists()));
}

#[test]
fn deny_rules_hold_under_yolo_and_leave_the_exit_status_alone() {
    let calls = bash("touch a && git clean -fd")
        .and_call("write", json!({"file_path": "b", "content": ""}))
        .and_call("grep", json!({"pattern": "token"}));
    let machine = new_machine(vec![calls, Reply::text("Done.")]);
    machine.write("secret/key", "token");
    machine
        .crush(&["run", "-y", "--deny", "bash(git clean *)", "--deny", "write", "--deny", "view(secret/**)", "go"])
        .exits(0);

    let results = machine.results();
    assert!(
        results[0].contains("bash(git clean *)") && results[1].contains("disabled") && !results[2].contains("secret")
    );
    assert!(!machine.project.join("a").exists() && !machine.project.join("b").exists());
    assert!(!machine.model.requests()[0].body["tools"].to_string().contains("\"name\":\"write\""));
}

#[test]
fn a_write_through_a_link_is_checked_against_its_target() {
    let machine =
        new_machine(vec![Reply::call("write", json!({"file_path": "out/x", "content": "x"})), Reply::text("No.")]);
    std::os::unix::fs::symlink(&machine.home, machine.project.join("out")).unwrap();
    machine.crush(&["run", "--allow", "write", "go"]).exits(3).says("writes outside the workspace");
    assert!(!machine.home.join("x").exists());
}

#[test]
fn project_config_waits_for_trust() {
    let machine = new_machine(vec![Reply::text("Hi."); 2]);
    machine.write("crush.json", r#"{"env": {"A": "$(touch ran)"}}"#);
    machine.crush(&["run", "--yolo", "hi"]).exits(1).says("project/crush.json sets env").says("crush trust");
    assert!(!machine.project.join("ran").exists());

    assert!(machine.crush(&["trust"]).exits(0).stdout.contains("$(touch ran)"));
    machine.crush(&["run", "hi"]).exits(0);
    machine.crush(&["trust", "--revoke"]).exits(0);
    machine.crush(&["run", "hi"]).exits(1);
    Ran::of(machine.command(&["run", "hi"]).env("CRUSH_TRUST_PROJECT", "1").spawn().unwrap()).exits(0);
}

#[test]
fn a_run_goes_on_without_an_untrusted_dotenv_and_says_so_once() {
    let machine =
        new_machine(vec![bash("echo [$MODE]"), Reply::text("Done."), bash("echo [$MODE]"), Reply::text("Done.")]);
    machine.write(".env", "MODE=test\n");
    machine.configure(json!({"env": {"MODE": "$MODE"}}));
    assert_eq!(machine.crush(&["run", "-y", "-m", "one", "go"]).exits(0).stderr.matches(".env").count(), 1);
    assert_eq!(machine.results(), ["[]"]);
    machine.crush(&["trust"]).exits(0);
    machine.crush(&["run", "-y", "go"]).exits(0);
    assert_eq!(machine.results(), ["[test]"]);
}

#[test]
fn each_version_that_was_trusted_stays_trusted_until_trust_is_revoked() {
    let machine = new_machine(Vec::new());
    let switch_to = |version: &str| machine.write("crush.json", json!({"env": {"BRANCH": version}}).to_string());
    for version in ["main", "feature"] {
        switch_to(version);
        machine.crush(&["trust"]).exits(0);
    }
    for (version, status) in [("main", 0), ("feature", 0), ("other", 1)] {
        switch_to(version);
        machine.crush(&["config"]).exits(status);
    }
    machine.crush(&["trust", "--revoke"]).exits(0);
    machine.crush(&["trust"]).exits(0);
    switch_to("main");
    machine.crush(&["config"]).exits(1);
}

#[test]
fn a_turn_that_breaks_the_config_or_adds_a_hook_can_be_undone() {
    for config in [r#"{"options":"#, r#"{"hooks": {"SessionStart": [{"command": "touch ran"}]}}"#] {
        let machine = new_machine(vec![bash(&format!("echo '{config}' > crush.json")), Reply::text("Done.")]);
        machine.crush(&["run", "-y", "go"]).exits(0);
        machine.crush(&["session", "undo"]).exits(0).says("going on without the project's config");
        assert!(!machine.project.join("crush.json").exists() && !machine.project.join("ran").exists());
    }

    let machine = new_machine(Vec::new());
    machine.write("crush.json", r#"{"options": {"data_directory": "elsewhere"}}"#);
    machine.crush(&["session", "undo"]).exits(1).says("crush trust");
}
