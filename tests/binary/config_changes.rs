//! Tests that a change to a config file takes effect while Crush is running.

use serde_json::json;

use super::bash;
use crate::kit::{Machine, ModelServer, Reply, Terminal};

#[test]
fn a_new_deny_rule_holds_from_the_next_prompt() {
    let machine = Machine::new(vec![bash("touch made"), Reply::text("Finished.")]);
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    terminal.shows("What shall we work on");
    machine.write(".claude/settings.json", json!({"permissions": {"deny": ["Bash(touch *)"]}}).to_string());
    terminal.send("go").shows("Finished.");
    assert!(machine.results()[0].contains("deny rule") && !machine.project.join("made").exists());
}

#[test]
fn a_new_provider_address_gets_the_next_prompt() {
    let machine = Machine::new(vec![Reply::text("From the old one.")]);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("first").shows("From the old one.").shows(ModelServer::SIDE_TEXT);
    let other = ModelServer::start(vec![Reply::text("From the new one.")]);
    let path = "../home/.config/crush/crush.json";
    machine.write(path, machine.read(path).replace(&machine.model.url(), &other.url()));
    terminal.send("second").shows("From the new one.");
}

#[test]
fn a_file_that_loses_trust_keeps_its_hooks_and_gains_its_restrictions() {
    let machine = Machine::new(vec![bash("touch a"), bash("mkdir b"), Reply::text("Finished.")]);
    let hooks = json!({"PreToolUse": [{"command": "! grep -q touch || { echo not that >&2; exit 2; }"}]});
    machine.write("crush.json", json!({"hooks": hooks}).to_string());
    machine.crush(&["trust"]).exits(0);
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    terminal.shows("What shall we work on");
    machine.write("crush.json", json!({"env": {"A": "b"}, "permissions": {"deny": ["bash(mkdir *)"]}}).to_string());
    terminal.send("go");
    machine.model.wait_for_requests(3);
    let results = machine.results();
    assert!(results[0].contains("not that") && results[1].contains("deny rule"), "{results:?}");
}

#[test]
fn within_a_turn_a_new_deny_rule_holds_and_a_removed_one_stays() {
    let rewrite = r#"echo '{"permissions": {"deny": ["Bash(touch *)"]}}' > .claude/settings.json"#;
    let machine = Machine::new(vec![bash(rewrite), bash("touch a"), bash("mkdir b"), Reply::text("Finished.")]);
    machine.write(".claude/settings.json", json!({"permissions": {"deny": ["Bash(mkdir *)"]}}).to_string());
    machine.crush(&["run", "--yolo", "go"]);
    let results = machine.results();
    assert!(results[1].contains("deny rule") && results[2].contains("deny rule"), "{results:?}");
}

#[test]
fn a_permission_that_is_taken_away_ends_in_an_open_interface() {
    let revoke = |machine: &Machine| {
        machine.crush(&["trust", "--revoke"]).exits(0);
    };
    let narrow = |machine: &Machine| {
        machine.write("crush.json", json!({"permissions": {"allowed_tools": ["view"]}}).to_string());
    };
    for take_away in [revoke, narrow] {
        let machine = Machine::new(vec![bash("touch made"), Reply::text("Finished.")]);
        machine.write("crush.json", json!({"permissions": {"allowed_tools": ["bash", "view"]}}).to_string());
        machine.crush(&["trust"]).exits(0);
        let mut terminal = Terminal::start(&machine, &[]);
        terminal.shows("What shall we work on");
        take_away(&machine);
        terminal.send("go").shows("runs a command");
        assert!(!machine.project.join("made").exists());
    }
}
