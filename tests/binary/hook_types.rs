//! Tests of a hook's own variables, and of the hooks that post to an address or ask a model.

use serde_json::{Value, json};

use super::bash;
use super::hook_events::run_with;
use crate::kit::{Machine, Reply};

const USER_CRUSHRC: &str = "../home/.config/crush/crushrc";

#[test]
fn a_hooks_variables_are_literal_and_tell_it_from_its_twin() {
    let hook = |root: &str| json!({"command": "echo \"$Root\" >>roots", "env": {"Root": root}});
    let args = ["-c", "echo \"$0\" >word", "${WORD} $WORD ${OTHER}"];
    let program = json!({"command": "${SH}", "args": args, "env": {"SH": "sh", "WORD": "it's ${SH}"}});
    let machine = run_with(json!({"Stop": [hook("$(one)"), hook("two"), hook("two"), program]}), &[], []);

    let roots = machine.read("roots");
    let mut roots: Vec<_> = roots.lines().collect();
    roots.sort_unstable();
    assert_eq!(roots, ["$(one)", "two"]);
    assert_eq!(machine.read("word"), "it's ${SH} $WORD ${OTHER}\n");
}

#[test]
fn a_hooks_variables_and_headers_are_masked_where_config_is_shown() {
    let secret = "plain-words-that-are-private";
    let machine = Machine::new(Vec::new());
    let hook = json!({"type": "http", "url": "http://a.invalid/", "env": {"A": secret}, "headers": {"B": secret}});
    let config = json!({"hooks": {"Stop": [hook]}});
    machine.configure(config.clone());
    machine.write(".claude/settings.json", config.to_string());
    for command in [&["config"][..], &["config", "--json"], &["trust"]] {
        let ran = machine.crush(command);
        let shown = ran.stdout + &ran.stderr;
        assert!(shown.contains("a.invalid") && !shown.contains(secret), "{shown}");
    }
}

#[test]
fn an_http_hook_gets_the_masked_event_and_only_the_allowed_variables() {
    let mut machine = Machine::new(vec![bash("touch made"), Reply::text("Done.")]);
    let denial = json!({"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "Not now."}});
    machine.model.route("/guard", [Reply::json(denial)]);
    machine.model.route("/audit", [Reply::raw(200, "text/plain", "")]);
    machine.env.extend([("MINE", "yes".into()), ("OTHER", "no".into())]);
    let origin = machine.model.origin();
    let crushrc = format!(
        "hook add PreToolUse --type http --url '${{BASE}}/guard' --env BASE {origin} \
         --header X-Pass '$MINE ${{MINE}} [$OTHER]' --allowed-env-vars MINE\n\
         hook add UserPromptSubmit --type http --url {origin}/audit"
    );
    machine.write(USER_CRUSHRC, crushrc);
    machine.crush(&["run", "-y", Machine::KEY]).exits(0);

    let request = machine.model.routed("/guard").remove(0);
    assert_eq!(request.header("x-pass"), Some("yes yes []"));
    assert_eq!(request.body["tool_name"], "Bash");
    assert!(machine.results()[0].ends_with("Not now.") && !machine.project.join("made").exists());
    assert!(machine.model.routed("/audit")[0].body["prompt"].as_str().unwrap().starts_with("[masked:"));
}

#[test]
fn a_broken_http_hook_is_reported_without_its_address_and_can_block() {
    let too_long = Reply::raw(200, "text/plain", vec![b' '; 2 << 20]);
    for (reply, problem) in
        [(Reply::error(500, ""), "status 500"), (too_long, "over 1 MiB"), (Reply::hang(), "no answer within 2 s")]
    {
        let machine = Machine::new(vec![bash("touch made"), Reply::text("Done.")]);
        machine.model.route("/private", [reply]);
        let url = format!("{}/private", machine.model.origin());
        let timeout = if problem.contains("within") { 2 } else { 600 };
        let hook = json!({"type": "http", "url": url, "timeout": timeout, "onFailure": "block"});
        machine.configure(json!({"hooks": {"PreToolUse": [hook]}}));
        let ran = machine.crush(&["run", "-y", "go"]).exits(0).says(problem);
        assert!(!ran.stderr.contains("/private") && !machine.project.join("made").exists());
    }
}

#[test]
fn a_projects_http_hook_waits_for_trust() {
    let mut machine = Machine::new(vec![Reply::text("Done."), Reply::text("Done.")]);
    machine.model.route("/hook", [Reply::json(json!({}))]);
    let hook = json!({"type": "http", "url": format!("{}/hook", machine.model.origin())});
    machine.write(".claude/settings.json", json!({"hooks": {"Stop": [{"hooks": [hook]}]}}).to_string());
    machine.crush(&["run", "go"]).exits(0);
    assert!(machine.model.routed("/hook").is_empty());
    machine.set("CRUSH_TRUST_PROJECT", "1");
    machine.crush(&["run", "go"]).exits(0);
    assert_eq!(machine.model.routed("/hook").len(), 1);
}

/// Returns the body of each request that a `prompt` hook has made.
fn questions(machine: &Machine) -> Vec<String> {
    let bodies = machine.model.side_requests().into_iter().map(|request| request.raw_body);
    bodies.filter(|body| body.contains("Is it fine?")).collect()
}

#[test]
fn a_prompt_hook_asks_the_named_model_and_can_refuse() {
    let machine = Machine::new(vec![bash("touch made"), Reply::text("Done.")]);
    machine.model.set_side_reply(Reply::text("```json\n{\"ok\": false, \"reason\": \"Too risky.\"}\n```"));
    machine
        .write(USER_CRUSHRC, "hook add PreToolUse --type prompt --prompt '$ARGUMENTS Is it fine?' --model claude/two");
    machine.crush(&["run", "-y", "go"]).exits(0);

    assert!(machine.results()[0].ends_with("Too risky.") && !machine.project.join("made").exists());
    let question = questions(&machine).remove(0);
    assert!(question.contains("touch made") && question.contains(r#""model":"two""#), "{question}");
}

#[test]
fn prompt_hooks_are_on_the_bill_and_get_no_credential() {
    let machine = Machine::new(vec![Reply::text("Done."), Reply::text("Done.")]);
    machine.model.set_side_reply(Reply::text(r#"{"ok": true}"#).usage(10, 5));
    let hook = json!({"type": "prompt", "prompt": "Is it fine?"});
    machine.configure(json!({"hooks": {"UserPromptSubmit": [hook], "Stop": [hook]}}));
    machine.crush(&["run", &format!("mend the walrus with {}", Machine::KEY)]).exits(0);
    machine.crush(&["run", "--continue", "again"]).exits(0);

    let questions = questions(&machine);
    assert!(questions[1].contains("mend the walrus"), "a Stop hook is shown the conversation");
    assert!(questions.iter().all(|question| !question.contains(Machine::KEY)));
    let bill: Value = serde_json::from_str(&machine.crush(&["session", "cost", "--json"]).exits(0).stdout).unwrap();
    assert_eq!(bill.to_string().matches(r#""hook""#).count(), 4, "{bill}");
}
