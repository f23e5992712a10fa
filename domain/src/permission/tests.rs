//! Tests of verdicts on files. Verdicts on shell lines are tested with the parser, in the shell adapter.

use serde_json::json;

use super::*;
use crate::settings::Settings;

/// Asserts the verdict on `tool` using `place`. In `rules`, a leading `!` marks a deny rule, `?` an ask rule and `--` a
/// mode. `expected` is `allow`, `deny`, or `ask` followed by the rules that are offered.
#[track_caller]
fn check(rules: &[&str], tool: &str, place: ResolvedPath, expected: &str) {
    let mode = Mode {
        yolo: rules.contains(&"--yolo"),
        accept_edits: rules.contains(&"--accept-edits"),
        plan: rules.contains(&"--plan"),
    };
    let allow: Vec<_> = rules.iter().copied().filter(|rule| !rule.starts_with(['!', '?', '-'])).collect();
    let deny: Vec<_> = rules.iter().filter_map(|rule| rule.strip_prefix('!')).collect();
    let mut settings = Settings::new("/app");
    settings.rules = Rules::parse(&allow, &deny).unwrap();
    settings.rules.ask = rules.iter().filter_map(|rule| Rule::parse(rule.strip_prefix('?')?).ok()).collect();
    settings.paths.own = vec!["/app/state".into()];
    let is_read = matches!(tool, "view" | "grep");
    let action = if is_read { "read" } else { "write" };
    let access = if is_read { Access::Read(place) } else { Access::Write(place) };
    let call = Call { tool, action, access: &access };
    let verdict = match (Policy { settings: settings.for_permissions(), grants: &[], mode }).judge(call) {
        Verdict::Allow => "allow".to_owned(),
        Verdict::Deny(_) | Verdict::Refuse(_) => "deny".to_owned(),
        Verdict::Ask { rules, .. } => {
            let granted = Policy { settings: settings.for_permissions(), grants: &rules, mode }.judge(call);
            assert_eq!(granted == Verdict::Allow, !rules.is_empty(), "an offered rule must allow the call");
            rules.iter().fold("ask".to_owned(), |text, rule| format!("{text} {rule}"))
        }
    };
    assert_eq!(verdict, expected);
}

#[test]
fn reading_is_free_in_the_workspace_except_for_secrets() {
    check(&[], "view", ResolvedPath::at("/app/src/a.rs"), "allow");
    check(&[], "view", ResolvedPath::at("/app/.env.example"), "allow");
    check(&[], "view", ResolvedPath::at("/app/.env"), "ask view(./.env)");
    check(&[], "grep", ResolvedPath::at("/app/web/.ENV.local"), "ask view(./web/.ENV.local)");
    check(&[], "view", ResolvedPath::at("/application/[id].rs"), "ask view(/application/[[]id[]].rs)");
    check(&["view(/etc/**)"], "grep", ResolvedPath::at("/etc"), "allow");
    check(&["view"], "view", ResolvedPath::at("/etc/hosts"), "allow");
}

#[test]
fn a_bare_name_allows_writes_in_the_workspace_only() {
    check(&[], "edit", ResolvedPath::at("/app/a"), "ask edit(**)");
    check(&["edit"], "edit", ResolvedPath::at("/app/a"), "allow");
    check(&["edit:write"], "edit", ResolvedPath::at("/app/a"), "allow");
    check(&["edit"], "write", ResolvedPath::at("/app/a"), "ask edit(**)");
    check(&["edit", "edit(**)"], "edit", ResolvedPath::at("/tmp/a"), "ask edit(/tmp/a)");
    check(&["edit(/tmp/**)"], "write", ResolvedPath::at("/tmp/a"), "allow");
    check(&["write(**)"], "edit", ResolvedPath::at("/app/a"), "ask edit(**)");
}

#[test]
fn a_link_is_allowed_by_its_target_and_restricted_by_either_name() {
    let link = |named: &str, real: &str| ResolvedPath { named: named.into(), real: real.into() };
    check(&["edit(**)"], "edit", link("/app/a", "/etc/a"), "ask edit(/etc/a)");
    check(&["edit(**)"], "edit", link("/app/crush.json", "/app/b"), "ask");
    check(&["!view(secret/**)"], "view", link("/app/a", "/app/secret/a"), "deny");
    check(&["!view(secret/**)"], "view", link("/app/secret/a", "/app/a"), "deny");
}

#[test]
fn own_config_asks_under_any_rule_but_not_under_yolo() {
    for path in ["crush.json", "sub/.crushrc", ".env", ".crush/x", ".git/hooks/pre-commit", ".GIT/config", "state/x"] {
        check(&["edit", "edit(/**)"], "edit", ResolvedPath::at(format!("/app/{path}")), "ask");
        check(&["--yolo"], "edit", ResolvedPath::at(format!("/app/{path}")), "allow");
    }
    check(&["edit"], "edit", ResolvedPath::at("/app/.github/ci.yml"), "allow");
}

#[test]
fn accepting_edits_covers_only_ordinary_files_in_the_workspace() {
    check(&["--accept-edits"], "write", ResolvedPath::at("/app/a"), "allow");
    check(&["--accept-edits"], "write", ResolvedPath::at("/tmp/a"), "ask edit(/tmp/a)");
    check(&["--accept-edits"], "write", ResolvedPath::at("/app/crushrc"), "ask");
}

