//! Tests of undo after Crush was killed between writing a file and recording that write.

use super::write;
use crate::kit::{Machine, eventually};

/// Kills a run just after it has written `new/file`. A hook holds the call open so that the kill lands there.
fn killed_after_writing() -> Machine {
    let machine = Machine::new(vec![write("new/file", "ours\n")]);
    let hook = "touch ../waiting; while test -e ../waiting; do sleep 0.05; done";
    machine.configure(serde_json::json!({"hooks": {"PostToolUse": [{"command": hook}]}}));
    let mut run = machine.spawn(&["run", "--yolo", "go"]);
    let marker = machine.project.with_file_name("waiting");
    assert!(eventually(|| marker.exists()));
    run.kill().unwrap();
    run.wait().unwrap();
    std::fs::remove_file(marker).unwrap();
    machine
}

#[test]
fn what_the_tool_wrote_is_undone() {
    let machine = killed_after_writing();
    machine.crush(&["session", "undo"]).exits(0);
    assert!(!machine.project.join("new").exists());
}

#[test]
fn what_the_user_wrote_afterwards_is_a_conflict() {
    let machine = killed_after_writing();
    machine.write("new/file", "mine\n");
    machine.crush(&["session", "undo"]).exits(1);
    assert_eq!(machine.read("new/file"), "mine\n");
}
