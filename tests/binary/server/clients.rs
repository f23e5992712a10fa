//! Tests of several TUIs and `crush run` processes that share one workspace through a server.

use rustix::process::Signal;
use serde_json::json;

use super::serve_project;
use crate::binary::{bash, signal};
use crate::kit::{Machine, ModelServer, Ran, Reply, Served, Terminal, eventually, is_running};

const CTRL_C: &str = "\x03";
const CTRL_N: &str = "\x0e";
const CTRL_S: &str = "\x13";

fn machine_using_a_server(script: Vec<Reply>) -> Machine {
    let mut machine = Machine::new(script);
    machine.use_a_server();
    machine
}

#[test]
fn a_second_client_starts_fresh_then_mirrors_a_session_and_answers_its_prompt() {
    let machine = machine_using_a_server(vec![
        Reply::text("Let me see.").and_call("bash", json!({"command": "touch made", "description": ""})),
        Reply::text("Half of it").then_hang(),
    ]);
    let mut first = Terminal::start(&machine, &[]);
    first.send("make it").shows("Allow bash?");
    let mut second = Terminal::start(&machine, &[]);
    second.shows("one");
    assert!(!second.text().contains("make it") && !second.text().contains("Allow bash?"));

    second.press(CTRL_S).shows("1 attached").shows("working").press("\r").shows("Allow bash?").answer("a");
    for terminal in [&mut first, &mut second] {
        terminal.shows("Let me see.").shows("Half of it");
        assert!(!terminal.text().contains("Allow bash?"));
    }
    assert!(machine.project.join("made").exists());
    first.press(CTRL_S).shows("2 attached");
    second.press(CTRL_N).press(CTRL_C).press_after_a_pause(CTRL_C).exits(0);
    assert!(eventually(|| !first.text().contains("attached")));
    first.shows("working");
    assert_eq!(machine.log().matches("opened a workspace").count(), 1);
}

#[test]
fn quitting_ends_ones_own_turn_and_keeps_its_queue_but_leaves_anothers_turn_alone() {
    let (machine, served, workspace) =
        serve_project(vec![Reply::text("Mine").then_hang(), Reply::text("Theirs").then_hang()]);
    let host = ["-H", &served.api.host];
    let is_busy = || workspace.get("/agent")["is_busy"] == true;
    let mut terminal = Terminal::start(&machine, &host);
    terminal.send("first").shows("Mine").send("queued").shows("Queue 1");
    terminal.press(CTRL_C).shows("stops the running turn").press_after_a_pause(CTRL_C).exits(0);
    assert!(eventually(|| !is_busy()));

    super::send_prompt(&workspace, workspace.get("/sessions")[0]["id"].as_str().unwrap(), "go on", "");
    let mut terminal = Terminal::start(&machine, &[host[0], host[1], "--continue"]);
    terminal.shows("Theirs").press(CTRL_C).press_after_a_pause(CTRL_C).exits(0);
    assert!(is_busy() && machine.last_sent().contains("queued"));
}

#[test]
fn a_queued_prompt_returns_to_its_sender_alone_or_stays_queued() {
    let (machine, served, workspace) = serve_project(vec![Reply::text("Working").then_hang()]);
    let mut sender = Terminal::start(&machine, &["-H", &served.api.host]);
    sender.send("first").shows("Working").send("from a terminal").shows("Queue 1");
    let session = workspace.get("/sessions")[0]["id"].as_str().unwrap().to_owned();
    super::send_prompt(&workspace, &session, "from a program", "");
    let mut other = Terminal::start(&machine, &["-H", &served.api.host, "--continue"]);
    other.shows("Queue 2").press("\x1b").shows("again").press("\x1b").shows("Cancelled").shows("Queue 1");
    sender.shows("❯ from a terminal");
    assert!(!other.text().contains("❯ from") && !sender.text().contains("❯ from a program"));
    assert_eq!(workspace.get(&format!("/agent/sessions/{session}/prompts/list")), json!(["from a program"]));
}

