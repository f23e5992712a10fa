//! Compares what hooks are told, and what their answers do.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Agent, events, review};
use crate::kit::Reply;

/// The fields whose values are new in every run, so that only their being there is compared.
const IDENTIFIERS: [&str; 4] = ["session_id", "transcript_path", "agent_id", "agent_transcript_path"];

/// The fields that only Claude Code gives, after the event or tool that has them. `*` stands for any.
const MISSING: [(&str, &str); 8] = [
    ("*", "prompt_id effort model context_window duration_ms mcp_server"),
    ("*", "permission_suggestions background_tasks session_crons"),
    ("Bash", "tool_response.noOutputExpected"),
    ("Read", "tool_response.file.totalLines"),
    ("Edit", "tool_response.originalFile tool_response.structuredPatch"),
    ("Write", "tool_response.type tool_response.originalFile tool_response.structuredPatch"),
    ("Glob", "tool_response.durationMs tool_response.totalMatches tool_response.countIsComplete"),
    ("Grep", "tool_response.numFiles tool_response.filenames tool_response.numLines tool_response.totalLines"),
];

/// The fields that we give with another value.
const DIFFERENT: [(&str, &str); 2] = [
    // Our tools word their results and errors in their own way.
    ("Grep", "tool_response.content"),
    ("Read", "error"),
];

/// The words that the hooks' answers bring to the model.
const ANSWERS: [&str; 6] =
    ["START_CONTEXT", "FROM_ENV_FILE", "BLOCK_REASON", "REWRITTEN_INPUT", "REPLACED_OUTPUT", "TOOL_CONTEXT"];

fn replies(project: &str) -> Vec<Reply> {
    let bash = |command: &str| Reply::call("Bash", json!({"command": command}));
    let cart = format!("{project}/src/api/cart.ts");
    vec![
        Reply::call("Bash", json!({"command": "printenv SHOP_BRANCH", "description": "Show it", "timeout": 5000})),
        bash("echo forbidden"),
        bash("echo old"),
        bash("echo verbose"),
        bash("echo broken; exit 3"),
        bash("make deploy"),
        Reply::call("Read", json!({"file_path": cart, "offset": 2, "limit": 1})),
        Reply::call("Read", json!({"file_path": format!("{project}/missing.txt")})),
        Reply::call("Read", json!({"file_path": cart})),
        Reply::call("Edit", json!({"file_path": cart, "old_string": "tax = 0", "new_string": "tax = 1"})),
        Reply::call("Write", json!({"file_path": format!("{project}/src/new.js"), "content": "export {};\n"})),
        Reply::call("Glob", json!({"pattern": "src/**/*.ts"})),
        Reply::call("Grep", json!({"pattern": "TAX", "glob": "*.ts", "-i": true, "output_mode": "content"})),
        Reply::call("mcp__stock__count", json!({"item": "mug"})),
        review("Review the cart."),
        Reply::call("Read", json!({"file_path": format!("{project}/VERSION")})),
        Reply::text("It is fine."),
    ]
}

/// Returns the dotted path of each of the fields of `theirs` that `ours` lacks or gives another value, and whether it
/// is lacking. Fields that only we give are no difference.
fn differences(theirs: &Value, ours: &Value, prefix: &str) -> Vec<(String, bool)> {
    let mut found = Vec::new();
    for (key, their_value) in theirs.as_object().unwrap() {
        let path = format!("{prefix}{key}");
        match ours.get(key) {
            None => found.push((path, true)),
            Some(our_value) if their_value.is_object() => {
                found.extend(differences(their_value, our_value, &format!("{path}.")));
            }
            Some(our_value) if our_value == their_value || IDENTIFIERS.contains(&key.as_str()) => {}
            Some(_) => found.push((path, false)),
        }
    }
    found
}

/// Lists each owner with each of its fields, and whether those are lacking.
fn known_differences() -> BTreeSet<(&'static str, &'static str, bool)> {
    let mut known = BTreeSet::new();
    for (rows, is_lacking) in [(&MISSING[..], true), (&DIFFERENT[..], false)] {
        for (owner, paths) in rows {
            known.extend(paths.split_whitespace().map(|path| (*owner, path, is_lacking)));
        }
    }
    known
}

#[test]
#[ignore = "needs Claude Code"]
fn hooks_get_the_same_fields_and_their_answers_count() {
    let [theirs, ours] = [Agent::ClaudeCode, Agent::Crush].map(|agent| {
        let machine = agent.run("Raise the tax.", replies);
        let sent = machine.last_sent();
        let lost: Vec<_> = ANSWERS.into_iter().filter(|word| !sent.contains(word)).collect();
        assert!(lost.is_empty(), "{agent:?} lost {lost:?}");
        events(&machine)
    });
    let order = |events: &[Value]| -> Vec<_> {
        events.iter().map(|event| format!("{} {}", event["hook_event_name"], event["tool_name"])).collect()
    };
    assert_eq!(order(&theirs), order(&ours));

    let known = known_differences();
    let mut unseen = known.clone();
    let mut wrong = Vec::new();
    for (theirs, ours) in theirs.iter().zip(&ours) {
        let owner = theirs.get("tool_name").unwrap_or(&theirs["hook_event_name"]).as_str().unwrap();
        for (path, is_lacking) in differences(theirs, ours, "") {
            let is_listed =
                |row: &&(&str, &str, bool)| [owner, "*"].contains(&row.0) && (row.1, row.2) == (&path, is_lacking);
            if let Some(row) = known.iter().find(is_listed) {
                unseen.remove(row);
                continue;
            }
            let pointer = format!("/{}", path.replace('.', "/"));
            let [theirs, ours] = [theirs, ours].map(|event| event.pointer(&pointer).map(Value::to_string));
            wrong.push(format!("{owner} {path}: {theirs:?} there, {ours:?} here"));
        }
    }
    assert!(wrong.is_empty() && unseen.is_empty(), "new differences: {wrong:#?}\nno longer differences: {unseen:?}");
}
