//! A session stays with the model to which it was last switched.

use serde_json::Value;

use crate::kit::{Machine, Reply, Terminal};

fn last_model(machine: &Machine) -> Value {
    machine.model.requests().last().unwrap().body["model"].clone()
}

#[test]
fn a_model_that_was_picked_without_a_prompt_is_kept() {
    let machine = Machine::new(vec![Reply::text("First."), Reply::text("Second.")]);
    machine.crush(&["run", "-m", "one", "first"]).exits(0);
    let mut terminal = Terminal::start(&machine, &["--continue"]);
    terminal.shows("First.").press("\x0c").shows("two").press("two").press_after_a_pause("\r").shows("Switched to");
    machine.crush(&["run", "--continue", "second"]).exits(0);
    assert_eq!(last_model(&machine), "two");
}

#[test]
fn an_undo_does_not_take_back_a_switch() {
    let machine = Machine::new(vec![Reply::text("Done."); 3]);
    machine.crush(&["run", "-m", "one", "first"]).exits(0);
    machine.crush(&["run", "--continue", "-m", "two", "second"]).exits(0);
    machine.crush(&["session", "undo"]).exits(0);
    machine.crush(&["run", "--continue", "second again"]).exits(0);
    assert_eq!(last_model(&machine), "two");
}
