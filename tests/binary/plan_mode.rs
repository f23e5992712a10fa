//! Tests of plan mode, in which the model only reads until the user accepts its plan.

use serde_json::json;

use super::{bash, new_machine};
use crate::binary::undo::write;
use crate::kit::{Reply, Terminal};

#[test]
fn nothing_changes_whatever_the_rules_say() {
    let delegate = Reply::call("agent", json!({"prompt": "Write", "subagent_type": "writer"}));
    let script = [write("a", "x"), bash("touch b"), bash("cat old"), delegate, write("c", "x"), Reply::text("No.")];
    let machine = new_machine([&script[..], &[Reply::text("1. Write a.")]].concat());
    machine.write("old", "readable");
    machine.write(".claude/agents/writer.md", "---\nname: writer\ndescription: Writes\n---\nWrite.");
    let ran = machine.crush(&["run", "--plan", "--yolo", "--allow", "write", "go"]).exits(0).says("--continue");
    assert_eq!(ran.stdout, "1. Write a.\n");
    assert!(["a", "b", "c"].iter().all(|name| !machine.project.join(name).exists()));
    let results = machine.results();
    assert!(results[1].contains("plan mode") && results[2] == "readable", "{results:?}");
}

#[test]
fn the_interface_offers_the_plan_until_it_is_accepted() {
    let machine = new_machine(vec![
        Reply::text("First plan."),
        Reply::text("Second plan."),
        write("a", "x"),
        Reply::text("Built."),
    ]);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("one").press("\x1b[Z").shows("Accept edits").press("\x1b[Z").shows(" Plan ");
    terminal.send("go").shows("Carry out this plan?").answer("4").shows("Still planning");
    assert!(machine.last_sent().contains("# Plan mode"));
    terminal.send("shorter").shows("Second plan.").shows("Carry out this plan?").answer("2").shows("Built.");
    assert!(machine.read("a") == "x" && machine.last_sent().contains("Plan mode has ended"));
}

#[test]
fn a_run_on_a_terminal_carries_out_the_plan_as_edited() {
    let mut machine = new_machine(vec![Reply::text("Write a."), write("b", "x"), Reply::text("Built.")]);
    machine.install("edit", "echo 'Write b.' > \"$1\"");
    machine.set("EDITOR", "edit");
    let mut terminal = Terminal::start(&machine, &["run", "--plan", "--accept-edits", "go"]);
    terminal.shows("Your answer").press("e\r").shows("Built.").exits(0);
    assert!(machine.read("b") == "x" && machine.last_sent().contains("of the plan:\\n\\nWrite b."));
}
