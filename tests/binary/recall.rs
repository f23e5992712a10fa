//! Tests of `crush recall` and the `recall` tool, which search earlier sessions.

use std::fs;

use serde_json::{Value, json};

use super::bash;
use super::undo::turn;
use crate::kit::{Machine, Reply};

const INDEX: &str = "../home/.cache/crush/recall-1.db";

/// Returns the results of `crush recall --json` with these arguments.
pub(crate) fn hits(machine: &Machine, args: &[&str]) -> Vec<Value> {
    serde_json::from_str(&machine.crush(&[&["recall", "--json"], args].concat()).exits(0).stdout).unwrap()
}

/// Runs a new session in `folder`, which lies beside the project. The name "project" means the project itself.
pub(crate) fn session_in(machine: &Machine, folder: &str, args: &[&str], replies: Vec<Reply>) -> crate::kit::Ran {
    let folder = machine.project.with_file_name(folder);
    fs::create_dir_all(&folder).unwrap();
    for reply in replies {
        machine.model.push(reply);
    }
    machine.crush(&[&["run", "--cwd", folder.to_str().unwrap()], args].concat())
}

/// Returns whether `text` is anywhere in the bytes of the search index or its write-ahead log.
fn index_contains(machine: &Machine, text: &str) -> bool {
    let bytes =
        ["", "-wal"].map(|ending| fs::read(machine.project.join(format!("{INDEX}{ending}"))).unwrap_or_default());
    String::from_utf8_lossy(&bytes.concat()).contains(text)
}

#[test]
fn every_project_is_searched_and_the_best_comes_first() {
    let machine = Machine::new(Vec::new());
    session_in(&machine, "other", &["tune it"], vec![Reply::text("The connection pool was too small. 数据库连接失败")])
        .exits(0);
    let noisy = vec![bash("echo pool; seq 500; echo connections"), Reply::text("Done.")];
    session_in(&machine, "project", &["--yolo", "list"], noisy).exits(0);

    let found = hits(&machine, &["Connection", "pool"]);
    assert_eq!(
        found.iter().map(|hit| hit["project"].as_str().unwrap().rsplit('/').next().unwrap()).collect::<Vec<_>>(),
        ["other", "project"]
    );
    assert!(found[0]["snippet"].as_str().unwrap().starts_with("The connection pool") && found[0]["kind"] == "answer");
    assert_eq!(
        [
            hits(&machine, &["pool", "--here"]).len(),
            hits(&machine, &["pool", "--limit", "1"]).len(),
            hits(&machine, &["连接"]).len()
        ],
        [1; 3]
    );
    let id = hits(&machine, &["pool", "--here"])[0]["id"].as_str().unwrap().to_owned();
    assert!(machine.crush(&["recall", "pool"]).exits(0).stdout.contains(&id));
    machine.crush(&["session", "show", &id]).exits(0);
}

