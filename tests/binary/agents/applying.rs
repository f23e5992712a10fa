//! Tests of `crush session apply`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::*;

/// Runs a command as a turn in the worktree `fix`, in the same session each time.
fn work(machine: &Machine, command: &str) {
    let is_first = machine.model.requests().is_empty();
    machine.model.push(bash(command));
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", if is_first { "-y" } else { "-yC" }, "-w", "fix", "go"]).exits(0);
}

#[test]
fn committed_and_uncommitted_work_is_merged_with_the_users_own_and_can_be_undone() {
    let machine = repository();
    work(
        &machine,
        "sed -i s/one/ONE/ list.txt; git commit -qam One; mkdir bin; echo run > bin/go; chmod +x bin/go; \
        ln -s list.txt link; printf '\\0\\377' > blob; rm .gitignore",
    );
    let own = LIST.replace("seven", "mine");
    machine.write("list.txt", &own);
    let preview = machine.crush(&["session", "apply", "-n"]).exits(0).stdout;
    assert!(preview.contains("+ONE") && preview.contains("merged with your own"), "{preview}");
    assert_eq!(machine.git(&["status", "--short"]), " M list.txt\n");

    let applied: Value = machine.crush(&["session", "apply", "--json"]).exits(0).stdout.parse().unwrap();
    assert_eq!((&applied["merged"], &applied["conflicts"]), (&json!(["list.txt"]), &json!([])));
    let status = " D .gitignore\n M list.txt\n?? bin/\n?? blob\n?? link\n";
    assert_eq!((machine.read("link"), machine.git(&["status", "--short"])), (own.replace("one", "ONE"), status.into()));
    assert_eq!(fs::read(machine.project.join("blob")).unwrap(), [0, 255]);
    assert_ne!(machine.project.join("bin/go").metadata().unwrap().permissions().mode() & 0o100, 0);
    assert!(machine.crush(&["session", "apply"]).exits(0).stdout.contains("already"));

    machine.crush(&["session", "undo"]).exits(0);
    assert_eq!((machine.read("list.txt"), machine.git(&["status", "--short"])), (own, " M list.txt\n".into()));
    assert!(machine.read(".crush/worktrees/fix/list.txt").starts_with("ONE"));
    machine.crush(&["session", "redo"]).exits(0);
    assert_eq!(machine.git(&["status", "--short"]), status);
}

#[test]
fn a_conflict_is_named_and_nothing_is_applied() {
    let machine = repository();
    work(&machine, "sed -i s/one/ONE/ list.txt; echo new > new.txt; echo theirs > both.txt");
    machine.write("list.txt", LIST.replace("one", "mine"));
    machine.write("both.txt", "mine\n");
    machine.crush(&["session", "apply"]).exits(1).says("both.txt").says("list.txt");
    assert_eq!(machine.git(&["status", "--short"]), " M list.txt\n?? both.txt\n");
    assert_eq!([machine.read("both.txt"), machine.read(".crush/worktrees/fix/new.txt")], ["mine\n", "new\n"]);
}

#[test]
fn a_second_apply_brings_only_what_is_new() {
    let machine = repository();
    work(&machine, "sed -i s/one/ONE/ list.txt; echo new > new.txt");
    machine.crush(&["session", "apply"]).exits(0);
    machine.write("list.txt", LIST.replace("one", "mine"));
    fs::remove_file(machine.project.join("new.txt")).unwrap();
    work(&machine, "sed -i s/seven/SEVEN/ list.txt");
    machine.crush(&["session", "apply"]).exits(0);
    assert_eq!(machine.read("list.txt"), LIST.replace("one", "mine").replace("seven", "SEVEN"));
    assert!(!machine.project.join("new.txt").exists());
}

#[test]
fn commits_that_the_main_checkout_has_gained_meanwhile_stay() {
    let machine = repository();
    work(&machine, "sed -i s/one/ONE/ list.txt");
    machine.write("list.txt", LIST.replace("seven", "later"));
    machine.write("later.txt", "later\n");
    machine.commit();
    machine.crush(&["session", "apply"]).exits(0);
    assert_eq!(machine.read("list.txt"), LIST.replace("one", "ONE").replace("seven", "later"));
    assert_eq!(machine.git(&["status", "--short"]), " M list.txt\n");
}

