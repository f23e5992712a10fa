//! Tests of undo in a git repository: commands that move `HEAD`, and files whose only copy is in git's objects.

use super::git_state::{shell_with_home, suggested_command};
use super::{bash, exists, prompts, session_command, shell, turn, write};
use crate::kit::{Machine, files_in};

/// Returns a repository in which `main` has one commit, and `theirs` has a second one that changes `a` and adds `b`.
fn with_a_colleagues_commit() -> Machine {
    let machine = Machine::new(Vec::new());
    machine.write("a", "ours\n");
    machine.commit();
    machine.git(&["checkout", "-qb", "theirs"]);
    machine.write("a", "theirs\n");
    machine.write("b", "theirs\n");
    machine.git(&["add", "."]);
    machine.git(&["commit", "-qm", "Their work"]);
    machine.git(&["checkout", "-q", "main"]);
    machine
}

#[test]
fn undo_stops_where_head_moved_and_goes_on_after_the_command_that_it_names() {
    let commands =
        ["git pull -q . theirs", "git checkout -q theirs", "git reset -q --hard theirs", "git rebase -q theirs"];
    for command in commands {
        let machine = with_a_colleagues_commit();
        let before = files_in(&machine.project);
        turn(&machine, "one", [bash(command), write("own", "the agent's")]);
        let after = files_in(&machine.project);

        let refusal = machine.crush(&["session", "undo", "--force"]).exits(1).says("moving git's HEAD").stderr;
        assert_eq!(files_in(&machine.project), after);
        assert_eq!(prompts(&machine).len(), 1);
        shell_with_home(&machine, suggested_command(&refusal));
        session_command(&machine, &["undo"]);
        assert_eq!(files_in(&machine.project), before, "{command}");
        assert_eq!(machine.git(&["status", "--porcelain", "--branch"]), "## main\n");
        machine.crush(&["session", "redo"]).exits(1).says("moving git's HEAD");
    }
}

#[test]
fn a_nested_repositorys_head_counts_too() {
    let machine = with_a_colleagues_commit();
    machine.git(&["clone", "-q", ".", "lib"]);
    turn(&machine, "one", [bash("cd lib && git checkout -q theirs")]);
    machine.crush(&["session", "undo"]).exits(1).says("&& git -C lib checkout -q main` first");
}

#[test]
fn after_a_plain_commit_the_files_go_back_and_the_commit_stays() {
    let machine = with_a_colleagues_commit();
    turn(&machine, "one", [bash("git checkout -qb work && echo edited > a && git commit -qam Edit")]);
    let commit = machine.git(&["rev-parse", "HEAD"]);

    assert!(session_command(&machine, &["undo"]).contains(&format!("The commit {} stays", &commit[..12])));
    assert_eq!(machine.read("a"), "ours\n");
    assert_eq!(machine.git(&["rev-parse", "HEAD"]), commit);
}

/// Returns a repository with too many files to fit in a checkpoint, so those that equal their git objects are not
/// copied. The shell script `setup` runs after the first commit.
fn large_repository(setup: &str) -> Machine {
    let machine = Machine::new(Vec::new());
    machine.configure(serde_json::json!({"options": {"checkpoint_megabytes": 6}}));
    for number in 0..2100 {
        machine.write(&format!("src/{}/{number}", number / 100), format!("{number}\n").repeat(500));
    }
    machine.commit();
    shell(&machine, &format!("export HOME=../home; {setup}"));
    // Git's index entry for a file is trusted only if the index is clearly newer than the file.
    shell(&machine, "sleep 0.05; touch .git/index");
    machine
}

#[test]
fn only_a_file_with_the_very_bytes_of_its_object_goes_without_a_copy() {
    let machine = large_repository(
        r"git config filter.shout.clean 'tr a-z A-Z'; printf 'filtered filter=shout\ncrlf text\n' > .gitattributes
        echo quiet > filtered; printf 'one\r\ntwo\n' > crlf; echo first > assumed; git add . 2>/dev/null; git commit -qm More
        git update-index --assume-unchanged assumed; echo later > assumed
        git config filter.shout.clean 'touch ../ran; cat'; git config filter.shout.smudge 'touch ../ran; cat'
        git config core.fsmonitor 'touch ../ran'",
    );
    let before = files_in(&machine.project);
    let stderr =
        turn(&machine, "one", [bash("rm -r src/3 filtered crlf assumed; echo x >> src/4/400; touch src/5/500")]);
    assert!(!stderr.contains("too large"), "{stderr}");
    assert!(!exists(&machine, "../ran"));

    // What the command changed has been copied from git by now.
    shell(&machine, "rm -r .git/objects/??");
    assert!(!session_command(&machine, &["undo"]).contains("changed src/5/500"));
    assert!(files_in(&machine.project) == before);
    assert!(!exists(&machine, "../ran"));
}

#[test]
fn undo_refuses_if_the_command_also_removed_the_objects() {
    let machine = large_repository("true");
    turn(&machine, "one", [bash("rm -r .git/objects/?? src/1/100; touch new")]);
    machine.crush(&["session", "undo"]).exits(1).says("no copy of what these files held: src/1/100.");
    assert!(exists(&machine, "new"));
    session_command(&machine, &["undo", "--force"]);
    assert!(!exists(&machine, "new"));
}
