//! End-to-end tests that run the real `crush` binary as people and scripts do, against a scripted model server.

mod accidental_answers;
mod acp;
mod agent_definitions;
mod agents;
mod bulk_commands;
mod call_repair;
mod catalog;
mod chosen_provider;
mod claude_commands;
mod claude_instructions;
mod claude_settings;
pub(crate) mod clouds;
mod commands;
mod compaction;
mod config_changes;
mod cost;
mod crush_one;
mod crushrc;
mod custom_tools;
mod diagnostics;
mod disasters;
mod doc_examples;
mod doctor_live;
mod dotenv;
mod durability;
mod encodings;
mod exports;
mod faults;
mod hook_events;
mod hook_types;
mod hooks;
mod hooks_for_claude_code;
mod hyper;
mod images;
mod imports;
mod jobs;
mod language_servers;
mod limits;
mod local_models;
mod manual_examples;
mod masking;
mod mcp;
mod metrics;
mod model_facts;
mod odd_servers;
mod other_folders;
mod outcomes;
mod pdfs;
mod permissions;
mod plan_mode;
mod plugins;
pub(crate) mod prompt_caching;
mod proxies;
pub(crate) mod recall;
mod releases;
mod rule_enforcement;
mod run;
#[cfg(target_os = "linux")]
mod sandbox;
mod scripting;
mod secret_files;
mod server;
mod session_model;
mod sessions;
mod skills;
mod stats;
pub(crate) mod storage;
mod sub_agents;
pub(crate) mod switching;
mod system_prompt;
mod through_a_server;
pub(crate) mod trajectories;
mod tui;
mod tui_desktop;
mod tui_dialogs;
mod tui_undo;
pub(crate) mod undo;
mod untrusted_clones;
mod verify_and_patch;
mod web;
mod worktrees;

use serde_json::json;

use crate::kit::{Machine, Reply, signal};

/// Returns a model reply that calls the `bash` tool.
pub(crate) fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command, "description": "Run it"}))
}

/// Returns a machine whose workspace runs in the client's process. `through_a_server` includes some modules a second
/// time and replaces this function with one that uses a server.
fn new_machine(script: Vec<Reply>) -> Machine {
    Machine::new(script)
}

/// Returns a project whose test fails, and a model that reads the script, fixes it and runs the test.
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
