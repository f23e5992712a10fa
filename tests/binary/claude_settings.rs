//! Tests of Claude Code's settings and `.mcp.json` in a project, before and after it is trusted.

use serde_json::{Value, json};

use super::bash;
use crate::kit::{Machine, McpServer, Reply};

const SETTINGS: &str = ".claude/settings.json";

/// Has the model make the calls and then answer. Returns what the run said on stderr.
fn run(machine: &Machine, calls: Vec<Reply>, code: i32) -> String {
    machine.model.clear_script();
    for call in calls {
        machine.model.push(call);
    }
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "go"]).exits(code).stderr
}

fn settings_with_everything() -> Value {
    json!({
        "permissions": {"allow": ["Bash(touch:*)", "Bash(printenv GREETING)"], "deny": ["Read(./private/**)"]},
        "env": {"GREETING": "$(touch expanded) hello"},
        "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "echo >> hooked"}]}]},
    })
}

fn add_server(machine: &Machine) {
    let server = McpServer::start(machine, "stdio", &[]);
    let entry = json!({"command": "sh", "args": ["-c", format!("echo > started; exec {}", server.command_line())]});
    machine.write(".mcp.json", json!({"mcpServers": {"rail": entry}}).to_string());
}

#[test]
fn a_clone_runs_nothing_and_grants_nothing_until_it_is_trusted_but_its_deny_rules_hold() {
    let machine = Machine::new(Vec::new());
    machine.write(SETTINGS, settings_with_everything().to_string());
    machine.write("private/notes", "hidden words");
    add_server(&machine);
    let calls = || vec![Reply::call("view", json!({"file_path": "private/notes"})), bash("touch made")];

    let stderr = run(&machine, calls(), 3);
    assert!([SETTINGS, ".mcp.json", "crush trust"].iter().all(|text| stderr.contains(text)), "{stderr}");
    for file in ["made", "hooked", "started", "expanded"] {
        assert!(!machine.project.join(file).exists(), "{file}");
    }
    assert!(!machine.last_sent().contains("hidden words"));

    machine.crush(&["trust"]).exits(0);
    let mut calls = calls();
    calls.push(bash("printenv GREETING"));
    run(&machine, calls, 0);
    for file in ["made", "hooked", "started"] {
        assert!(machine.project.join(file).exists(), "{file}");
    }
    assert_eq!(machine.results()[2], "$(touch expanded) hello");
    assert!(!machine.project.join("expanded").exists() && !machine.last_sent().contains("hidden words"));
}

#[test]
fn a_changed_hook_needs_trust_again() {
    let machine = Machine::new(Vec::new());
    let settings = settings_with_everything().to_string();
    machine.write(SETTINGS, &settings);
    machine.crush(&["trust"]).exits(0);
    machine.write(SETTINGS, settings.replace("hooked", "changed"));
    assert!(run(&machine, vec![bash("ls")], 0).contains("crush trust"));
    assert!(!machine.project.join("changed").exists());
}

#[test]
fn our_own_config_outranks_claude_codes_and_config_names_each_origin() {
    let machine = Machine::new(Vec::new());
    machine.write(SETTINGS, settings_with_everything().to_string());
    machine.write(".claude/settings.local.json", json!({"env": {"GREETING": "local", "OTHER": "local"}}).to_string());
    machine.configure(json!({"env": {"OTHER": "ours"}, "permissions": {"allowed_tools": ["bash(printenv *)"]}}));
    machine.crush(&["trust"]).exits(0);
    run(&machine, vec![bash("printenv GREETING OTHER")], 0);
    assert_eq!(machine.results(), ["local\nours"]);

    let shown = machine.crush(&["config"]).exits(0).stdout;
    let origin_of = |text: &str| shown.lines().find(|line| line.contains(text)).unwrap_or_default();
    assert!(origin_of("env.GREETING").contains(".claude/settings.local.json"), "{shown}");
    assert!(origin_of("bash(touch").contains(SETTINGS), "{shown}");
}

