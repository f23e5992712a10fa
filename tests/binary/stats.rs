//! Tests of `crush projects` and `crush stats`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use diesel::connection::SimpleConnection;
use diesel::{Connection, SqliteConnection};
use serde_json::{Value, json};

use super::broken_project;
use crate::kit::{Machine, Terminal, test_data};

const PAGE: &str = ".crush/stats/index.html";
const PROJECT_LIST: &str = "../home/.local/share/crush/projects.json";

/// Creates a database in the oldest schema. It has one session and its sub-agent's session, both started at 23:30 UTC
/// on Sunday 2026-01-04.
fn old_database(project: &Path) -> SqliteConnection {
    fs::create_dir_all(project.join(".crush")).unwrap();
    let mut db = SqliteConnection::establish(project.join(".crush/crush.db").to_str().unwrap()).unwrap();
    db.batch_execute(
        r#"PRAGMA journal_mode = WAL;
        CREATE TABLE sessions (id, parent_session_id, title, message_count, prompt_tokens, completion_tokens, cost,
            updated_at, created_at);
        CREATE TABLE messages (id, session_id, role, parts, model, created_at);
        INSERT INTO sessions VALUES ('s', NULL, '<script>alert(1)</script>', 2, 900, 100, 1.5, 1767569400, 1767569400),
            ('child', 's', 'Sub-agent', 0, 50, 5, 0.5, 1767569400, 1767569400);
        INSERT INTO messages VALUES ('1', 's', 'user', 'not JSON', NULL, 1767569400),
            ('2', 's', 'assistant', '[{"type":"tool_call","data":{"name":"</svg><img src=x>"}},
                {"type":"finish","data":{"reason":"tool_use","time":1767569404}}]', '"><a href=x>', 1767569400);"#,
    )
    .unwrap();
    db
}

fn stats(machine: &Machine, args: &[&str]) -> Value {
    serde_json::from_str(&machine.crush(&[&["stats", "--json"], args].concat()).exits(0).stdout).unwrap()
}

/// Returns the path and the bytes of each file in `folder`.
fn files(folder: &Path) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn projects_are_listed_newest_first_for_a_pipe_a_script_and_a_person() {
    let mut machine = Machine::new(Vec::new());
    assert_eq!(machine.crush(&["projects"]).exits(0).stdout, "No projects tracked yet.\n");
    let listed = |machine: &Machine| -> Value {
        serde_json::from_str(&machine.crush(&["projects", "--json"]).exits(0).stdout).unwrap()
    };
    assert_eq!(listed(&machine), json!({"projects": []}));

    let old = json!({"path": "/a\tb\u{202e}", "data_dir": "/d", "last_accessed": "2026-01-04T23:30:00.5Z"});
    let new = json!({"path": "/new", "data_dir": "/new/.crush", "last_accessed": "2026-01-05T01:00:00Z"});
    machine.write(PROJECT_LIST, format!("\u{feff}{}\r\n", json!({"projects": [old, 7, new]})));
    assert_eq!(listed(&machine), json!({"projects": [new, old]}));
    assert_eq!(
        machine.crush(&["projects"]).exits(0).stdout,
        "/new\t/new/.crush\t2026-01-05T01:00:00Z\n/a␉b�\t/d\t2026-01-04T23:30:00Z\n"
    );
    assert!(!machine.project.join(".crush").exists());
    machine.env.push(("TZ", "JST-9".into()));
    Terminal::start(&machine, &["projects"]).shows("Last Accessed").shows("/new/.crush  2026-01-05 10:00").exits(0);
}

#[test]
fn a_run_is_counted_from_anywhere_in_its_project() {
    let machine = broken_project();
    machine.crush(&["stats"]).exits(1).says("no data available: no sessions found in database");
    machine.crush(&["stats", "--all"]).exits(1).says("no data available: no projects found");
    assert!(!machine.project.join(".crush").exists());

    machine.crush(&["run", "--yolo", "fix it"]).exits(0);
    machine.write("sub/file", "");
    let report = stats(&machine, &["--cwd", "sub"]);
    assert_eq!((&report["totals"]["sessions"], &report["totals"]["messages"]), (&json!(1), &json!(8)));
    assert_eq!(report["by_model"], json!([{"provider": "chat", "model": "one", "replies": 4}]));
    assert_eq!(report["by_tool"], json!(["bash", "edit", "view"].map(|tool| json!({"tool": tool, "calls": 1}))));
}

#[test]
fn an_old_database_is_read_in_local_time_and_left_as_it_was() {
    let mut machine = Machine::new(Vec::new());
    machine.env.push(("TZ", "JST-9".into()));
    drop(old_database(&machine.project));
    let before = files(&machine.project.join(".crush"));
    let report = stats(&machine, &[]);
    assert!(files(&machine.project.join(".crush")) == before);
    let day = json!({
        "date": "2026-01-05", "sessions": 1, "messages": 2,
        "latest_input_tokens": 900, "latest_output_tokens": 100, "cost": 1.5,
    });
    assert_eq!(report["by_day"], json!([day]));
    assert_eq!(
        (&report["messages_by_weekday_and_hour"][0][8], &report["mean_response_seconds"]),
        (&json!(2), &json!(4.0))
    );
}

