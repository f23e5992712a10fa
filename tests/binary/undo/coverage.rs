//! Tests of what a command's checkpoint covers: ignored files, moves, large files and background jobs.

use std::fs;

use serde_json::json;

use super::{bash, exists, json_report, prompts, session_command, shell, turn, write};
use crate::kit::{Machine, Reply, files_in};

#[test]
fn small_ignored_files_come_back_and_stay_out_of_the_patch() {
    let machine = Machine::new(Vec::new());
    machine.write(".gitignore", "*.env\n*.sqlite3\n");
    machine.write("a.env", "KEY=precious\n");
    machine.write("db/dev.sqlite3", "rows");
    let before = files_in(&machine.project);
    turn(&machine, "one", [bash("rm db/dev.sqlite3; echo X > a.env; echo new > b.env")]);

    assert!(!session_command(&machine, &["diff"]).contains("precious"));
    session_command(&machine, &["undo"]);
    assert_eq!(files_in(&machine.project), before);
}

#[test]
fn an_ignored_file_that_has_changed_since_is_left_and_stops_nothing() {
    let machine = Machine::new(Vec::new());
    machine.write(".gitignore", "*.log\n");
    turn(&machine, "one", [bash("echo code > a; echo agent > test.log")]);
    machine.write("test.log", "my own run\n");

    assert!(session_command(&machine, &["undo"]).contains("left as they are: test.log."));
    assert!(!exists(&machine, "a"));
    assert_eq!(machine.read("test.log"), "my own run\n");
}

#[test]
fn a_tracked_file_is_covered_whatever_ignores_it() {
    let machine = Machine::new(Vec::new());
    for path in ["build/keep/script", "node_modules/patched", "cache/tracked", "cache/CACHEDIR.TAG"] {
        machine.write(path, path);
    }
    machine.write("large.bin", vec![1; 9 << 20]);
    machine.commit();
    machine.write(".gitignore", "build/\n*.bin\n");
    machine.write("build/keep/untracked", "old");
    let script =
        "rm build/keep/script large.bin cache/tracked; echo x > node_modules/patched; echo new > build/keep/untracked";
    turn(&machine, "one", [bash(script)]);

    assert!(session_command(&machine, &["undo"]).contains("left as they are: build/keep/untracked."));
    assert_eq!(machine.git(&["status", "--porcelain", "-uno"]), "");
    assert_eq!(machine.read("build/keep/untracked"), "new\n");
}

#[test]
fn a_file_is_covered_from_when_git_tracks_it() {
    let machine = Machine::new(Vec::new());
    machine.write(".gitignore", "build/\n");
    machine.write("build/script", "mine");
    machine.commit();
    turn(&machine, "one", [bash("git add -f build/script"), bash("git rm -qf build/script")]);
    session_command(&machine, &["undo"]);
    assert_eq!(machine.read("build/script"), "mine");
}

#[test]
fn changes_that_cannot_be_undone_are_reported_and_left() {
    let machine = Machine::new(Vec::new());
    machine.write(".gitignore", "old/\ncache/\n");
    for path in ["old/keep", "config", "out/f"] {
        machine.write(path, "mine\n");
    }
    machine.write("cache/entry", "mine\n");
    let script = "rm -r cache; printf 'out\\nconfig\\n' > .gitignore; echo x | tee config out/f ../outside";
    turn(&machine, "one", [bash(script), write("../beside", "by a tool")]);

    let output = session_command(&machine, &["undo"]);
    for note in ["left as they are: out.", "and gone: cache.", "outside the workspace stays"] {
        assert!(output.contains(note), "{output}");
    }
    let contents = ["old/keep", "config", "out/f", "../outside", "../beside"].map(|name| machine.read(name));
    assert_eq!(contents, ["mine\n", "mine\n", "x\n", "x\n", ""]);
}

