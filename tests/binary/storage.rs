//! Tests that a session runs one turn at a time across processes, and of copying sessions between stores.

use std::path::Path;

use diesel::prelude::*;
use serde_json::{Value, json};

use super::bash;
use crate::kit::{Machine, Ran, Reply, Terminal, test_data};

/// Returns every row of Go Crush's tables as JSON, in an order that a copy keeps.
pub(crate) fn content(data_dir: &Path) -> Vec<String> {
    let mut db = SqliteConnection::establish(data_dir.join("crush.db").to_str().unwrap()).unwrap();
    let tables = [
        "id, parent_session_id, title, message_count, prompt_tokens, completion_tokens, cost, updated_at, created_at, \
         nullif(summary_message_id, ''), json(todos)) FROM sessions ORDER BY id",
        "id, session_id, role, parts, model, provider, created_at, updated_at, finished_at, is_summary_message) \
         FROM messages ORDER BY session_id, rowid",
        "id, session_id, path, content, version, created_at, updated_at) FROM files ORDER BY session_id, rowid",
        "session_id, path, read_at) FROM read_files ORDER BY session_id, path",
    ];
    let mut rows = Vec::new();
    for table in tables {
        let query = diesel::dsl::sql::<diesel::sql_types::Text>(&format!("json_array({table}"));
        rows.extend(diesel::select(query).load::<String>(&mut db).unwrap());
    }
    rows
}

/// Puts a database that Go Crush wrote into the project, and returns its rows.
pub(crate) fn with_go_database(machine: &Machine) -> Vec<String> {
    machine.write(".crush/crush.db", std::fs::read(test_data("compat/fixtures/go-crush-0.46.1.db")).unwrap());
    let rows = content(&machine.project.join(".crush"));
    assert!(rows.len() > 20);
    rows
}

/// Checks the session lock on whichever store `machine` is configured with. The PostgreSQL tests call this too.
pub(crate) fn a_second_process_is_told_who_has_the_session(machine: &Machine) {
    for reply in [Reply::hang(), Reply::text("Mine now.")] {
        machine.model.push(reply);
    }
    let mut first = machine.spawn(&["run", "first"]);
    machine.model.wait_for_requests(1);
    let holder = format!("is in use by process {} on ", first.id());
    machine.crush(&["run", "-C", "intruder"]).exits(1).says(&holder);
    let listed: Value = machine.crush(&["session", "list", "--json"]).stdout.parse().unwrap();
    machine.crush(&["session", "delete", listed[0]["id"].as_str().unwrap()]).exits(1).says(&holder);

    first.kill().unwrap();
    first.wait().unwrap();
    machine.crush(&["run", "-C", "second"]).exits(0);
    assert!(machine.last_sent().contains("first") && !machine.last_sent().contains("intruder"));
}

#[test]
fn on_sqlite_a_second_process_is_told_who_has_the_session() {
    a_second_process_is_told_who_has_the_session(&Machine::new(Vec::new()));
}

#[test]
fn a_session_that_another_process_added_to_is_read_again_before_a_turn() {
    let machine = Machine::new(["Here.", "Elsewhere.", "Both seen."].map(Reply::text).into());
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("first").shows("Here.").shows("Side answer");
    machine.crush(&["run", "-C", "second"]).exits(0);
    terminal.send("third").shows("Both seen.").shows("Elsewhere.");
    assert!(machine.last_sent().contains("Elsewhere."));
}

#[test]
#[ignore = "needs CRUSH_TEST_DATA"]
fn go_crushs_database_is_copied_row_for_row() {
    let machine = Machine::new(Vec::new());
    let original = with_go_database(&machine);
    machine.crush(&["session", "copy", "--to", "sqlite:copy"]).exits(0).says("2/2");
    assert_eq!(content(&machine.project.join("copy")), original);
    assert_eq!(machine.crush(&["-D", "copy", "session", "list"]).stdout, machine.crush(&["session", "list"]).stdout);
}

#[test]
fn copying_again_adds_what_is_new_and_overwrites_nothing() {
    let delegate = Reply::call("agent", json!({"prompt": "look"}));
    let machine =
        Machine::new([vec![delegate, Reply::text("Looked."), bash("true")], vec![Reply::text("Done."); 5]].concat());
    let copy = || machine.crush(&["session", "copy", "--to", "sqlite:copy"]);
    let summary = |ran: Ran| ran.stdout.trim().to_owned();
    copy().exits(1).says("no sessions found");
    machine.crush(&["run", "-y", "first"]).exits(0);
    assert_eq!(summary(copy().exits(0)), "2 added, 0 updated, 0 already there, 0 skipped");
    assert_eq!(summary(copy().exits(0)), "0 added, 0 updated, 2 already there, 0 skipped");
    machine.crush(&["run", "-C", "second"]).exits(0);
    assert_eq!(summary(copy().exits(0)), "0 added, 1 updated, 1 already there, 0 skipped");
    assert_eq!(content(&machine.project.join("copy")), content(&machine.project.join(".crush")));

    machine.crush(&["run", "-D", "copy", "-C", "only there"]).exits(0);
    assert_eq!(summary(copy().exits(0)), "0 added, 0 updated, 2 already there, 0 skipped");
    machine.crush(&["run", "-C", "only here"]).exits(0);
    copy().exits(1).says("has gone on in both stores");
    assert!(machine.crush(&["-D", "copy", "session", "last"]).stdout.contains("only there"));
    machine.crush(&["session", "copy", "--to", "memory"]).exits(1).says("gone at once");
    machine.crush(&["session", "copy", "--to", "sqlite:postgres://db/app"]).exits(1).says("unknown storage");
}

#[test]
fn a_password_in_a_storage_url_is_shown_nowhere() {
    let mut machine = Machine::new(Vec::new());
    let url = format!("postgres://ann:hunter2@127.0.0.1:{}/app", crate::kit::free_port());
    machine.set("DATABASE_URL", &url);
    let mut runs = vec![
        machine
            .crush(&["run", "--debug", "--storage", &url, "hi"])
            .exits(1)
            .says("cannot connect to PostgreSQL at 127.0.0.1:"),
        machine.crush(&["run", "--storage", &url.replace("postgres", "mysql"), "hi"]).exits(1).says("unknown storage"),
        machine.crush(&["session", "copy", &url]).exits(2),
        machine.crush(&["--storage", &url, "config"]).exits(0),
        machine.crush(&["--storage", &url, "doctor"]).exits(1),
    ];
    machine.configure(json!({"options": {"storage": "$DATABASE_URL"}}));
    runs.push(machine.crush(&["session", "list"]).exits(1).says("cannot connect"));
    let shown = format!("{runs:?}{}", machine.read(".crush/logs/crush.log"));
    assert!(!shown.contains("hunter2") && machine.model.requests().is_empty(), "{shown}");
}
