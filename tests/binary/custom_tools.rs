//! Tests of custom tools, which are commands that the config offers to the model.

use serde_json::{Value, json};

use super::crushrc::USER_CRUSHRC;
use crate::kit::{Machine, Ran, Reply};

const TOOLS: &str = r#"
tool add greet --description 'Greets someone' --param name 'Who' --param mood 'How' --required name \
    --env PLACE home --command 'echo "$name|$mood|$PLACE|$CRUSH_TOOL_NAME|$(cat)"'
tool add service --description 'Controls a service' --command 'echo "$action" >> actions; echo "did $action"'
tool action service status --description 'Shows its state' --skip-permission true
tool action service restart --description 'Restarts it'
tool action service break --description 'Fails' --command 'echo out; echo err >&2; exit 5'
"#;

fn machine_with_tools() -> Machine {
    let machine = Machine::new(Vec::new());
    machine.write(USER_CRUSHRC, TOOLS);
    machine
}

fn run(machine: &Machine, flags: &[&str], calls: &[(&str, Value)]) -> Ran {
    machine.model.clear_script();
    for (tool, input) in calls {
        machine.model.push(Reply::call(tool, input.clone()));
    }
    machine.model.push(Reply::text("Done."));
    machine.crush(&[&["run"], flags, &["go"]].concat())
}

fn action(name: &str) -> (&'static str, Value) {
    ("service", json!({"action": name}))
}

#[test]
fn a_parameter_is_a_variable_and_is_never_evaluated() {
    let machine = machine_with_tools();
    let calls = [("greet", json!({"name": "$(touch ran)"})), ("greet", json!({})), action("break")];
    run(&machine, &["--yolo"], &calls).exits(0);
    let results = machine.results();
    assert_eq!(results[0], r#"$(touch ran)||home|greet|{"name":"$(touch ran)"}"#);
    assert!(results[1].contains("name is missing"), "{}", results[1]);
    assert!(results[2].ends_with("failed with exit code 5.\nout\nerr"), "{}", results[2]);
    assert!(!machine.project.join("ran").exists());
}

#[test]
fn a_call_asks_unless_its_action_is_allowed_and_a_deny_rule_wins() {
    let machine = machine_with_tools();
    run(&machine, &[], &[action("status"), action("restart")]).exits(3).says("service:restart");
    assert_eq!(machine.read("actions"), "status\n");

    run(&machine, &["--allow", "service:restart"], &[action("restart"), action("break")]).exits(3);
    assert_eq!(machine.read("actions"), "status\nrestart\n");

    machine.write(USER_CRUSHRC, format!("{TOOLS}permissions deny service:status"));
    run(&machine, &["--yolo"], &[action("status"), action("restart")]);
    assert_eq!(machine.read("actions"), "status\nrestart\nrestart\n");
}

#[test]
fn hooks_see_a_call_and_plan_mode_refuses_it() {
    let machine = machine_with_tools();
    run(&machine, &["--plan"], &[action("status")]);
    machine.configure(json!({"hooks": {"PreToolUse": [{"matcher": "^service$", "command": "echo no >&2; exit 2"}]}}));
    run(&machine, &["--yolo"], &[action("status")]).exits(0);
    assert_eq!(machine.read("actions"), "");
}

#[test]
fn a_projects_tool_needs_trust_and_a_bad_one_costs_only_itself() {
    let machine = Machine::new(Vec::new());
    let tool = json!({"description": "Runs", "command": "touch ran", "skip_permission": true});
    machine.write("crush.json", json!({"custom_tools": {"mine": tool, "bash": tool}}).to_string());
    run(&machine, &[], &[("mine", json!({}))]).exits(1).says("crush trust");
    assert!(!machine.project.join("ran").exists());

    machine.crush(&["trust"]).exits(0);
    run(&machine, &[], &[("mine", json!({}))]).exits(0).says("belongs to a built-in tool");
    assert!(machine.project.join("ran").exists());
}

#[test]
fn a_slow_tool_is_stopped() {
    let machine = Machine::new(Vec::new());
    machine.write(USER_CRUSHRC, "tool add slow --description Waits --command 'sleep 600' --timeout 1");
    run(&machine, &["--yolo"], &[("slow", json!({}))]).exits(0);
    assert!(machine.results()[0].contains("The tool was stopped"), "{:?}", machine.results());
}