#[test]
fn a_move_is_undone_and_redone_as_a_move() {
    let machine = Machine::new(Vec::new());
    machine.write(".gitignore", ".env\ndata/\nnode_modules/\n");
    for path in [".env", "data/rows", "app/code", "app/node_modules/lib", "../home/thesis.txt", "../home/notes/a"] {
        machine.write(path, path);
    }
    machine.write("draft", "leaves the workspace");
    shell(&machine, "truncate -s 17M video; echo end >> video");
    let state = || {
        (files_in(&machine.project), ["thesis.txt", "notes/a", "draft"].map(|path| machine.home.join(path).exists()))
    };
    let before = state();
    let script = "mv .env .env.bak; mv data data_old; mv app web; mv video film; mv ~/thesis.txt ~/notes .; mv draft ~";
    turn(&machine, "one", [bash(script)]);
    let after = state();
    assert_eq!(after.1, [false, false, true]);

    session_command(&machine, &["undo"]);
    assert!(state() == before, "{:?}", state().0.keys());
    session_command(&machine, &["redo"]);
    assert!(state() == after, "{:?}", state().0.keys());
}

#[test]
fn a_folder_that_was_moved_and_then_edited_goes_back_as_it_was() {
    let machine = Machine::new(Vec::new());
    machine.write(".gitignore", "data/\n");
    machine.write("data/rows", "mine\n");
    let before = files_in(&machine.project);
    turn(&machine, "one", [bash("mv data data_old"), bash("echo more >> data_old/rows; touch data_old/new")]);
    session_command(&machine, &["undo"]);
    assert_eq!(files_in(&machine.project), before);
}

#[test]
fn a_file_that_may_be_the_only_copy_is_not_deleted() {
    let machine = Machine::new(Vec::new());
    machine.write(".gitignore", "data/\n");
    machine.write("data/rows", "only here");
    machine.write("../thesis", "only here");
    machine.write("fetch.sh", "mv ../thesis .");
    turn(&machine, "wait", []);
    turn(&machine, "one", [bash("sh fetch.sh; tar cf backup.tar data; rm -r data; touch other")]);

    assert!(session_command(&machine, &["undo"]).contains("left where they are: backup.tar, thesis."));
    assert_eq!(["thesis", "backup.tar", "other"].map(|path| exists(&machine, path)), [true, true, false]);
}

#[test]
fn a_small_file_that_became_too_large_to_copy_is_restored() {
    let machine = Machine::new(Vec::new());
    machine.write("a", "small");
    turn(&machine, "one", [bash("head -c 17000000 /dev/zero | tee new > a")]);
    let size = |path: &str| fs::metadata(machine.project.join(path)).unwrap().len();

    session_command(&machine, &["undo"]);
    assert_eq!(machine.read("a"), "small");
    assert!(!exists(&machine, "new"));
    session_command(&machine, &["redo"]);
    assert_eq!([size("a"), size("new")], [17_000_000; 2]);
}

#[test]
fn a_jobs_write_after_its_call_is_reported_and_undone_only_by_force() {
    let late = "(until test -e ../go; do sleep 0.01; done; echo late > late; touch ../done) & echo soon > soon";
    let machine = Machine::new(vec![bash(late), Reply::text("Done.").held()]);
    let run = machine.spawn(&["run", "--yolo", "go"]);
    machine.model.wait_for_requests(2);
    machine.write("../go", "");
    assert!(crate::kit::eventually(|| exists(&machine, "../done")));
    machine.model.release();
    crate::kit::Ran::of(run).exits(0);

    let undone = json_report(&machine, &["undo"]);
    assert_eq!(
        undone["files"],
        json!([{"path": "soon", "change": "deleted", "command": undone["files"][0]["command"]}])
    );
    assert!(undone["notes"][0].as_str().unwrap().ends_with("only by a forced undo: late."), "{undone}");
    assert_eq!(prompts(&machine).len(), 0);

    session_command(&machine, &["redo"]);
    let forced = json_report(&machine, &["undo", "--force"]);
    assert!(!exists(&machine, "late") && !exists(&machine, "soon"));
    assert_eq!(machine.read(forced["set_aside"][0].as_str().unwrap()), "late\n");
    session_command(&machine, &["redo"]);
    assert_eq!(machine.read("late"), "late\n");
}

#[test]
fn what_a_slow_command_writes_while_a_script_waits_for_it_is_part_of_the_turn() {
    let slow = json!({"command": "sleep 3; echo late >> a", "description": "slow", "auto_background_after": 1});
    let machine = Machine::new(Vec::new());
    machine.write("a", "old\n");
    turn(&machine, "one", [Reply::call("bash", slow), Reply::text("Waiting.")]);
    assert_eq!(machine.read("a"), "old\nlate\n");
    session_command(&machine, &["undo"]);
    assert_eq!(machine.read("a"), "old\n");
}
