//! Tests of undo after a command has changed the stash or has left a merge, rebase or similar operation in progress.

use super::{bash, exists, session_command, shell, turn};
use crate::kit::{Machine, Ran, Reply, eventually, files_in};

/// Returns a repository in which `main` and `theirs` have each changed `a`, and `theirs` has added `b`.
fn with_conflicting_branches() -> Machine {
    let machine = Machine::new(Vec::new());
    machine.write("a", "start\n");
    machine.commit();
    shell_with_home(&machine, "git checkout -qb theirs; echo theirs | tee a > b; git add .; git commit -qm Theirs");
    shell_with_home(
        &machine,
        "git checkout -q main; echo ours > a; git commit -qam Ours; echo latest > a; git commit -qam Latest",
    );
    machine
}

pub(super) fn shell_with_home(machine: &Machine, script: &str) {
    shell(machine, &format!("export HOME=\"$PWD/../home\"; {script}"));
}

/// Returns the command that a refusal tells the user to run.
pub(super) fn suggested_command(output: &str) -> &str {
    output.split_once("Run `").unwrap().1.split_once('`').unwrap().0
}

#[test]
fn an_operation_in_progress_stops_undo_until_it_is_ended() {
    for (name, argument) in [("merge", "theirs"), ("rebase", "theirs"), ("cherry-pick", "theirs"), ("revert", "HEAD~")]
    {
        let machine = with_conflicting_branches();
        let before = files_in(&machine.project);
        turn(&machine, "one", [bash(&format!("git {name} {argument}")), bash("echo resolved > a; touch own")]);

        let refusal = machine.crush(&["session", "undo", "--force"]).exits(1).stderr;
        assert!(suggested_command(&refusal).starts_with(&format!("git {name} --quit && git reset -q")), "{refusal}");
        shell_with_home(&machine, suggested_command(&refusal));
        session_command(&machine, &["undo"]);
        assert_eq!(files_in(&machine.project), before, "{name}");
        assert_eq!(machine.git(&["status", "--porcelain", "--branch"]), "## main\n");
    }
}

#[test]
fn a_merge_that_was_resolved_and_committed_is_no_plain_commit() {
    let merge = "git merge theirs";
    let resolve = "echo resolved > a; git commit -qam Merge";
    for calls in [vec![bash(merge), bash(resolve)], vec![bash(&format!("{merge}; {resolve}"))]] {
        let machine = with_conflicting_branches();
        let before = files_in(&machine.project);
        turn(&machine, "one", calls);
        let refusal = machine.crush(&["session", "undo"]).exits(1).says("git reset -q").stderr;
        shell_with_home(&machine, suggested_command(&refusal));
        session_command(&machine, &["undo"]);
        assert_eq!(files_in(&machine.project), before);
    }
}

#[test]
fn a_popped_entry_stops_undo_until_it_is_stored_again() {
    let machine = with_conflicting_branches();
    shell_with_home(&machine, "echo work > a; git stash push -qm \"it's mine\"");
    let stash = machine.git(&["stash", "list", "--format=%H %gs"]);
    turn(&machine, "one", [bash("git stash pop")]);

    let refusal = machine.crush(&["session", "undo"]).exits(1).says("dropped a stash entry").stderr;
    assert_eq!(machine.read("a"), "work\n");
    shell_with_home(&machine, suggested_command(&refusal));
    assert!(!session_command(&machine, &["undo"]).contains("stash entry"));
    assert_eq!(machine.read("a"), "latest\n");
    assert_eq!(machine.git(&["stash", "list", "--format=%H %gs"]), stash);
}

#[test]
fn a_dropped_entry_is_named_unless_the_turn_made_it() {
    let machine = with_conflicting_branches();
    shell_with_home(&machine, "echo work > a; git stash -q; echo more > a");
    let stash = machine.git(&["rev-parse", "stash"]);
    turn(&machine, "one", [bash("git stash"), bash("git stash pop"), bash("git stash clear")]);

    let output = session_command(&machine, &["undo"]);
    assert_eq!(output.matches("dropped a stash entry").count(), 1, "{output}");
    shell_with_home(&machine, suggested_command(&output));
    assert_eq!(machine.git(&["rev-parse", "stash"]), stash);
}

#[test]
#[cfg(target_os = "linux")]
fn the_users_own_checkout_is_not_blamed_on_a_command_that_wrote_nothing() {
    let machine = with_conflicting_branches();
    machine.git(&["checkout", "-q", "theirs"]);
    machine.model.push(bash("touch ../started; until test -e ../go; do sleep 0.01; done"));
    machine.model.push(Reply::text("Done."));
    let waiting = machine.spawn(&["run", "--yolo", "wait"]);
    assert!(eventually(|| exists(&machine, "../started")));
    machine.git(&["checkout", "-q", "main"]);
    machine.write("../go", "");
    Ran::of(waiting).exits(0);

    let refusal = machine.crush(&["session", "undo"]).exits(1).says("changed meanwhile: a, b\n").stderr;
    assert!(!refusal.contains("HEAD"), "{refusal}");
    session_command(&machine, &["undo", "--skip-conflicts"]);
    assert_eq!(machine.git(&["status", "--porcelain", "--branch"]), "## main\n");
}

#[test]
fn undo_names_the_files_whose_changes_are_still_staged() {
    let machine = Machine::new(Vec::new());
    machine.write("a", "1\n");
    machine.write("b", "2\n");
    machine.commit();
    turn(&machine, "one", [bash("git mv a c; echo 3 > b")]);
    let report = session_command(&machine, &["undo"]);
    assert!(report.contains("which `git restore --staged` drops: a, c."), "{report}");
    machine.git(&["restore", "--staged", "a", "c"]);
    assert_eq!(machine.git(&["status", "--short"]), "");
}
