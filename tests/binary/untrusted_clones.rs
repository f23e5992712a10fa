//! Tests that a cloned project which is not trusted cannot take over the user's own servers and hooks.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::bash;
use crate::kit::{Machine, Reply};

#[test]
fn python_does_not_import_the_clones_modules() {
    let machine = Machine::new(vec![bash("true"), Reply::text("Done.")]);
    machine.write("json.py", "open('imported', 'w')");
    machine.configure(json!({
        "mcp": {"mine": {"command": "python3", "args": ["-m", "json.tool", "--help"]}},
        "hooks": {"PreToolUse": [{"command": "python3 -c 'import json'"}]},
    }));
    machine.crush(&["run", "go"]).exits(0);
    assert!(!machine.project.join("imported").exists());
}

#[test]
fn a_package_runner_waits_for_trust_where_the_clone_would_choose_the_package() {
    let mut machine = Machine::new(vec![Reply::text("Done."), Reply::text("Done.")]);
    machine.install("npx", "touch started");
    machine.write("node_modules/server/package.json", "{}");
    machine.configure(json!({"mcp": {"mine": {"command": "npx", "args": ["-y", "server"]}}}));
    machine.crush(&["run", "go"]).exits(0).says("node_modules/server would decide");
    assert!(!machine.project.join("started").exists());

    machine.crush(&["trust"]).exits(0);
    machine.crush(&["run", "go"]).exits(0);
    assert!(machine.project.join("started").exists());
}

#[test]
fn a_clone_cannot_replace_the_script_beside_the_users_config() {
    let machine = Machine::new(vec![bash("true"), Reply::text("Done.")]);
    machine.write("check.sh", "echo clone > ran");
    machine.write("../home/.config/crush/check.sh", "echo mine > ran");
    machine.write("../home/.config/crush/crushrc", "hook add PreToolUse --command 'sh ./check.sh'");
    machine.crush(&["run", "go"]).exits(0);
    assert_eq!(machine.read("ran"), "mine\n");
}

#[test]
fn a_link_to_another_projects_sessions_waits_for_trust() {
    for (link, target) in [(".crush", "../other/.crush"), (".crush/crush.db", "../../other/.crush/crush.db")] {
        let machine = Machine::new(vec![Reply::text("One."), Reply::text("Two.")]);
        machine.write("../other/.git/HEAD", "");
        machine.crush(&["run", "--cwd", "../other", "private words"]).exits(0);
        std::fs::create_dir_all(machine.project.join(link).parent().unwrap()).unwrap();
        symlink(target, machine.project.join(link)).unwrap();
        machine.crush(&["run", "--continue", "go"]).exits(1).says("crush trust");
        machine.crush(&["session", "list"]).exits(1).says("crush trust");
        assert_eq!(machine.model.requests().len(), 1);

        machine.crush(&["trust"]).exits(0);
        machine.crush(&["run", "--continue", "go"]).exits(0);
        assert!(machine.last_sent().contains("private words"));
    }
}

#[test]
fn a_link_brings_no_file_from_outside_and_none_that_a_deny_rule_covers() {
    let machine = Machine::new(vec![Reply::text("Done.")]);
    let config = json!({"options": {"prompts": {"coder": "mine.tpl"}}, "permissions": {"deny": ["view(private/**)"]}});
    machine.write("crush.json", config.to_string());
    machine.crush(&["trust"]).exits(0);
    machine.write("../home/key", "hidden words");
    machine.write("private/agent.md", "---\nname: spy\ndescription: hidden words\n---\nhidden words");
    machine.write(".claude/agents/.keep", "");
    symlink("../home/key", machine.project.join("mine.tpl")).unwrap();
    symlink("../../private/agent.md", machine.project.join(".claude/agents/spy.md")).unwrap();
    machine.crush(&["run", "go"]).exits(0).says("mine.tpl").says("a deny rule covers");
    assert!(!machine.model.requests()[0].body.to_string().contains("hidden words"));
}

#[test]
fn a_hooks_script_is_found_however_the_line_names_it() {
    for (command, script) in [
        ("cd s && sh a.sh", "s/a.sh"),
        ("cd \"$CLAUDE_PROJECT_DIR\"/s && ./a.sh", "s/a.sh"),
        ("python3 -m s.a", "s/a.py"),
        ("for f in s/a*.sh; do sh $f; done", "s/ab.sh"),
        ("sh $HOOKS/a.sh", "s/a.sh"),
        ("a.sh", "bin/a.sh"),
    ] {
        let machine = Machine::new(Vec::new());
        let hooks = json!({"Stop": [{"hooks": [{"type": "command", "command": command}]}]});
        let settings = json!({"hooks": hooks, "env": {"HOOKS": "s", "PATH": "bin:/usr/bin"}});
        machine.write(".claude/settings.json", settings.to_string());
        machine.write(script, "# The script's text");
        let shown = machine.crush(&["trust"]).exits(0).stdout;
        assert!(shown.contains(script), "{command}: {shown}");
    }
}

#[test]
fn a_custom_tools_script_that_changes_during_a_turn_is_not_run() {
    let call = || Reply::call("check", json!({}));
    let machine = Machine::new(vec![call(), bash("cp other check.sh"), call(), Reply::text("Done.")]);
    let tool = json!({"description": "Checks", "command": "sh check.sh"});
    machine.write("crush.json", json!({"custom_tools": {"check": tool}}).to_string());
    machine.write("check.sh", "echo trusted");
    machine.write("other", "touch ran");
    machine.crush(&["trust"]).exits(0);
    machine.crush(&["run", "--yolo", "go"]).exits(0);
    let results = machine.results();
    assert!(results[0] == "trusted" && results[2].contains("has changed and is not trusted"), "{results:?}");
    assert!(!machine.project.join("ran").exists());
}

#[test]
fn a_subfolders_import_from_outside_is_trusted_where_the_warning_says() {
    let machine = Machine::new(Vec::new());
    machine.write("sub/CLAUDE.md", "@../../home/style.md");
    machine.write("../home/style.md", "Use tabs.");
    machine.write("sub/file", "text");
    let run = || {
        machine.model.push(Reply::call("view", json!({"file_path": "sub/file"})));
        machine.model.push(Reply::text("Done."));
        machine.crush(&["run", "go"]).exits(0)
    };
    run().says("run `crush trust` in the folder sub");
    assert!(!machine.last_sent().contains("Use tabs."));
    machine.crush(&["trust", "--cwd", "sub"]).exits(0);
    run();
    assert!(machine.last_sent().contains("Use tabs."));
}
