//! Tests that undo and redo keep somebody else's changes to other lines of the same file.

use std::os::unix::fs::PermissionsExt;

use super::{bash, json_report, prompts, session_command, shell, turn};
use crate::kit::Machine;

fn with_seven_lines() -> Machine {
    let machine = Machine::new(Vec::new());
    machine.write("a", "1\n2\n3\n4\n5\n6\n7\n");
    machine
}

#[test]
fn a_later_change_to_other_lines_stays_through_undo_and_redo() {
    let machine = with_seven_lines();
    turn(&machine, "one", [bash("sed -i s/7/agent/ a")]);
    shell(&machine, "sed -i s/1/mine/ a; chmod 700 a");

    assert!(session_command(&machine, &["undo", "--dry-run"]).contains("-agent"));
    assert!(session_command(&machine, &["undo"]).contains("Other changes to these files stay: a."));
    assert_eq!(machine.read("a"), "mine\n2\n3\n4\n5\n6\n7\n");
    shell(&machine, "sed -i s/3/later/ a");
    session_command(&machine, &["redo"]);
    assert_eq!(machine.read("a"), "mine\n2\nlater\n4\n5\n6\nagent\n");
    assert_eq!(machine.project.join("a").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn line_endings_and_bytes_of_other_encodings_are_kept() {
    let machine = Machine::new(Vec::new());
    machine.write("a", b"1\r\n\xe9\r\n3\r\n4");
    turn(&machine, "one", [bash("sed -i s/1/agent/ a")]);
    shell(&machine, "sed -i s/4/mine/ a");
    session_command(&machine, &["undo"]);
    assert_eq!(std::fs::read(machine.project.join("a")).unwrap(), b"1\r\n\xe9\r\n3\r\nmine");
}

#[test]
fn an_overlap_or_a_binary_file_is_a_conflict() {
    let machine = with_seven_lines();
    machine.write("binary", "\0\n2\n3\n4\n5\n");
    turn(&machine, "one", [bash("sed -i s/5/agent/ a binary")]);
    shell(&machine, "sed -i s/agent/mine/ a; sed -i s/2/mine/ binary");
    machine.crush(&["session", "undo"]).exits(1).says("changed meanwhile: a, binary\n");
    assert_eq!(machine.read("a"), "1\n2\n3\n4\nmine\n6\n7\n");
}

#[test]
fn a_change_between_two_turns_stays_also_when_undo_is_run_again_after_a_kill() {
    let machine = with_seven_lines();
    turn(&machine, "one", [bash("sed -i s/7/first/ a")]);
    shell(&machine, "sed -i s/1/mine/ a");
    turn(&machine, "two", [bash("sed -i s/first/second/ a")]);

    // Putting the old database back imitates a kill between writing the files and recording the undo.
    shell(&machine, "cp -a .crush ../saved");
    assert_eq!(json_report(&machine, &["undo", "--to", "1"])["set_aside"], serde_json::json!([]));
    assert_eq!(machine.read("a"), "mine\n2\n3\n4\n5\n6\n7\n");
    shell(&machine, "rm .crush/crush.db*; cp ../saved/crush.db* .crush");
    assert_eq!(prompts(&machine).len(), 2);

    session_command(&machine, &["undo", "--to", "1"]);
    assert_eq!(machine.read("a"), "mine\n2\n3\n4\n5\n6\n7\n");
    session_command(&machine, &["redo"]);
    assert_eq!(machine.read("a"), "mine\n2\n3\n4\n5\n6\nsecond\n");
}
