//! Tests of what the parts of a package do once it is loaded.

use serde_json::json;

use super::*;
use crate::kit::McpServer;

/// Writes a program that records its folder, its arguments and some variables in the home, and then serves MCP.
fn write_server(machine: &Machine, path: &str, variables: &str) {
    let server = McpServer::start(machine, "stdio", &[]).command_line();
    write_program(machine, path, &format!("echo \"$PWD|$*|{variables}\" > \"$HOME/started\"; exec {server}"));
}

#[test]
fn a_hook_gets_its_folders_and_options_as_they_are() {
    let machine = machine();
    let options = json!({"tone": {"type": "string", "default": "$(dry) `wit`"}});
    let folder = format!("{INSTALLED}/my $plugin");
    write_json(&machine, &format!("{folder}/.claude-plugin/plugin.json"), json!({"name": "a", "userConfig": options}));
    let command = "test -d \"$CLAUDE_PLUGIN_DATA\" && echo \"${CLAUDE_PLUGIN_ROOT}|$CLAUDE_PLUGIN_OPTION_TONE|${user_config.tone}\" >&2; exit 2";
    write_json(&machine, &format!("{folder}/hooks/hooks.json"), hooks("PreToolUse", command));
    assert_has(&echo(&machine), &["/plugins/my $plugin|$(dry) `wit`|$(dry) `wit`"]);
}

#[test]
fn an_option_that_the_config_sets_reaches_markdown_as_its_value() {
    let machine = machine();
    let manifest = json!({"name": "a", "userConfig": {"price": {}, "token": {}}});
    write_json(&machine, &format!("{INSTALLED}/a/.claude-plugin/plugin.json"), manifest);
    machine.write(&format!("{INSTALLED}/a/commands/say.md"), "Say ${user_config.price} and ${user_config.token}.");
    let env = json!({"CLAUDE_PLUGIN_OPTION_PRICE": r"\$5", "CLAUDE_PLUGIN_OPTION_TOKEN": "$(echo computed)"});
    machine.configure(json!({"env": env}));
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "/a:say"]).exits(0);
    assert_has(&machine.last_sent(), &["Say $5 and ${user_config.token}."]);
    assert_has(&machine.crush(&["doctor"]).stdout, &["CLAUDE_PLUGIN_OPTION_TOKEN"]);
}

#[test]
fn two_plugins_may_have_the_same_hook() {
    let machine = machine();
    for name in ["a b", "c d"] {
        let command = "echo \"$CLAUDE_PLUGIN_ROOT\" >> \"$HOME/roots\"";
        write_json(&machine, &format!("{INSTALLED}/{name}/hooks/hooks.json"), hooks("PreToolUse", command));
    }
    echo(&machine);
    assert_eq!(machine.read("../home/roots").lines().count(), 2);
}

#[test]
fn a_server_fits_claude_codes_rules() {
    let mut machine = machine();
    machine.set("CLAUDE_PLUGIN_OPTION_KEY", "from-env");
    let options = json!({"key": {"required": true}, "port": {"default": 80}});
    write_json(&machine, "../source/.claude-plugin/plugin.json", json!({"name": "my-db", "userConfig": options}));
    let args = ["$(id)", "${user_config.key}", "${user_config.port}"];
    write_json(
        &machine,
        "../source/.mcp.json",
        json!({"main": {"command": "${CLAUDE_PLUGIN_ROOT}/serve", "args": args}}),
    );
    write_server(&machine, "../source/serve", "${CLAUDE_PLUGIN_ROOT##*/}");
    install(&machine, "../source").exits(0);

    let servers: Value = machine.crush(&["mcp", "list", "--json"]).exits(0).stdout.parse().unwrap();
    assert_eq!(servers[0]["name"], "plugin_my-db_main");
    assert_eq!(machine.read("../home/started"), format!("{}|$(id) from-env 80|package\n", machine.project.display()));
    assert!(!machine.crush(&["config"]).stdout.contains("from-env"));

    let tool = servers[0]["tools"][0].as_str().unwrap();
    let claude_name = tool.replace("mcp_plugin_my-db_main_", "mcp__plugin_my-db_main__");
    let hook = json!({"matcher": claude_name, "hooks": [{"type": "command", "command": "echo matched >&2; exit 2"}]});
    machine.configure(json!({"hooks": {"PreToolUse": [hook]}}));
    assert_has(&result_of(&machine, Reply::call(tool, json!({"text": "x"}))), &["matched"]);
    write_json(&machine, ".claude/settings.json", json!({"permissions": {"deny": [claude_name]}}));
    echo(&machine);
    assert!(!machine.model.requests().pop().unwrap().tool_names().iter().any(|name| name == tool));
}

