//! Tests of the `agent` tool, which hands a task to a sub-agent.

use serde_json::{Value, json};

use super::new_machine;
use crate::kit::{Ran, Reply, Terminal, eventually};

fn delegate(prompt: &str) -> Reply {
    Reply::call("agent", json!({"prompt": prompt}))
}

#[test]
fn sub_agents_run_at_once_in_sessions_of_their_own_and_their_cost_is_the_parents() {
    let found = || Reply::text("Found.").usage(1000, 0).held();
    let both = delegate("Find the cart").and_call("agent", json!({"prompt": "Find the till"})).usage(1000, 0);
    let machine = new_machine(vec![both, found(), found(), Reply::text("Done.").usage(1000, 0)]);
    let priced =
        json!({"base_url": machine.model.url(), "api_key": "k", "models": [{"id": "m", "cost_per_1m_in": 1000}]});
    machine.configure(json!({"providers": {"priced": priced}}));
    machine.model.set_side_reply(Reply::error(400, "no title"));
    let run = machine.spawn(&["run", "-m", "priced/m", "go"]);
    let requests = machine.model.wait_for_requests(3);
    for _ in 0..2 {
        machine.model.release();
    }
    assert_eq!(Ran::of(run).exits(0).stdout, "Done.\n");
    assert_eq!(machine.results(), ["Found.", "Found."]);
    assert_eq!(requests[1].tool_names(), ["glob", "grep", "ls", "view", "sourcegraph"]);
    assert_eq!(requests[1].body["messages"].as_array().unwrap().len(), 2);

    let listed: Value = machine.crush(&["session", "list", "--json"]).stdout.parse().unwrap();
    assert_eq!(listed.as_array().unwrap().len(), 1);
    let shown: Value = machine.crush(&["session", "last", "--json"]).stdout.parse().unwrap();
    assert_eq!(shown["meta"]["cost"], 4.0);
}

#[test]
fn a_sub_agent_cannot_write_and_deny_rules_apply_to_its_reads() {
    let attempts =
        Reply::call("write", json!({"file_path": "a", "content": ""})).and_call("view", json!({"file_path": "key"}));
    let machine = new_machine(vec![delegate("Look"), attempts, Reply::text("Nothing."), Reply::text("Done.")]);
    machine.write("key", "hunter2");
    machine.crush(&["run", "-y", "--deny", "view(key)", "go"]).exits(0);
    assert!(!machine.project.join("a").exists() && !machine.model.requests()[2].raw_body.contains("hunter2"));
}

#[test]
fn a_sub_agent_shows_its_steps_asks_the_user_and_can_be_cancelled() {
    let read = Reply::call("view", json!({"file_path": "../home/notes.txt"}));
    let machine = new_machine(vec![delegate("Read my notes"), read, Reply::hang()]);
    machine.write("../home/notes.txt", "milk");
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("go").shows("Allow").answer("a").shows("✓ view ../home/notes.txt");
    machine.model.wait_for_requests(3);
    terminal.press("\x1b").press_after_a_pause("\x1b");
    assert!(eventually(|| machine.model.hang_ups() == 1));
}

#[test]
fn the_general_sub_agent_edits_and_runs_commands_under_its_parents_rules() {
    let task = Reply::call("agent", json!({"prompt": "Tidy up", "subagent_type": "general-purpose"}));
    let work = Reply::call("write", json!({"file_path": "a", "content": "new"}))
        .and_call("bash", json!({"command": "cp a b"}))
        .and_call("bash", json!({"command": "rm kept"}))
        .and_call("agent", json!({"prompt": "Do it for me"}));
    let machine = new_machine(vec![task, work, Reply::text("Tidied."), Reply::text("Done.")]);
    machine.write("kept", "kept");
    machine.write("AGENTS.md", "Use tabs.");
    machine.crush(&["run", "-y", "--deny", "bash(rm *)", "go"]).exits(0);
    assert_eq!([machine.read("b"), machine.read("kept")], ["new", "kept"]);
    assert_eq!(machine.results(), ["Tidied."]);
    let last_step = &machine.model.requests()[2].raw_body;
    assert!(last_step.contains("Use tabs.") && last_step.contains("There is no tool \\\"agent\\\""));

    machine.crush(&["session", "undo"]).exits(0);
    assert!(!machine.project.join("a").exists() && !machine.project.join("b").exists());
}
