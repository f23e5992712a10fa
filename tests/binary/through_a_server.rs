//! The front ends' own tests once more, with the workspace in a server.

#![expect(clippy::duplicate_mod, reason = "one suite runs on both transports")]

use super::{bash, signal};
use crate::kit::{Machine, Reply};

#[path = "finishing.rs"]
mod finishing;
#[path = "hooks.rs"]
mod hooks;
#[path = "mcp.rs"]
mod mcp;
#[path = "permissions.rs"]
mod permissions;
#[path = "planning.rs"]
mod planning;
#[path = "run.rs"]
mod run;
#[path = "scripting.rs"]
mod scripting;
#[path = "sessions.rs"]
mod sessions;
#[path = "specialists.rs"]
mod specialists;
#[path = "sub_agents.rs"]
mod sub_agents;
#[path = "tui.rs"]
mod tui;
#[path = "tui_managing.rs"]
mod tui_managing;
#[path = "tui_past.rs"]
mod tui_past;

/// The modules above get their machines from their parent, so here they get ones that use a server.
fn new_machine(script: Vec<Reply>) -> Machine {
    let mut machine = Machine::new(script);
    machine.use_a_server();
    machine
}

fn broken_project() -> Machine {
    let mut machine = super::broken_project();
    machine.use_a_server();
    machine
}
