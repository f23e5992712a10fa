//! Tests of many agents at once: in the background, in worktrees, in races, and in one interface.

mod applying;
mod background;
mod interface;
mod kills;
mod races;
mod sub_agents;
mod worktree_setup;

use std::process::Command;

use serde_json::Value;

use super::bash;
use crate::kit::{Machine, Reply, eventually};

/// The committed text of `list.txt`.
const LIST: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";

/// Returns a repository whose server exits as soon as it has nothing to do.
fn repository() -> Machine {
    let mut machine = Machine::new(Vec::new());
    machine.set("CRUSH_SERVER_IDLE_TIMEOUT", "0");
    machine.write("list.txt", LIST);
    machine.write(".gitignore", "*.local\nbuild/\n");
    machine.commit();
    machine
}

/// Returns a call that runs until [`open_gate`] is called with the same name. It notes each start in `NAME.starts`.
fn wait_at_gate(name: &str) -> Reply {
    bash(&format!("echo started >> ~/{name}.starts; until test -e ~/{name}; do sleep .02; done; echo passed {name}"))
}

#[track_caller]
fn wait_until_at_gate(machine: &Machine, name: &str) {
    assert!(eventually(|| machine.home.join(format!("{name}.starts")).exists()), "{}", machine.log());
}

fn open_gate(machine: &Machine, name: &str) {
    machine.write(&format!("../home/{name}"), "");
}

/// Runs `crush run --bg` with these arguments, and returns the id that it prints.
#[track_caller]
fn start_in_background(machine: &Machine, args: &[&str]) -> String {
    machine.crush(&[&["run", "--bg"], args].concat()).exits(0).stdout.trim().to_owned()
}

fn list_agents(machine: &Machine) -> Vec<Value> {
    serde_json::from_str(&machine.crush(&["agents", "--json"]).exits(0).stdout).unwrap()
}

/// Waits until the agent with this id is in `state`, and returns its entry in the list.
#[track_caller]
fn wait_for_state(machine: &Machine, id: &str, state: &str) -> Value {
    let mut found = None;
    let has_come = eventually(|| {
        found = list_agents(machine).into_iter().find(|agent| agent["id"] == id && agent["state"] == state);
        found.is_some()
    });
    assert!(has_come, "{id} is not {state} in {:#?}", list_agents(machine));
    found.unwrap()
}

/// Returns the ids of the server processes that this machine's commands have started.
fn servers(machine: &Machine) -> Vec<u32> {
    let sockets = machine.home.parent().unwrap().file_name().unwrap().to_str().unwrap();
    let listing =
        String::from_utf8(Command::new("ps").args(["-axwwo", "pid=,args="]).output().unwrap().stdout).unwrap();
    let own = listing.lines().filter(|line| line.contains("serve --on-demand") && line.contains(sockets));
    own.map(|line| line.split_whitespace().next().unwrap().parse().unwrap()).collect()
}
