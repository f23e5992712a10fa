//! A rule that allows a command holds only in the workspace.

use serde_json::json;

use crate::kit::{Machine, Reply};

#[test]
fn an_allowed_command_asks_in_another_folder() {
    for (rules, is_allowed) in [(&["bash(touch made)"][..], false), (&["bash(touch made)", "edit(~/other/**)"], true)] {
        let touch_in = |folder: &str| Reply::call("bash", json!({"command": "touch made", "working_dir": folder}));
        let machine = Machine::new(vec![touch_in("sub"), touch_in("../home/other"), Reply::text("Finished.")]);
        machine.write("sub/file", "");
        machine.write("../home/other/file", "");
        machine.configure(json!({"permissions": {"allowed_tools": rules}}));
        machine.crush(&["run", "go"]);
        assert!(machine.project.join("sub/made").exists());
        assert_eq!(machine.project.join("../home/other/made").exists(), is_allowed, "{:?}", machine.results());
    }
}
