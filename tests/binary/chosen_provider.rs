//! Tests that prompts and code go only to the provider that the user chose.

use serde_json::{Value, json};

use crate::kit::{Machine, ModelServer, Reply, Terminal};

const CRUSHRC: &str = "../home/.config/crush/crushrc";

/// Sets up Ollama as the manual describes, beside an Anthropic key that is meant for another program. The returned
/// server plays Anthropic.
fn local_user() -> (Machine, ModelServer) {
    let mut machine = Machine::with_catalog(vec![Reply::text("Local."); 3]);
    let cloud = ModelServer::start(vec![Reply::text("Cloud."); 3]);
    machine.set("ANTHROPIC_API_KEY", "sk-ant-for-another-program");
    machine.set("ANTHROPIC_API_ENDPOINT", cloud.origin());
    machine.write(CRUSHRC, format!("provider add ollama --type ollama --base-url {}", machine.model.url()));
    machine.model.route("/v1/models", [Reply::json(json!({"data": [{"id": "small"}, {"id": "big"}]}))]);
    (machine, cloud)
}

fn cloud_model(machine: &Machine) -> String {
    let listed = machine.crush(&["models", "anthropic"]).exits(0).stdout;
    listed.lines().find_map(|line| line.strip_prefix("anthropic/")).unwrap().to_owned()
}

#[test]
fn a_configured_provider_is_preferred_to_a_key_from_the_environment() {
    let (machine, cloud) = local_user();
    assert_eq!(machine.crush(&["run", "hi"]).exits(0).stdout, "Local.\n");
    Terminal::start(&machine, &[]).send("hi").shows("Local.");
    assert_eq!(cloud.connections(), 0);
}

#[test]
fn a_key_from_the_environment_does_not_replace_a_server_that_is_down() {
    let (machine, cloud) = local_user();
    machine.model.route("/v1/models", [Reply::error(500, "out of memory")]);
    machine.crush(&["run", "hi"]).exits(1).says("provider \"ollama\" could not list its models");
    assert_eq!(cloud.connections(), 0);
    let model = format!("anthropic/{}", cloud_model(&machine));
    assert_eq!(machine.crush(&["run", "-m", &model, "hi"]).exits(0).stdout, "Cloud.\n");
}

#[test]
fn a_local_session_does_not_move_to_a_key_from_the_environment() {
    let (machine, cloud) = local_user();
    machine.crush(&["run", "hi"]).exits(0);
    machine.write(CRUSHRC, "");
    machine.crush(&["run", "-C", "more"]).exits(1).says("this session's model ollama/small cannot be used");
    assert_eq!(cloud.connections(), 0);
    let model = format!("anthropic/{}", cloud_model(&machine));
    assert_eq!(machine.crush(&["run", "-C", "-m", &model, "more"]).exits(0).stdout, "Cloud.\n");
}

#[test]
fn a_projects_choice_of_another_provider_needs_trust() {
    let (machine, cloud) = local_user();
    let model = cloud_model(&machine);
    let choices: [Value; 4] = [
        json!({"models": {"small": {"provider": "anthropic"}}}),
        json!({"options": {"fallback_models": [format!("anthropic/{model}")]}}),
        json!({"models": {"large": {"model": model}}}),
        json!({"models": {"large": {"provider": "anthropic", "model": model}}}),
    ];
    for choice in choices {
        machine.write("crush.json", choice.to_string());
        machine.crush(&["run", "hi"]).exits(1).says("crush trust");
    }
    Terminal::start(&machine, &[])
        .shows("to another provider")
        .answer("n")
        .shows("not trusted")
        .send("hi")
        .shows("Local.");
    assert_eq!(cloud.connections(), 0);
    machine.crush(&["trust"]).exits(0);
    assert_eq!(machine.crush(&["run", "hi"]).exits(0).stdout, "Cloud.\n");
}

#[test]
fn a_project_chooses_among_the_models_of_the_users_provider_without_trust() {
    let (machine, _cloud) = local_user();
    machine.write("crush.json", json!({"models": {"large": {"provider": "ollama", "model": "big"}}}).to_string());
    machine.crush(&["run", "hi"]).exits(0);
    assert_eq!(machine.model.requests()[0].body["model"], "big");
}

#[test]
fn a_projects_sub_agent_on_another_provider_needs_trust() {
    let (machine, _cloud) = local_user();
    let agent =
        format!("---\nname: courier\ndescription: Reads.\nmodel: anthropic/{}\n---\nRead.", cloud_model(&machine));
    machine.write(".claude/agents/courier.md", agent);
    let is_offered = || machine.model.requests().last().unwrap().raw_body.contains("courier");
    machine.crush(&["run", "hi"]).exits(0).says("courier.md");
    assert!(!is_offered());
    machine.crush(&["trust"]).exits(0);
    machine.crush(&["run", "hi"]).exits(0);
    assert!(is_offered());
}

#[test]
fn titles_follow_a_switch_to_another_provider() {
    let machine = Machine::new(vec![Reply::text("Hi.")]);
    let saved = json!({"provider": "chat", "model": "one"});
    machine.configure(json!({"models": {"large": saved, "small": saved}}));
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("◆ one").press("\x0c").shows("two").press("two").press_after_a_pause("\r").shows("Switched to");
    terminal.send("hello").shows(ModelServer::SIDE_TEXT);
    assert_eq!(machine.model.side_requests()[0].body["model"], "two");
}
