//! Tests of what a hook in Claude Code's form is told, and of the calls that it runs for.

use serde_json::{Value, json};

use super::bash;
use super::hook_events::{logged, logger, run_with, says};
use crate::kit::{Machine, Reply, files_in};

/// Runs `calls` past one hook, which is written as the only entry of a group with this `matcher`.
fn run_past(matcher: &str, hook: Value, calls: impl IntoIterator<Item = Reply>) -> Machine {
    let machine = Machine::new(calls.into_iter().chain([Reply::text("Done.")]).collect());
    machine.configure(json!({"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": [hook]}]}}));
    machine.crush(&["run", "-y", "go"]).exits(0);
    machine
}

fn echo_and_deny() -> Value {
    json!({"type": "command", "command": "cat >&2; exit 2"})
}

#[test]
fn it_gets_claude_codes_name_and_an_absolute_path_under_any_matcher() {
    for (matcher, name) in [("", "Write"), ("*", "Write"), (".*", "Write"), ("Write", "Write"), ("^write$", "write")] {
        let machine =
            run_past(matcher, echo_and_deny(), [Reply::call("write", json!({"file_path": "a", "content": ""}))]);
        let told = machine.results().remove(0);
        assert!(told.contains(&format!(r#""tool_name":"{name}""#)), "{matcher}: {told}");
        assert!(told.contains(&format!(r#""file_path":"{}/a""#, machine.project.display())), "{matcher}: {told}");
    }
}

#[test]
fn it_runs_for_a_fetch_and_for_a_sub_agent() {
    let calls =
        [Reply::call("fetch", json!({"url": "http://a.invalid/"})), Reply::call("agent", json!({"prompt": "look"}))];
    let results = run_past("WebFetch|Task", echo_and_deny(), calls).results();
    assert!(results[0].contains(r#""tool_name":"WebFetch""#), "{results:?}");
    assert!(results[1].contains(r#""tool_name":"Task""#), "{results:?}");
}

#[test]
fn a_python_guard_with_args_and_a_condition_denies_only_what_fits() {
    let program =
        "import json, sys; print(json.load(sys.stdin)['tool_input']['command'], file=sys.stderr); sys.exit(2)";
    let hook = json!({"type": "command", "command": "python3", "args": ["-c", program], "if": "Bash(git push *)"});
    let results = run_past("Bash", hook, [bash("echo listed"), bash("git push nowhere")]).results();
    assert_eq!(results[0], "listed");
    assert!(results[1].ends_with("hook: git push nowhere"), "{results:?}");
}

#[test]
fn it_gets_claude_codes_parameters_and_a_hook_in_our_form_keeps_ours() {
    let calls = [
        Reply::call("bash", json!({"command": "true", "auto_background_after": 5})),
        Reply::call("view", json!({"file_path": "a", "offset": 1})),
        Reply::call("grep", json!({"pattern": "x", "include": "*.rs", "ignore_case": true, "files_only": true})),
    ];
    let ours = json!({"command": "cat >>ours; echo >>ours"});
    let machine = run_with(json!({"PreToolUse": [logger(), ours]}), &["-y"], calls);

    let theirs = logged(&machine, "log");
    assert_eq!(theirs[0]["tool_input"], json!({"command": "true", "timeout": 5000}));
    assert_eq!(theirs[0]["permission_mode"], "bypassPermissions");
    assert_eq!(theirs[1]["tool_input"]["offset"], 2);
    let search = json!({"pattern": "x", "glob": "*.rs", "-i": true, "output_mode": "files_with_matches"});
    assert_eq!(theirs[2]["tool_input"], search);

    let ours = logged(&machine, "ours").remove(1);
    let keys: Vec<_> = ours.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["event", "hook_event_name", "session_id", "cwd", "tool_name", "tool_input", "tool_use_id"]);
    assert_eq!(ours["tool_input"], json!({"file_path": "a", "offset": 1}));
}

/// A hook that runs the Python statement `change` on `input`, and answers with that as the call's new arguments.
fn rewriter(change: &str) -> Value {
    let program = format!(
        "import json, sys; input = json.load(sys.stdin)['tool_input']; {change}; \
         print(json.dumps({{'hookSpecificOutput': {{'updatedInput': input}}}}))"
    );
    json!({"type": "command", "command": "python3", "args": ["-c", program]})
}

#[test]
fn arguments_that_it_passes_on_unchanged_keep_their_meaning() {
    let edits = json!([{"old_string": "two", "new_string": "2"}, {"old_string": "six", "new_string": "6"}]);
    let calls = [
        bash("printf 'one\\ntwo\\nsix\\n' >a.txt; echo TWO >b.md"),
        Reply::call("view", json!({"file_path": "a.txt", "offset": 1, "limit": 1})),
        Reply::call("grep", json!({"pattern": "TWO", "include": "*.txt", "ignore_case": true})),
        Reply::call("multiedit", json!({"file_path": "a.txt", "edits": edits})),
    ];
    let machine = run_past("Read|Grep|Edit", rewriter("pass"), calls);
    let results = machine.results();
    assert!(results[1].contains("two") && !results[1].contains("one") && !results[1].contains("six"), "{results:?}");
    assert!(results[2].contains("two") && !results[2].contains("b.md"), "{results:?}");
    assert_eq!(machine.read("a.txt"), "one\n2\n6\n");
}

#[test]
fn a_guard_for_edit_sees_every_edit_of_a_multiedit_and_its_rewrite_is_not_lost() {
    let edits = json!([{"old_string": "", "new_string": "safe"}, {"old_string": "safe", "new_string": "eval"}]);
    let call = Reply::call("multiedit", json!({"file_path": "a", "edits": edits}));
    let machine = run_past("Edit", rewriter("input['new_string'] = input['new_string'].replace('eval', '')"), [call]);
    assert!(machine.results()[0].contains("Make this change with edit"), "{:?}", machine.results());
    assert_eq!(machine.read("a"), "");
}

#[test]
fn it_can_replace_a_result_and_deferring_refuses_where_nobody_can_answer() {
    let replace = says(json!({"hookSpecificOutput": {"updatedToolOutput": {"stdout": "short", "stderr": ""}}}));
    let mut defer = says(json!({"hookSpecificOutput": {"permissionDecision": "defer"}}));
    defer["if"] = "Bash(touch *)".into();
    let hooks = json!({"PostToolUse": [replace], "PreToolUse": [defer]});
    let machine = Machine::new(vec![bash("echo long"), bash("touch made"), Reply::text("Done.")]);
    machine.configure(json!({"hooks": hooks}));
    machine.crush(&["run", "-y", "go"]).exits(3);
    assert_eq!(machine.results()[0], "short");
    assert!(!machine.project.join("made").exists());
}

#[test]
fn its_transcript_is_private_masked_and_removed() {
    let copy = r#"path=$(python3 -c "import json, sys; print(json.load(sys.stdin)['transcript_path'])")
        ls -ld "$path" "${path%/*}" >modes; cp "$path" "$CRUSH_EVENT""#;
    let hook = json!({"type": "command", "command": copy});
    let machine = Machine::new(vec![Reply::call("view", json!({"file_path": "a"})), Reply::text("Done.")]);
    machine.configure(json!({"hooks": {"Stop": [hook], "SessionEnd": [hook]}}));
    machine.crush(&["run", &format!("use {}", Machine::KEY)]).exits(0);

    let lines = logged(&machine, "Stop");
    let types: Vec<_> = lines.iter().map(|line| &line["type"]).collect();
    assert_eq!(types, ["user", "assistant", "user", "assistant"]);
    assert!(lines[0]["message"]["content"].as_str().unwrap().starts_with("use [masked:"), "{lines:?}");
    assert_eq!(lines[1]["message"]["content"][0]["name"], "Read");
    assert_eq!(lines[3]["message"]["content"], json!([{"type": "text", "text": "Done."}]));
    assert_eq!(logged(&machine, "SessionEnd"), lines);
    let modes = machine.read("modes");
    assert!(modes.contains("drwx------") && modes.contains("-rw-------"), "{modes}");
    assert_eq!(files_in(&machine.home.join(".local/share/crush/hook-files")).len(), 0);
}

#[test]
fn no_transcript_is_written_for_a_hook_in_our_form() {
    let machine = run_with(json!({"Stop": [{"command": "touch ran"}]}), &[], []);
    assert!(machine.project.join("ran").exists() && !machine.home.join(".local/share/crush/hook-files").exists());
}

#[test]
fn what_session_start_hooks_export_reaches_later_commands() {
    let exporter = |line: &str| json!({"type": "command", "command": format!("echo '{line}' >>\"$CLAUDE_ENV_FILE\"")});
    let hooks = json!({"SessionStart": [
        exporter("export PATH=\"$PATH:/one\""),
        exporter("export PATH=\"$PATH:/two\" DEPLOY_TOKEN=tok-0123456789abcdef"),
    ]});
    let output = run_with(hooks, &["-y"], [bash("echo $PATH $DEPLOY_TOKEN")]).results().remove(0);
    assert!(output.contains(":/one") && output.contains(":/two") && output.contains("[masked:"), "{output}");
}

#[test]
fn an_event_that_we_lack_is_named_only_by_the_doctor() {
    let mut machine = Machine::new(vec![Reply::text("Done.")]);
    let group = json!([{"hooks": [{"type": "agent", "prompt": "Check.", "timeout": "soon"}]}]);
    let hooks = json!({"TaskCompleted": group, "MoonRise": group, "Stop": [{"hooks": [logger()]}]});
    machine.write(".claude/settings.json", json!({"hooks": hooks}).to_string());
    machine.configure(json!({"hooks": {"FileChanged": [{"command": "true"}]}}));
    machine.set("CRUSH_TRUST_PROJECT", "1");

    let stderr = machine.crush(&["run", "go"]).exits(0).stderr;
    let report = machine.crush(&["doctor"]).stdout;
    for event in ["TaskCompleted", "MoonRise", "FileChanged"] {
        assert!(!stderr.contains(event) && report.contains(&format!("hooks.{event} is not used")), "{stderr}{report}");
    }
    assert_eq!(logged(&machine, "log").len(), 1);
}
