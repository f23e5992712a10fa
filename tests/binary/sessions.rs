//! Tests of continuing a stored session in a later run.

use std::fs;

use serde_json::{Value, json};

use super::new_machine;
use crate::kit::{Ran, Reply, test_data};

#[test]
fn a_session_moves_between_apis_and_keeps_its_context_and_model() {
    let first = Reply::call("ls", "{}").reasoning("private thought");
    let machine =
        new_machine(vec![first, Reply::text("First answer"), Reply::text("Second answer"), Reply::text("Third")]);
    machine.crush(&["run", "-m", "two", "first prompt"]).exits(0);
    assert!(machine.last_sent().contains(Reply::SIGNATURE));

    machine.crush(&["run", "-C", "-m", "one", "second prompt"]).exits(0);
    let sent = machine.last_sent();
    assert!(sent.contains("first prompt") && sent.contains("First answer") && !sent.contains("private thought"));

    machine.configure(json!({"models": {"large": {"provider": "claude", "model": "two"}}}));
    machine.crush(&["run", "-C", "third prompt"]).exits(0);
    assert_eq!(machine.model.requests()[3].body["model"], "one");
}

#[test]
fn plain_reasoning_returns_to_its_model_after_a_restart() {
    let machine =
        new_machine(vec![Reply::call("ls", "{}").reasoning("a thought"), Reply::text("One"), Reply::text("Two")]);
    machine.crush(&["run", "go"]).exits(0);
    machine.crush(&["run", "-C", "on"]).exits(0);
    assert!(machine.last_sent().contains("\"reasoning_content\":\"a thought\""));
}

#[test]
fn a_file_read_in_an_earlier_run_allows_replace_all_unless_it_changed() {
    let edit = |name: &str| json!({"file_path": name, "old_string": "old", "new_string": "new", "replace_all": true});
    let machine = new_machine(vec![
        Reply::call("view", json!({"file_path": "a"})).and_call("view", json!({"file_path": "b"})),
        Reply::text("Read."),
        Reply::call("edit", edit("a")).and_call("edit", edit("b")),
        Reply::text("Done."),
    ]);
    for name in ["a", "b"] {
        machine.write(name, "old");
    }
    machine.crush(&["run", "read"]).exits(0);
    machine.write("b", "old, and mine");
    machine.crush(&["run", "-yC", "edit"]).exits(0);
    assert_eq!((machine.read("a"), machine.read("b")), ("new".into(), "old, and mine".into()));
}

#[test]
fn memory_storage_keeps_nothing() {
    let machine = new_machine(vec![Reply::text("Hi.")]);
    machine.crush(&["run", "--storage", "memory", "hi"]).exits(0);
    assert!(!machine.project.join(".crush/crush.db").exists());
    machine.crush(&["run", "-C", "hi"]).exits(1).says("no sessions found to continue");
}

#[test]
fn eight_runs_start_at_once_in_a_new_project() {
    let machine = new_machine(vec![Reply::text("Hi."); 8]);
    let mut children = Vec::new();
    for n in 0..8 {
        children.push(machine.spawn(&["run", &format!("prompt {n}")]));
    }
    for child in children {
        let ran = Ran::of(child).exits(0);
        assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("Hi.\n", ""));
    }
    let projects: Value = serde_json::from_str(&machine.read("../home/.local/share/crush/projects.json")).unwrap();
    let paths: Vec<_> = projects["projects"].as_array().unwrap().iter().map(|project| &project["path"]).collect();
    assert_eq!(paths, [machine.project.to_str().unwrap()]);
    assert!(machine.read(".crush/.gitignore").starts_with("*\n"));
}

#[test]
#[ignore = "needs CRUSH_TEST_DATA"]
fn sessions_that_go_crush_wrote_can_be_continued() {
    let fixture = test_data("compat/fixtures/go-crush-0.46.1.db");
    let machine = new_machine(vec![Reply::text("One."), Reply::text("Two.")]);
    machine.write(".crush/crush.db", fs::read(fixture).unwrap());

    machine.crush(&["run", "-C", "and now?"]).exits(0);
    assert!(machine.last_sent().contains("mention the café") && machine.results().len() == 4);

    machine.crush(&["run", "-m", "two", "-s", "a3c24361-9013-4043-b5ca-278ada213438", "and now?"]).exits(0);
    let sent = machine.last_sent();
    assert!(
        sent.contains("Fix the typo in greet.sh") && sent.contains("hello world") && !sent.contains("\"thinking\"")
    );
}
