//! Tests that sessions and file writes survive git commands, other writers and a kill.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use serde_json::{Value, json};

use super::bash;
use crate::kit::{Machine, Mounts, Ran, Reply, eventually};

fn repository(script: Vec<Reply>) -> Machine {
    let machine = Machine::new(script);
    machine.write("src/a.txt", "one\n");
    machine.commit();
    machine
}

fn run_prompt(machine: &Machine, prompt: &str) {
    machine.model.push(Reply::text("Noted."));
    machine.crush(&["run", prompt]).exits(0);
}

fn session_count(machine: &Machine, flags: &[&str]) -> usize {
    let listed = machine.crush(&[&["session", "list", "--json"], flags].concat()).exits(0).stdout;
    serde_json::from_str::<Vec<Value>>(&listed).unwrap().len()
}

/// Opens the project's database at the path that Go Crush uses.
fn connect(project: &Path) -> SqliteConnection {
    SqliteConnection::establish(project.join(".crush/crush.db").to_str().unwrap()).unwrap()
}

fn count_rows(project: &Path, table: &str) -> i64 {
    let query = diesel::dsl::sql::<diesel::sql_types::BigInt>(&format!("count(*) FROM {table}"));
    diesel::select(query).get_result(&mut connect(project)).unwrap()
}

#[test]
fn sessions_outlive_the_users_git_clean_and_stash() {
    let machine = repository(Vec::new());
    run_prompt(&machine, "first");
    for command in [&["clean", "-fdx"][..], &["clean", "-ffdx"], &["stash", "--all"]] {
        machine.git(command);
        assert!(!machine.project.join(".crush").exists());
        assert_eq!(session_count(&machine, &["--cwd", "src"]), 1, "after {command:?}");
        assert_eq!(count_rows(&machine.project, "messages"), 2);
        assert_eq!(machine.git(&["status", "--short"]), "");
    }
}

#[test]
fn a_turn_goes_on_through_its_own_git_clean_and_stash() {
    let script = ["git clean -fdx", "echo two > src/a.txt; git stash --all", "git stash pop"].map(bash);
    let machine = repository(script.into());
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "--yolo", "go"]).exits(0);

    assert!(!machine.results()[2].contains("Exit code"), "{:?}", machine.results());
    assert_eq!(count_rows(&machine.project, "messages"), 8);
    assert_eq!(machine.git(&["status", "--short"]), " M src/a.txt\n");
}

#[test]
fn sessions_outlive_a_new_git_history_and_a_move() {
    let machine = repository(Vec::new());
    run_prompt(&machine, "first");
    fs::remove_dir_all(machine.project.join(".git")).unwrap();
    machine.commit();
    assert_eq!(session_count(&machine, &[]), 1);

    let moved = machine.project.with_file_name("moved");
    fs::rename(&machine.project, &moved).unwrap();
    assert_eq!(count_rows(&moved, "sessions"), 1);
    // A new project at the old path has nothing to do with the old one.
    machine.write("b.txt", "");
    machine.commit();
    assert_eq!(session_count(&machine, &[]), 0);
}

#[test]
fn the_sessions_of_a_linked_worktree_outlive_it() {
    let machine = repository(vec![Reply::text("Noted.")]);
    machine.git(&["worktree", "add", "../side"]);
    machine.crush(&["run", "--cwd", "../side", "about zebras"]).exits(0);
    machine.git(&["worktree", "remove", "../side"]);

    assert!(machine.crush(&["recall", "zebras"]).exits(0).stdout.contains("about zebras"));
    machine.git(&["worktree", "add", "../side", "side"]);
    assert_eq!((session_count(&machine, &["--cwd", "../side"]), session_count(&machine, &[])), (1, 0));
}

