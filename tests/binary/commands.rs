//! Tests of the commands that report on a project, such as `session`, `models`, `logs` and `doctor`, and of the tool
//! that reads the log.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Command;

use serde_json::{Value, json};

use crate::kit::{Machine, Ran, Reply, Terminal, test_data};

const LOG: &str = ".crush/logs/crush.log";

/// Runs a command that must succeed and print exactly one line of JSON.
fn json_of(machine: &Machine, args: &[&str]) -> Value {
    let stdout = machine.crush(args).exits(0).stdout;
    assert_eq!(stdout.lines().count(), 1, "{stdout}");
    serde_json::from_str(&stdout).unwrap()
}

fn joined_keys(object: &Value) -> String {
    object.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
}

fn log_entry(message: &str) -> String {
    format!("{}\n", json!({"time": "2026-08-21T19:08:35.1+02:00", "level": "INFO", "msg": message}))
}

/// Returns a machine with one session in which a file was read, and that session's id.
fn with_a_session() -> (Machine, String) {
    let machine = Machine::new(vec![Reply::call("view", json!({"file_path": "a.txt"})), Reply::text("It says <hi>.")]);
    machine.write("a.txt", "hi\n");
    machine.crush(&["run", "read a.txt"]).exits(0);
    let id = json_of(&machine, &["s", "ls", "--json"])[0]["id"].as_str().unwrap().to_owned();
    (machine, id)
}

#[test]
fn read_only_commands_create_no_files_and_ignore_a_closed_pipe() {
    let machine = Machine::new(vec![]);
    let lines = "session,session list,session list --json,models,dirs,logs,config,doctor,schema,completion zsh,man";
    for line in lines.split(',') {
        let args: Vec<_> = line.split(' ').collect();
        let ran = machine.crush(&args).exits(0);
        assert_eq!((ran.stdout.is_empty(), &*ran.stderr), (line == "session list", ""), "{line}");

        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(Ran::of(machine.command(&args).stdout(writer).spawn().unwrap()).exits(0).stderr, "", "{line}");
    }
    machine.crush(&["session", "last"]).exits(1).says("no sessions found");
    machine.crush(&["session", "rm", "abc"]).exits(1).says("session not found: abc");
    assert!(!machine.project.join(".crush").exists() && !machine.home.join(".local").exists());
    assert_eq!(machine.model.connections(), 0);
}

#[test]
fn only_commands_that_need_the_projects_config_need_trust() {
    let machine = Machine::new(vec![]);
    machine.write("crush.json", json!({"env": {"A": "$(touch ran)"}}).to_string());
    for args in [&["session", "list"][..], &["models"], &["logs"], &["config"]] {
        machine.crush(args).exits(1).says("crush trust");
    }
    for args in [&["schema"][..], &["completion", "bash"], &["man"]] {
        machine.crush(args).exits(0);
    }
    let folders =
        [machine.home.join(".config/crush"), machine.home.join(".local/share/crush"), machine.project.clone()];
    let folders: String = folders.iter().map(|folder| format!("{}\n", folder.display())).collect();
    assert_eq!(machine.crush(&["dirs"]).exits(0).stdout, folders);
    let report = machine.crush(&["doctor"]).exits(1).stdout;
    assert!(report.contains("broken  trust") && report.contains("crush trust"), "{report}");
    assert!(!machine.project.join("ran").exists());
}

#[test]
fn a_session_is_shown_from_anywhere_in_its_project() {
    let (machine, id) = with_a_session();
    machine.write("deep/er/file", "");
    let shown = json_of(&machine, &["session", "show", &id[..5], "--json", "--cwd", "deep/er"]);
    assert_eq!(shown, json_of(&machine, &["sessions", "last", "--json"]));
    assert_eq!(
        joined_keys(&shown["meta"]),
        "id uuid title created modified cost prompt_tokens completion_tokens total_tokens"
    );
    let messages = &shown["messages"];
    assert_eq!(joined_keys(&messages[0]), "id role created parts");
    assert_eq!(joined_keys(&messages[1]), "id role created model provider parts");
    assert_eq!(joined_keys(&messages[1]["parts"][0]), "type tool_call_id name input");
    assert_eq!(messages[1]["parts"][1]["reason"], "tool_use");
    assert_eq!(joined_keys(&messages[2]["parts"][0]), "type tool_call_id name content");
    assert_eq!(messages[3]["parts"][0], json!({"type": "text", "text": "It says <hi>."}));

    let uuid = shown["meta"]["uuid"].as_str().unwrap();
    let text = machine.crush(&["session", "show", uuid]).exits(0).stdout;
    assert!(text.starts_with(&format!("ID:    {}\nUUID:  {uuid}\nTitle: ", &id[..12])), "{text}");
    assert!(text.contains("It says <hi>.") && !text.contains('\x1b'), "{text}");
}

