//! Tests of where checkpoints and undo's copies are kept, and of how much space they take.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde_json::json;

use super::{bash, exists, json_report, prompts, session_command, shell, turn, write};
use crate::kit::{Machine, Mounts, Reply, files_in};

fn with_limit(megabytes: u32) -> Machine {
    let machine = Machine::new(Vec::new());
    machine.configure(json!({"options": {"checkpoint_megabytes": megabytes}}));
    machine
}

/// Returns the size of all files below `folder`, counting hard links once.
fn bytes_in(folder: &Path) -> u64 {
    let mut sizes = HashMap::new();
    for path in files_in(folder).keys() {
        let metadata = folder.join(path).symlink_metadata().unwrap();
        if metadata.is_file() {
            sizes.insert(metadata.ino(), metadata.len());
        }
    }
    sizes.values().sum()
}

#[test]
fn checkpoints_follow_a_project_that_is_renamed_or_copied() {
    let mut machine = Machine::new(Vec::new());
    machine.write("a", "first");
    machine.commit();
    turn(&machine, "one", [bash("echo second > a"), write("b", "new")]);
    shell(&machine, "cp -a . ../copy; mv ../project ../renamed");
    machine.project.set_file_name("renamed");
    turn(&machine, "two", [bash("echo third > a")]);

    session_command(&machine, &["undo", "--to", "1"]);
    assert_eq!(machine.read("a"), "first");
    assert!(!exists(&machine, "b"));
    session_command(&machine, &["redo"]);
    assert_eq!(machine.read("a"), "third\n");

    shell(&machine, "cp -a . ../twin");
    session_command(&machine, &["undo", "--cwd", "../twin"]);
    assert_eq!([machine.read("a"), machine.read("../twin/a")], ["third\n", "second\n"]);
}

#[test]
fn checkpoints_follow_a_renamed_project_whose_data_is_kept_elsewhere() {
    let mut machine = Machine::new(Vec::new());
    machine.configure(json!({"options": {"data_directory": machine.home.join("data")}}));
    turn(&machine, "one", [bash("touch a")]);
    shell(&machine, "mv ../project ../renamed");
    machine.project.set_file_name("renamed");
    session_command(&machine, &["undo"]);
    assert!(!exists(&machine, "a"));
}

#[test]
fn undo_and_its_copies_survive_git_clean_and_git_stash() {
    for command in [&["clean", "-fdxq"][..], &["stash", "--all", "-q"]] {
        let machine = Machine::new(Vec::new());
        machine.write("a", "first");
        machine.write("b", "first");
        machine.commit();
        turn(&machine, "one", [bash("echo agent > b; git commit -qam One")]);
        turn(&machine, "two", [bash("echo agent | tee a new")]);
        machine.write("a", "mine");
        let undone = json_report(&machine, &["undo", "--force"]);
        machine.git(command);

        assert_eq!(machine.read(undone["set_aside"][0].as_str().unwrap()), "mine");
        assert_eq!(machine.read(&format!("{}/new", undone["replaced"].as_str().unwrap())), "agent\n");
        session_command(&machine, &["undo"]);
        assert_eq!(machine.read("b"), "first");
    }
}

#[test]
fn a_command_that_takes_the_workspace_over_the_limit_can_be_undone_and_so_can_later_ones() {
    let machine = with_limit(2);
    machine.write("a.txt", "precious");
    machine.write("b.txt", "also precious");
    let before = files_in(&machine.project);
    let steps = ["rm a.txt; head -c 3000000 /dev/urandom > big", "rm b.txt", "touch c"].map(bash);
    let stderr = turn(&machine, "one", steps);
    assert_eq!(stderr.matches("too large to checkpoint whole").count(), 1, "{stderr}");
    session_command(&machine, &["undo"]);
    assert_eq!(files_in(&machine.project), before);
}

#[test]
fn a_file_is_copied_once_there_is_room_for_it() {
    let machine = with_limit(2);
    machine.write("small", vec![1; 500_000]);
    machine.write("large", vec![2; 600_000]);
    assert!(turn(&machine, "one", [bash("rm small")]).contains("too large to checkpoint whole"));
    turn(&machine, "two", [bash("rm large")]);
    session_command(&machine, &["undo"]);
    assert_eq!(machine.read("large").len(), 600_000);
}

#[test]
fn a_turn_that_has_been_pruned_in_part_is_refused() {
    let machine = with_limit(2);
    machine.write("noise", "first");
    turn(&machine, "one", (0..6).map(|round| bash(&format!("head -c 500000 /dev/urandom > noise # {round}"))));
    let after = files_in(&machine.project);

    machine.crush(&["session", "undo"]).exits(1).says("only a part could be").says("--force");
    assert!(files_in(&machine.project) == after);
    assert_eq!(prompts(&machine).len(), 1);
    session_command(&machine, &["undo", "--chat-only"]);
}

#[test]
fn replaced_files_are_kept_once_and_within_the_limit() {
    let machine = with_limit(16);
    let state = machine.home.join(".local/share/crush/checkpoints");
    shell(&machine, "head -c 1048576 /dev/urandom > a");
    turn(&machine, "one", [bash("head -c 1048576 /dev/urandom > a")]);
    let mut sizes = Vec::new();
    for _ in 0..4 {
        session_command(&machine, &["undo"]);
        session_command(&machine, &["redo"]);
        sizes.push(bytes_in(&state));
    }
    assert!(sizes[3] < sizes[0] + 100_000, "{sizes:?}");

    let mut latest = String::new();
    for round in 0..5 {
        turn(&machine, &format!("round {round}"), [bash("head -c 1048576 /dev/urandom > a")]);
        latest = json_report(&machine, &["undo"])["replaced"].as_str().unwrap().to_owned();
    }
    let replaced = Path::new(&latest).parent().unwrap();
    assert_eq!(bytes_in(replaced), 4 << 20);
}

#[test]
fn an_undo_that_runs_out_of_space_frees_what_it_took() {
    let mut machine = Machine::new(vec![bash("for n in 1 2 3; do seq $n 100000 > $n; done"), Reply::text("Done.")]);
    let state = machine.home.join(".local/share/crush/checkpoints");
    fs::create_dir_all(&state).unwrap();
    let project = machine.project.clone();
    let mounts =
        Mounts::enter(&mut machine, &format!("mount -t tmpfs -o size=8m none '{}'", state.display()), &project);
    machine.crush(&["run", "--yolo", "go"]).exits(0);
    let mut filler = fs::File::create(mounts.path(&state.join("ballast"))).unwrap();
    while filler.write_all(&[0; 4096]).is_ok() {}
    filler.set_len(filler.metadata().unwrap().len() - 1_000_000).unwrap();
    let used = bytes_in(&mounts.path(&state));

    machine.crush(&["session", "undo"]).exits(1).says("No space left");
    assert!(bytes_in(&mounts.path(&state)) < used + 50_000);
    assert_eq!(["1", "2", "3"].map(|path| exists(&machine, path)), [true; 3]);
    filler.set_len(0).unwrap();
    session_command(&machine, &["undo"]);
    assert_eq!(files_in(&machine.project).len(), 0);
}
