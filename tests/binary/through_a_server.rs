//! Runs the tests of `crush run` and the TUI a second time, with the workspace in a server.

#![expect(clippy::duplicate_mod, reason = "one suite runs on both transports")]

use super::{bash, signal};
use crate::kit::{Machine, Reply};

#[path = "agent_definitions.rs"]
mod agent_definitions;
#[path = "cost.rs"]
mod cost;
#[path = "hooks.rs"]
mod hooks;
#[path = "jobs.rs"]
mod jobs;
#[path = "mcp.rs"]
mod mcp;
#[path = "permissions.rs"]
mod permissions;
#[path = "plan_mode.rs"]
mod plan_mode;
#[path = "run.rs"]
mod run;
#[path = "scripting.rs"]
mod scripting;
#[path = "sessions.rs"]
mod sessions;
#[path = "sub_agents.rs"]
mod sub_agents;
#[path = "tui.rs"]
mod tui;
#[path = "tui_dialogs.rs"]
mod tui_dialogs;
#[path = "tui_undo.rs"]
mod tui_undo;
#[path = "verify_and_patch.rs"]
mod verify_and_patch;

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
