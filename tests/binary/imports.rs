//! Tests of `option import`, which brings in the user's own set-up for Claude Code or Codex.

use serde_json::json;

use super::bash;
use super::crushrc::USER_CRUSHRC;
use crate::kit::{Machine, McpServer, Reply, Terminal, eventually};

const OFFER: &str = "Use your Claude Code set-up?";

fn machine_with_claude_code() -> Machine {
    let machine = Machine::new(Vec::new());
    let settings = json!({"permissions": {"allow": ["Bash(touch:*)"]}});
    machine.write("../home/.claude/settings.json", settings.to_string());
    machine
}

fn try_to_touch(machine: &Machine) -> Option<i32> {
    machine.model.clear_script();
    machine.model.push(bash("touch made"));
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "go"]).code
}

fn offered_tools(machine: &Machine) -> Vec<String> {
    machine.model.requests().last().unwrap().tool_names()
}

#[test]
fn the_users_claude_code_settings_and_servers_take_effect_only_once_imported() {
    let machine = machine_with_claude_code();
    let command = format!("exec {}", McpServer::start(&machine, "stdio", &[]).command_line());
    let server = json!({"command": "sh", "args": ["-c", command]});
    let state = json!({
        "oauthAccount": {"emailAddress": "someone@example.com"},
        "mcpServers": {"everywhere": server, "unwanted": server},
        "projects": {
            machine.project.to_str().unwrap(): {"mcpServers": {"here": server}, "disabledMcpServers": ["unwanted"]},
            "/another/project": {"mcpServers": {"elsewhere": server}},
        },
    });
    machine.write("../home/.claude.json", state.to_string());
    assert_eq!(try_to_touch(&machine), Some(3));
    assert!(machine.crush(&["doctor"]).stdout.contains("option import claude-code"));

    machine.write(USER_CRUSHRC, "option import claude-code");
    assert_eq!(try_to_touch(&machine), Some(0));
    let shown = machine.crush(&["config"]).exits(0).stdout;
    assert!(shown.contains("mcp.everywhere.") && shown.contains("mcp.here."), "{shown}");
    assert!(["unwanted", "elsewhere", "someone@"].iter().all(|text| !shown.contains(text)), "{shown}");
}

#[test]
fn a_project_cannot_import_the_users_set_up_before_it_is_trusted() {
    let machine = machine_with_claude_code();
    machine.write("crush.json", json!({"options": {"imports": ["claude-code"]}}).to_string());
    assert_ne!(try_to_touch(&machine), Some(0));
    assert!(!machine.project.join("made").exists());
}

#[test]
fn codexs_servers_are_imported_however_its_config_was_saved() {
    let machine = Machine::new(vec![Reply::text("Done.")]);
    let command = format!("echo \"$WORD\" > word; exec {}", McpServer::start(&machine, "stdio", &[]).command_line());
    let config = format!(
        "\u{feff}model = \"gpt\"\n\n[mcp_servers.rail]\ncommand = \"sh\"\nargs = [\"-c\", {}]\n\
         env = {{ WORD = \"$HOME\" }}\nenabled_tools = [\"echo\"]\n[mcp_servers.off]\ncommand = \"x\"\nenabled = false\n",
        json!(command)
    );
    machine.write("../home/.codex/config.toml", config.replace('\n', "\r\n"));
    machine.write(USER_CRUSHRC, "option import codex");
    assert_eq!(machine.crush(&["run", "go"]).exits(0).stderr, "");
    assert_eq!(machine.read("word"), "$HOME\n");
    let mcp_tools: Vec<_> = offered_tools(&machine).into_iter().filter(|name| name.starts_with("mcp_")).collect();
    assert_eq!(mcp_tools, ["mcp_rail_echo"]);
    assert!(machine.crush(&["doctor"]).stdout.contains("config.toml: model is not used"));
}

#[test]
fn accepting_the_interfaces_offer_imports_the_set_up() {
    let machine = machine_with_claude_code();
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows(OFFER).answer("y");
    assert!(eventually(|| machine.read("../home/.local/share/crush/crush.json").contains("claude-code")));
    machine.model.push(bash("touch made"));
    machine.model.push(Reply::text("It is made."));
    terminal.send("go").shows("It is made.");
    assert!(machine.project.join("made").exists());
}

#[test]
fn the_offer_is_made_once() {
    let machine = machine_with_claude_code();
    let mut first = Terminal::start(&machine, &[]);
    first.shows(OFFER);
    assert!(eventually(|| !machine.read("../home/.local/share/crush/crush-rs/offered-imports.json").is_empty()));
    drop(first);

    // The offer to initialise the project comes only if no other offer is open.
    machine.write("main.rs", "fn main() {}");
    std::fs::remove_file(machine.project.join(".crush/init")).unwrap();
    let mut second = Terminal::start_unasked(&machine, &[]);
    assert!(!second.shows("AGENTS.md").text().contains(OFFER));
    assert_eq!(try_to_touch(&machine), Some(3));
}
