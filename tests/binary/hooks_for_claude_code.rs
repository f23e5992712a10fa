//! Tests of what a hook in Claude Code's form is told, and of the calls that it runs for.

use serde_json::{Value, json};

use super::bash;
use crate::kit::{Machine, Reply};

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
