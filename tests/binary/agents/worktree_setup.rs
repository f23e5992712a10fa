//! Tests of what makes a new worktree ready to work in: `.worktreeinclude` and `worktree-setup`.

use serde_json::json;

use super::*;

fn worktree_count(machine: &Machine) -> usize {
    machine.git(&["worktree", "list"]).lines().count() - 1
}

#[test]
fn included_files_are_copied_however_the_list_was_saved() {
    for patterns in ["keys.local\nplain.txt\n", "\u{feff}keys.local\r\n\r\n# A comment\r\nplain.txt"] {
        let machine = repository();
        machine.write(".worktreeinclude", patterns);
        for name in ["keys.local", "sub/keys.local", "other.local", "plain.txt"] {
            machine.write(name, "x");
        }
        machine.model.push(bash("find . -name '*.local' -o -name plain.txt | sort"));
        machine.model.push(Reply::text("Looked."));
        machine.crush(&["run", "-yw", "fix", "go"]).exits(0);
        assert_eq!(machine.results(), ["./keys.local\n./sub/keys.local"]);
        assert_eq!(worktree_count(&machine), 0);
    }
}

#[test]
fn the_setup_command_runs_once_and_what_it_makes_is_not_work() {
    let machine = repository();
    machine.write(".worktreeinclude", "keys.local");
    machine.write("keys.local", "key\n");
    let command = "mkdir -p build; cat keys.local >> build/log; echo made > lock.txt";
    machine.configure(json!({"options": {"worktree_setup": command}}));
    for reply in [Reply::text("Looked."), bash("echo new > new.txt"), Reply::text("Done."), Reply::text("Again.")] {
        machine.model.push(reply);
    }
    machine.crush(&["run", "-w", "look", "go"]).exits(0);
    assert_eq!(worktree_count(&machine), 0);

    machine.crush(&["run", "-yw", "fix", "go"]).exits(0);
    machine.crush(&["run", "-Cw", "fix", "go"]).exits(0);
    assert_eq!(machine.read(".crush/worktrees/fix/build/log"), "key\n");
    machine.crush(&["session", "apply"]).exits(0);
    assert_eq!(machine.git(&["status", "--short"]), "?? .worktreeinclude\n?? new.txt\n");
}

#[test]
fn work_on_an_ignored_file_keeps_the_worktree() {
    let machine = repository();
    machine.write(".worktreeinclude", "keys.local");
    machine.write("keys.local", "key\n");
    machine.model.push(bash("echo more >> keys.local"));
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "-yw", "fix", "go"]).exits(0).says("The work is in");
}

#[test]
fn a_failed_setup_stops_the_run_and_a_clones_setup_needs_trust() {
    let machine = repository();
    machine.configure(json!({"options": {"worktree_setup": "echo no network; exit 7"}}));
    machine.crush(&["run", "-w", "fix", "go"]).exits(1).says("no network");
    assert!(machine.model.requests().is_empty());

    let machine = repository();
    machine.write("crush.json", json!({"options": {"worktree_setup": "touch ~/ran"}}).to_string());
    machine.commit();
    machine.crush(&["run", "-w", "fix", "go"]).exits(1).says("trust");
    assert!(!machine.home.join("ran").exists());
}
