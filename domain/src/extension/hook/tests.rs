//! Tests of which hooks run, and of how their answers are read and combined.

use serde_json::{Value, json};

use super::*;
use crate::session::SessionId;
use crate::settings::Settings;

fn hook(event: HookEvent, matcher: &str, command: &str) -> Hook {
    Hook { matcher: Matcher::parse(matcher).unwrap(), ..Hook::new(event, command) }
}

fn read(event: HookEvent, code: i32, stdout: &str, stderr: &str) -> Result<HookOutput, String> {
    HookOutput::read(&hook(event, "", "x"), &Exit { code, stdout: stdout.into(), stderr: stderr.into() })
}

fn from_reply(reply: Value) -> HookOutput {
    read(HookEvent::PreToolUse, 0, &reply.to_string(), "").unwrap()
}

#[test]
fn an_event_is_known_however_it_is_spelled() {
    assert_eq!(HookEvent::parse("pre_tool_use"), Ok(HookEvent::PreToolUse));
    assert!(HookEvent::parse("PostToolUsed").unwrap_err().ends_with("did you mean PostToolUse?"));
}

#[test]
fn a_hook_gets_the_tools_name_as_its_matcher_spells_it() {
    let tool_name_for = |matcher: &str, tool: &str| {
        let hooks = vec![
            hook(HookEvent::PreToolUse, matcher, "a"),
            hook(HookEvent::PreToolUse, matcher, "a"),
            hook(HookEvent::Stop, "", "b"),
        ];
        let input = HookInput::Tool(HookCall { tool, id: "c", input: &serde_json::Map::new() }, CallStage::Requested);
        let settings = Settings { hooks, ..Settings::new("/app") };
        let invocations = input.invocations(settings.for_hooks(), HookOrigin::of_session(&SessionId("s".into())));
        invocations.iter().map(|invocation| invocation.input["tool_name"].to_string()).collect::<String>()
    };
    assert_eq!(tool_name_for("edit", "multiedit"), "\"multiedit\"");
    assert_eq!(tool_name_for("*", "bash"), "\"bash\"");
    assert_eq!(tool_name_for("Bash", "bash"), "\"Bash\"");
    assert_eq!(tool_name_for("Edit|Write", "multiedit"), "\"Edit\"");
    assert_eq!(tool_name_for("Read, WebFetch", "download"), "\"WebFetch\"");
    assert_eq!(tool_name_for("^Web", "web_search"), "\"WebSearch\"");
    assert_eq!(
        tool_name_for("Edit|Write", "todos")
            + &tool_name_for("Bash", "job_output")
            + &tool_name_for("^edit$", "multiedit"),
        ""
    );
}

#[test]
fn a_hook_in_claude_codes_form_has_its_time_limits() {
    for (event, is_for_claude_code, seconds) in [
        (HookEvent::PreToolUse, true, 600),
        (HookEvent::Stop, true, 600),
        (HookEvent::UserPromptSubmit, true, 30),
        (HookEvent::SessionEnd, true, 3),
        (HookEvent::PreToolUse, false, 30),
    ] {
        let hook = Hook { is_for_claude_code, ..Hook::new(event, "x") };
        assert_eq!(hook.time_limit().as_secs(), seconds, "{event}");
    }
}

