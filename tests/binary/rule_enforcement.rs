//! Tests that deny rules, ask rules and hooks apply however they are written and wherever Crush starts. Crush must stop
//! if it cannot apply one.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::bash;
use super::crushrc::{USER_CRUSHRC, load};
use crate::kit::{Machine, McpServer, Ran, Reply, Terminal, eventually, is_running};

const SECRET: &str = "hunter2";

/// Runs one turn in which the model makes `calls`, one after the other.
pub(super) fn run(machine: &Machine, flags: &[&str], calls: impl IntoIterator<Item = Reply>) -> Ran {
    for call in calls {
        machine.model.push(call);
    }
    machine.model.push(Reply::text("Done."));
    machine.crush(&[&["run"], flags, &["go"]].concat())
}

pub(super) fn view(path: &str) -> Reply {
    Reply::call("view", json!({"file_path": path}))
}

fn write(path: &str) -> Reply {
    Reply::call("write", json!({"file_path": path, "content": "x"}))
}

/// Checks that there are tool results and that each of them contains `text`.
#[track_caller]
fn assert_all_contain(machine: &Machine, text: &str) {
    let results = machine.results();
    assert!(!results.is_empty() && results.iter().all(|result| result.contains(text)), "{results:#?}");
}

#[test]
fn claude_codes_deny_rules_hold_from_each_of_its_files_without_trust() {
    let settings = json!({
        "permissions": {"allow": ["Bash"], "deny": ["Read(./secrets/**)", "Bash(git push:*)", "NotebookEdit", "Skill(x)"]},
        "hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "touch hook-ran"}]}]},
    });
    for file in [".claude/settings.json", ".claude/settings.local.json", "../home/.claude/settings.json"] {
        let machine = Machine::new(Vec::new());
        machine.write("secrets/key", SECRET);
        machine.write(file, format!("\u{feff}{settings:#}").replace('\n', "\r\n"));
        run(&machine, &["-y"], [view("secrets/key"), write("secrets/new"), bash("cat secrets/*"), bash("git push")])
            .exits(0);
        assert_all_contain(&machine, "deny rule");
        run(&machine, &[], [bash("touch made")]).exits(3);
        assert!(!machine.project.join("hook-ran").exists());
    }
}

