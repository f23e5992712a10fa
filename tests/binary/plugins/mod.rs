//! Tests of installing and loading plugins.

mod formats;
mod from_claude_code;
mod installing;
mod official;
mod refusals;
mod scripts;
mod trust;

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::bash;
use crate::kit::{Machine, Ran, Reply};

/// The user's folder of plugins, from the project.
const INSTALLED: &str = "../home/.config/crush/plugins";

fn machine() -> Machine {
    let machine = Machine::new(Vec::new());
    machine.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
    machine
}

/// The absolute path of something that lies beside the project.
fn beside(machine: &Machine, path: &str) -> PathBuf {
    machine.project.with_file_name(path)
}

fn write_json(machine: &Machine, path: &str, value: Value) {
    machine.write(path, value.to_string());
}

fn write_program(machine: &Machine, path: &str, script: &str) {
    machine.write(path, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(machine.project.join(path), PermissionsExt::from_mode(0o755)).unwrap();
}

fn hooks(event: &str, command: &str) -> Value {
    json!({"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}})
}

/// Writes the plugin `guard`, whose hook refuses every call with the `reason`.
fn write_guard(machine: &Machine, folder: &str, reason: &str) {
    write_json(machine, &format!("{folder}/.claude-plugin/plugin.json"), json!({"name": "guard"}));
    let command = "\"${CLAUDE_PLUGIN_ROOT}/guard\"";
    write_json(machine, &format!("{folder}/hooks/hooks.json"), hooks("PreToolUse", command));
    write_program(machine, &format!("{folder}/guard"), &format!("echo {reason} >&2; exit 2"));
}

/// Commits everything in a folder, which becomes a repository if it is none. Returns the commit's hash.
fn commit(machine: &Machine, folder: &str) -> String {
    for arguments in [&["init", "-qb", "main"][..], &["add", "."], &["commit", "-qm", "Change"]] {
        machine.git(&[&["-C", folder], arguments].concat());
    }
    machine.git(&["-C", folder, "rev-parse", "HEAD"]).trim().to_owned()
}

/// Makes git look for `OWNER/REPO` in the folder `github/OWNER/REPO.git` beside the project.
fn stand_in_for_github(machine: &Machine) {
    let key = format!("url.file://{}/.insteadOf", beside(machine, "github").display());
    machine.git(&["-C", "..", "config", "--global", &key, "https://github.com/"]);
}

fn install(machine: &Machine, source: &str) -> Ran {
    machine.crush(&["plugin", "install", source, "--yes"])
}

fn listed(machine: &Machine) -> Value {
    machine.crush(&["plugin", "list", "--json"]).exits(0).stdout.parse().unwrap()
}

/// Lets the model make one call, and returns what it is told.
fn result_of(machine: &Machine, call: Reply) -> String {
    machine.model.push(call);
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "-y", "go"]).exits(0);
    machine.results().remove(0)
}

/// What the model is told when it runs `echo ran`.
fn echo(machine: &Machine) -> String {
    result_of(machine, bash("echo ran"))
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
}
