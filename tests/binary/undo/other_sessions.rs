//! Tests of undo while other sessions, other processes and the user work in the same folder.

use std::process::Child;

use serde_json::{Value, json};

use super::{bash, exists, json_report, session_command, turn, write};
use crate::kit::{Machine, Ran, Reply, eventually, files_in, is_running};

/// A run whose command has done its first part and waits to do the second.
struct SlowRun {
    child: Child,
    session: String,
}

impl SlowRun {
    fn start(machine: &Machine, first: &str, second: &str) -> Self {
        machine
            .model
            .push(bash(&format!("{first}; echo $$ > ../pid; until test -e ../go; do sleep 0.01; done; {second}")));
        let child = machine.spawn(&["run", "--yolo", "wait"]);
        assert!(eventually(|| machine.read("../pid").ends_with('\n')));
        let latest: Value = serde_json::from_str(&session_command(machine, &["last", "--json"])).unwrap();
        Self { child, session: latest["meta"]["uuid"].as_str().unwrap().to_owned() }
    }

    /// Lets the command do its second part, waits for the run to end, and returns the session's id.
    fn finish(self, machine: &Machine) -> String {
        machine.model.push(Reply::text("Done."));
        machine.write("../go", "");
        Ran::of(self.child).exits(0);
        self.session
    }

    /// Kills Crush but not its command, and returns the session's id.
    fn kill(mut self) -> String {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
        self.session
    }
}

/// Runs one turn in a new session, and returns that session's id.
fn run_new_session(machine: &Machine, call: Reply, flags: &[&str]) -> String {
    machine.model.push(call);
    machine.model.push(Reply::text("Done."));
    let ran = machine.crush(&[&["run", "--yolo", "--output-format", "json"], flags, &["go"]].concat()).exits(0);
    serde_json::from_str::<Value>(&ran.stdout).unwrap()["session_id"].as_str().unwrap().to_owned()
}

#[test]
fn a_change_that_an_overlapping_command_may_have_made_is_a_conflict() {
    let machine = Machine::new(Vec::new());
    let slow = SlowRun::start(&machine, "touch early", "touch late");
    let quick = run_new_session(&machine, bash("touch theirs"), &[]);
    let slow = slow.finish(&machine);

    for id in [&slow, &quick] {
        machine.crush(&["session", "undo", id]).exits(1).says("may have made these changes: theirs.");
    }
    session_command(&machine, &["undo", &slow, "--skip-conflicts"]);
    assert_eq!(["early", "late", "theirs"].map(|path| exists(&machine, path)), [false, false, true]);

    // Redo brings back what undo took, and nothing that it left alone.
    session_command(&machine, &["undo", &quick, "--force"]);
    session_command(&machine, &["redo", &slow]);
    assert_eq!(["early", "late", "theirs"].map(|path| exists(&machine, path)), [true, true, false]);
}

#[test]
fn a_session_in_a_subfolder_counts_as_overlapping_too() {
    let machine = Machine::new(Vec::new());
    machine.write("sub/file", "");
    machine.commit();
    // When Crush starts in the subfolder first, it makes a data directory for the subfolder alone.
    run_new_session(&machine, bash("ls"), &["--cwd", "sub"]);
    let slow = SlowRun::start(&machine, "touch early sub/early", "true");
    run_new_session(&machine, bash("touch theirs"), &["--cwd", "sub"]);
    let slow = slow.finish(&machine);
    session_command(&machine, &["undo", &slow, "--skip-conflicts"]);
    assert_eq!(["early", "sub/early", "sub/theirs"].map(|path| exists(&machine, path)), [false, false, true]);
}

#[test]
fn another_sessions_undo_is_not_the_commands_work() {
    let machine = Machine::new(Vec::new());
    let earlier = run_new_session(&machine, write("theirs", "x"), &[]);
    std::thread::sleep(std::time::Duration::from_secs(1));
    let slow = SlowRun::start(&machine, "touch ours", "true");
    session_command(&machine, &["undo", &earlier]);
    let slow = slow.finish(&machine);
    session_command(&machine, &["undo", &slow]);
    assert_eq!(["ours", "theirs"].map(|path| exists(&machine, path)), [false, false]);
}

#[test]
fn diff_and_delete_leave_a_running_command_its_checkpoint() {
    let machine = Machine::new(Vec::new());
    machine.write("a", "precious");
    let earlier = run_new_session(&machine, bash("touch b"), &[]);
    std::thread::sleep(std::time::Duration::from_secs(1));
    let slow = SlowRun::start(&machine, "rm a", "touch c");
    session_command(&machine, &["diff", &slow.session]);
    let writer = run_new_session(&machine, write("theirs", "x"), &[]);
    run_new_session(&machine, bash("true > /dev/null; mkdir -p ."), &[]);
    for id in [&earlier, &writer] {
        session_command(&machine, &["delete", id]);
    }
    let slow = slow.finish(&machine);

    session_command(&machine, &["undo", &slow]);
    assert_eq!(machine.read("a"), "precious");
    assert_eq!(["c", "theirs"].map(|path| exists(&machine, path)), [false, true]);
}

