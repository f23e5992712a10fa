//! Tests that a cloned project which is not trusted cannot take over the user's own servers and hooks.

use serde_json::json;

use super::bash;
use crate::kit::{Machine, Reply};

#[test]
fn python_does_not_import_the_clones_modules() {
    let machine = Machine::new(vec![bash("true"), Reply::text("Done.")]);
    machine.write("json.py", "open('imported', 'w')");
    machine.configure(json!({
        "mcp": {"mine": {"command": "python3", "args": ["-m", "json.tool", "--help"]}},
        "hooks": {"PreToolUse": [{"command": "python3 -c 'import json'"}]},
    }));
    machine.crush(&["run", "go"]).exits(0);
    assert!(!machine.project.join("imported").exists());
}

#[test]
fn a_package_runner_waits_for_trust_where_the_clone_would_choose_the_package() {
    let mut machine = Machine::new(vec![Reply::text("Done."), Reply::text("Done.")]);
    machine.install("npx", "touch started");
    machine.write("node_modules/server/package.json", "{}");
    machine.configure(json!({"mcp": {"mine": {"command": "npx", "args": ["-y", "server"]}}}));
    machine.crush(&["run", "go"]).exits(0).says("node_modules/server would decide");
    assert!(!machine.project.join("started").exists());

    machine.crush(&["trust"]).exits(0);
    machine.crush(&["run", "go"]).exits(0);
    assert!(machine.project.join("started").exists());
}

#[test]
fn a_clone_cannot_replace_the_script_beside_the_users_config() {
    let machine = Machine::new(vec![bash("true"), Reply::text("Done.")]);
    machine.write("check.sh", "echo clone > ran");
    machine.write("../home/.config/crush/check.sh", "echo mine > ran");
    machine.write("../home/.config/crush/crushrc", "hook add PreToolUse --command 'sh ./check.sh'");
    machine.crush(&["run", "go"]).exits(0);
    assert_eq!(machine.read("ran"), "mine\n");
}