#[test]
fn a_database_in_use_gives_what_has_been_committed() {
    let machine = Machine::new(Vec::new());
    let mut writer = old_database(&machine.project);
    writer.batch_execute("BEGIN IMMEDIATE; DELETE FROM sessions").unwrap();
    assert_eq!(stats(&machine, &[])["totals"]["cost"], 1.5);
}

#[test]
fn many_projects_count_once_each_and_a_broken_one_adds_nothing() {
    let machine = Machine::new(Vec::new());
    let in_project = |path: &str| machine.project.join(path);
    for path in ["a", "deep/b", "node_modules/c"] {
        drop(old_database(&in_project(path)));
    }
    old_database(&in_project("half")).batch_execute("DROP TABLE messages").unwrap();
    machine.write("junk/.crush/crush.db", "This is not a database, although it has the name of one.");
    symlink("..", in_project("deep/loop")).unwrap();
    let entry = |path: &str, data_dir: &str| json!({"path": in_project(path), "data_dir": data_dir});
    let projects =
        [entry("a/sub", "../.crush"), entry("a", ".crush"), entry("half", ".crush"), entry("gone", ".crush")];
    machine.write("a/sub/file", "");
    machine.write(PROJECT_LIST, json!({"projects": projects}).to_string());

    let known = stats(&machine, &["--all"]);
    assert_eq!((&known["totals"]["cost"], &known["by_project"][0]["path"]), (&json!(1.5), &json!(in_project("a"))));
    assert_eq!(stats(&machine, &["--all", "--crawl-dir", "."])["totals"]["cost"], 3.0);
    let ran = machine.crush(&["stats", "--crawl-dir", "."]).exits(0).says("half/.crush").says("junk/.crush");
    assert_eq!(ran.stderr.lines().map(|line| &line[..17]).collect::<Vec<_>>(), ["warn: cannot read"; 2]);
    machine.crush(&["stats", "--crawl-dir", "missing"]).exits(1).says("cannot read");
    machine.crush(&["stats", "--cwd", "junk"]).exits(1).says("not a database");
}

#[test]
fn names_in_the_page_are_escaped() {
    let machine = Machine::new(Vec::new());
    for path in ["<iframe>", "other"] {
        drop(old_database(&machine.project.join(path)));
    }
    let ran = machine.crush(&["stats", "--crawl-dir", "."]).exits(0);
    assert_eq!(ran.stdout, format!("Stats generated: {}\n", machine.project.join(PAGE).display()));
    let page = machine.read(PAGE);
    assert!(page.contains("default-src 'none'"));
    for tag in ["script", "img", "a href", "iframe"] {
        assert!(page.contains(&format!("&lt;{tag}")) && !page.contains(&format!("<{tag}")), "{tag}");
    }
}

#[test]
fn the_page_is_not_written_through_a_link() {
    let machine = Machine::new(Vec::new());
    drop(old_database(&machine.project));
    machine.write("notes", "mine");
    fs::create_dir(machine.project.join(".crush/stats")).unwrap();
    symlink("../../notes", machine.project.join(PAGE)).unwrap();
    machine.crush(&["stats"]).exits(1).says("symbolic link");
    assert_eq!(machine.read("notes"), "mine");
}

#[test]
fn a_browser_is_opened_only_from_a_terminal_and_may_be_missing() {
    let mut machine = Machine::new(Vec::new());
    drop(old_database(&machine.project));
    machine.env.push(("PATH", machine.project.join("bin").display().to_string()));
    Terminal::start(&machine, &["stats"]).shows("could not open a browser").exits(0);

    for opener in ["bin/xdg-open", "bin/open"] {
        machine.write(opener, "#!/bin/sh\necho \"$1\" >> opened\n");
        fs::set_permissions(machine.project.join(opener), fs::Permissions::from_mode(0o755)).unwrap();
    }
    machine.crush(&["stats"]).exits(0);
    assert_eq!(machine.read("opened"), "");
    Terminal::start(&machine, &["stats"]).exits(0);
    assert!(crate::kit::eventually(|| machine.read("opened").ends_with("/.crush/stats/index.html\n")));
}

#[test]
#[ignore = "needs CRUSH_TEST_DATA"]
fn a_database_of_go_crush_is_counted() {
    let fixture = test_data("compat/fixtures/go-crush-0.46.1.db");
    let machine = Machine::new(Vec::new());
    machine.write(".crush/crush.db", fs::read(fixture).unwrap());
    let totals = &stats(&machine, &[])["totals"];
    assert_eq!((&totals["sessions"], &totals["messages"]), (&json!(2), &json!(17)));
}
