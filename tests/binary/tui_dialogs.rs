//! Tests of the TUI's dialogs for the first set-up, switching models, answering questions and background jobs.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::new_machine;
use crate::kit::{Machine, ModelServer, Reply, Terminal, eventually, is_running};

const CTRL_B: &str = "\x02";
const CTRL_C: &str = "\x03";
const CTRL_L: &str = "\x0c";
const CTRL_P: &str = "\x10";
const CTRL_S: &str = "\x13";
const ESC: &str = "\x1b";
const STATE_FILE: &str = "../home/.local/share/crush/crush.json";

/// Returns a machine with no config, on which Anthropic's address is that of the scripted model.
fn machine_without_a_key(script: Vec<Reply>) -> Machine {
    let mut machine = new_machine(script);
    std::fs::remove_file(machine.home.join(".config/crush/crush.json")).unwrap();
    machine.env.push(("ANTHROPIC_API_ENDPOINT", machine.model.url()));
    machine
}

/// Enters an API key. It first waits until the dialog names Anthropic, the only provider that points at the scripted
/// model, so that the key cannot go to a real one.
fn enter_key(terminal: &mut Terminal, key: &str) {
    terminal.shows("Anthropic API key").paste(&format!("{key}\n")).shows("••••••");
    assert!(!terminal.text().contains(key));
    terminal.press("\r");
}

#[test]
fn a_first_start_leads_to_a_first_answer_and_the_key_is_kept() {
    let machine = machine_without_a_key(vec![Reply::text("Hello there."), Reply::text("Hello again.")]);
    machine.model.set_side_reply(Reply::error(401, "no such key"));
    let mut terminal = Terminal::start(&machine, &["--debug"]);
    terminal.shows("Welcome").shows("needs a key").press_after_a_pause("\r");
    enter_key(&mut terminal, "sk-wrong-0123456789");
    terminal.shows("the key was rejected");
    assert!(!machine.read(STATE_FILE).contains("sk-wrong"));

    machine.model.set_side_reply(Reply::text(ModelServer::SIDE_TEXT));
    enter_key(&mut terminal, Machine::KEY);
    assert!(eventually(|| !terminal.text().contains("Welcome")), "{}", terminal.text());
    terminal.send("greet me").shows("Hello there.");
    terminal.press(CTRL_C).press_after_a_pause(CTRL_C).exits(0);
    assert!(machine.read(STATE_FILE).contains(Machine::KEY));
    assert_eq!(machine.project.join(STATE_FILE).metadata().unwrap().permissions().mode() & 0o077, 0);
    assert!(!machine.read(".crush/logs/crush.log").contains("0123456789"));

    Terminal::start(&machine, &[]).send("once more").shows("Hello again.");
    assert!(machine.model.requests().iter().all(|request| request.header("x-api-key") == Some(Machine::KEY)));
}

#[test]
fn a_key_is_saved_unchecked_and_the_waiting_prompt_goes_to_the_chosen_model() {
    let machine = machine_without_a_key(vec![Reply::text("Hello there.")]);
    machine.model.set_side_reply(Reply::error(503, "down"));
    let mut terminal = Terminal::start(&machine, &["--prompt", "greet me"]);
    terminal.shows("needs a key").press("anthropic/haiku").press_after_a_pause("\r");
    enter_key(&mut terminal, Machine::KEY);
    terminal.shows("saves it unchecked").press(CTRL_S).shows("Hello there.");
    assert!(machine.model.requests()[0].body["model"].as_str().unwrap().contains("haiku"));
}

#[test]
fn the_model_and_its_effort_change_in_the_middle_of_a_session() {
    let machine = new_machine(["First.", "Second.", "Third."].map(Reply::text).into());
    let levels = ["low", "high"];
    let deep = json!({"id": "deep", "can_reason": true, "reasoning_levels": levels, "default_reasoning_effort": "low"});
    let provider = json!({"base_url": machine.model.url(), "api_key": Machine::KEY, "models": [deep]});
    machine
        .configure(json!({"providers": {"wise": provider}, "models": {"large": {"provider": "chat", "model": "one"}}}));
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("begin").shows("First.").press(CTRL_L).shows("wise").press("deep").press_after_a_pause("\r");
    terminal.shows("Switched to").send("go on").shows("Second.");
    terminal.press(CTRL_P).press("effort").shows("Select Reasoning Effort").press_after_a_pause("\r");
    terminal.shows("high").press("high").press_after_a_pause("\r").shows("Reasoning effort is high");
    terminal.send("harder").shows("Third.");

    let model_and_effort = |body: &serde_json::Value| json!([body["model"], body["reasoning_effort"]]);
    let sent: Vec<_> = machine.model.requests().iter().map(|request| model_and_effort(&request.body)).collect();
    assert_eq!(sent, [json!(["one", null]), json!(["deep", "low"]), json!(["deep", "high"])]);
}

#[test]
fn a_question_is_answered_and_the_next_is_dismissed() {
    let choices = json!([{"id": "pg", "label": "Postgres"}, {"id": "lite", "label": "SQLite"}]);
    let which = json!({"type": "single_choice", "question": "Which database?", "description": "", "choices": choices});
    let sure = json!({"type": "yes_no", "question": "Drop the old one?", "description": ""});
    let ask = |question| Reply::call("question", json!({"questions": [question]}));
    let machine = new_machine(vec![ask(which), ask(sure), Reply::text("Left alone.")]);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("store it").shows("○ SQLite").answer("2").shows("Yes    ");
    assert_eq!(machine.results(), ["Q: Which database?\nA: SQLite"]);

    terminal.answer(ESC);
    assert!(eventually(|| !terminal.text().contains("Yes    ")), "{}", terminal.text());
    assert_eq!(machine.model.requests().len(), 2);
    terminal.shows("Cancelled").send("never mind").shows("Left alone.");
}

#[test]
fn a_background_job_is_watched_and_stopped() {
    let command = "echo $$ > pid; until test -e go; do sleep 0.05; done; echo port $((8000 + 80)); sleep 600";
    let start = Reply::call("bash", json!({"command": command, "description": "Serve", "run_in_background": true}));
    let machine = new_machine(vec![start, Reply::text("It is starting.")]);
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    terminal.send("serve it").shows("It is starting.").press(CTRL_B).shows("Background jobs").shows("No output");
    machine.write("go", "");
    terminal.shows("port 8080");
    assert!(is_running(&machine.project.join("pid")));
    terminal.press("x").shows("Stopped job").shows("✗");
    assert!(!is_running(&machine.project.join("pid")));
}
