//! Tests of undo from a subfolder, and in the checkouts that `--worktree` makes.

use super::{bash, exists, session_command, shell, turn};
use crate::kit::{Machine, Reply};

fn repository() -> Machine {
    let machine = Machine::new(Vec::new());
    machine.write("top", "old\n");
    machine.write("sub/deep/file", "old\n");
    machine.write(".gitignore", "ignored/\n");
    machine.commit();
    machine
}

fn run_with(machine: &Machine, flags: &[&str], command: &str) {
    machine.model.push(bash(command));
    machine.model.push(Reply::text("Done."));
    machine.crush(&[&["run", "--yolo"], flags, &["go"]].concat()).exits(0);
}

#[test]
fn from_a_subfolder_the_whole_checkout_is_covered() {
    let machine = repository();
    run_with(&machine, &["--cwd", "sub"], "echo new | tee ../top ../fresh deep/file");
    session_command(&machine, &["undo", "--cwd", "sub"]);
    assert_eq!(machine.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_workspace_that_its_checkout_ignores_is_covered() {
    let machine = repository();
    machine.write("ignored/file", "old\n");
    run_with(&machine, &["--cwd", "ignored"], "echo new > file");
    session_command(&machine, &["undo", "--cwd", "ignored"]);
    assert_eq!(machine.read("ignored/file"), "old\n");
}

#[test]
fn a_worktree_that_a_command_changed_or_removed_is_named() {
    let changed = "These worktrees changed while a command ran, and are left as they are: .crush/worktrees/foo.";
    let cases = [
        ("echo new | tee top .crush/worktrees/foo/sub/deep/file", Some(changed)),
        ("rm .crush/worktrees/foo/sub/deep/file", Some(changed)),
        ("git clean -xffd", Some("and gone: .crush/worktrees/foo.")),
        ("echo new > top", None),
    ];
    for (command, note) in cases {
        let machine = repository();
        // With a repository around the project, the worktree is made inside the project, where commands reach it.
        machine.git(&["init", "-q", ".."]);
        run_with(&machine, &["--worktree", "foo"], "echo work > top");
        // Session times are stored in whole seconds, so the next session must start a second later.
        std::thread::sleep(std::time::Duration::from_secs(1));
        run_with(&machine, &[], command);
        let output = session_command(&machine, &["undo"]);
        assert!(note.map_or(!output.contains("worktrees"), |note| output.contains(note)), "{command}: {output}");
        assert_eq!(machine.read("top"), "old\n");
    }
}

#[test]
fn a_worktrees_session_is_undone_in_its_worktree_from_the_main_checkout() {
    let machine = repository();
    run_with(&machine, &["--worktree", "foo"], "echo work > top");
    machine.write("top", "work\n");
    let both = || [machine.read("top"), machine.read(".crush/worktrees/foo/top")];

    assert!(session_command(&machine, &["diff"]).starts_with("diff --git a/top b/top\n"));
    session_command(&machine, &["undo"]);
    assert_eq!(both(), ["work\n", "old\n"]);
    session_command(&machine, &["redo"]);
    assert_eq!(both(), ["work\n", "work\n"]);

    shell(&machine, "git worktree remove --force .crush/worktrees/foo");
    machine.crush(&["session", "undo", "--force"]).exits(1).says("worktrees/foo has been removed");
    assert!(!exists(&machine, "../project.crush-worktrees/foo"));
    session_command(&machine, &["undo", "--chat-only"]);
}

#[test]
fn the_interface_undoes_the_right_turn_after_another_terminals_undo() {
    let machine = Machine::new(Vec::new());
    turn(&machine, "one", [bash("touch a")]);
    turn(&machine, "two", [bash("touch b")]);
    let mut terminal = crate::kit::Terminal::start(&machine, &["--continue"]);
    terminal.shows("Did two.");
    session_command(&machine, &["undo"]);
    terminal.press_after_a_pause("\x1bu").shows("Take back 1 turn?").shows("deleted a").press("\r");
    terminal.shows("Taken back").shows("❯ one");
    assert!(!exists(&machine, "a"));
}
