//! Tests that a run's exit status, cost and stored state match what really happened.

use serde_json::{Value, json};

use super::bash;
use super::undo::write;
use crate::kit::{Machine, Reply, Terminal, eventually};

/// Returns the latest session as JSON, or null while there is none.
fn last_session(machine: &Machine) -> Value {
    serde_json::from_str(&machine.crush(&["session", "last", "--json"]).stdout).unwrap_or_default()
}

#[test]
fn a_run_waits_for_a_slow_command_and_tells_the_model_how_it_ended() {
    let command = "until [ -f go ]; do sleep 0.01; done; touch built; echo all built; exit 4";
    let slow = Reply::call("bash", json!({"command": command, "auto_background_after": 1}));
    let server = Reply::call("bash", json!({"command": "sleep 600", "run_in_background": true}));
    let machine = Machine::new(vec![slow, server, Reply::text("It is building."), Reply::text("It failed.")]);
    let child = machine.spawn(&["run", "--yolo", "go"]);
    assert!(eventually(|| last_session(&machine).to_string().contains("It is building.")));
    machine.write("go", "");

    let ran = crate::kit::Ran::of(child).exits(0).says("still in the background");
    assert!(ran.stdout.ends_with("It failed.\n") && machine.project.join("built").exists(), "{ran:?}");
    assert!(machine.last_sent().contains("ended with exit code 4:\\nall built"), "{}", machine.last_sent());
}

#[test]
fn a_prompt_that_a_crash_left_in_the_queue_waits_for_the_next_prompt() {
    let machine = Machine::new(vec![Reply::text("One."), Reply::hang()]);
    machine.crush(&["run", "first"]).exits(0);
    let mut terminal = Terminal::start(&machine, &["-C"]);
    terminal.shows("One.").send("second");
    machine.model.wait_for_requests(2);
    terminal.send("left over").shows("Queue 1");
    crate::kit::signal(terminal.pid(), rustix::process::Signal::KILL);
    terminal.is_gone();

    machine.crush(&["session", "compact"]).exits(0);
    let mut terminal = Terminal::start(&machine, &["-C"]);
    // The kill may have come before the saved draft was emptied, so ctrl+u clears the line.
    terminal.shows("Queue 1").press("\x15").press("!").shows("Shell").send("echo h''ello").shows("hello");
    assert!(eventually(|| machine.crush(&["session", "export"]).stdout.contains("echo h")));
    drop(terminal);
    assert_eq!(machine.model.requests().len(), 2);

    machine.model.push(Reply::text("Both."));
    assert!(eventually(|| machine.crush(&["run", "-C", "third"]).code == Some(0)));
    assert!(machine.last_sent().contains("left over"));
}

#[test]
fn the_text_of_a_reply_that_stalls_is_stored() {
    let machine = Machine::new(vec![Reply::text("So far, so good.").then_hang()]);
    let mut child = machine.spawn(&["run", "go"]);
    let is_stored = eventually(|| last_session(&machine).to_string().contains("So far, so good."));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(is_stored);
}

/// Returns a machine whose model costs a dollar for each thousand input tokens. It uses Anthropic's Messages API, which
/// reports the input as the stream starts.
fn priced_machine(script: Vec<Reply>) -> Machine {
    let machine = Machine::new(script);
    let model = json!({"id": "m", "cost_per_1m_in": 1000, "context_window": 100_000});
    let provider = json!({"type": "anthropic", "base_url": machine.model.url(), "api_key": "k", "models": [model]});
    machine
        .configure(json!({"providers": {"paid": provider}, "models": {"large": {"provider": "paid", "model": "m"}}}));
    machine.model.set_side_reply(Reply::error(400, "no title"));
    machine
}

#[test]
fn streams_that_are_cut_are_charged_and_stop_at_the_limit() {
    let cut = Reply::text("Half").usage(1000, 0).then_cut();
    let machine = priced_machine(vec![cut.clone(), cut.clone(), cut, Reply::text("Whole").usage(1000, 0)]);
    let ran = machine.crush(&["run", "--max-cost", "1.5", "--output-format", "json", "go"]).exits(3);

    let result: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!((&result["stop_reason"], &result["cost"]), (&json!("max_cost"), &json!(2.0)));
    assert_eq!(machine.model.requests().len(), 2);
    assert_eq!(last_session(&machine)["meta"]["cost"], 2.0);
}

#[test]
fn a_stream_that_is_interrupted_is_charged() {
    let machine = priced_machine(vec![Reply::text("Half").usage(1000, 0).then_hang()]);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("go").shows("Half").press("\x1b").press_after_a_pause("\x1b");
    assert!(eventually(|| last_session(&machine)["meta"]["cost"] == 1.0), "{}", last_session(&machine));
}

#[test]
fn a_model_without_tools_cannot_succeed_at_a_run_that_allows_changes() {
    for (flags, code) in [(&["--yolo"][..], 3), (&["--allow", "edit(src/**)"], 3), (&["--allow", "view"], 0), (&[], 0)]
    {
        let machine = Machine::new(vec![Reply::error(400, "library/m does not support tools")]);
        machine.model.set_side_reply(Reply::text("I fixed it."));
        let ran = machine.crush(&[&["run", "fix it"], flags].concat()).exits(code).says("takes no tools");
        assert_eq!(ran.stdout, "I fixed it.\n");
    }
}

#[test]
fn a_command_that_only_prints_an_exit_code_is_not_drawn_as_failed() {
    let script = vec![bash("echo 'Exit code' 7"), bash("exit $((4 + 4))"), Reply::text("Both ran.")];
    let machine = Machine::new(script);
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    let screen = terminal.send("go").shows("Both ran.").text();
    assert!(screen.contains("exit 8") && !screen.contains("exit 7"), "{screen}");
}

#[test]
fn a_read_waits_for_an_earlier_sub_agent_that_writes() {
    let delegate = Reply::call("agent", json!({"prompt": "Mend it", "subagent_type": "mender"}));
    let first = delegate.and_call("view", json!({"file_path": "a.txt"}));
    let machine = Machine::new(vec![first, write("a.txt", "mended"), Reply::text("Mended."), Reply::text("Done.")]);
    machine.write(".claude/agents/mender.md", "---\nname: mender\ndescription: Mends\n---\nYou mend.\n");
    machine.crush(&["run", "--yolo", "go"]).exits(0);
    assert!(machine.results()[1].contains("mended"), "{:?}", machine.results());
}
