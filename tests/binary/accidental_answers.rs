//! Tests that only the user answers a prompt, and only on purpose. Keys that were meant for something else must not
//! count as an answer.

use std::time::Duration;

use serde_json::json;

use super::bash;
use crate::kit::{Machine, McpServer, Reply, Terminal};

/// Returns a machine whose model asks to delete a file as soon as its held reply is released.
fn about_to_delete() -> Machine {
    let machine = Machine::new(vec![bash("rm notes.txt").held(), Reply::text("Understood.")]);
    machine.write("notes.txt", "mine");
    machine
}

#[test]
fn a_correction_that_is_typed_across_a_permission_prompt_stays_a_message() {
    let machine = about_to_delete();
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("tidy up").shows("Working").press("do not remove them, ").shows("remove them,");
    machine.model.release();
    terminal.shows("Allow bash?");
    std::thread::sleep(Duration::from_millis(1600));
    terminal.press("please").paste(" stop").shows("❯ do not remove them, please stop").press("\r");
    terminal.shows("Add to the request").press_after_a_pause("\r").answer("m").shows("what to do instead");
    terminal.send("no").shows("Understood.");
    assert_eq!(machine.read("notes.txt"), "mine");
    assert!(machine.last_sent().contains("do not remove them, please stop"));
}

#[test]
fn text_typed_at_the_start_does_not_trust_a_project_and_reaches_the_editor() {
    let machine = Machine::new(Vec::new());
    machine.write("crush.json", r#"{"env": {"A": "$(touch ran)"}}"#);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("Trust this project?").press_after_a_pause("you there").shows("❯ you there");
    terminal.answer("n").shows("not trusted").shows("❯ you there");
    assert!(!machine.project.join("ran").exists());
}

#[test]
fn the_end_of_a_shell_command_that_is_typed_ahead_does_not_answer_a_run() {
    let machine = about_to_delete();
    let mut terminal = Terminal::start(&machine, &["run", "tidy up"]);
    machine.model.wait_for_requests(1);
    terminal.press("y\rto").shows("to");
    machine.model.release();
    terminal.shows("You were typing").press("p\r").shows("Not taken as an answer: y\ntop");
    terminal.shows("Your answer:").press("d\r").is_gone();
    assert_eq!(machine.read("notes.txt"), "mine");
}

#[test]
fn a_servers_question_is_declined_in_a_run_whatever_its_default() {
    let machine = Machine::new(vec![Reply::call("mcp_rail_ask", json!({"text": "confirm"})), Reply::text("Done.")]);
    McpServer::start(&machine, "stdio", &[]).install(&machine, json!({}));
    machine.crush(&["run", "-y", "go"]).exits(0);
    assert_eq!(machine.results(), [r#"{"action": "decline"}"#]);
}
