//! Tests of sub-agents that work in the background, or in a worktree of their own.

use serde_json::json;

use super::*;
use crate::kit::{Ran, Terminal};

fn in_background(prompt: &str) -> Reply {
    Reply::call("agent", json!({"prompt": prompt, "subagent_type": "general-purpose", "run_in_background": true}))
}

#[test]
fn an_answer_wakes_the_parent_and_the_run_ends_only_then() {
    let machine = repository();
    let parent = [in_background("child-task"), bash("echo meanwhile"), Reply::text("Waiting."), Reply::text("Got it.")];
    machine.model.script_for("parent-task", parent);
    machine.model.script_for("child-task", [wait_at_gate("a"), Reply::text("The cart is in shop.rs.")]);
    let mut run = machine.spawn(&["run", "-y", "parent-task"]);
    assert!(eventually(|| machine.model.requests_for("parent-task").len() == 3));
    assert!(run.try_wait().unwrap().is_none());
    open_gate(&machine, "a");
    assert!(Ran::of(run).exits(0).stdout.ends_with("Got it.\n"));
    assert!(machine.last_sent().contains("The cart is in shop.rs."));
}

#[test]
fn an_answer_joins_the_parents_next_step() {
    let machine = repository();
    machine.model.script_for("parent-task", [in_background("child-task"), wait_at_gate("a"), Reply::text("Got it.")]);
    machine.model.script_for("child-task", [Reply::call("ls", json!({})), Reply::text("Found.").held()]);
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    terminal.send("parent-task").shows("1 call");
    wait_until_at_gate(&machine, "a");
    machine.model.release();
    assert!(eventually(|| !terminal.text().contains("1 call")));
    open_gate(&machine, "a");
    terminal.shows("Got it.");
    assert!(machine.last_sent().contains("Found."));
}

#[test]
fn cancelling_the_parent_cancels_its_sub_agents() {
    let machine = repository();
    machine.model.script_for("parent-task", [in_background("child-task"), Reply::text("Waiting.")]);
    machine.model.script_for("child-task", [Reply::hang()]);
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    terminal.send("parent-task").shows("Waiting.");
    machine.model.wait_for_requests(3);
    terminal.press("\x1b").shows("again").press("\x1b").shows("Cancelled");
    assert!(eventually(|| machine.model.hang_ups() == 1));
}

#[test]
fn an_isolated_sub_agent_starts_from_the_users_files_and_leaves_them_alone() {
    let machine = repository();
    machine.write("draft.txt", "uncommitted\n");
    let task = json!({"prompt": "child-task", "subagent_type": "general-purpose", "isolation": "worktree"});
    machine.model.script_for("parent-task", [Reply::call("agent", task), Reply::text("Done.")]);
    machine
        .model
        .script_for("child-task", [bash("cp draft.txt copy.txt"), bash("rm list.txt"), Reply::text("Copied.")]);
    machine.crush(&["run", "-y", "--deny", "bash(rm *)", "parent-task"]).exits(0);
    assert_eq!(machine.git(&["status", "--short"]), "?? draft.txt\n");

    let result = &machine.results()[0];
    let name = result.split("--worktree ").nth(1).unwrap().trim_end_matches(['`', '.']);
    machine.crush(&["session", "apply", "--worktree", name]).exits(0);
    assert_eq!(machine.git(&["status", "--short"]), "?? copy.txt\n?? draft.txt\n");
}

#[test]
fn a_definition_can_ask_for_a_worktree_which_goes_if_nothing_has_changed() {
    let machine = repository();
    let definition = "---\nname: looker\ndescription: Looks\nisolation: worktree\nbackground: true\n---\nLook around.";
    machine.write("../home/.config/crush/agents/looker.md", definition);
    let task = Reply::call("agent", json!({"prompt": "child-task", "subagent_type": "looker"}));
    machine.model.script_for("parent-task", [task, Reply::text("Waiting."), Reply::text("Done.")]);
    machine.model.script_for("child-task", [bash("pwd"), Reply::text("Looked.")]);
    machine.crush(&["run", "-y", "parent-task"]).exits(0);
    assert!(machine.model.requests_for("child-task")[1].raw_body.contains("worktrees/agent-"));
    assert!(machine.last_sent().contains("Background agent 1") && machine.last_sent().contains("has been removed"));
    assert_eq!(machine.git(&["worktree", "list"]).lines().count(), 1);
}
