//! Checks that recall can search the transcripts that the real Claude Code and Codex write.

use serde_json::json;

use super::installed;
use crate::binary::bash;
use crate::binary::recall::{hits, session_in};
use crate::kit::{Machine, Reply};

/// A failing command whose output differs from its text, so that a search can match each separately.
const COMMAND: &str = "echo error: no such gad$(echo get); exit 3";

/// Finds the native executable in a package. A repeated install adds a `-musl` copy, which needs another loader, so
/// the shortest path is chosen.
pub(super) fn program(package: &str, name: &str) -> std::path::PathBuf {
    let mut find = std::process::Command::new("find");
    let found = find.arg(installed(package)).args(["-type", "f", "-size", "+1M", "-name", name]).output().unwrap();
    String::from_utf8(found.stdout).unwrap().lines().min_by_key(|path| path.len()).unwrap().into()
}

/// Runs one turn with the other agent's program, `theirs`, and asserts that recall finds each part of it.
fn assert_recalled(mut machine: Machine, source: &str, theirs: std::path::PathBuf, args: &[&str]) {
    // Anything that the other agent tries to fetch goes to our own server.
    machine.env.extend([("HTTPS_PROXY", machine.model.origin()), ("NO_PROXY", "127.0.0.1".into())]);
    let ours = std::mem::replace(&mut machine.program, theirs);
    machine.crush(&[args, &["repair the aardvark"]].concat()).exits(0);
    machine.program = ours;
    machine.configure(json!({"options": {"recall_sources": [source]}}));

    for (query, kind) in
        [("aardvark repair", "prompt"), ("echo get", "call"), ("such gadget", "output"), ("buffalo", "answer")]
    {
        let found = hits(&machine, &["--here", query]);
        assert!(found.len() == 1 && found[0]["source"] == source && found[0]["kind"] == kind, "{query}: {found:?}");
        assert_eq!(found[0]["project"].as_str(), machine.project.to_str());
    }
    session_in(&machine, "project", &["--yolo", "again"], vec![bash(COMMAND), Reply::text("Hm.")]).exits(0);
    assert!(machine.results()[0].contains("said: Use a buffalo."), "{:?}", machine.results());
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code() {
    let call = Reply::call("Bash", json!({"command": COMMAND, "description": "Try"}));
    let mut machine = Machine::new(vec![call.usage(10, 10), Reply::text("Use a buffalo.").usage(10, 10)]);
    machine.env.extend([("ANTHROPIC_BASE_URL", machine.model.origin()), ("ANTHROPIC_API_KEY", Machine::KEY.into())]);
    let quiet = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"];
    machine.env.extend(quiet.map(|name| (name, "1".into())));
    machine.write(
        "../home/.claude/settings.json",
        json!({"permissions": {"allow": ["Bash"], "defaultMode": "default"}}).to_string(),
    );
    assert_recalled(machine, "claude-code", program("claude-code", "claude"), &["-p"]);
}

#[test]
#[ignore = "needs Codex"]
fn codex() {
    let call = Reply::call("exec_command", json!({"cmd": COMMAND, "login": false}));
    let machine = Machine::new(vec![call.usage(10, 10), Reply::text("Use a buffalo.").usage(10, 10)]);
    let config = format!(
        r#"model = "one"
        model_provider = "scripted"
        approval_policy = "never"
        sandbox_mode = "danger-full-access"
        check_for_update_on_startup = false
        analytics.enabled = false
        otel.metrics_exporter = "none"
        features = {{ apps = false, plugins = false, model_catalog_lookup = false, api_key_model_discovery = false }}
        model_providers.scripted = {{ name = "scripted", base_url = "{}", wire_api = "responses" }}"#,
        machine.model.url()
    );
    machine.write("../home/.codex/config.toml", config);
    assert_recalled(machine, "codex", program("codex", "codex"), &["exec", "--skip-git-repo-check"]);
}