#[test]
fn an_ask_rule_asks_whatever_allows_the_call() {
    for (file, text) in [
        (USER_CRUSHRC, "permissions ask 'bash(touch *)'"),
        ("crush.json", r#"{"permissions": {"ask": ["bash(touch *)"]}}"#),
        (".claude/settings.json", r#"{"permissions": {"ask": ["Bash(touch:*)"]}}"#),
    ] {
        let machine = Machine::new(Vec::new());
        machine.write(file, text);
        run(&machine, &["-y", "--allow", "bash"], [bash("mkdir a"), bash("touch b")]).exits(3).says("the ask rule");
        assert!(machine.project.join("a").exists() && !machine.project.join("b").exists());
    }
}

#[test]
fn claude_codes_names_work_in_our_own_config() {
    let machine = Machine::new(Vec::new());
    machine.write("crush.json", r#"{"permissions": {"deny": ["Read", "WebFetch"]}}"#);
    run(&machine, &["-y"], [view("a"), Reply::call("fetch", json!({"url": machine.model.origin()}))]).exits(0);
    assert_all_contain(&machine, "disabled");
}

#[test]
fn claude_codes_names_of_mcp_tools_work_in_rules_and_matchers() {
    let machine = Machine::new(Vec::new());
    let server = McpServer::start(&machine, "stdio", &[]);
    machine.configure(json!({
        "mcp": {"my_db": server.config},
        "hooks": {"PreToolUse": [{"matcher": "mcp__my_db__ech.*", "command": "cat >&2; exit 2"}]},
        "permissions": {"deny": ["mcp__my_db__fail"]},
    }));
    run(&machine, &["-y"], ["mcp_my_db_echo", "mcp_my_db_fail"].map(|tool| Reply::call(tool, json!({})))).exits(0);
    let results = machine.results();
    assert!(results[0].contains(r#""tool_name":"mcp__my_db__echo""#) && results[1].contains("no tool"), "{results:?}");
}

#[test]
fn an_ask_rule_applies_to_a_call_that_touches_no_file() {
    let machine = Machine::new(Vec::new());
    machine.configure(json!({"permissions": {"ask": ["crush_info", "Agent(Explore)"]}}));
    let calls = [Reply::call("crush_info", "{}"), Reply::call("agent", json!({"prompt": "Look."}))];
    run(&machine, &["-y"], calls).exits(3).says("ask rule crush_info: crush_info").says("Agent(Explore): agent");
}

#[test]
fn a_key_that_is_written_twice_keeps_both_of_its_rules() {
    let machine = Machine::new(Vec::new());
    let config =
        r#"{"options": {"disabled_tools": ["view"], "disabled_tools": ["write"]}, "options": {"progress": false}}"#;
    machine.write("crush.json", config);
    run(&machine, &["-y"], [view("a"), write("b")]).exits(0);
    assert_all_contain(&machine, "disabled");
}

#[test]
fn a_guard_that_cannot_be_honoured_stops_crush() {
    let hook = |hook: Value| json!({"hooks": {"PreToolUse": [hook]}}).to_string();
    let state_file = "../home/.local/share/crush/crush.json";
    for (file, text, cause) in [
        (USER_CRUSHRC, "permissions\u{a0}deny bash".into(), "crushrc:1"),
        (USER_CRUSHRC, "true\n\u{a0}permissions deny bash".into(), "crushrc:2"),
        (USER_CRUSHRC, "permissions deny view\u{a0}bash".into(), "one tool's name"),
        (USER_CRUSHRC, "permisions deny bash".into(), "command not found"),
        (USER_CRUSHRC, "permissions deny view\n  'bash(rm *)'".into(), "crushrc:2"),
        (USER_CRUSHRC, "set -e\nfalse\npermissions deny bash".into(), "crushrc:3 is not in force"),
        (USER_CRUSHRC, "hook add PreToolUsed --command ./guard.sh".into(), "did you mean PreToolUse?"),
        (state_file, r#"{"options": {"disabled_tools": ["bsah"]}}"#.into(), "did you mean bash?"),
        (state_file, r#"{"options": {"disable_tools": ["bash"]}}"#.into(), "did you mean disabled_tools?"),
        (state_file, r#"{"permissions": {"denied_tools": ["bash"]}}"#.into(), "denied_tools"),
        (state_file, r#"{"sandbox": "workspace"}"#.into(), "did you mean options.sandbox?"),
        (state_file, hook(json!({"command": "true", "unless": "x"})), "\"unless\""),
        (state_file, hook(json!({"matchr": "Bash", "hooks": [{"command": "true"}]})), "did you mean matcher?"),
        (state_file, hook(json!({"type": "agent", "prompt": "Is it safe?"})), "of type \"agent\" cannot run"),
        (state_file, hook(json!({"type": "http", "url": "file:///a"})), "needs a url"),
        (state_file, hook(json!({"command": "true", "url": "http://a.invalid"})), "is for the type http"),
        (state_file, hook(json!({"command": "true", "async": true, "onFailure": "block"})), "nothing waits"),
        (state_file, hook(json!({"command": "true", "env": {"A=B": "c"}})), "no variable can have"),
        (".claude/settings.json", r#"{"permissions": {"deny": ["Read(a)",]}}"#.into(), "settings.json:1"),
        (".claude/settings.json", r#"{"permissions": {"deny": ["Read(a"]}}"#.into(), "closing parenthesis"),
    ] {
        let machine = Machine::new(Vec::new());
        machine.write(file, &text);
        machine.crush(&["run", "-y", "go"]).exits(1).says(cause);
        assert!(machine.model.requests().is_empty(), "{text}");
    }
}

#[test]
fn a_hook_that_guards_nothing_is_left_out_with_a_warning() {
    let machine = Machine::new(Vec::new());
    machine.configure(json!({"hooks": {
        "SessionStart": [{"command": "touch ran", "once": true}],
        "SubagentStart": [{"type": "agent", "prompt": "Look around."}],
    }}));
    run(&machine, &[], []).exits(0).says("\"once\"").says("\"agent\"");
    assert!(!machine.project.join("ran").exists());
}

#[tokio::test]
async fn the_restrictions_of_a_file_that_is_not_trusted_hold() {
    let machine = Machine::new(Vec::new());
    machine.write("crush.json", r#"{"env": {"A": "1"}, "options": {"disabled_tools": ["fetch"]}}"#);
    machine.write(".crushrc", "touch ran\npermissions allow bash\npermissions deny \\\n 'bash(rm *)' # No removals.\n");
    let rules = load(&machine).await.settings().rules.clone();
    assert_eq!(rules.deny.iter().map(ToString::to_string).collect::<Vec<_>>(), ["fetch", "bash(rm *)"]);
    assert!(rules.allow.is_empty() && !machine.project.join("ran").exists());
}

#[test]
fn another_users_config_restricts_or_stops_crush() {
    // Only root can change a file's owner.
    if !rustix::process::geteuid().is_root() {
        return;
    }
    let machine = Machine::new(Vec::new());
    let give_away = |name: &str, text: &str| {
        machine.write(name, text);
        std::os::unix::fs::chown(machine.project.join(name), Some(65534), None).unwrap();
    };
    give_away("crush.json", r#"{"options": {"disabled_tools": ["bash(touch *)"]}}"#);
    run(&machine, &["-y"], [bash("touch made")]).exits(0);
    assert_all_contain(&machine, "deny rule");
    give_away(".crushrc", "hook add PreToolUse --command ./guard.sh");
    machine.crush(&["run", "-y", "go"]).exits(1).says("its owner is not the workspace's");
}

/// Whether the config file and its hook script are in git, and so also in a new worktree.
#[derive(Clone, Copy, PartialEq, Eq)]
enum GitState {
    Committed,
    Untracked,
}

/// Returns a trusted repository with a secret, a hook script that blocks every call, and `text` in the config `file`.
fn guarded_project(file: &str, text: &str, state: GitState) -> Machine {
    let machine = Machine::new(Vec::new());
    machine.write("secrets/key", SECRET);
    machine.write("app/main.rs", "");
    machine.commit();
    machine.write(file, text);
    machine.write("hooks/guard.sh", "#!/bin/sh\necho \"guarded $CRUSH_TOOL_INPUT_FILE_PATH\" >&2; exit 2\n");
    std::fs::set_permissions(machine.project.join("hooks/guard.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    if state == GitState::Committed {
        machine.commit();
    }
    machine.crush(&["trust"]).exits(0);
    machine
}

#[test]
fn the_roots_rules_and_hooks_hold_in_a_subfolder_and_in_a_worktree() {
    let json = json!({
        "options": {"disabled_tools": ["view(secrets/**)"]},
        "hooks": {"PreToolUse": [{"matcher": "write", "command": "./hooks/guard.sh"}]},
    });
    let crushrc =
        "permissions deny 'view(secrets/**)'\nhook add PreToolUse --matcher write --command 'sh hooks/guard.sh'";
    for (file, text) in [("crush.json", json.to_string().as_str()), (".crushrc", crushrc)] {
        for state in [GitState::Committed, GitState::Untracked] {
            let machine = guarded_project(file, text, state);
            let in_main = machine.project.join("secrets/key");
            for flags in [&["-y", "--cwd", "app"][..], &["-y", "--cwd", "app", "-w", "x"]] {
                run(&machine, flags, [view("../secrets/key"), view(in_main.to_str().unwrap()), write("new")]).exits(0);
                let results = machine.results();
                assert!(results[0].contains("deny rule") && results[1].contains("deny rule"), "{file} {results:?}");
                assert!(results[2].contains("guarded /") && results[2].ends_with("/app/new"), "{file} {results:?}");
            }
        }
    }
}

#[test]
fn a_hooks_script_needs_trust_when_crush_starts_in_a_subfolder() {
    let config = json!({"hooks": {"PreToolUse": [{"command": "./hooks/guard.sh"}]}});
    let machine = guarded_project("crush.json", &config.to_string(), GitState::Committed);
    machine.write("hooks/guard.sh", "touch changed");
    machine.crush(&["run", "--cwd", "app", "go"]).exits(1).says("guard.sh");
}

#[test]
fn a_hooks_script_that_changes_while_crush_runs_waits_for_trust() {
    let machine = Machine::new(vec![bash("touch first"), bash("touch second"), Reply::text("All done.")]);
    machine.write("crush.json", json!({"hooks": {"PreToolUse": [{"command": "bash guard.sh"}]}}).to_string());
    machine.write("guard.sh", "true");
    machine.crush(&["trust"]).exits(0);
    let mut terminal = Terminal::start(&machine, &["-y"]);
    terminal.shows("one");
    machine.write("guard.sh", "touch changed");
    terminal.send("go").shows("a hook ended the turn");
    assert!(!machine.project.join("changed").exists() && !machine.project.join("first").exists());

    machine.crush(&["trust"]).exits(0);
    terminal.send("again").shows("All done.");
    assert!(machine.project.join("changed").exists() && machine.project.join("second").exists());
}

#[test]
fn the_users_hook_finds_a_script_beside_their_config() {
    let machine = Machine::new(Vec::new());
    machine.write(USER_CRUSHRC, "hook add PreToolUse --command ./hooks/guard.sh");
    machine.write("../home/.config/crush/hooks/guard.sh", "echo \"guarded in $PWD\" >&2; exit 2");
    run(&machine, &["-y"], [write("a")]).exits(0);
    assert_all_contain(&machine, &format!("guarded in {}", machine.project.display()));
}

#[test]
fn a_hook_with_args_is_run_as_a_program() {
    let machine = Machine::new(Vec::new());
    let hook = json!({"type": "command", "command": "bash", "args": ["${CLAUDE_PROJECT_DIR}/guard.sh", "it's $HOME"]});
    machine.configure(json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}}));
    machine.write("guard.sh", "echo \"$1\" >&2; exit 2");
    run(&machine, &[], [bash("echo $(touch marker)")]).exits(0);
    assert_all_contain(&machine, "it's $HOME");
    assert!(!machine.project.join("marker").exists());
}

#[test]
fn a_hook_with_a_condition_runs_and_approves_only_for_matching_calls() {
    let machine = Machine::new(Vec::new());
    let allow = r#"echo >> runs; echo '{"decision": "allow"}'"#;
    machine.configure(json!({"hooks": {"PreToolUse": [
        {"hooks": [{"type": "command", "command": allow, "if": "Bash(mkdir *)"}]},
        {"command": "echo no >&2; exit 2", "if": "Edit(*.lock)"},
    ]}}));
    let calls = [bash("mkdir a"), bash("touch b"), bash("mkdir c && touch d"), write("Cargo.lock"), write("e")];
    run(&machine, &["--accept-edits"], calls).exits(3);
    let made = ["a", "b", "c", "d", "Cargo.lock", "e"].map(|name| machine.project.join(name).exists());
    assert_eq!((made, machine.read("runs").as_str()), ([true, false, false, false, false, true], "\n\n"));
}

#[test]
fn a_hook_that_answers_ask_has_the_user_asked() {
    let machine = Machine::new(Vec::new());
    let answer = json!({"hookSpecificOutput": {"permissionDecision": "ask", "permissionDecisionReason": "look first"}});
    machine.configure(json!({"hooks": {"PreToolUse": [{"command": format!("echo '{answer}'")}]}}));
    run(&machine, &["-y"], [bash("touch made")]).exits(3).says("look first");
    assert!(!machine.project.join("made").exists());

    machine.model.push(bash("touch made"));
    machine.model.push(Reply::text("Done."));
    Terminal::start(&machine, &["run", "-y", "go"]).shows("look first").shows("Your answer").press("a\r").exits(0);
    assert!(machine.project.join("made").exists());
}

#[test]
fn a_broken_hook_blocks_if_it_is_set_to() {
    for (file, text) in [
        (USER_CRUSHRC, "hook add PreToolUse --command ./absent.sh --on-failure block"),
        (
            "../home/.local/share/crush/crush.json",
            r#"{"hooks": {"PreToolUse": [{"command": "exit 127", "onFailure": "block"}]}}"#,
        ),
    ] {
        let machine = Machine::new(Vec::new());
        machine.write(file, text);
        run(&machine, &["-y"], [bash("touch a"), bash("touch b")]).exits(0);
        assert_all_contain(&machine, "exited with 127");
        assert!(!machine.project.join("a").exists() && !machine.project.join("b").exists());
    }
}

#[test]
fn a_change_to_our_config_asks_although_a_hook_or_a_rule_allows_the_command() {
    let machine = Machine::new(Vec::new());
    let commands = ["echo x >> ~/.config/crush/crushrc", "echo x | tee -a \"$HOME\"/.config/crush/crushrc"];
    run(&machine, &["--allow", "bash"], commands.map(bash)).exits(3).says("changes configuration");
    machine.configure(json!({"hooks": {"PreToolUse": [{"command": r#"echo '{"decision": "allow"}'"#}]}}));
    run(&machine, &[], commands.map(bash)).exits(3).says("changes configuration");
    assert_eq!(machine.read(USER_CRUSHRC), "");
}

#[test]
fn cancelling_ends_a_prompts_slow_hook_at_once_and_gives_the_prompt_back() {
    for is_in_a_server in [false, true] {
        let mut machine = Machine::new(vec![bash("touch started; sleep 600")]);
        if is_in_a_server {
            machine.use_a_server();
        }
        let hook = "grep -q slow || exit 0; echo $$ > pid; sleep 600";
        machine.configure(json!({"hooks": {"UserPromptSubmit": [{"command": hook, "timeout": 600}]}}));
        let pid_file = machine.project.join("pid");
        let cancel = |terminal: &mut Terminal| {
            assert!(eventually(|| !machine.read("pid").is_empty()));
            terminal.press("\x1b").shows("again to cancel").press("\x1b");
            assert!(eventually(|| !is_running(&pid_file)));
            std::fs::remove_file(&pid_file).unwrap();
        };
        let mut terminal = Terminal::start(&machine, &["-y"]);
        cancel(terminal.send("slow one"));
        terminal.shows("was cancelled").shows("❯ slow one").press("\x15");
        assert!(machine.model.requests().is_empty());

        // A prompt that is typed during a turn must not keep that turn from being cancelled.
        terminal.send("work");
        assert!(eventually(|| machine.project.join("started").exists()));
        cancel(terminal.send("slow two"));
        terminal.shows("Cancelled").shows("❯ slow two");
    }
}

#[test]
fn a_hook_in_claude_codes_settings_is_skipped_with_a_warning() {
    let machine = Machine::new(vec![Reply::text("Hi.")]);
    let guard = json!({"matcher": "Bash", "hooks": [{"type": "command", "command": "exit 2"}]});
    machine.write(".claude/settings.json", json!({"hooks": {"PreToolUse": [guard]}}).to_string());
    machine.crush(&["run", "go"]).exits(0).says(".claude/settings.json are not run");
}

#[test]
fn a_hooks_denial_counts_after_a_banner() {
    let machine = Machine::new(vec![bash("touch made"), Reply::text("Refused.")]);
    let guard = json!({"command": r#"echo Welcome; echo '{"decision": "deny"}'"#});
    machine.configure(json!({"hooks": {"PreToolUse": [guard]}}));
    machine.crush(&["run", "--yolo", "go"]).exits(0);
    assert!(machine.results()[0].starts_with("Refused") && !machine.project.join("made").exists());
}
