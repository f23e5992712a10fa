//! Tests of `--worktree`, which runs a session in a git worktree of its own.

use super::bash;
use crate::binary::undo::write;
use crate::kit::{Machine, ModelServer, Reply, Terminal};

fn repository(script: Vec<Reply>) -> Machine {
    let machine = Machine::new(script);
    machine.write("a.txt", "main\n");
    machine.commit();
    machine
}

#[test]
fn an_unchanged_worktree_is_removed_with_its_branch_and_its_session_is_kept() {
    let machine = repository(vec![bash("pwd"), Reply::text("Looked.")]);
    assert!(!machine.crush(&["run", "go", "--worktree"]).exits(0).stderr.contains("The work is"));
    assert!(machine.results()[0].contains("/project.crush-worktrees/"));
    assert!(!machine.project.with_extension("crush-worktrees").exists());
    assert_eq!(machine.git(&["branch"]) + &machine.git(&["status", "--short"]), "* main\n");
    assert_eq!(machine.git(&["worktree", "list"]).lines().count(), 1);
    assert!(machine.crush(&["session", "last"]).exits(0).stdout.contains("Looked."));
}

#[test]
fn a_worktree_with_changes_is_kept_reported_and_reused() {
    let search = Reply::call("grep", serde_json::json!({"pattern": "new"}));
    let machine = repository(vec![write("b.txt", "new\n"), search, Reply::text("Written.")]);
    machine
        .crush(&["run", "-w", "fix", "--accept-edits", "go"])
        .exits(0)
        .says("worktrees/fix, on the branch crush/fix");
    assert!(machine.results()[1].contains("b.txt") && !machine.project.join("b.txt").exists());

    // A worktree with no changes but a commit of its own is kept too.
    for reply in [bash("git add . && git commit -m Fixed"), Reply::text("Done.")] {
        machine.model.push(reply);
    }
    let no_approval_flag = if cfg!(target_os = "linux") { "--sandbox=workspace" } else { "--yolo" };
    machine.crush(&["run", "-w", "fix", "-C", no_approval_flag, "go"]).exits(0).says("The work is in");
    assert_eq!(machine.git(&["log", "--format=%s", "crush/fix"]), "Fixed\nStart\n", "{:?}", machine.results());
}

#[test]
fn a_turn_in_a_worktree_can_be_undone() {
    let machine = repository(vec![bash("echo changed > a.txt"), Reply::text("Done.")]);
    machine.crush(&["run", "-yw", "fix", "go"]).exits(0);
    machine.crush(&["session", "undo", "--cwd", ".crush/worktrees/fix"]).exits(0);
    assert_eq!(machine.read(".crush/worktrees/fix/a.txt"), "main\n");
}

#[test]
fn a_bad_name_or_no_repository_is_refused() {
    let machine = Machine::new(Vec::new());
    machine.crush(&["run", "--worktree", "../up", "go"]).exits(2).says("letters, digits");
    machine.crush(&["run", "--worktree", "fix", "go"]).exits(1).says("needs a git repository");
}

#[test]
fn a_session_resumes_in_its_own_worktree() {
    let machine = repository(vec![write("b.txt", "new\n"), Reply::text("Written.")]);
    let started = machine.crush(&["run", "-yw", "fix", "--output-format", "json", "go"]).exits(0);
    let result: serde_json::Value = serde_json::from_str(&started.stdout).unwrap();
    let run_and_write = |flags: &[&str], file: &str| {
        machine.model.push(write(file, "more\n"));
        machine.model.push(Reply::text("Written."));
        machine.crush(&[&["run", "-y", "more"], flags].concat()).exits(0);
    };

    run_and_write(&["-C"], "c.txt");
    run_and_write(&[], "main.txt");
    run_and_write(&["-s", result["session_id"].as_str().unwrap()], "d.txt");
    run_and_write(&[], "later.txt");
    run_and_write(&["-C", "-w", "fix"], "e.txt");

    assert!(machine.last_sent().contains("d.txt"), "--continue took a session of the main checkout");
    assert_eq!(machine.git(&["status", "--short"]), "?? later.txt\n?? main.txt\n");
    let in_worktree = machine.git(&["-C", ".crush/worktrees/fix", "status", "--short"]);
    assert_eq!(in_worktree, "?? b.txt\n?? c.txt\n?? d.txt\n?? e.txt\n");
}

