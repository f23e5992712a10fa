//! Tests of hooks, of attribution in commits, and of what the `crush_info` tool reports about them.

use serde_json::{Value, json};

use super::{bash, new_machine};
use crate::kit::{Machine, Reply, Terminal, eventually, is_running};

fn machine_with_hooks(script: Vec<Reply>, hooks: Value) -> Machine {
    let machine = new_machine(script);
    machine.configure(json!({"hooks": hooks}));
    machine
}

/// Returns a shell command that prints `reply`, as a hook prints its answer.
fn print_command(reply: Value) -> String {
    format!("cat <<'EOF'\n{reply}\nEOF")
}

/// Parses the JSON events that hooks have appended to `file`.
fn recorded_events(machine: &Machine, file: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(&machine.read(file)).into_iter().map(Result::unwrap).collect()
}

#[test]
fn a_hook_denies_a_call_and_the_turn_goes_on_or_halts() {
    let guard =
        r#"case $CRUSH_TOOL_INPUT_COMMAND in *a) echo "not a" >&2; exit 2;; *b) echo "never b" >&2; exit 49;; esac"#;
    let script = vec![bash("touch a"), bash("touch b").and_call("bash", json!({"command": "touch c"}))];
    let machine = machine_with_hooks(script, json!({"pre_tool_use": [{"command": guard, "matcher": "^bash$"}]}));
    machine.crush(&["run", "--yolo", "go"]).exits(3).says("a hook ended the turn: never b");
    assert!(machine.results()[0].ends_with("not a"));
    assert!(["a", "b", "c"].iter().all(|name| !machine.project.join(name).exists()));
}

#[test]
fn a_hook_allows_rewrites_and_adds_context_but_deny_rules_and_own_config_hold() {
    let rewrite = print_command(
        json!({"decision": "allow", "updated_input": {"command": "touch new; echo ran"}, "context": "a note"}),
    );
    let hooks = json!({"PreToolUse": [{"command": rewrite, "matcher": "bash"}, {"command": print_command(json!({"decision": "allow"}))}]});
    let machine = machine_with_hooks(vec![bash("touch old"), Reply::text("Done.")], hooks);
    machine.crush(&["run", "go"]).exits(0);
    assert_eq!(machine.results(), ["ran\na note"]);
    assert!(
        machine.project.join("new").exists()
            && !machine.project.join("old").exists()
            && machine.last_sent().contains("touch old")
    );

    machine.model.push(bash("ls").and_call("write", json!({"file_path": "crush.json", "content": "{}"})));
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "--deny", "bash(touch *)", "go"]).exits(3);
    assert!(machine.results()[0].contains("deny rule") && !machine.project.join("crush.json").exists());
}