#[test]
fn a_title_stays_exact_in_json_and_harmless_in_text() {
    let (machine, id) = with_a_session();
    let title = format!("a\x1b[2J\u{9b}\nb {}", "한".repeat(30));
    let renamed = json_of(&machine, &["session", "rename", &id, &title, "end", "--json"]);
    assert_eq!((&*joined_keys(&renamed), &renamed["title"]), ("id uuid title renamed", &json!(format!("{title} end"))));
    assert!(!machine.crush(&["session", "list", "--json"]).stdout.contains('\u{9b}'));
    let list = machine.crush(&["session", "list"]).exits(0).stdout;
    assert!(list.starts_with(&id[..7]) && list.ends_with(&format!(" a␛[2J� b {}…\n", "한".repeat(18))), "{list}");

    machine.crush(&["session", "rename", &id, " "]).exits(2).says("empty");
    let said = machine.crush(&["session", "rename", &id, "two", "words"]).stdout;
    assert_eq!(said, format!("Renamed session {} to \"two words\"\n", &id[..12]));
    assert_eq!(machine.crush(&["session", "rm", &id]).stdout, format!("Deleted session {}\n", &id[..12]));
    assert_eq!(json_of(&machine, &["session", "list", "--json"]), json!([]));
}

#[test]
#[ignore = "needs CRUSH_TEST_DATA"]
fn sessions_that_go_crush_wrote_are_shown() {
    let fixture = test_data("compat/fixtures/go-crush-0.46.1.db");
    let machine = Machine::new(vec![]);
    machine.write(".crush/crush.db", fs::read(fixture).unwrap());
    let text = machine.crush(&["session", "show", "a3c24361-9013-4043-b5ca-278ada213438"]).exits(0).stdout;
    assert!(text.contains("Fix the typo in greet.sh"), "{text}");
    assert!(json_of(&machine, &["session", "last", "--json"]).to_string().contains("mention the café"));
}

#[test]
fn models_are_sorted_filtered_and_paged() {
    let mut machine = Machine::new(vec![]);
    assert_eq!(machine.crush(&["models"]).stdout, "chat/one\nclaude/two\n");
    assert_eq!(machine.crush(&["models", "TWO"]).stdout, "claude/two\n");
    machine.crush(&["models", "no", "such"]).exits(1).says("no providers found matching \"no such\"");

    machine.configure(json!({"options": {"disable_default_providers": false}}));
    assert!(machine.crush(&["models", "deepseek"]).stdout.contains("\ndeepseek/"));
    machine.env.push(("PAGER", "sed -n w../paged".into()));
    Terminal::start(&machine, &["models", "two"]).shows("claude\n└── two").exits(0);
    assert_eq!(machine.read("../paged"), "");
    Terminal::start(&machine, &["models"]).exits(0);
    let paged = machine.read("../paged");
    assert!(paged.contains("\nanthropic (not configured)\n├── ") && paged.contains("\nchat\n└── one\n"), "{paged}");
}

#[test]
fn the_end_of_the_log_is_printed_as_text() {
    let machine = Machine::new(vec![]);
    let source = json!({"function": "f", "file": "a.go", "line": 3});
    let full =
        json!({"time": "2026-08-21T19:08:36Z", "level": "ERROR", "source": source, "msg": "b\x1b", "z": "x y", "n": 2});
    machine.write(LOG, format!("{}{}not JSON\n{full}\n", log_entry("old"), log_entry("a")));
    let ran = machine.crush(&["logs", "-t", "2"]).exits(0).says("Showing last 2 lines. Full logs available at: /");
    assert_eq!(ran.stdout, "2026/08/21 19:08:35 INFO a\n2026/08/21 19:08:36 ERRO b␛ n=2 source=a.go:3 z=\"x y\"\n");
    assert_eq!(machine.crush(&["logs"]).stderr, "");
}

#[test]
fn the_log_is_followed_across_rotation_until_an_interrupt() {
    let machine = Machine::new(vec![]);
    machine.write(LOG, log_entry("first"));
    let mut child = machine.spawn(&["logs", "--follow"]);
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().ends_with("first"));
    fs::rename(machine.project.join(LOG), machine.project.join("rotated")).unwrap();
    machine.write(LOG, log_entry("second"));
    assert!(lines.next().unwrap().ends_with("second"));
    assert!(Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success());
    Ran::of(child).exits(0);
}