#[test]
fn deny_beats_allow_and_yolo() {
    check(&["--yolo", "write", "!edit(*.lock)"], "write", ResolvedPath::at("/app/a/Cargo.lock"), "deny");
    check(&["--yolo", "!view"], "view", ResolvedPath::at("/app/a"), "deny");
    check(&["--yolo", "!edit"], "write", ResolvedPath::at("/app/a"), "allow");
}

#[test]
fn only_a_rule_that_singles_a_secret_out_allows_reading_it() {
    for broad in ["view", "view(**)", "view(/**)", "view(certs/**)"] {
        check(&[broad], "view", ResolvedPath::at("/app/certs/a.pem"), "ask view(./certs/a.pem)");
    }
    check(&["view(*.pem)"], "view", ResolvedPath::at("/app/certs/a.pem"), "allow");
    check(&["view(/home/me/**)"], "view", ResolvedPath::at("/home/me/.ssh/config"), "ask view(/home/me/.ssh/config)");
    check(&["view(/home/me/.ssh/**)"], "view", ResolvedPath::at("/home/me/.ssh/config"), "allow");
}

#[test]
fn an_ask_rule_outranks_all_but_a_deny_rule() {
    check(&["--yolo", "edit", "?edit(db/**)"], "write", ResolvedPath::at("/app/db/a"), "ask");
    check(&["?Read(./notes/**)"], "grep", ResolvedPath::at("/app/notes/a"), "ask");
    check(&["?view", "!view(a)"], "view", ResolvedPath::at("/app/a"), "deny");
    check(&["edit", "?edit(db/**)"], "edit", ResolvedPath::at("/app/a"), "allow");
}

#[test]
fn claude_codes_read_rule_denies_changes_too() {
    check(&["--yolo", "!Read(./secrets/**)"], "write", ResolvedPath::at("/app/secrets/a"), "deny");
    check(&["--yolo", "!view(./secrets/**)"], "write", ResolvedPath::at("/app/secrets/a"), "allow");
}

#[test]
fn claude_codes_lists_skip_foreign_tools_and_have_exemptions() {
    let texts = ["NotebookEdit(*.ipynb)", "Skill(deploy)", "Read(*.log)", "Read(!build.log)"].map(String::from);
    let rules = Rules { deny: Rule::parse_claude_list(&texts).unwrap(), ..Rules::default() };
    let hides = |path: &str| rules.hides("view", path.as_ref(), "/app".as_ref());
    assert_eq!(rules.deny.len(), 1);
    assert!(hides("/app/a.log"));
    assert!(!hides("/app/build.log"));
}

#[test]
fn a_rule_can_select_calls_by_an_argument() {
    let is_denied = |rule: &str, tool: &str, input: serde_json::Value| {
        let settings = Settings { rules: Rules::parse(&[], &[rule]).unwrap(), ..Settings::new("/app") };
        let policy = Policy { settings: settings.for_permissions(), grants: &[], mode: Mode::default() };
        let call_context = CallContext { input: input.as_object(), ..CallContext::default() };
        matches!(policy.judge_in(Call { tool, action: "read", access: &Access::None }, call_context), Verdict::Deny(_))
    };
    assert!(is_denied("Agent(Explore)", "agent", json!({})));
    assert!(!is_denied("Agent(Explore)", "agent", json!({"subagent_type": "reviewer"})));
    assert!(is_denied("Bash(run_in_background:true)", "bash", json!({"run_in_background": true})));
    assert!(is_denied("mcp__db__query(table:user*)", "mcp_db_query", json!({"table": "users"})));
    assert!(!is_denied("mcp__db__query(table:user*)", "mcp_db_query", json!({"table": "orders"})));
}

#[test]
fn a_hook_can_force_a_prompt_but_cannot_approve_a_secret() {
    let settings = Settings::new("/app");
    let asks = |path: &str, hook_decision, yolo| {
        let policy =
            Policy { settings: settings.for_permissions(), grants: &[], mode: Mode { yolo, ..Mode::default() } };
        let call = Call { tool: "view", action: "read", access: &Access::Read(ResolvedPath::at(path)) };
        policy.judge_in(call, CallContext { hook_decision, ..CallContext::default() }) != Verdict::Allow
    };
    assert!(asks("/app/a", HookDecision::Ask, true));
    assert!(asks("/app/.env", HookDecision::Allow, false));
    assert!(!asks("/etc/hosts", HookDecision::Allow, false));
}

#[test]
fn a_rule_for_one_server_is_not_for_one_whose_name_starts_alike() {
    let servers = ["db".to_owned(), "db_prod".to_owned()];
    let is_misread = |rule: &str, tool: &str| Rule::parse(rule).unwrap().is_for_another_server(tool, servers.iter());
    assert!(is_misread("mcp__db", "mcp_db_prod_drop") && is_misread("mcp_db_*", "mcp_db_prod_drop"));
    assert!(!is_misread("mcp_db_*", "mcp_db_drop") && !is_misread("mcp_db_prod_*", "mcp_db_prod_drop"));
    assert!(!is_misread("mcp_*", "mcp_db_prod_drop"));
}