#[test]
fn a_later_client_is_told_which_variables_are_not_its_own() {
    let mut machine = machine_using_a_server(vec![Reply::text("Hi."); 2]);
    machine.set("SHELL", "/bin/sh");
    machine.set("AWS_PROFILE", "first-value");
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("one");
    machine.set("TMUX_PANE", "%2");
    assert_eq!(machine.crush(&["run", "hi"]).exits(0).stderr, "");
    machine.set("AWS_PROFILE", "second-value");
    assert!(!machine.crush(&["run", "hi"]).exits(0).says("with another $AWS_PROFILE;").stderr.contains("-value"));
}

#[test]
fn another_client_answers_for_a_run_whose_own_prompt_then_closes() {
    let machine = machine_using_a_server(vec![bash("touch one"), bash("touch two"), Reply::text("Both made.")]);
    let mut watcher = Terminal::start(&machine, &[]);
    let mut run = Terminal::start(&machine, &["run", "make them"]);
    run.shows("Your answer:");
    watcher.shows("one").press(CTRL_S).shows("1 attached").press("\r").shows("Allow bash?").answer("a");
    run.shows("Allowed by another client.")
        .shows("$ touch two")
        .press_after_a_pause("a\r")
        .shows("Both made.")
        .is_gone();
    watcher.shows("Both made.");
    assert!(!watcher.text().contains("Allow bash?") && machine.project.join("two").exists());
}

#[test]
fn a_runs_rules_model_and_mode_are_its_own() {
    let touch = || [bash("touch a"), Reply::text("Done.")];
    let (machine, served, workspace) = serve_project([touch(), touch(), touch(), touch()].concat());
    let run = |args: &[&str]| machine.crush(&[&["run", "-H", &served.api.host, "go"], args].concat());
    run(&["--allow", "bash(touch *)", "-m", "two"]).exits(0);
    run(&["--yolo"]).exits(0);
    assert_eq!(
        machine.model.requests().iter().map(|request| request.body["model"].clone()).collect::<Vec<_>>(),
        ["two", "two", "one", "one"]
    );
    workspace.post("/permissions/skip", json!({"skip": true}));
    run(&[]).exits(3).says("refused: bash");
    run(&["--yolo", "--deny", "bash(touch *)"]).exits(0).says("deny rule");
    run(&["--deny", "bsah"]).says("did you mean bash?");
    run(&["--storage", "memory"]).exits(1).says("another storage");
}

#[test]
fn runs_side_by_side_print_only_their_own_and_an_interrupt_ends_only_its_turn() {
    let (machine, served, workspace) = serve_project(vec![bash("echo $$ > pid; sleep 600"), Reply::text("Mine.")]);
    let spawn = |args: &[&str]| machine.spawn(&[&["run", "--allow", "bash", "-H", &served.api.host], args].concat());
    let slow = spawn(&["wait"]);
    assert!(eventually(|| machine.read("pid").ends_with('\n')));
    Ran::of(spawn(&["-C", "me too"])).exits(1).says("the session is busy");
    machine.crush(&["run", "-C", "from outside"]).exits(1).says(&format!("in use by process {}", served.child.id()));
    assert_eq!(Ran::of(spawn(&["quick"])).exits(0).stdout, "Mine.\n");

    signal(slow.id(), Signal::INT);
    assert_eq!(Ran::of(slow).exits(130).stdout, "");
    assert!(eventually(|| workspace.get("/agent")["is_busy"] == false) && !is_running(&machine.project.join("pid")));
}

#[test]
fn when_the_server_is_killed_clients_say_so_and_come_back_with_what_was_stored() {
    let machine = machine_using_a_server(vec![Reply::text("Stored."), Reply::hang(), Reply::text("Back again.")]);
    let mut served = Served::start(&machine, &[]);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("first").shows("Stored.").shows(ModelServer::SIDE_TEXT);
    let run = machine.spawn(&["run", "kept prompt"]);
    machine.model.wait_for_requests(2);
    served.child.kill().unwrap();
    terminal.shows("lost the server").shows("Connected again").shows("Stored.");
    Ran::of(run).exits(1).says("lost the server").says("cut short");

    terminal.send("second").shows("Back again.");
    assert!(machine.last_sent().contains("Stored."));
    assert_eq!(machine.crush(&["session", "list"]).stdout.lines().count(), 2);
}