#[test]
fn a_turn_that_changed_or_broke_the_projects_config_can_be_undone() {
    for content in [r#"{"hooks": {"Stop": [{"command": "true"}]}}"#, "{ broken"] {
        let machine = repository(vec![bash(&format!("echo '{content}' > crush.json")), Reply::text("Done.")]);
        machine.crush(&["run", "--yolo", "go"]).exits(0);
        machine.crush(&["session", "undo"]).exits(0).says("without the project's config");
        assert!(!machine.project.join("crush.json").exists());
    }
    let machine = repository(Vec::new());
    machine.write("crush.json", r#"{"options": {"data_directory": "elsewhere"}}"#);
    machine.crush(&["session", "undo"]).exits(1).says("not trusted");
}

#[test]
fn sessions_from_before_git_init_outlive_git_clean() {
    let machine = Machine::new(Vec::new());
    run_prompt(&machine, "first");
    machine.commit();
    machine.git(&["clean", "-fdx"]);
    assert_eq!(session_count(&machine, &[]), 1);
}

#[test]
fn a_database_is_moved_out_of_the_work_tree_once_nobody_has_it_open() {
    let machine = Machine::new(Vec::new());
    run_prompt(&machine, "first");
    machine.commit();
    let database = machine.project.join(".crush/crush.db");

    let mut other_program = connect(&machine.project);
    other_program.batch_execute("SELECT count(*) FROM sessions").unwrap();
    run_prompt(&machine, "second");
    assert!(!database.is_symlink());
    drop(other_program);

    assert_eq!(session_count(&machine, &[]), 2);
    assert!(database.canonicalize().unwrap().starts_with(machine.project.join(".git")));
}

#[test]
fn a_database_that_another_program_made_after_git_clean_is_merged() {
    let machine = repository(Vec::new());
    run_prompt(&machine, "ours");
    machine.git(&["clean", "-fdx"]);
    let other = Machine::new(Vec::new());
    run_prompt(&other, "theirs");
    machine.write(".crush/crush.db", fs::read(other.project.join(".crush/crush.db")).unwrap());

    assert_eq!(session_count(&machine, &[]), 2);
    assert_eq!(count_rows(&machine.project, "messages"), 4);
}

#[test]
fn an_open_store_that_loses_its_file_writes_it_again() {
    for removal in ["rm -r .crush", "rm .crush/crush.db", "rm .crush/crush.db-wal"] {
        let machine = Machine::new(Vec::new());
        run_prompt(&machine, "first");
        machine.model.push(bash(removal));
        machine.model.push(Reply::text("Done."));
        machine.crush(&["run", "--yolo", "go"]).exits(0);
        assert_eq!(count_rows(&machine.project, "messages"), 6, "after {removal}");
    }
}

#[test]
fn a_search_and_replace_that_reaches_the_database_loses_nothing() {
    let rename = "grep -rl old''name . | xargs sed -i s/old''name/a_longer_name/g";
    for machine in [repository(Vec::new()), Machine::new(Vec::new())] {
        run_prompt(&machine, "about oldname");
        Ran::of(machine.launch("sh".as_ref(), &["-c", rename]).spawn().unwrap()).exits(0);
        assert!(machine.crush(&["session", "last"]).exits(0).stdout.contains("about oldname"));

        machine.model.push(bash(rename));
        machine.model.push(Reply::text("Renamed."));
        machine.crush(&["run", "--yolo", "-C", "rename oldname"]).exits(0);
        let shown = machine.crush(&["session", "last"]).exits(0).stdout;
        assert!(["about oldname", "rename oldname", "Renamed."].iter().all(|text| shown.contains(text)), "{shown}");
    }
}

#[test]
fn a_replacement_of_the_same_length_does_not_change_the_conversation() {
    let machine = repository(Vec::new());
    run_prompt(&machine, "about oldname");
    let rename = "grep -rl oldname . | xargs sed -i s/oldname/newname/g";
    Ran::of(machine.launch("sh".as_ref(), &["-c", rename]).spawn().unwrap()).exits(0);
    assert!(machine.crush(&["session", "last"]).exits(0).stdout.contains("about oldname"));
}

#[test]
fn removing_the_database_on_purpose_starts_afresh() {
    let in_git = repository(Vec::new());
    for machine in [in_git, Machine::new(Vec::new())] {
        run_prompt(&machine, "first");
        fs::remove_file(machine.project.join(".crush/crush.db").canonicalize().unwrap()).unwrap();
        run_prompt(&machine, "second");
        assert_eq!(session_count(&machine, &[]), 1);
    }
}

#[test]
fn the_database_is_private_in_a_folder_that_is_not() {
    let machine = Machine::new(Vec::new());
    let file = machine.project.join(".crush/crush.db");
    fs::create_dir(machine.project.join(".crush")).unwrap();
    for _ in 0..2 {
        run_prompt(&machine, "hello");
        assert_eq!(file.metadata().unwrap().mode() & 0o777, 0o600);
        fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
    }
}

#[test]
fn a_renamed_column_is_not_reported_as_damage() {
    let machine = Machine::new(Vec::new());
    run_prompt(&machine, "first");
    connect(&machine.project).batch_execute("ALTER TABLE sessions RENAME title TO name").unwrap();
    let listed = machine.crush(&["session", "list"]).exits(1).says("changed its tables");
    assert!(!listed.stderr.contains("damaged") && !listed.stderr.contains("aside"), "{listed:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn sessions_on_a_read_only_disk_can_be_listed_exported_and_copied() {
    let older_format =
        "DROP TABLE crush_rs_undone; DROP TABLE crush_rs_requests; DELETE FROM crush_rs_version WHERE version_id > 1";
    for (mut machine, change) in [(repository(Vec::new()), ""), (Machine::new(Vec::new()), older_format)] {
        run_prompt(&machine, "first");
        connect(&machine.project).batch_execute(change).unwrap();
        let project = machine.project.clone();
        let setup = format!("mount --bind '{0}' '{0}'; mount -o remount,bind,ro '{0}'", project.display());
        let _mounts = Mounts::enter(&mut machine, &setup, &project);

        assert_eq!(session_count(&machine, &[]), 1);
        assert!(machine.crush(&["session", "export"]).exits(0).stdout.contains("Noted."));
        assert!(machine.crush(&["session", "copy", "--to", "sqlite:../copy"]).exits(0).stdout.starts_with("1 added"));
        machine.crush(&["run", "more"]).exits(1).says("readonly");
    }
}

fn edit(old: &str, new: &str) -> Reply {
    Reply::call("edit", json!({"file_path": "big.txt", "old_string": old, "new_string": new}))
}

fn view() -> Reply {
    Reply::call("view", json!({"file_path": "big.txt", "limit": 1}))
}

fn numbered_lines(count: usize) -> String {
    (0..count).map(|number| format!("line {number} of a long file.\n")).collect()
}

#[test]
fn an_edit_stores_one_copy_of_its_file() {
    const EDITS: u64 = 10;
    let machine = Machine::new(vec![view()]);
    let content = numbered_lines(20_000);
    machine.write("big.txt", &content);
    for number in 0..EDITS {
        machine.model.push(edit(&format!("line {number} of"), &format!("LINE {number} of")));
    }
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "--accept-edits", "go"]).exits(0);

    assert_eq!(machine.read("big.txt").matches("LINE").count() as u64, EDITS);
    let stored = machine.project.join(".crush/crush.db").metadata().unwrap().len();
    assert!(stored < (EDITS + 2) * content.len() as u64, "{stored} bytes");
}