#[test]
fn a_session_that_is_picked_in_the_interface_goes_on_in_its_worktree() {
    let machine = repository(vec![write("b.txt", "new\n"), Reply::text("Written.")]);
    machine.crush(&["run", "-yw", "fix", "go"]).exits(0);
    machine.model.push(write("c.txt", "more\n"));
    machine.model.push(Reply::text("Again."));
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    terminal.shows("What shall we work on").press("\x13").shows(ModelServer::SIDE_TEXT).press("\r").shows("Written.");
    terminal.send("more").shows("Again.");
    assert_eq!([machine.read("c.txt"), machine.read(".crush/worktrees/fix/c.txt")], ["", "more\n"]);
}

#[test]
fn a_session_finds_its_worktree_after_the_project_has_moved() {
    let mut machine = repository(vec![write("b.txt", "new\n"), Reply::text("Written.")]);
    machine.crush(&["run", "-yw", "fix", "go"]).exits(0);
    let moved = machine.project.with_file_name("moved");
    std::fs::rename(&machine.project, &moved).unwrap();
    machine.project = moved;

    machine.model.push(bash("git status --short"));
    machine.model.push(Reply::text("Still there."));
    machine.crush(&["run", "-yC", "look"]).exits(0);
    assert_eq!(machine.results()[1], "?? b.txt");
}

#[test]
fn the_user_is_told_when_a_sessions_worktree_was_removed() {
    let machine = repository(vec![write("b.txt", "new\n"), Reply::text("Written."), Reply::text("Gone.")]);
    machine.crush(&["run", "-yw", "fix", "go"]).exits(0);
    std::fs::remove_dir_all(machine.project.with_extension("crush-worktrees")).unwrap();
    machine.crush(&["run", "-C", "look"]).exits(0).says("was removed, so it is made again");
}

#[test]
fn git_clean_does_not_let_a_second_user_remove_a_worktree_that_is_in_use() {
    let machine = repository(vec![Reply::text("Looked.")]);
    let mut terminal = Terminal::start(&machine, &["-w", "fix"]);
    terminal.shows("What shall we work on");
    machine.git(&["clean", "-fdx"]);
    machine.crush(&["run", "-w", "fix", "look"]).exits(0);
    assert_eq!(machine.read(".crush/worktrees/fix/a.txt"), "main\n");
}

#[test]
fn cleaning_or_rewriting_the_main_checkout_leaves_a_worktree_alone() {
    let machine = repository(vec![write("b.txt", "main\n"), Reply::text("Written.")]);
    machine.crush(&["run", "-yw", "fix", "go"]).exits(0);
    for reply in [bash("find . -name '*.txt' | xargs sed -i s/main/other/; git clean -ffdx"), Reply::text("Done.")] {
        machine.model.push(reply);
    }
    machine.crush(&["run", "-y", "go"]).exits(0);
    assert_eq!(machine.read("a.txt"), "other\n");

    machine.model.push(Reply::text("Still there."));
    machine.crush(&["run", "-w", "fix", "look"]).exits(0);
    assert_eq!(machine.read(".crush/worktrees/fix/b.txt"), "main\n");
}

#[test]
fn a_worktree_lies_inside_a_repository_whose_parent_is_a_checkout_too() {
    let machine = repository(vec![write("b.txt", "new\n"), Reply::text("Written.")]);
    machine.git(&["init", "-q", ".."]);
    machine.crush(&["run", "-yw", "fix", "go"]).exits(0).says("project/.crush/worktrees/fix");
    assert_eq!(machine.read(".crush/worktrees/fix/b.txt"), "new\n");
}

#[test]
fn work_that_git_status_does_not_show_keeps_the_worktree() {
    for command in [
        "git update-index --skip-worktree a.txt; echo mine > a.txt",
        "git checkout -q --detach; git commit --allow-empty -qm Try; git checkout -q crush/fix",
    ] {
        let machine = repository(vec![bash(command), Reply::text("Done.")]);
        machine.crush(&["run", "-yw", "fix", "go"]).exits(0).says("The work is in");
    }
}

#[test]
fn a_branch_that_the_user_made_is_not_deleted() {
    let machine = repository(vec![Reply::text("Looked.")]);
    machine.git(&["branch", "crush/fix"]);
    machine.crush(&["run", "-w", "fix", "look"]).exits(0);
    assert_eq!(machine.git(&["branch"]), "  crush/fix\n* main\n");
}
