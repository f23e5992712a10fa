//! Examples of calls as models and servers send them, with the call that each one becomes.

use serde_json::json;

use super::*;

/// The schemas of some tools, in the form that the real ones have.
pub(super) fn schemas() -> Vec<(&'static str, &'static str, Value)> {
    let object = |properties: Value, required: &[&str]| json!({"type": "object", "properties": properties, "required": required});
    let [text, number, flag] = ["string", "integer", "boolean"].map(|kind| json!({"type": kind}));
    let list = |item: Value| json!({"type": "array", "items": item});
    let status = json!({"type": "string", "enum": ["pending", "in_progress", "completed"]});
    let todo = object(json!({"content": text, "status": status, "active_form": text}), &["content", "status"]);
    let choice = object(json!({"id": text, "label": text, "description": text}), &["id", "label"]);
    let question = object(json!({"type": text, "question": text, "label": text, "choices": list(choice)}), &["type"]);
    let agent_type = json!({"type": "string", "enum": ["explore", "general-purpose", "worker"]});
    let bash = json!({
        "command": text, "description": text, "working_dir": text, "run_in_background": flag,
        "auto_background_after": number, "shell_id": text,
    });
    let grep = json!({
        "pattern": text, "path": text, "include": text, "context": number, "files_only": flag, "ignore_case": flag,
    });
    let mut query = object(
        json!({
            "sql": text,
            "maxRows": {"anyOf": [number, {"type": "null"}]},
            "filter": {"$ref": "#/$defs/filter"},
            "tags": {"type": ["array", "null"], "items": text},
            "either": {"type": ["string", "number"]},
            "anything": {},
            "extra": {"type": "object", "properties": {"known": number}, "additionalProperties": true},
        }),
        &["sql"],
    );
    query["$defs"] = json!({"filter": object(json!({"is_open": flag, "not": {"$ref": "#/$defs/filter"}}), &[])});
    vec![
        ("agent", "", object(json!({"prompt": text, "subagent_type": agent_type}), &["prompt"])),
        ("apply_patch", "", object(json!({"input": text}), &["input"])),
        ("bash", "", object(bash, &["command"])),
        ("edit", "", object(json!({"file_path": text, "old_string": text, "new_string": text}), &["file_path"])),
        ("fetch", "", object(json!({"url": text}), &["url"])),
        ("grep", "", object(grep, &["pattern"])),
        ("job_output", "", object(json!({"shell_id": text, "wait": flag, "timeout": number}), &["shell_id"])),
        ("question", "", object(json!({"questions": list(question)}), &["questions"])),
        ("todos", "", object(json!({"todos": list(todo)}), &["todos"])),
        ("view", "", object(json!({"file_path": text, "offset": number, "limit": number}), &["file_path"])),
        ("mcp_db_run_query", "db", query),
        ("mcp_db_list", "db", object(json!({}), &[])),
        ("mcp_hub_list", "hub", object(json!({}), &[])),
    ]
}

pub(super) fn known<'a>(schemas: &'a [(&'static str, &'static str, Value)]) -> Vec<KnownTool<'a>> {
    schemas.iter().map(|(name, server, parameters)| KnownTool { name, server, action: "execute", parameters }).collect()
}

/// The name and the arguments of the call that would run.
fn repaired_under(deny: &[&str], name: &str, input: &str) -> (String, Value) {
    let written = ToolCall { id: "c".into(), name: name.into(), input: input.into() };
    let rules = Rules::parse(&[], deny).unwrap();
    let call = repair_call(&written, &known(&schemas()), &rules).unwrap_or(written);
    (call.name, serde_json::from_str(&call.input).unwrap_or_default())
}

#[track_caller]
fn becomes(written: (&str, Value), expected: (&str, Value)) {
    assert_eq!(repaired_under(&[], written.0, &written.1.to_string()), (expected.0.to_owned(), expected.1));
}

fn checked(tool: &str, input: Value) -> Result<String, String> {
    let (name, input) = repaired_under(&[], tool, &input.to_string());
    let (_, _, schema) = schemas().into_iter().find(|(known, ..)| *known == name).unwrap();
    check(&name, &schema, input.as_object().unwrap())
}