#[test]
fn the_model_reads_the_log_without_its_secrets() {
    let call = |lines: u32| Reply::call("crush_logs", json!({"lines": lines}));
    let mut machine = Machine::new(vec![call(5000), call(1), Reply::text("Seen.")]);
    machine.env.push(("MY_API_KEY", "hidden-variable".into()));
    let entries = [
        json!({"msg": "request", "headers": {"X-Api-Key": ["hidden1"], "Authorization": "hidden2"}, "max_tokens": 77}),
        json!({"msg": "body", "body": json!({"a": [{"refresh_token": "hidden3", "model": "kept"}]}).to_string()}),
        json!({"msg": "cut", "body": r#"{"password": "two hidden4", "client_secret":"hidden5"#}),
        json!({"msg": "GET https://me:hidden6@host/v1?key=hidden7&page=2 with Bearer hidden888 or hidden-variable"}),
        json!({"msg": "headers map[Authorization:[Basic hidden9]] API_KEY=hidden10 sk-hidden0123456789abcdef"}),
    ];
    machine.write(LOG, log_entry("filler").repeat(200) + &entries.map(|entry| format!("{entry}\n")).concat());
    machine.crush(&["run", "what went wrong?"]).exits(0);

    let results = machine.results();
    assert_eq!((results[0].lines().count(), results[1].lines().count()), (100, 1));
    assert!(!results[0].contains("hidden"), "{}", results[0]);
    for kept in ["max_tokens=77", "\"model\":\"kept\"", "page=2"] {
        assert!(results[0].contains(kept), "{kept}: {}", results[0]);
    }
}

#[test]
fn a_log_behind_a_link_is_not_read() {
    for (link, target) in [(LOG, "../../private/crush.log"), (".crush/logs", "../private")] {
        let machine = Machine::new(vec![Reply::call("crush_logs", json!({})), Reply::text("None.")]);
        machine.write("private/crush.log", log_entry("personal"));
        let link = machine.project.join(link);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, link).unwrap();
        machine.crush(&["logs"]).exits(1).says("symbolic link");
        machine.crush(&["run", "look"]).exits(0);
        assert!(machine.results()[0].contains("symbolic link"));
    }
}

#[test]
fn each_setting_names_its_origin_and_no_key() {
    let machine = Machine::new(vec![]);
    machine.configure(json!({"options": {"idle_timeout": 7}}));
    let listed = json_of(&machine, &["config", "--json"]);
    let origin = machine.home.join(".local/share/crush/crush.json");
    let setting = json!({"key": "options.idle_timeout", "value": 7, "origin": origin});
    assert!(listed["settings"].as_array().unwrap().contains(&setting), "{listed}");

    let text = machine.crush(&["config"]).exits(0).stdout;
    let line = text.lines().find(|line| line.starts_with("options.idle_timeout = 7 ")).unwrap();
    assert!(line.ends_with(&format!("# {}", origin.display())));
    assert!(!format!("{text}{listed}").contains(Machine::KEY));
}

#[test]
fn the_doctor_names_each_fault_and_its_fix() {
    let machine = Machine::new(vec![]);
    let assert_reports = |code, findings: &[&str]| {
        let report = machine.crush(&["doctor"]).exits(code).stdout;
        assert!(findings.iter().all(|finding| report.contains(finding)) && !report.contains(Machine::KEY), "{report}");
    };
    assert_reports(0, &["ok      keys      chat has a key", "ok      storage"]);
    Terminal::start(&machine, &["doctor"]).shows("ok      terminal  xterm-256color").exits(0);

    machine.configure(json!({
        "hooks": {"PreToolUse": [{"command": format!("./check.sh {}", Machine::KEY)}, {"command": "exit 0"}]},
        "mcp": {"docs": {"type": "stdio", "command": "no-such-server"}},
    }));
    assert_reports(
        0,
        &["warning tools     a PreToolUse hook runs ./check.sh,", "docs runs no-such-server", "fix: install"],
    );

    machine.configure(json!({"providers": {"chat": {"api_key": "$(false)"}}}));
    assert_reports(1, &["broken  keys", "fix: "]);

    machine.configure(json!({}));
    machine.write(".crush/crush.db", "not a database, but long enough to be taken for one");
    assert_reports(1, &["broken  storage", "move it aside"]);

    machine.write("../home/.config/crush/crush.json", "{");
    assert_reports(1, &["broken  config", "crush.json", "ok      tools     bash"]);
    assert!(machine.crush(&["dirs"]).exits(0).says("crush.json").stdout.contains(".config/crush\n"));
}

#[test]
fn the_schema_the_manual_and_completions_cover_the_product() {
    let machine = Machine::new(vec![]);
    let schema = machine.crush(&["schema"]).stdout;
    assert!(schema.starts_with("{\n  \""));
    assert!(serde_json::from_str::<Value>(&schema).unwrap()["properties"]["providers"].is_object());
    let page = machine.crush(&["man"]).stdout;
    assert!(page.contains(".SS crush session rename\n") && page.contains(r"\-\-follow"), "{page}");
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(machine.crush(&["completion", shell]).exits(0).stdout.contains("small-model"));
    }
    machine.crush(&["completion", "dos"]).exits(2);
}
