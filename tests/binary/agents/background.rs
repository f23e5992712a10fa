//! Tests of `crush run --bg` and `crush agents`.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::*;
use crate::binary::undo::write;
use crate::kit::{Ran, signal};

#[test]
fn a_turn_goes_on_after_its_command_and_is_listed_until_it_has_been_looked_at() {
    let machine = repository();
    machine.model.script_for("task-a", [write("new.txt", "a\nb\n"), wait_at_gate("a"), Reply::text("All done.")]);
    let id = start_in_background(&machine, &["-y", "-w", "fix", "task-a"]);
    wait_until_at_gate(&machine, "a");
    let sessions: Value = machine.crush(&["session", "list", "--json"]).stdout.parse().unwrap();
    assert_eq!(sessions[0]["id"], id);
    let agent = wait_for_state(&machine, &id, "working");
    assert_eq!((&agent["uuid"], &agent["project"]), (&sessions[0]["uuid"], &json!(machine.project)));
    assert!(agent["worktree"].as_str().unwrap().ends_with("worktrees/fix"));
    let table = || machine.crush(&["agents", "--cwd", "/"]).exits(0).stdout;
    assert!(eventually(|| table().contains("1 file +2 -0") && table().contains("bash echo started")), "{}", table());

    open_gate(&machine, "a");
    wait_for_state(&machine, &id, "done");
    assert!(eventually(|| servers(&machine).is_empty()), "the idle server has not exited");
    for _ in 0..2 {
        assert_eq!(machine.crush(&["agents", "wait", &id[..6]]).exits(0).stdout, "All done.\n");
        assert!(list_agents(&machine).is_empty());
    }
    assert_eq!(machine.read(".crush/worktrees/fix/new.txt"), "a\nb\n");
}

#[test]
fn a_call_that_needs_approval_waits_until_it_is_allowed_or_denied() {
    let machine = repository();
    machine.model.script_for("task", [bash("touch one"), bash("touch two"), bash("touch three")]);
    let id = start_in_background(&machine, &["task"]);
    machine.crush(&["agents", "wait", &id]).exits(3).says("needs approval for bash: touch one");
    wait_for_state(&machine, &id, "waiting");

    // An answer has taken effect when its command returns, so the next wait never reports the same call.
    machine.crush(&["agents", "allow", &id]).exits(0).says("touch one");
    machine.crush(&["agents", "wait", &id]).exits(3).says("touch two");
    machine.crush(&["agents", "deny", &id, "call", "it", "three"]).exits(0);
    machine.crush(&["agents", "wait", &id]).exits(3).says("touch three");
    assert!(machine.results()[1].contains("call it three"));
    machine.crush(&["agents", "deny", &id]).exits(0);
    wait_for_state(&machine, &id, "stopped");
    assert_eq!(machine.git(&["status", "--short"]), "?? one\n");
    machine.crush(&["agents", "allow", &id]).exits(1).says("has ended");
}

#[test]
fn a_turn_is_steered_stopped_and_started_again() {
    let machine = repository();
    machine.model.script_for("task", [wait_at_gate("a"), wait_at_gate("b"), Reply::text("Back at it.")]);
    let id = start_in_background(&machine, &["-y", "task"]);
    wait_until_at_gate(&machine, "a");
    machine.crush(&["agents", "send", &id, "use", "tabs"]).exits(0);
    open_gate(&machine, "a");
    wait_until_at_gate(&machine, "b");
    assert!(machine.last_sent().contains("use tabs"));

    machine.crush(&["agents", "stop", &id]).exits(0);
    assert_eq!(list_agents(&machine)[0]["state"], "stopped");
    machine.crush(&["agents", "send", &id, "go on"]).exits(0);
    assert_eq!(machine.crush(&["agents", "wait", &id]).exits(0).stdout, "Back at it.\n");
}