#[test]
fn exit_codes_deny_halt_or_mean_a_broken_hook() {
    let denied = read(HookEvent::PreToolUse, 2, r#"{"decision": "allow"}"#, " no rm\n").unwrap();
    assert_eq!(denied.decision, HookDecision::Deny);
    assert!(!denied.halt);
    assert_eq!(denied.reason, "no rm");
    let halted = read(HookEvent::PreToolUse, 49, "", "").unwrap();
    assert!(halted.halt && !halted.reason.is_empty());
    assert_eq!(read(HookEvent::PreToolUse, 127, "", "not found").unwrap_err(), "exited with 127: not found");
    assert!(read(HookEvent::PreToolUse, 0, "{\"decision\": ", "").is_err());
}

#[test]
fn plain_output_is_context_only_where_claude_code_takes_it_so_and_is_bounded() {
    assert_eq!(read(HookEvent::PreToolUse, 0, "note", "").unwrap(), HookOutput::default());
    assert_eq!(read(HookEvent::SessionStart, 0, "42\r\n", "").unwrap().context, "42");
    assert!(read(HookEvent::UserPromptSubmit, 0, &"x".repeat(900_000), "").unwrap().context.len() < 10_100);
}

#[test]
fn both_dialects_of_json_are_understood() {
    for denial in [
        json!({"decision": "DENY", "reason": "no", "context": 7}),
        json!({"decision": "block", "reason": "no"}),
        json!({"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "no"}}),
        json!({"continue": false, "stopReason": "no", "hookSpecificOutput": {"permissionDecision": "allow"}}),
    ] {
        let output = from_reply(denial);
        assert!(output.blocks() && output.reason == "no");
    }
    assert_eq!(from_reply(json!({"hookSpecificOutput": {"permissionDecision": "ask"}})).decision, HookDecision::Ask);
    assert_eq!(from_reply(json!({"updated_input": "{\"a.b\": 1}"})).patch["a.b"], 1);
}

#[test]
fn outputs_combine_in_order() {
    let mut results = HookResults::default();
    assert_eq!(results.record(), None);
    for reply in [
        json!({"decision": "deny", "reason": "first", "updated_input": {"a": 1, "b": 1}}),
        json!({"decision": "allow", "reason": "unused", "context": ["x", "", "y"]}),
        json!({"halt": true, "reason": "second", "hookSpecificOutput": {"updatedInput": {"b": 2}, "additionalContext": "z"}}),
    ] {
        results.add(&hook(HookEvent::PreToolUse, "", "x"), from_reply(reply));
    }
    let HookOutput { decision, halt, reason, context, patch, .. } = results.combined.clone();
    assert_eq!(decision, HookDecision::Deny);
    assert!(halt);
    assert_eq!(reason, "first\nsecond");
    assert_eq!(context, "x\ny\nz");
    assert_eq!(Value::Object(patch), json!({"a": 1, "b": 2}));
    let record = results.record().unwrap();
    assert_eq!(record["hook_count"], 3);
    assert_eq!(record["hooks"][1]["decision"], "allow");
}

#[test]
fn an_objection_counts_at_any_exit_status_and_an_approval_does_not() {
    assert!(read(HookEvent::PreToolUse, 1, r#"{"decision": "deny"}"#, "").unwrap().blocks());
    assert!(read(HookEvent::PreToolUse, 1, r#"{"decision": "allow"}"#, "").is_err());
    assert!(read(HookEvent::PreToolUse, 0, r#"{"decision": "reject"}"#, "").is_err());
}

#[test]
fn claude_codes_rewrite_replaces_the_arguments_and_ours_patches_them() {
    let rewritten = |reply| {
        let mut input = json!({"a": 1, "b": 1}).as_object().unwrap().clone();
        from_reply(reply).rewrite(&mut input);
        Value::Object(input)
    };
    assert_eq!(rewritten(json!({"updated_input": {"a": 2}})), json!({"a": 2, "b": 1}));
    assert_eq!(rewritten(json!({"hookSpecificOutput": {"updatedInput": {"a": 2}}})), json!({"a": 2}));
}

#[test]
fn scripts_are_found_however_they_are_quoted() {
    let text = r#"cat|bash "$CLAUDE_PROJECT_DIR"/'a b'/x.sh;~/y $OTHER/z check.py notes"#;
    let words = script::script_words(text, Some("/home".as_ref()));
    assert_eq!(
        words.iter().map(|word| word.path.to_str().unwrap()).collect::<Vec<_>>(),
        ["a b/x.sh", "/home/y", "check.py"]
    );
    assert_eq!(&text[words[1].range.clone()], "~/y");
}

#[test]
fn a_models_verdict_can_object_and_cannot_approve() {
    let decision = |answer: &str| HookOutput::read_verdict(answer).map(|output| output.decision);
    assert_eq!(decision(r#"<think>{</think> Sure: {"ok": false, "reason": "no"} {x}"#), Ok(HookDecision::Deny));
    assert_eq!(decision(r#"{"ok": true, "decision": "block"}"#), Ok(HookDecision::Deny));
    assert_eq!(decision(r#"{"decision": "approve"}"#), Ok(HookDecision::None));
    assert_eq!(decision(r#"{"ok": true}"#), Ok(HookDecision::None));
    assert!(decision("Looks fine.").is_err() && decision("{}").is_err());
}

#[test]
fn only_a_hook_in_claude_codes_form_is_told_of_a_cleared_session() {
    for (is_for_claude_code, source) in [(true, "clear"), (false, "startup")] {
        let hooks = vec![Hook { is_for_claude_code, ..Hook::new(HookEvent::SessionStart, "x") }];
        let settings = Settings { hooks, ..Settings::new("/app") };
        let input = HookInput::SessionStart { source: "clear" };
        let invocations = input.invocations(settings.for_hooks(), HookOrigin::of_session(&SessionId("s".into())));
        assert_eq!(invocations[0].input["source"], source);
    }
}