#[test]
fn a_query_is_never_parsed_as_search_syntax() {
    let machine = Machine::new(Vec::new());
    turn(&machine, r#"alpha AND "beta" NEAR(x) col:val -flag a* => it's 100%"#, []);
    let count = |query| hits(&machine, &["--", query]).len();
    let present =
        ["alpha AND", "\"beta", "NEAR(x", "col:val", "-flag", "a*", "=>", "it's", "%", "^alpha", "text : alpha"];
    assert_eq!(present.map(count), [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0]);
    assert_eq!(
        ["alpha OR gamma", "alpha NOT gamma", "alp*", "'; DROP TABLE x; --", "{}", "said", "\u{301}"].map(count),
        [0; 7]
    );
    machine.crush(&["recall", " "]).exits(2).says("the query is empty");
}

#[test]
fn the_index_follows_turns_undos_renames_and_deletions() {
    let machine = Machine::new(Vec::new());
    let count = |query| hits(&machine, &[query]).len();
    turn(&machine, "aardvark", []);
    assert_eq!(["aardvark", "buffalo"].map(count), [1, 0]);
    turn(&machine, "buffalo", []);
    assert_eq!(["aardvark", "buffalo"].map(count), [1, 1]);
    machine.crush(&["session", "undo"]).exits(0);
    turn(&machine, "caribou", []);
    let id = hits(&machine, &["caribou"])[0]["id"].as_str().unwrap().to_owned();
    machine.crush(&["session", "rename", &id, "dingo"]).exits(0);
    assert_eq!(["aardvark", "buffalo", "caribou", "dingo"].map(count), [1, 0, 1, 1]);

    assert!(index_contains(&machine, "aardvark"));
    machine.crush(&["session", "delete", &id]).exits(0);
    assert!(!index_contains(&machine, "aardvark") && count("aardvark") == 0);
}

#[test]
fn a_damaged_index_is_rebuilt_and_a_damaged_store_is_named() {
    let machine = Machine::new(Vec::new());
    turn(&machine, "aardvark", []);
    session_in(&machine, "other", &["hello"], vec![Reply::text("Hi.")]).exits(0);
    assert_eq!(hits(&machine, &["aardvark"]).len(), 1);
    let whole = fs::read(machine.project.join(INDEX)).unwrap();
    let scrambled = [&whole[..4096], &vec![0xa5; whole.len() - 4096]].concat();
    for damaged in [b"garbage".repeat(1000), whole[..whole.len() / 2].to_vec(), scrambled, Vec::new()] {
        machine.write(INDEX, damaged);
        assert_eq!(hits(&machine, &["aardvark"]).len(), 1);
    }
    machine.write("../other/.crush/crush.db", "garbage".repeat(1000));
    assert!(machine.crush(&["recall", "aardvark"]).exits(0).says("warning: cannot read").stdout.contains("aardvark"));
}

#[test]
fn credentials_stay_out_of_the_index() {
    let mut machine = Machine::new(Vec::new());
    machine.set("DEPLOY_TOKEN", "only-plain-words");
    let secrets = [Machine::KEY, "only-plain-words", "ghp_abcdefghijklmnopqrstuvwxyz0123456789", "hunter2hunter2"];
    let command = format!("echo needle {} {} {} PASSWORD={}", secrets[0], secrets[1], secrets[2], secrets[3]);
    turn(&machine, &command, [bash(&command)]);
    assert_eq!(hits(&machine, &["needle"]).len(), 1);
    assert_eq!(secrets.iter().find(|secret| index_contains(&machine, &secret[..12])), None);
}

#[test]
#[ignore = "needs CRUSH_TEST_DATA"]
fn go_crushs_sessions_are_found() {
    let machine = Machine::new(Vec::new());
    let rows = super::storage::with_go_database(&machine);
    let last: Value = serde_json::from_str(&machine.crush(&["session", "prompts", "--json"]).exits(0).stdout).unwrap();
    assert!(!hits(&machine, &["--", last[0]["text"].as_str().unwrap()]).is_empty());
    assert_eq!(super::storage::content(&machine.project.join(".crush")), rows);
}

#[test]
fn other_agents_transcripts_are_read_only_when_switched_on() {
    let machine = Machine::new(Vec::new());
    let claude =
        |text: &str| json!({"type": "user", "sessionId": "c1", "cwd": machine.project, "message": {"content": text}});
    let torn = &claude("aardvark again").to_string()[..40];
    machine.write(
        "../home/.claude/projects/p/c1.jsonl",
        format!("\u{feff}{}\r\n\r\n[1]\nnot json\n{torn}", claude("aardvark")),
    );
    machine.write("../home/.claude/projects/p/broken.jsonl", [0xff, 0, 0xfe]);
    let message = json!({"type": "message", "role": "assistant", "content": [{"text": "aardvark"}]});
    let codex = [
        json!({"type": "session_meta", "payload": {"id": "x1", "cwd": "/elsewhere"}}),
        json!({"type": "response_item", "payload": message}),
    ];
    machine.write("../home/.codex/sessions/2030/01/02/rollout.jsonl", format!("{}\n{}\n", codex[0], codex[1]));
    let ids = |args: &[&str]| {
        hits(&machine, args).iter().map(|hit| hit["id"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let configure = |crushrc| machine.write("../home/.config/crush/crushrc", crushrc);

    assert!(ids(&["aardvark"]).is_empty());
    configure("option recall-source Claude-Code codex");
    assert_eq!((ids(&["aardvark"]), ids(&["aardvark", "--here"])), (vec!["c1".into(), "x1".into()], vec!["c1".into()]));
    configure("option recall-source codex");
    assert_eq!(ids(&["aardvark"]), ["x1"]);
    configure("option recall-source cursor");
    machine.crush(&["recall", "aardvark"]).exits(0).says("expected claude-code or codex");
}

#[test]
fn the_tool_asks_before_it_leaves_the_project() {
    let machine = Machine::new(Vec::new());
    session_in(&machine, "other", &["aardvark"], vec![Reply::text("Theirs.")]).exits(0);
    session_in(&machine, "project", &["aardvark"], vec![Reply::text("Ours.")]).exits(0);
    let theirs = hits(&machine, &["theirs"])[0]["id"].clone();
    let call_recall = |flags: &[&str], input: Value, code| {
        session_in(
            &machine,
            "project",
            &[flags, &["look"]].concat(),
            vec![Reply::call("recall", input), Reply::text("Seen.")],
        )
        .exits(code);
        machine.results().pop().unwrap()
    };
    let here = call_recall(&[], json!({"query": "aardvark"}), 0);
    assert!(here.contains("/project") && !here.contains("/other"), "{here}");
    assert!(call_recall(&[], json!({"query": "aardvark", "all_projects": true}), 3).starts_with("Refused"));
    assert!(call_recall(&[], json!({"session": theirs, "message": 1}), 0).starts_with("There is no such message"));
    assert!(call_recall(&["--allow", "recall"], json!({"query": "aardvark"}), 0).contains("/other"));
    assert_eq!(call_recall(&["--allow", "recall"], json!({"session": theirs, "message": 1}), 0), "Theirs.");

    machine.configure(json!({"options": {"recall": false}}));
    assert!(call_recall(&[], json!({"query": "aardvark"}), 0).starts_with("There is no tool"));
    assert!(!machine.model.requests().pop().unwrap().tool_names().contains(&"recall".into()));
    machine.crush(&["recall", "aardvark"]).exits(1).says("turned off");
}

#[test]
fn a_failure_that_was_seen_before_says_what_followed() {
    let machine = Machine::new(Vec::new());
    let failing_build = |line: u32, name: &str| bash(&format!("echo main.go:{line}: undefined: {name}; exit 2"));
    let result_of = |folder, flags: &[&str], replies: Vec<Reply>| {
        session_in(&machine, folder, &[&["--yolo", "build"], flags].concat(), replies).exits(0);
        machine.results().remove(0)
    };
    let fixed = vec![failing_build(3, "enqueue"), bash("touch generated.go"), Reply::text("It needed the generator.")];
    assert_eq!(result_of("other", &[], fixed), "main.go:3: undefined: enqueue\nExit code 2");

    let again = |folder, flags, name| result_of(folder, flags, vec![failing_build(9, name), Reply::text("Stuck.")]);
    let hinted = again("third", &["--allow", "recall"], "enqueue");
    assert!(
        hinted.contains("- bash touch generated.go\n- said: It needed the generator.")
            && hinted.ends_with("Exit code 2"),
        "{hinted}"
    );
    assert!(!again("project", &[], "enqueue").contains("seen-before"), "another project's history needs leave");
    assert!(!again("other", &[], "dequeue").contains("seen-before"));
    assert!(again("other", &[], "enqueue").contains("It needed the generator."));
}

#[test]
fn another_projects_key_is_redacted_and_its_opt_out_is_respected() {
    let mut machine = Machine::new(Vec::new());
    machine.set("CRUSH_TRUST_PROJECT", "1");
    machine.write("../keyed/crush.json", json!({"env": {"GATEWAY_KEY": "deadbeefcafe"}}).to_string());
    machine.write("../private/crush.json", json!({"options": {"recall": false}}).to_string());
    for folder in ["keyed", "private"] {
        session_in(&machine, folder, &["walrus deadbeefcafe"], vec![Reply::text("Noted.")]).exits(0);
    }
    let found = hits(&machine, &["walrus"]);
    assert!(found.len() == 1 && found[0]["snippet"] == "walrus [redacted]", "{found:?}");
}
