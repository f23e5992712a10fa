//! Checks that a user can switch between Go Crush and this program in the middle of a session.

use serde_json::json;

use super::installed;
use crate::kit::{Machine, ModelServer, Reply, Terminal};

const CTRL_S: &str = "\x13";

#[test]
#[ignore = "needs Go Crush"]
fn go_crush_continues_our_session_and_we_continue_its_reply() {
    let edit =
        |old: &str, new: &str| Reply::call("edit", json!({"file_path": "a.txt", "old_string": old, "new_string": new}));
    let todos = json!({"todos": [{"content": "Tidy", "status": "pending", "active_form": "Tidying"}]});
    let mut machine = Machine::new(vec![
        Reply::call("view", json!({"file_path": "a.txt"})).and_call("todos", todos).reasoning("A thought."),
        edit("draft", "ours").and_call("bash", json!({"command": "cat a.txt; exit 1", "description": "Show"})),
        Reply::text("Answered in Rust."),
        Reply::text("Taken back."),
        edit("ours", "theirs"),
        Reply::text("Answered in Go."),
        Reply::text("Rust again."),
    ]);
    machine.configure(json!({
        "permissions": {"allowed_tools": ["edit", "bash"]},
        "options": {"disable_metrics": true, "disable_provider_auto_update": true},
    }));
    machine.write("a.txt", "draft\n");
    machine.commit();
    machine.crush(&["run", "first, in Rust"]).exits(0);
    machine.git(&["clean", "-fdx"]);
    machine.write(".crush/init", "");

    machine.crush(&["run", "--continue", "a false start"]).exits(0);
    machine.crush(&["session", "undo"]).exits(0);
    let mut terminal = Terminal::start(&machine, &["--continue"]);
    terminal.shows("Answered in Rust.").press("!echo $((6 * 7))x").press_after_a_pause("\r").shows("42x");
    terminal.press_after_a_pause("\x03").press_after_a_pause("y").exits(0);

    let ours = std::mem::replace(&mut machine.program, installed("crush/bin/crush"));
    // Go Crush's check for updates cannot be turned off, so it is sent to our own server.
    machine.env.push(("HTTPS_PROXY", machine.model.url().replace("/v1", "")));
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("one").press_after_a_pause(CTRL_S).shows(ModelServer::SIDE_TEXT).press_after_a_pause("\r");
    terminal.shows("Answered in Rust.").send("second, in Go").shows("Answered in Go.");
    // Go Crush follows the symlink and shares our write-ahead log, so both programs can have the database open.
    assert!(machine.project.join(".crush/crush.db").is_symlink());
    assert!(machine.project.join(".git/crush-rs/.crush/crush.db-wal").exists());
    assert!(!machine.project.join(".crush/crush.db-wal").exists());
    terminal.press_after_a_pause("\x03").press_after_a_pause("y").exits(0);
    assert!(machine.last_sent().contains("first, in Rust") && machine.last_sent().contains("42x"));
    assert!(!machine.last_sent().contains("a false start") && !machine.last_sent().contains("Taken back."));
    assert_eq!(machine.read("a.txt"), "theirs\n", "it should know that we had read the file");

    let theirs = std::mem::replace(&mut machine.program, ours.clone());
    machine.crush(&["run", "--continue", "third"]).exits(0);
    assert!(machine.last_sent().contains("Answered in Go.") && machine.results().len() == 5);

    // Right after `git clean`, Go Crush finds no symlink and creates a database. We then import its sessions.
    machine.git(&["clean", "-fdx"]);
    machine.model.push(Reply::text("A new session in Go."));
    machine.program = theirs;
    machine.crush(&["run", "-q", "fourth"]).exits(0);
    machine.program = ours;
    assert_eq!(machine.crush(&["session", "list"]).exits(0).stdout.lines().count(), 2);
}