#[test]
fn agents_that_edit_one_file_at_once_lose_no_change_that_they_report() {
    let shared = Machine::new(Vec::new());
    shared.write("big.txt", numbered_lines(40_000));
    let mut agents = Vec::new();
    for number in 0..6 {
        let held_edit = edit(&format!("line {number} of"), &format!("LINE {number} of")).held();
        let agent = Machine::new(vec![view(), held_edit, Reply::text("Done.")]);
        let child = agent.spawn(&["run", "--accept-edits", "--cwd", shared.project.to_str().unwrap(), "go"]);
        agents.push((agent, child));
    }
    for (agent, _) in &agents {
        agent.model.wait_for_requests(2);
    }
    for (agent, _) in &agents {
        agent.model.release();
    }

    let mut reported = Vec::new();
    for (number, (agent, child)) in agents.into_iter().enumerate() {
        Ran::of(child).exits(0);
        if agent.results()[1].contains("Changed big.txt") {
            reported.push(format!("LINE {number} of a long file."));
        }
    }
    let content = shared.read("big.txt");
    assert!(!reported.is_empty());
    assert_eq!(content.lines().filter(|line| line.starts_with("LINE")).collect::<Vec<_>>(), reported);
}

#[test]
fn a_partial_view_of_a_changed_file_allows_an_edit_but_not_a_rewrite() {
    let rewrite = Reply::call("write", json!({"file_path": "big.txt", "content": "all new\n"}));
    let script =
        vec![view(), bash("echo theirs >> big.txt"), view(), rewrite, edit("first", "1st"), Reply::text("Done.")];
    let machine = Machine::new(script);
    machine.write("big.txt", "first\n");
    machine.crush(&["run", "--yolo", "go"]).exits(0);
    assert!(machine.results()[3].contains("seen only a part"), "{:?}", machine.results());
    assert_eq!(machine.read("big.txt"), "1st\ntheirs\n");
}

#[test]
fn the_temporary_file_of_a_killed_download_is_gone_after_the_next_start() {
    let machine = repository(Vec::new());
    machine.model.route("/file", [Reply::raw(200, "text/plain", "the start").then_hang()]);
    let url = format!("{}/file", machine.model.origin());
    machine.model.push(Reply::call("download", json!({"url": url, "file_path": "src/file"})));
    let mut child = machine.spawn(&["run", "--yolo", "go"]);
    let has_draft = || machine.git(&["status", "--short"]).contains(".crush-");
    assert!(eventually(has_draft));

    machine.crush(&["session", "list"]).exits(0);
    assert!(has_draft(), "the draft of a running process was removed");
    child.kill().unwrap();
    child.wait().unwrap();
    machine.crush(&["session", "list"]).exits(0);
    assert_eq!(machine.git(&["status", "--short"]), "");
}
