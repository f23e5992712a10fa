//! A file keeps its extended attributes, which hold its access control list, through an edit and an undo.

use rustix::fs::{XattrFlags, getxattr, setxattr};
use serde_json::json;

use super::{session_command, turn, write};
use crate::kit::{Machine, Reply};

#[test]
fn extended_attributes_are_kept() {
    let machine = Machine::new(Vec::new());
    machine.write("a", "old");
    let path = machine.project.join("a");
    setxattr(&path, "user.label", b"mine", XattrFlags::empty()).unwrap();
    let label = || {
        let mut value = [0; 4];
        getxattr(&path, "user.label", &mut value).unwrap();
        value
    };

    turn(&machine, "one", [Reply::call("view", json!({"file_path": "a"})), write("a", "new")]);
    assert_eq!((machine.read("a").as_str(), &label()), ("new", b"mine"));
    session_command(&machine, &["undo"]);
    assert_eq!((machine.read("a").as_str(), &label()), ("old", b"mine"));
}