#[test]
fn a_name_is_found_however_it_is_written() {
    for (written, meant) in [
        (" bash", "bash"),
        ("functions.Bash", "bash"),
        ("bash<|channel|>commentary", "bash"),
        ("exec_command", "bash"),
        ("Read", "view"),
        ("Edit", "edit"),
        ("web_fetch", "fetch"),
        ("TodoWrite", "todos"),
        ("mcp__db__run-query", "mcp_db_run_query"),
        ("db.run_query", "mcp_db_run_query"),
        ("runQuery", "mcp_db_run_query"),
        // Two servers have a tool of this name.
        ("list", "list"),
        ("remove", "remove"),
    ] {
        assert_eq!(repaired_under(&[], written, "{}").0, meant);
    }
}

#[test]
fn arguments_are_unwrapped_but_never_completed() {
    let meant = json!({"file_path": "a\nb"});
    let twice = Value::from(meant.to_string()).to_string();
    let nested = json!({"arguments": meant}).to_string();
    let both = json!({"input": meant.to_string()}).to_string();
    for input in [&twice, &nested, &both, "{\"file_path\": \"a\nb\"}"] {
        assert_eq!(repaired_under(&[], "view", input).1, meant, "{input}");
    }
    assert_eq!(repaired_under(&[], "view", r#"{"file_path": "a"#).1, Value::Null);
    assert_eq!(repaired_under(&[], "mcp_db_list", "").1, json!({}));
    assert_eq!(repaired_under(&[], "apply_patch", "*** Begin Patch\n").1, json!({"input": "*** Begin Patch\n"}));
}

#[test]
fn values_take_the_types_of_the_schema() {
    let sent = json!({"SQL": 7, "max_rows": "5.0", "filter": r#"{"not": {"isOpen": "True"}}"#, "tags": "a"});
    let meant = json!({"sql": "7", "maxRows": 5, "filter": {"not": {"is_open": true}}, "tags": ["a"]});
    becomes(("mcp_db_run_query", sent), ("mcp_db_run_query", meant));
    becomes(("view", json!({"path": "a", "offset": null, "limit": ""})), ("view", json!({"file_path": "a"})));
    let todos = r#"[{"content": "Test", "status": "In-Progress", "activeForm": "Testing"}]"#;
    let meant = json!({"todos": [{"content": "Test", "status": "in_progress", "active_form": "Testing"}]});
    becomes(("todos", json!({"todos": todos})), ("todos", meant));
}

#[test]
fn a_value_whose_meaning_is_not_plain_stays() {
    for input in
        [json!({"sql": 1.10}), json!({"sql": "s", "tags": r#"["a", "b"#}), json!({"sql": "s", "maxRows": "1.5"})]
    {
        becomes(("mcp_db_run_query", input.clone()), ("mcp_db_run_query", input));
    }
}

#[test]
fn other_agents_arguments_become_ours() {
    becomes(
        ("shell", json!({"command": ["bash", "-lc", "make all"], "workdir": "web", "timeout_ms": 1500})),
        ("bash", json!({"command": "make all", "working_dir": "web", "auto_background_after": 2})),
    );
    becomes(
        ("Bash", json!({"cmd": ["rm", "a b"], "timeout": 120_000})),
        ("bash", json!({"command": "rm 'a b'", "auto_background_after": 120})),
    );
    becomes(
        ("bash", json!({"command": "make", "timeout": 300})),
        ("bash", json!({"command": "make", "auto_background_after": 300})),
    );
    becomes(
        ("write_stdin", json!({"session_id": 1, "chars": "", "yield_time_ms": 5000})),
        ("job_output", json!({"shell_id": "1", "timeout": 5})),
    );
    becomes(
        ("Grep", json!({"pattern": "x", "-i": true, "-n": true, "-A": 3, "-B": 1, "type": "rust", "head_limit": 5})),
        (
            "grep",
            json!({"pattern": "x", "ignore_case": true, "after": 3, "before": 1, "include": "*.{rs}", "limit": 5}),
        ),
    );
    becomes(("Read", json!({"file_path": "a", "offset": 10})), ("view", json!({"file_path": "a", "offset": 9})));
    becomes(
        ("view", json!({"path": "a", "view_range": [10, 19]})),
        ("view", json!({"file_path": "a", "offset": 9, "limit": 10})),
    );
    becomes(
        ("Task", json!({"prompt": "p", "subagent_type": "general", "run_in_background": false})),
        ("agent", json!({"prompt": "p", "subagent_type": "general-purpose", "run_in_background": false})),
    );
    // The user has defined an agent of this name.
    let own = json!({"prompt": "p", "subagent_type": "worker"});
    becomes(("agent", own.clone()), ("agent", own));
    let asked = json!({"question": "Which?", "header": "Pick", "multiSelect": true, "options": [{"label": "A"}]});
    let meant =
        json!({"question": "Which?", "label": "Pick", "type": "multi_choice", "choices": [{"id": "A", "label": "A"}]});
    becomes(("AskUserQuestion", json!({"questions": [asked]})), ("question", json!({"questions": [meant]})));
}

const PATCH_COMMAND: &str =
    "cd 'my app' && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.txt\n+$x\n*** End Patch\nEOF\n";

#[test]
fn a_patch_in_a_heredoc_is_a_call_of_the_tool() {
    let patch = "*** Begin Patch\n*** Add File: web/my app/a.txt\n+$x\n*** End Patch\n";
    becomes(("bash", json!({"command": PATCH_COMMAND, "cwd": "web"})), ("apply_patch", json!({"input": patch})));
    let refusal = checked("bash", json!({"command": format!("{PATCH_COMMAND}make")})).unwrap_err();
    assert!(refusal.contains("Send the patch alone"));
}

#[test]
fn a_call_is_not_repaired_out_of_a_rule() {
    let command = json!({"command": PATCH_COMMAND}).to_string();
    for rule in ["bash", "bash:execute", "bash(apply_patch *)"] {
        assert_eq!(repaired_under(&[rule], "bash", &command).0, "bash", "{rule}");
    }
    assert_eq!(repaired_under(&["web_fetch"], "web_fetch", "{}").0, "web_fetch");
    let with_folder = json!({"command": "make", "cwd": "web"});
    assert_eq!(repaired_under(&["Bash(cwd:web)"], "bash", &with_folder.to_string()).1, with_folder);
}

#[test]
fn an_unknown_argument_stops_a_tool_that_acts_and_is_named_by_one_that_reads() {
    assert_eq!(
        checked("edit", json!({"file_path": "a", "path": "b", "dry_run": true})).unwrap_err(),
        "Nothing was run, since edit does not take: path, dry_run. \
         Call edit with {file_path: string, old_string?: string, new_string?: string}"
    );
    assert!(checked("mcp_db_run_query", json!({"sql": "s", "filter": {"owner": 1}})).unwrap_err().contains(": owner."));
    assert!(checked("grep", json!({"pattern": "x", "multiline": true})).unwrap().contains("not take it: multiline"));
    assert_eq!(checked("agent", json!({"prompt": "p", "description": "d"})).unwrap(), "(Not used: description.)");
    assert_eq!(checked("mcp_db_run_query", json!({"sql": "s", "extra": {"more": 1}})).unwrap(), "");
    assert_eq!(checked("mcp_db_list", json!({"unlisted": 1})).unwrap(), "");
}

#[test]
fn a_schema_that_refers_to_itself_without_end_accepts_anything() {
    let schema = json!({"properties": {"a": {"$ref": "#/properties/a"}, "b": {"type": "array", "items": {"$ref": "#/properties/b"}}}});
    let mut input = json!({"a": "1", "b": 2}).as_object().unwrap().clone();
    repair_arguments("mcp_x_y", &schema, &mut input);
    assert_eq!(input["a"], "1");
    assert!(usage("mcp_x_y", &schema).contains("a?: any"));
}

#[test]
fn geminis_habits_are_understood() {
    let edit = json!({"file_path": "a", "old_string": "b", "new_string": "c"});
    let mut with_count = edit.clone();
    with_count["expected_replacements"] = 1.into();
    becomes(("replace", with_count), ("edit", edit));
    becomes(("search_file_content", json!({"pattern": "a"})), ("grep", json!({"pattern": "a", "ignore_case": true})));

    let refusal = checked("edit", json!({"file_path": "a", "instruction": "Fix it", "expected_replacements": 2}));
    assert!(refusal.unwrap_err().contains("does not take: expected_replacements. "));
}
