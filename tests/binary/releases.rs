//! What each release stored must open in every later one. An archive in `tests/releases` is never changed.
//!
//! Stored paths are absolute, so the home and the project are always mounted at the same place.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::bash;
use crate::kit::{Machine, Mounts, Reply, Terminal, eventually, files_in};

fn archives() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/releases")
}

/// Returns a machine whose home and project are mounted under `/srv`.
fn mounted_machine(script: Vec<Reply>) -> (Machine, Mounts) {
    let mut machine = Machine::new(script);
    let setup = format!("mount --bind '{}' /srv", machine.home.parent().unwrap().display());
    let mounts = Mounts::enter(&mut machine, &setup, "/srv/project".as_ref());
    machine.set("HOME", "/srv/home");
    (machine, mounts)
}

fn tar(machine: &Machine, action: &str, archive: &Path, more: &[&str]) {
    let mut tar = Command::new("tar");
    tar.current_dir(machine.home.parent().unwrap()).arg(action).arg(archive).args(more);
    assert!(tar.status().unwrap().success());
}

#[test]
#[ignore = "adds this version's archive, before a release"]
fn record() {
    let (machine, _mounts) = mounted_machine(vec![
        Reply::text("Looking.").reasoning("A typo.").and_call("view", json!({"file_path": "greet.sh"})).usage(100, 10),
        Reply::call("edit", json!({"file_path": "greet.sh", "old_string": "helo", "new_string": "hello"})),
        Reply::call(
            "todos",
            json!({"todos": [{"content": "Ship it", "status": "pending", "active_form": "Shipping"}]}),
        ),
        Reply::text("Fixed the quokka."),
        bash("echo made > made.txt"),
        Reply::text("Made it."),
    ]);
    machine.write("greet.sh", "echo helo\n");
    machine.write("crushrc", "permissions allow view edit bash\n");
    machine.configure(json!({"options": {"checkpoint_days": 36_500}}));
    machine.crush(&["trust"]).exits(0);
    machine.crush(&["run", "-m", "claude/two", "fix the greeting"]).exits(0);
    machine.crush(&["run", "-C", "make a file"]).exits(0);
    machine.crush(&["session", "undo"]).exits(0);
    machine.crush(&["recall", "quokka"]).exits(0);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("What shall").press("half a thought").shows("half a thought");
    assert!(eventually(|| files_in(&machine.home).values().any(|file| file.contains("half a thought"))));
    drop(terminal);

    let archive = archives().join(concat!(env!("CARGO_PKG_VERSION"), ".tar.gz"));
    assert!(!archive.exists(), "this version has been recorded");
    tar(&machine, "-czf", &archive, &["--owner=0", "--group=0", "--exclude=logs", "project", "home/.local"]);
}

#[test]
fn sessions_checkpoints_trust_and_drafts_of_every_release_still_work() {
    let archives: Vec<_> = archives().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!archives.is_empty());
    for archive in archives {
        let (machine, _mounts) = mounted_machine(vec![Reply::text("Still here.")]);
        tar(&machine, "-xzf", &archive, &["--no-same-owner"]);
        let stdout_of = |args: &[&str]| machine.crush(args).exits(0).stdout;
        assert!(stdout_of(&["projects"]).contains("/srv/project"));
        assert!(stdout_of(&["recall", "quokka"]).contains("Fixed the quokka"));
        let stored: Value = serde_json::from_str(&stdout_of(&["session", "last", "--json"])).unwrap();
        assert_eq!(stored["messages"].as_array().unwrap().len(), 8);

        assert!(stdout_of(&["session", "cost"]).contains("Requests  0"));

        stdout_of(&["session", "redo"]);
        assert_eq!(machine.read("made.txt"), "made\n");
        stdout_of(&["run", "-C", "and now?"]);
        let sent = machine.last_sent();
        let kept = ["fix the greeting", "A typo.", Reply::SIGNATURE, "Ship it", "Made it."];
        assert_eq!(kept.iter().find(|text| !sent.contains(**text)), None, "{sent}");
        for _ in 0..3 {
            stdout_of(&["session", "undo"]);
        }
        assert_eq!((&*machine.read("greet.sh"), &*machine.read("made.txt")), ("echo helo\n", ""));
        Terminal::start(&machine, &[]).shows("half a thought");
    }
}