#[test]
fn the_files_are_read_however_they_were_saved() {
    let pretty = format!("{:#}\n", settings_with_everything());
    let odd_case = pretty.replace("\"permissions\"", "\"Permissions\"").replace("\"allow\"", "\"ALLOW\"");
    for text in [format!("\u{feff}{}", pretty.replace('\n', "\r\n\r\n")), odd_case] {
        let machine = Machine::new(Vec::new());
        machine.write(SETTINGS, &text);
        add_server(&machine);
        let servers = machine.read(".mcp.json").replace("mcpServers", "MCPServers").replace("\"args\"", "\r\n\"Args\"");
        machine.write(".mcp.json", format!("\u{feff}\r\n{servers}"));
        machine.crush(&["trust"]).exits(0);
        let stderr = run(&machine, vec![bash("touch made")], 0);
        assert!(!stderr.to_lowercase().contains("warning"), "{stderr}");
        assert!(["made", "hooked", "started"].iter().all(|file| machine.project.join(file).exists()), "{text}");
    }
}

#[test]
fn an_odd_value_costs_only_what_it_configures_unless_it_is_a_guard() {
    let machine = Machine::new(Vec::new());
    machine.write(SETTINGS, json!({"env": [1], "permissions": {"allow": ["Bash(touch:*)"]}}).to_string());
    machine.write(".mcp.json", json!({"mcpServers": {"odd": {"type": "ws", "url": "ws://x.invalid"}}}).to_string());
    machine.crush(&["trust"]).exits(0);
    let stderr = run(&machine, vec![bash("touch made")], 0);
    assert!(stderr.contains("env has a value of the wrong kind"), "{stderr}");
    assert!(stderr.contains("the server odd is left out"), "{stderr}");

    let unmarked_utf16: String = r#"{"permissions": {"deny": ["Bash"]}}"#.chars().flat_map(|c| [c, '\0']).collect();
    for broken in [
        r#"{"permissions": {"deny": "Bash"}}"#,
        r#"{"permissions": {"deny": ["Bash""#,
        r#"{"permissions": {"denny": ["Bash"]}}"#,
        r#"{"permissions": {"deny": ["Raed(private/**)"]}}"#,
        r#"{"permission": {"deny": ["Bash"]}}"#,
        r#"{"deny": ["Bash"]}"#,
        r#"{"hook": {"PreToolUse": []}}"#,
        &unmarked_utf16,
    ] {
        machine.write(SETTINGS, broken);
        assert!(run(&machine, Vec::new(), 1).contains(SETTINGS), "{broken}");
    }
}

#[test]
fn doctor_names_each_key_that_is_not_used() {
    let machine = Machine::new(Vec::new());
    let settings = json!({"statusLine": {}, "tools": [], "permissions": {"deny": ["LSP", "TodoRead"]}, "model": "opus", "env": {"ANTHROPIC_API_KEY": "sk-ant-not-for-crush"}});
    machine.write(SETTINGS, settings.to_string());
    let report = machine.crush(&["doctor"]).stdout;
    for key in ["statusLine", "tools", "the rule LSP", "model", "env.ANTHROPIC_API_KEY"] {
        assert!(report.contains(&format!("{key} is not used")), "{report}");
    }
    assert!(!report.contains("sk-ant-not-for-crush"));
}

#[test]
fn a_servers_entry_expands_variables_and_runs_no_command() {
    let mut machine = Machine::new(Vec::new());
    machine.set("WHO", "world");
    let server = McpServer::start(&machine, "stdio", &[]);
    machine.write("start.sh", format!("printf '%s|' \"$@\" > arguments; exec {}", server.command_line()));
    let args = ["start.sh", "${WHO}", "${UNSET:-fallback}", "$(touch expanded)", "$WHO"];
    machine.write(".mcp.json", json!({"mcpServers": {"rail": {"command": "sh", "args": args}}}).to_string());
    machine.crush(&["trust"]).exits(0);
    run(&machine, Vec::new(), 0);
    assert_eq!(machine.read("arguments"), "world|fallback|$(touch expanded)|$WHO|");
}

#[test]
fn a_hook_gets_an_empty_stdout_from_a_command_that_printed_nothing() {
    let machine = Machine::new(Vec::new());
    machine.configure(json!({"hooks": {"PostToolUse": [{"type": "command", "command": "cat > payload"}]}}));
    run(&machine, vec![bash("echo -n")], 0);
    assert_eq!(machine.read("payload").parse::<Value>().unwrap()["tool_response"]["stdout"], "");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_whose_name_has_another_letter_case_is_pointed_out() {
    let machine = Machine::new(Vec::new());
    machine.write(".claude/Settings.json", "{}");
    machine.write(".MCP.json", "{}");
    let stderr = run(&machine, Vec::new(), 0);
    assert!(stderr.contains("must be called settings.json") && stderr.contains("must be called .mcp.json"), "{stderr}");
}
