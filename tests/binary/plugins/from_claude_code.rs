//! Tests of the plugins that Claude Code has installed.

use serde_json::json;

use super::*;
use crate::kit::files_in;

const CACHED: &str = ".claude/plugins/cache/shop/guard/1.0.0";
const USER_SETTINGS: &str = "../home/.claude/settings.json";

/// A machine on which Claude Code has installed `guard@shop`.
fn machine_with_guard() -> Machine {
    let machine = machine();
    write_guard(&machine, &format!("../home/{CACHED}"), "refused $CLAUDE_PLUGIN_OPTION_TONE");
    let declared = json!({"strict": true, "userConfig": {"tone": {"default": "kindly"}}});
    let copies = json!([
        {"scope": "project", "projectPath": "/another/project", "installPath": machine.home},
        {"scope": "user", "installPath": machine.home.join(CACHED), "entryDeclarations": declared},
    ]);
    let list = json!({"version": 2, "plugins": {"guard@shop": copies}});
    write_json(&machine, "../home/.claude/plugins/installed_plugins.json", list);
    machine
}

fn import(machine: &Machine) {
    machine.configure(json!({"options": {"imports": ["claude-code"]}}));
}

#[test]
fn they_load_only_when_imported_and_are_never_changed() {
    let machine = machine_with_guard();
    let configs = json!({"guard@shop": {"options": {"tone": "firmly"}}});
    write_json(&machine, USER_SETTINGS, json!({"enabledPlugins": {"guard@shop": true}, "pluginConfigs": configs}));
    let before = files_in(&machine.home.join(".claude"));
    assert_eq!(echo(&machine), "ran");

    import(&machine);
    assert_has(&echo(&machine), &["refused firmly"]);
    assert_eq!(listed(&machine)[0]["scope"], "claude-code");
    machine.crush(&["plugin", "uninstall", "guard@shop"]).exits(1);
    machine.crush(&["plugin", "disable", "guard@shop"]).exits(0);
    assert_eq!(echo(&machine), "ran");
    assert_eq!(files_in(&machine.home.join(".claude")), before);
}

#[test]
fn a_project_needs_trust_to_turn_one_on_or_off() {
    for is_enabled in [true, false] {
        let machine = machine_with_guard();
        import(&machine);
        write_json(&machine, USER_SETTINGS, json!({"enabledPlugins": {"guard@shop": !is_enabled}}));
        write_json(&machine, ".claude/settings.json", json!({"enabledPlugins": {"guard@shop": is_enabled}}));
        assert_eq!(echo(&machine).contains("refused kindly"), !is_enabled);
        machine.crush(&["trust"]).exits(0);
        assert_eq!(echo(&machine).contains("refused kindly"), is_enabled);
    }
}

#[test]
fn one_that_is_missing_is_reported_with_the_command_that_installs_it() {
    let machine = machine();
    let known = json!({"shop": {"source": {"source": "github", "repo": "acme/shop"}}});
    let settings = json!({"enabledPlugins": {"lint@shop": true}, "extraKnownMarketplaces": known});
    write_json(&machine, ".claude/settings.json", settings);
    let commands = ["crush plugin install lint@shop", "crush plugin marketplace add acme/shop"];
    assert_has(&machine.crush(&["doctor"]).stdout, &commands);
    import(&machine);
    machine.crush(&["trust"]).exits(0);
    assert_has(&machine.crush(&["config"]).exits(0).stderr, &commands);
}

#[test]
fn the_agent_cannot_change_one_unasked() {
    let machine = machine_with_guard();
    std::fs::remove_dir_all(machine.home.join(CACHED).join("hooks")).unwrap();
    write_json(&machine, USER_SETTINGS, json!({"enabledPlugins": {"guard@shop": true}}));
    import(&machine);
    for (path, is_written) in [(machine.home.join("new"), true), (machine.home.join(CACHED).join("new"), false)] {
        machine.model.clear_script();
        machine.model.push(Reply::call("write", json!({"file_path": path, "content": "x"})));
        machine.model.push(Reply::text("Done."));
        machine.crush(&["run", "--allow", "write(~/**)", "go"]);
        assert_eq!(path.exists(), is_written);
    }
}
