//! The real binary, used as people and scripts use it.

mod acp;
mod bulk_commands;
mod caching;
mod catalog;
mod chosen_provider;
pub(crate) mod clouds;
mod commands;
mod compaction;
mod config_changes;
mod crushrc;
mod disasters;
mod dotenv;
mod durability;
mod encodings;
mod examples;
mod exports;
mod faults;
mod finishing;
mod guard_config;
mod hooks;
mod hyper;
mod language_servers;
mod limits;
mod local_models;
mod manual;
mod masking;
mod mcp;
mod metrics;
mod networks;
mod outcomes;
mod permissions;
mod planning;
pub(crate) mod recall;
mod releases;
mod run;
#[cfg(target_os = "linux")]
mod sandbox;
mod scripting;
mod secret_places;
mod server;
mod sessions;
mod skills;
mod specialists;
mod stats;
pub(crate) mod storage;
mod sub_agents;
pub(crate) mod switching;
mod through_a_server;
mod tui;
mod tui_desktop;
mod tui_managing;
mod tui_past;
mod unasked_prompts;
pub(crate) mod undo;
mod untrusted_clones;
mod web;
mod worktrees;

use serde_json::json;

use crate::kit::{Machine, Reply, signal};

pub(crate) fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command, "description": "Run it"}))
}

/// The machine for the modules that `through_a_server` runs again. Here the workspace is in the client's process.
fn new_machine(script: Vec<Reply>) -> Machine {
    Machine::new(script)
}

/// A project whose test fails, and a model that looks, mends it and runs the test.
fn broken_project() -> Machine {
    let machine = Machine::new(vec![
        Reply::text("Let me look.").and_call("view", json!({"file_path": "greet.sh"})),
        Reply::call("edit", json!({"file_path": "greet.sh", "old_string": "helo", "new_string": "hello"})),
        bash("sh test.sh"),
        Reply::text("Fixed the **typo**."),
    ]);
    machine.write("greet.sh", "echo helo\n");
    machine.write("test.sh", "test \"$(sh greet.sh)\" = hello && echo PASSED\n");
    machine
}