#[test]
fn a_run_that_was_dropped_for_not_reading_prints_what_it_missed() {
    let large = |word: &str| Reply::text(word.repeat(1 << 20));
    let (machine, served, workspace) = serve_project(vec![large("one ").and_call("ls", "{}").held(), large("two ")]);
    workspace.post("/config/set", json!({"key": "options.disable_auto_summarize", "value": true}));
    let run = machine.spawn(&["run", "-H", &served.api.host, "go"]);
    assert!(eventually(|| machine.model.requests().len() == 1 && workspace.get("/agent")["is_busy"] == true));
    signal(run.id(), Signal::STOP);
    machine.model.release();
    assert!(eventually(|| workspace.get("/agent")["is_busy"] == false));
    // What another client adds must not change how the run ends.
    let session = workspace.get("/sessions")[0]["id"].take();
    workspace.post(&format!("/agent/sessions/{}/shell", session.as_str().unwrap()), json!({"command": "true"}));
    assert!(eventually(|| !workspace.new_session().is_empty() && machine.log().contains("stopped reading")));
    signal(run.id(), Signal::CONT);
    let printed = Ran::of(run).says("Connected again").exits(0).stdout;
    assert_eq!([printed.matches("one").count(), printed.matches("two").count()], [1 << 20; 2]);
}

#[test]
fn an_idle_server_of_another_build_is_replaced_and_a_busy_one_is_used() {
    let mut machine = machine_using_a_server(vec![Reply::text("One."), Reply::text("Two.")]);
    machine.set("CRUSH_SERVER_IDLE_TIMEOUT", "600");
    let mut served = Served::start(&machine, &[]);
    let workspace = served.api.join(&machine, 1, json!({}));
    let copy = machine.home.join("crush");
    std::process::Command::new("cp").args([&machine.program, &copy]).status().unwrap();
    std::fs::File::open(&copy).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    machine.program = copy;
    machine.use_a_server();
    machine.crush(&["run", "hi"]).exits(0);
    assert_eq!(workspace.get("/sessions")[0]["message_count"], 2);

    workspace.send(&format!("DELETE ?client_id={}", crate::kit::client_id(1)), json!(null));
    assert_eq!(machine.crush(&["run", "hi"]).exits(0).stdout, "Two.\n");
    served.exits(0);
}

#[test]
fn a_later_client_gets_neither_the_first_ones_mode_nor_its_variables() {
    let echo = || [bash("echo $DB $ONLY_FIRST > seen"), Reply::text("Done.")];
    let mut machine = machine_using_a_server([echo(), echo()].concat());
    machine.set("DB", "prod");
    machine.set("ONLY_FIRST", "yes");
    let mut first = Terminal::start(&machine, &["--yolo"]);
    first.shows("What shall we work on");

    machine.set("DB", "test");
    machine.env.retain(|(name, _)| *name != "ONLY_FIRST");
    machine.crush(&["run", "go"]).exits(3).says("refused: bash");
    machine.crush(&["run", "--yolo", "go"]).exits(0).says("another $DB");
    assert_eq!(machine.read("seen"), "test\n");

    machine.set("OPENAI_API_ENDPOINT", machine.model.url());
    machine.crush(&["run", "go"]).exits(1).says("another $OPENAI_API_ENDPOINT");
}

#[test]
fn trust_for_one_run_does_not_cover_a_later_client() {
    let mut machine = machine_using_a_server(Vec::new());
    machine.write("crush.json", r#"{"permissions": {"allowed_tools": ["bash"]}}"#);
    machine.set("CRUSH_TRUST_PROJECT", "1");
    let mut first = Terminal::start(&machine, &[]);
    first.shows("What shall we work on");
    machine.env.retain(|(name, _)| *name != "CRUSH_TRUST_PROJECT");
    machine.crush(&["run", "go"]).exits(1).says("another $CRUSH_TRUST_PROJECT");
}