#[test]
fn a_session_without_a_worktree_or_one_that_is_working_is_refused() {
    let machine = repository();
    machine.model.push(Reply::text("Hello."));
    machine.crush(&["run", "hi"]).exits(0);
    machine.crush(&["session", "apply"]).exits(1).says("has no worktree");
    machine.crush(&["session", "apply", "--worktree", "../project"]).exits(1);

    machine.model.script_for("task", [bash("echo half > list.txt"), wait_at_gate("a")]);
    let id = start_in_background(&machine, &["-y", "-w", "fix", "task"]);
    wait_until_at_gate(&machine, "a");
    machine.crush(&["session", "apply", &id]).exits(1);
    machine.crush(&["agents", "stop", &id]).exits(0);
    assert_eq!(machine.read("list.txt"), LIST);
}

#[test]
fn taking_back_applied_work_is_applied_too() {
    let machine = repository();
    work(&machine, "sed -i s/one/ONE/ list.txt; echo new > new.txt");
    machine.crush(&["session", "apply"]).exits(0);
    work(&machine, "git checkout list.txt; rm new.txt");
    machine.crush(&["session", "apply"]).exits(0);
    assert_eq!(machine.git(&["status", "--short"]), "");
}

#[test]
fn another_session_in_the_worktree_goes_on_from_the_last_apply() {
    let machine = repository();
    for command in ["sed -i s/one/ONE/ list.txt", "sed -i s/ONE/1/ list.txt"] {
        machine.model.push(bash(command));
        machine.model.push(Reply::text("Done."));
        machine.crush(&["run", "-yw", "fix", "go"]).exits(0);
        machine.crush(&["session", "apply"]).exits(0);
    }
    assert_eq!(machine.read("list.txt"), LIST.replace("one", "1"));
}

#[test]
fn a_changed_file_that_the_setup_made_is_created_and_an_ignored_one_is_named() {
    let machine = repository();
    machine.write(".worktreeinclude", "keys.local");
    machine.write("keys.local", "key\n");
    machine.configure(json!({"options": {"worktree_setup": "mkdir made; echo a > made/a; echo b > made/b"}}));
    work(&machine, "echo more >> made/a; echo more >> keys.local");
    let applied: Value = machine.crush(&["session", "apply", "--json"]).exits(0).stdout.parse().unwrap();
    assert_eq!(applied["left_out"], json!(["keys.local"]));
    assert_eq!([machine.read("made/a"), machine.read("keys.local")], ["a\nmore\n", "key\n"]);
    assert!(!machine.project.join("made/b").exists());
}

#[test]
fn work_that_starts_in_an_untracked_folder_stays_in_it() {
    let machine = repository();
    machine.write("package/own.md", "x");
    machine.model.push(bash("rm -f *.txt; touch new"));
    machine.model.push(Reply::text("Done."));
    machine.crush(&["--cwd", "package", "run", "-yw", "fix", "go"]).exits(0);
    machine.crush(&["--cwd", "package", "session", "apply"]).exits(0);
    assert_eq!(machine.read("list.txt"), LIST);
    assert!(machine.project.join("package/new").exists());
}

#[test]
fn a_removed_worktrees_branch_is_named_if_it_holds_work_and_started_afresh_if_not() {
    let machine = repository();
    work(&machine, "touch k; git add k; git commit -qm k");
    machine.git(&["worktree", "remove", "../project.crush-worktrees/fix"]);
    machine.crush(&["session", "apply"]).exits(1).says("the branch crush/fix");
    machine.git(&["merge", "-q", "crush/fix"]);
    machine.write("later.txt", "later\n");
    machine.commit();
    work(&machine, "cat later.txt");
    assert_eq!(machine.results().last().unwrap(), "later");
}