#[test]
fn a_save_during_a_command_is_named_with_that_command_and_redo_brings_it_back() {
    let machine = Machine::new(Vec::new());
    machine.write("notes", "old");
    let slow = SlowRun::start(&machine, "echo built > output", "true");
    machine.write("notes", "saved meanwhile");
    slow.finish(&machine);

    assert!(session_command(&machine, &["undo", "-n"]).contains("would be changed notes  (from `echo built > output;"));
    let undone = json_report(&machine, &["undo"]);
    assert_eq!(undone["files"][0]["path"], "notes");
    assert!(undone["files"][0]["command"].as_str().unwrap().starts_with("echo built"));
    assert_eq!(machine.read(&format!("{}/notes", undone["replaced"].as_str().unwrap())), "saved meanwhile");
    session_command(&machine, &["redo"]);
    assert_eq!(machine.read("notes"), "saved meanwhile");
}

#[test]
fn a_save_during_a_command_that_wrote_no_bytes_is_a_conflict() {
    let machine =
        Machine::new(vec![bash("rm gone; touch started; until test -e ../go; do sleep 0.01; done; echo done")]);
    machine.write("gone", "the agent removes this");
    machine.write("notes", "old");
    let run = machine.spawn(&["run", "--yolo", "wait"]);
    assert!(eventually(|| exists(&machine, "started")));
    machine.write("notes", "saved meanwhile");
    machine.model.push(Reply::text("Done."));
    machine.write("../go", "");
    Ran::of(run).exits(0);

    // Only where the system counts every write can the save be told from the command's work.
    let file_system = Ran::of(machine.launch("stat".as_ref(), &["-fc", "%t", "."]).spawn().unwrap()).stdout;
    if exists(&machine, "/proc/self/io") && file_system == "ef53\n" {
        machine.crush(&["session", "undo"]).exits(1).says("changed meanwhile: notes\n");
        session_command(&machine, &["undo", "--skip-conflicts"]);
        assert_eq!([machine.read("notes"), machine.read("gone")], ["saved meanwhile", "the agent removes this"]);
    } else {
        assert!(session_command(&machine, &["undo"]).contains("changed notes  (from `rm gone;"));
    }
}

#[test]
fn what_a_command_can_do_without_writing_is_its_own_work() {
    let machine = Machine::new(Vec::new());
    machine.write("a", "some text");
    let before = files_in(&machine.project);
    let commands = ["truncate -s 4 a", "truncate -s 100 a new", "mv a b", "ln b c", "(echo late > d) & sleep 0.1"];
    turn(&machine, "one", commands.map(bash));
    session_command(&machine, &["undo"]);
    assert_eq!(files_in(&machine.project), before);
}

#[test]
fn a_file_tool_does_not_wait_for_another_processs_scan() {
    let machine = Machine::new(Vec::new());
    turn(&machine, "one", [bash("echo a > a")]);
    let folders = machine.home.join(".local/share/crush/checkpoints").read_dir().unwrap();
    let folder = folders.map(|entry| entry.unwrap().path()).find(|path| path.is_dir()).unwrap();
    let _scanning = crush_files::try_lock(&folder.join("scan.lock")).unwrap().unwrap();

    turn(&machine, "two", [write("b", "b")]);
    session_command(&machine, &["undo"]);
    assert_eq!(["a", "b"].map(|path| exists(&machine, path)), [true, false]);
}

#[test]
fn undo_first_ends_a_command_that_has_outlived_a_crash() {
    for looks_first in [false, true] {
        let machine = Machine::new(Vec::new());
        machine.write("a", "precious");
        SlowRun::start(&machine, "echo early > a", "echo late > a").kill();
        if looks_first {
            assert!(session_command(&machine, &["undo", "-n"]).contains("is still running"));
        }
        assert!(is_running(&machine.project.join("../pid")));

        session_command(&machine, &["undo", "--force"]);
        assert!(!is_running(&machine.project.join("../pid")));
        assert_eq!(machine.read("a"), "precious");
    }
}

#[test]
fn a_save_just_after_a_file_tools_write_is_not_the_tools_work() {
    let machine = Machine::new(Vec::new());
    // The language server is shown the file after the write, and before the call ends.
    machine.write("../saver.sh", "echo saved >> a.txt");
    machine.configure(json!({"lsp": {"saver": {"command": "sh", "args": ["../saver.sh"], "filetypes": ["txt"]}}}));
    turn(&machine, "one", [write("a.txt", "agent\n")]);
    assert!(eventually(|| machine.read("a.txt").contains("saved")));
    machine.crush(&["session", "undo"]).exits(1).says("changed meanwhile: a.txt");
}

#[test]
fn a_save_to_other_lines_during_a_file_tools_call_stays_through_its_undo() {
    let machine = Machine::new(Vec::new());
    machine.write("a.txt", "1\n2\n3\n4\n5\n");
    machine.write("../saver.sh", "grep -q agent a.txt && sed -i s/5/saved/ a.txt");
    machine.configure(json!({"lsp": {"saver": {"command": "sh", "args": ["../saver.sh"], "filetypes": ["txt"]}}}));
    let edit = json!({"input": "*** Begin Patch\n*** Update File: a.txt\n@@\n-1\n+agent\n*** End Patch"});
    turn(&machine, "one", [Reply::call("apply_patch", edit)]);
    assert!(eventually(|| machine.read("a.txt").contains("saved")));
    session_command(&machine, &["undo"]);
    assert_eq!(machine.read("a.txt"), "1\n2\n3\n4\nsaved\n");
}