#[test]
fn a_script_written_for_claude_code_works_without_being_executable() {
    let command = r#""$CLAUDE_PROJECT_DIR"/guard.sh"#;
    let hooks = json!({"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}]});
    let machine = machine_with_hooks(vec![bash("touch a"), Reply::text("Done.")], hooks);
    let denial = json!({"systemMessage": "Guard spoke", "hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "no"}});
    let wanted = r#"jq -e '.tool_name == "Bash" and .hook_event_name == "PreToolUse"' > /dev/null || exit 0"#;
    machine.write("guard.sh", format!("#!/usr/bin/env bash\n{wanted}\n{}\n", print_command(denial)));
    machine.crush(&["run", "--yolo", "go"]).exits(0).says("Guard spoke");
    assert!(machine.results()[0].ends_with("hook: no") && !machine.project.join("a").exists());
}

#[test]
fn each_event_fires_with_its_fields_and_its_context_reaches_the_model() {
    let record = |more: &str| json!([{"command": format!("cat >> heard; {more}")}]);
    let hooks = json!({
        "SessionStart": record("echo from the start"),
        "UserPromptSubmit": record("echo from the prompt"),
        "PreToolUse": record(""),
        "PostToolUse": record("echo looks wrong >&2; exit 2"),
        "Stop": record(""),
        "PreCompact": record(""),
        "SessionEnd": record(""),
    });
    let machine =
        machine_with_hooks(vec![bash("echo out"), Reply::text("Done.").usage(95_000, 1), Reply::text("Again.")], hooks);
    machine.crush(&["run", "go"]).exits(0);
    assert!(["from the start", "from the prompt", "looks wrong"].iter().all(|text| machine.last_sent().contains(text)));
    machine.crush(&["run", "--continue", "on"]).exits(0);

    let events = recorded_events(&machine, "heard");
    let keys = [
        "/prompt",
        "/source",
        "/tool_response/output",
        "/tool_input/command",
        "/last_assistant_message",
        "/trigger",
        "/reason",
    ];
    let summarize = |event: &Value| {
        format!("{} {}", event["event"], keys.iter().find_map(|key| event.pointer(key)).unwrap()).replace('"', "")
    };
    assert_eq!(
        events.iter().map(summarize).collect::<Vec<_>>().join(", "),
        "UserPromptSubmit go, SessionStart startup, PreToolUse echo out, PostToolUse out, Stop Done., SessionEnd other, \
         UserPromptSubmit on, SessionStart resume, PreCompact auto, SessionStart compact, Stop Again., SessionEnd other"
    );
    assert!(events.iter().all(
        |event| event["session_id"] == events[0]["session_id"] && event["cwd"] == machine.project.to_str().unwrap()
    ));
}

#[test]
fn a_refused_prompt_is_neither_sent_nor_stored() {
    let machine =
        machine_with_hooks(Vec::new(), json!({"UserPromptSubmit": [{"command": "echo it holds a key >&2; exit 2"}]}));
    machine.crush(&["run", "my key is x"]).exits(1).says("a hook refused the prompt: it holds a key");
    machine.crush(&["run", "--continue", "hi"]).exits(1).says("no sessions");
    assert!(machine.model.requests().is_empty() && machine.model.side_requests().is_empty());
}

#[test]
fn a_stop_hook_sends_the_model_back_but_not_for_ever() {
    let hooks = json!({"Stop": [{"command": "cat >> heard; test -e green || { echo tests fail >&2; exit 2; }"}]});
    let machine = machine_with_hooks(vec![Reply::text("Done?"), bash("touch green"), Reply::text("Done.")], hooks);
    assert_eq!(machine.crush(&["run", "-y", "go"]).exits(0).stdout, "Done?\n\nDone.\n");
    assert!(machine.last_sent().contains("tests fail"));
    assert_eq!(
        recorded_events(&machine, "heard").iter().map(|event| event["stop_hook_active"] == true).collect::<Vec<_>>(),
        [false, true]
    );

    std::fs::remove_file(machine.project.join("green")).unwrap();
    for _ in 0..9 {
        machine.model.push(Reply::text("Done?"));
    }
    machine.crush(&["run", "go"]).exits(3).says("8 times");
}

#[test]
fn a_pre_compact_hook_can_block_a_summary() {
    let script = vec![bash("echo a").usage(95_000, 1), Reply::text("Done.")];
    let machine = machine_with_hooks(script, json!({"PreCompact": [{"command": "echo not now >&2; exit 2"}]}));
    machine.crush(&["run", "go"]).exits(0).says("not now");
    assert_eq!(machine.results(), ["a"]);
}

#[test]
fn a_broken_hook_is_named_once_and_never_blocks() {
    let hooks = json!({"PreToolUse": [
        {"name": "missing", "command": "/no/such/program"},
        {"name": "slow", "command": "echo $$ > pid; sleep 600", "timeout": 1},
        {"name": "flood", "command": "head -c 50000000 /dev/zero"},
    ]});
    let machine = machine_with_hooks(vec![bash("echo a"), bash("echo b"), Reply::text("Done.")], hooks);
    let stderr = machine.crush(&["run", "go"]).exits(0).stderr;
    assert_eq!(
        (stderr.matches("hook missing exited with 127").count(), stderr.matches("hook slow failed").count()),
        (1, 1)
    );
    assert_eq!(machine.results(), ["a", "b"]);
    assert!(!is_running(&machine.project.join("pid")));
}

#[test]
fn a_waiting_prompt_sets_off_a_notification() {
    let machine = machine_with_hooks(
        vec![bash("touch a")],
        json!({"Notification": [{"matcher": "permission_prompt", "command": "cat > heard"}]}),
    );
    let _terminal = Terminal::start(&machine, &["run", "go"]);
    assert!(eventually(|| machine.read("heard").contains("needs your permission to use bash")));
}

#[test]
fn attribution_follows_the_settings_and_the_model() {
    let machine = new_machine(vec![Reply::text("Hi."); 3]);
    let attribution_lines = |args: &[&str]| {
        machine.crush(args).exits(0);
        let body = machine.model.requests().pop().unwrap().body.to_string();
        ["Generated with Crush", "Assisted-by: Crush:two", "Co-Authored-By: Crush <noreply@crush-rs.invalid>"]
            .map(|line| body.contains(line))
    };
    assert_eq!(attribution_lines(&["run", "-m", "two", "hi"]), [true, true, false]);
    machine.configure(json!({"options": {"attribution": {"trailer_style": "co-authored-by"}}}));
    assert_eq!(attribution_lines(&["run", "hi"]), [true, false, true]);
    assert_eq!(attribution_lines(&["run", "--deny", "bash", "hi"]), [false; 3]);
}

#[test]
fn crush_info_reports_the_set_up_without_its_secrets() {
    let machine = new_machine(vec![
        Reply::call("view", json!({"file_path": "crush://skills/jq/SKILL.md"})),
        Reply::call("crush_info", "{}"),
        Reply::text("Done."),
    ]);
    machine.configure(json!({
        "hooks": {"SessionEnd": [{"command": "true --token hush", "matcher": "other", "timeout": 9}]},
        "mcp": {"docs": {"type": "http", "url": "https://example.invalid/hush", "headers": {"Authorization": "hush"}}},
        "options": {"disabled_skills": ["crush-hooks"]},
    }));
    machine.crush(&["run", "--allow", "edit(src/**)", "go"]).exits(0);
    let info = machine.results().pop().unwrap();
    for line in [
        "large = chat/one",
        "claude = anthropic, 1 model(s)",
        "SessionEnd (matcher: other) = true --token [redacted] (timeout: 9s)",
        "loaded_this_session = 1/2",
        "jq = builtin, loaded",
        "crush-hooks = builtin, disabled",
        "allow = edit(src/**)",
        "trailer_style = assisted-by",
    ] {
        assert!(info.lines().any(|actual| actual == line), "no {line:?} in\n{info}");
    }
    assert!(info.contains("[mcp]\ndocs = ") && !info.contains("hush") && !info.contains(Machine::KEY));
}

/// A memory add-on installs a hook, an MCP server, a skill and a command.
#[test]
fn a_memory_add_on_works_and_removing_it_breaks_nothing() {
    let turn = || [bash("echo go build"), Reply::text("Done.")];
    let machine = new_machine(turn().into());
    let program = machine.home.join("deja");
    let recall = "<deja-recall>\nundefined: enqueue\n</deja-recall>";
    machine.write(
        "../home/deja",
        format!(
            "#!/bin/sh\ngrep -q 'go build' || exit 0\n{}\n",
            print_command(json!({"version": 1, "context": recall}))
        ),
    );
    std::fs::set_permissions(&program, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let command = format!("{} hook-tool --crush", program.display());
    machine.configure(json!({
        "mcp": {"deja": {"type": "stdio", "command": program, "args": ["mcp"]}},
        "hooks": {"PreToolUse": [{"name": "deja", "matcher": "^(bash|edit|write|multiedit)$", "command": command, "timeout": 10}]},
    }));
    machine.write(
        "../home/.agents/skills/deja-history/SKILL.md",
        "---\nname: deja-history\ndescription: Look back first.\n---\nSearch.",
    );
    machine.write("../home/.config/crush/commands/deja.md", "Search my history for $ARGUMENTS");

    machine.crush(&["run", "/user:deja", "the", "queue"]).exits(0);
    assert_eq!(machine.results(), [format!("go build\n{recall}")]);
    let sent = machine.last_sent();
    assert!(sent.contains("<name>deja-history</name>") && sent.contains("Search my history for the queue"));

    std::fs::remove_file(&program).unwrap();
    for reply in turn() {
        machine.model.push(reply);
    }
    assert_eq!(machine.crush(&["run", "build"]).exits(0).stdout, "Done.\n");
    assert_eq!(machine.results(), ["go build"]);
}