#[test]
fn waiting_prints_and_exits_as_a_run_would() {
    let machine = repository();
    machine.model.script_for("limited", [bash("true"), bash("true"), Reply::text("Out of steps.")]);
    let id = start_in_background(&machine, &["-y", "--max-steps", "1", "--output-format", "json", "limited"]);
    let result: Value = machine.crush(&["agents", "wait", &id]).exits(3).stdout.parse().unwrap();
    assert_eq!(result["stop_reason"], "max_steps");

    machine.write("../schema.json", json!({"type": "object", "required": ["count"]}).to_string());
    machine.model.script_for("shaped", [Reply::text("{}"), Reply::text(r#"{"count": 2}"#)]);
    let id = start_in_background(&machine, &["--output-schema", "../schema.json", "shaped"]);
    let waited = machine.crush(&["agents", "wait", &id, "--output-format", "json"]).exits(0);
    assert_eq!(waited.stdout.parse::<Value>().unwrap()["structured_output"], json!({"count": 2}));

    machine.model.script_for("broken", [Reply::error(400, "no such model")]);
    let id = start_in_background(&machine, &["broken"]);
    machine.crush(&["agents", "wait", &id]).exits(1).says("no such model");
    machine.crush(&["agents", "wait", "nobody"]).exits(1).says("no agent has the id nobody");
}

#[test]
fn turns_in_one_server_keep_their_own_environments_modes_and_rules() {
    let mut machine = repository();
    let mut ids = Vec::new();
    let flags = [
        ("red", vec!["-y"]),
        ("green", vec!["-y", "--deny", "bash(touch *)"]),
        ("blue", vec!["--allow", "bash(echo *)"]),
    ];
    for (color, flags) in flags {
        let script = [bash("echo color=$COLOR").held(), bash(&format!("touch {color}")), Reply::text("Done.")];
        machine.model.script_for(&format!("task-{color}"), script);
        machine.set("COLOR", color);
        ids.push(start_in_background(&machine, &[&flags[..], &[&format!("task-{color}")]].concat()));
    }
    machine.model.wait_for_requests(3);
    assert_eq!(servers(&machine).len(), 1);
    for _ in &ids {
        machine.model.release();
    }
    machine.crush(&["agents", "wait", &ids[0]]).exits(0);
    machine.crush(&["agents", "wait", &ids[1]]).exits(0);
    // The flags of a client that only looks on give the turn no rights.
    machine.crush(&["agents", "wait", &ids[2]]).exits(3).says("touch blue");
    machine.crush(&["agents", "stop", &ids[2]]).exits(0);
    for color in ["red", "green", "blue"] {
        let last = machine.model.requests_for(&format!("task-{color}")).pop().unwrap();
        assert!(last.raw_body.contains(&format!("color={color}")), "{}", last.raw_body);
    }
    assert_eq!(machine.git(&["status", "--short"]), "?? red\n");

    machine.model.script_for("task-red", [bash("touch later")]);
    machine.crush(&["run", "--bg", "--session", &ids[0], "more"]).exits(0);
    machine.crush(&["agents", "wait", &ids[0]]).exits(3).says("touch later");
    machine.crush(&["agents", "stop", &ids[0]]).exits(0);
}

#[test]
fn the_sessions_of_a_killed_server_show_as_failed_and_can_be_continued() {
    let machine = repository();
    machine.model.script_for("task", [bash("echo first step"), Reply::hang(), Reply::text("Went on.")]);
    let id = start_in_background(&machine, &["-y", "task"]);
    machine.model.wait_for_requests(2);
    let waiting = machine.spawn(&["agents", "wait", &id]);
    signal(servers(&machine)[0], Signal::KILL);
    Ran::of(waiting).exits(1).says("the process that ran this turn has ended");

    assert_eq!(machine.crush(&["run", "--session", &id, "go on"]).exits(0).stdout, "Went on.\n");
    assert!(machine.last_sent().contains("first step"));
    assert!(list_agents(&machine).is_empty());
}

#[test]
fn a_new_build_leaves_a_server_with_work_alone() {
    let mut machine = repository();
    machine.model.script_for("old-task", [wait_at_gate("a"), Reply::text("Old done.")]);
    machine.model.script_for("new-task", [Reply::text("New done.")]);
    machine.model.script_for("shared-task", [Reply::text("Shared done.")]);
    let old = start_in_background(&machine, &["-y", "old-task"]);
    wait_until_at_gate(&machine, "a");
    let server = servers(&machine)[0];

    // A build is known by its file's time and size.
    let copy = machine.home.join("crush");
    Ran::of(
        machine.launch("cp".as_ref(), &[machine.program.to_str().unwrap(), copy.to_str().unwrap()]).spawn().unwrap(),
    )
    .exits(0);
    machine.program = copy;
    let new = start_in_background(&machine, &["new-task"]);
    assert_eq!(machine.crush(&["agents", "wait", &new]).exits(0).stdout, "New done.\n");
    machine.set("CRUSH_CLIENT_SERVER", "1");
    machine.crush(&["run", "shared-task"]).exits(0);
    assert!(servers(&machine).contains(&server));

    open_gate(&machine, "a");
    assert_eq!(machine.crush(&["agents", "wait", &old]).exits(0).stdout, "Old done.\n");
    assert_eq!(fs::read_to_string(machine.home.join("a.starts")).unwrap(), "started\n");
}

#[test]
fn a_run_in_the_foreground_is_listed_and_can_be_stopped_from_elsewhere() {
    let machine = repository();
    machine.model.script_for("task", [wait_at_gate("a")]);
    let run = machine.spawn(&["run", "-y", "task"]);
    assert!(eventually(|| list_agents(&machine).len() == 1));
    let id = list_agents(&machine)[0]["id"].as_str().unwrap().to_owned();
    machine.crush(&["agents", "stop", &id]).exits(0);
    assert_ne!(Ran::of(run).code, Some(0));
    assert!(list_agents(&machine).is_empty());
}

#[test]
fn a_mistake_is_reported_before_anything_goes_to_the_background() {
    let machine = repository();
    machine.crush(&["run", "--bg", "-m", "chat/none", "task"]).exits(1).says("none");
    machine.crush(&["run", "--bg", "-w", "fix", "--session", "none", "task"]).exits(1);
    machine.crush(&["run", "--bg"]).exits(2).says("no prompt");
    machine.write("crush.json", r#"{"env": {"A": "$(touch ran)"}}"#);
    machine.crush(&["run", "--bg", "task"]).exits(1).says("trust");
    assert!(list_agents(&machine).is_empty() && !machine.project.join("ran").exists());
    assert!(eventually(|| machine.git(&["worktree", "list"]).lines().count() == 1));
}