#[test]
fn an_agent_plugin_runs_its_server_in_its_own_folder() {
    let machine = machine();
    let schema = |name: &str| format!("https://agent-plugins.org/schemas/1.0.0/{name}.schema.json");
    write_json(&machine, "../source/plugin.json", json!({"$schema": schema("plugin"), "name": "Bad--name"}));
    install(&machine, "../source").exits(1).says("its name is missing or not valid");

    write_json(&machine, "../source/plugin.json", json!({"$schema": schema("plugin"), "name": "open.kit"}));
    let servers = json!({
        "good": {"type": "stdio", "command": "./serve", "args": ["${PLUGIN_ROOT}/x", "${HOME}"]},
        "odd": {"type": "stdio", "command": "./serve", "colour": "red"},
        "out": {"type": "stdio", "command": "./../serve"},
        "plain": {"type": "streamable-http", "url": "http://localhost.invalid/"},
    });
    write_json(&machine, "../source/mcp.json", json!({"$schema": schema("mcp"), "mcpServers": servers}));
    write_server(&machine, "../source/serve", "$(test -d \"$PLUGIN_DATA\" && echo data)");
    install(&machine, "../source").exits(0);

    let ran = machine.crush(&["mcp", "list", "--json"]).exits(0).says("no key colour").says("outside").says("https://");
    assert_eq!(ran.stdout.parse::<Value>().unwrap().as_array().unwrap().len(), 1);
    let root = machine.home.join(".config/crush/plugins/open.kit/package");
    assert_eq!(machine.read("../home/started"), format!("{0}|{0}/x ${{HOME}}|data\n", root.display()));
}

#[test]
fn a_server_of_the_users_own_may_have_a_folder() {
    let machine = machine();
    write_server(&machine, "../home/serve", "");
    machine.write("sub/file", "");
    machine.write(
        "../home/.config/crush/crushrc",
        "mcp add a --command ~/serve --cwd sub\nmcp add b --command x --cwd no\n",
    );
    assert_has(&machine.crush(&["mcp", "list"]).exits(0).stdout, &["its cwd, no, is not a folder"]);
    assert_eq!(machine.read("../home/started"), format!("{}/sub||\n", machine.project.display()));
}

#[test]
fn programs_join_the_path_and_shadow_nothing() {
    let machine = machine();
    write_program(&machine, "../source/bin/greet", "echo hello");
    write_program(&machine, "../source/bin/tr", "echo shadowed");
    install(&machine, "../source").exits(0);
    assert_eq!(result_of(&machine, bash("greet | tr h j")), "jello");
}

#[test]
fn files_are_read_however_they_were_saved_and_what_is_unused_is_listed() {
    let machine = machine();
    let files = [
        (".claude-plugin/plugin.json", json!({"NAME": "odd", "Hooks": "./hooks/hooks.json", "outputStyles": "./x"})),
        (
            "hooks/hooks.json",
            json!({"Hooks": {"pretooluse": [{"HOOKS": [{"Command": "echo $CLAUDE_PLUGIN_ROOT >> ~/roots"}]}]}}),
        ),
        (".lsp.json", json!({"zed": {"Command": "zed-ls", "EXTENSIONTOLANGUAGE": {".zed": "zed"}, "maxRestarts": 2}})),
    ];
    for (path, value) in files {
        machine.write(&format!("../source/{path}"), format!("\u{feff}\n\n{value:#}\n\n").replace('\n', "\r\n"));
    }
    machine.write("../source/CLAUDE.md", "");
    machine.write("../source/setup.sh", "touch ~/setup-ran");
    install(&machine, "../source").exits(0);
    echo(&machine);
    assert_eq!(
        machine.read("../home/roots"),
        format!("{}/.config/crush/plugins/odd/package\n", machine.home.display())
    );
    assert!(!machine.home.join("setup-ran").exists());
    assert_has(&machine.crush(&["config"]).exits(0).stdout, &["lsp.zed.filetypes", ".lsp.json"]);
    assert_has(
        &machine.crush(&["doctor"]).stdout,
        &["outputStyles is not used", "CLAUDE.md is not used", "maxRestarts"],
    );
}

#[test]
fn a_broken_plugin_costs_only_itself_unless_it_may_be_a_guard() {
    let machine = machine();
    machine.write(&format!("{INSTALLED}/a/.claude-plugin/plugin.json"), "{");
    machine.write(&format!("{INSTALLED}/b/.mcp.json"), "{");
    machine.write(&format!("{INSTALLED}/b/hooks/hooks.json"), r#"{"hooks": {"SessionStart": ["#);
    machine.crush(&["config"]).exits(0).says("the plugin a is left out").says(".mcp.json").says("hooks.json");

    for name in ["a", "b"] {
        machine.write(&format!("{INSTALLED}/{name}/hooks/hooks.json"), r#"{"hooks": {"PreToolUse": ["#);
        machine.crush(&["config"]).exits(1).says(&format!("crush plugin disable {name}"));
        assert_eq!(listed(&machine).as_array().unwrap().len(), 2);
        machine.crush(&["plugin", "disable", name]).exits(0);
    }
    assert_eq!(echo(&machine), "ran");
}
