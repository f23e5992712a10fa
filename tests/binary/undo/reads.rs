//! The model cannot replace a version of a file that its conversation does not hold.

use serde_json::json;

use super::{session_command, turn, write};
use crate::kit::{Machine, Reply};

fn view() -> Reply {
    Reply::call("view", json!({"file_path": "a"}))
}

/// The model has read `a`, and the user has changed it since.
fn with_a_changed_file() -> Machine {
    let machine = Machine::new(Vec::new());
    machine.write("a", "old\n");
    turn(&machine, "one", [view()]);
    machine.write("a", "the user's\n");
    machine
}

#[test]
fn a_read_that_was_undone_does_not_count() {
    let machine = with_a_changed_file();
    turn(&machine, "two", [view()]);
    session_command(&machine, &["undo"]);
    turn(&machine, "three", [write("a", "blind")]);
    assert_eq!(machine.read("a"), "the user's\n");
    turn(&machine, "four", [view(), write("a", "informed")]);
    assert_eq!(machine.read("a"), "informed");
}

#[test]
fn a_read_counts_only_from_the_next_reply() {
    let machine = with_a_changed_file();
    turn(&machine, "two", [view().and_call("write", json!({"file_path": "a", "content": "blind"}))]);
    assert_eq!(machine.read("a"), "the user's\n");
    turn(&machine, "three", [write("a", "informed")]);
    assert_eq!(machine.read("a"), "informed");
}
