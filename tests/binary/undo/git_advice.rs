//! Following the git command that undo names always works, and loses nothing.

use super::git_state::{shell_with_home, suggested_command};
use super::{bash, session_command, turn, write};
use crate::kit::{Machine, files_in};

/// `main` has the files `a` and `b`, and `theirs` has one more commit, which changes `b`.
fn with_two_branches() -> Machine {
    let machine = Machine::new(Vec::new());
    machine.write("a", "start\n");
    machine.write("b", "start\n");
    machine.commit();
    shell_with_home(&machine, "git checkout -qb theirs; echo theirs > b; git commit -qam Theirs; git checkout -q main");
    machine
}

/// Asks for an undo or a redo, which must be refused, and runs the command that the refusal names.
fn follow_advice(machine: &Machine, action: &str) {
    let refusal = machine.crush(&["session", action]).exits(1).stderr;
    shell_with_home(machine, suggested_command(&refusal));
}

#[test]
fn uncommitted_work_from_before_the_turn_comes_back() {
    let turns: [&[&str]; 5] = [
        &["git add -A && git commit -qm Work && git pull -q --rebase . theirs"],
        &["git checkout -qb saved && git add -A && git commit -qm Work && git checkout -q theirs"],
        &["git pull -q . theirs", "echo edited >> b"],
        &["git checkout -q theirs", "echo edited >> b"],
        &[
            "git checkout -qb own",
            "echo own > c; git add c; git commit -qm Own",
            "git checkout -q main",
            "git merge -q own",
        ],
    ];
    for commands in turns {
        let machine = with_two_branches();
        machine.write("a", "uncommitted\n");
        machine.write("untracked", "mine\n");
        let before = files_in(&machine.project);
        let status = machine.git(&["status", "--porcelain", "--branch"]);
        turn(&machine, "one", commands.iter().map(|command| bash(command)));
        let after = files_in(&machine.project);

        follow_advice(&machine, "undo");
        session_command(&machine, &["undo"]);
        assert_eq!(files_in(&machine.project), before, "{commands:?}");
        assert_eq!(machine.git(&["status", "--porcelain", "--branch"]), status, "{commands:?}");

        follow_advice(&machine, "redo");
        session_command(&machine, &["redo"]);
        assert_eq!(files_in(&machine.project), after, "{commands:?}");
    }
}

#[test]
fn a_later_commit_of_the_users_stays_on_a_branch() {
    let machine = with_two_branches();
    turn(&machine, "one", [bash("git pull -q . theirs")]);
    shell_with_home(&machine, "echo mine > mine; git add mine; git commit -qm Mine");
    let commit = machine.git(&["rev-parse", "HEAD"]);

    follow_advice(&machine, "undo");
    session_command(&machine, &["undo"]);
    assert_eq!(machine.read("b"), "start\n");
    assert!(machine.git(&["branch", "--contains", commit.trim()]).contains("before-undo-"));
}

#[test]
fn the_users_resolution_of_a_conflict_is_not_discarded() {
    let machine = with_two_branches();
    shell_with_home(&machine, "echo ours > b; git commit -qam Ours");
    turn(&machine, "one", [bash("git merge theirs")]);
    shell_with_home(&machine, "echo resolved > b; git add b");

    follow_advice(&machine, "undo");
    machine.crush(&["session", "undo"]).exits(1).says("changed meanwhile: b");
    assert_eq!(machine.read("b"), "resolved\n");
}

#[test]
fn undo_says_when_the_change_stays_on_another_branch() {
    let machine = with_two_branches();
    let commands = ["git checkout -qb feature", "echo new > a", "git commit -qam New", "git checkout -q main"];
    turn(&machine, "one", commands.map(bash));
    assert!(session_command(&machine, &["undo"]).contains("not take back what was committed on the branch feature"));
}

#[test]
fn undo_says_when_the_change_has_been_stashed() {
    let machine = with_two_branches();
    turn(&machine, "one", [write("new", "the agent's")]);
    shell_with_home(&machine, "git stash -qu");
    assert!(
        session_command(&machine, &["undo"])
            .contains("a stash or another branch that has their changes keeps them: new")
    );
}
