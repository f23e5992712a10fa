//! The TUI on a pseudo-terminal.

use rustix::process::Signal;

use super::{bash, broken_project, signal};
use crate::kit::{Machine, ModelServer, Reply, Terminal, eventually, is_running};

const CTRL_C: &str = "\x03";
const CTRL_L: &str = "\x0c";
const CTRL_S: &str = "\x13";
const ESC: &str = "\x1b";

#[test]
fn a_broken_project_is_mended_and_the_session_is_there_tomorrow() {
    let machine = broken_project();
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("fix the greeting").shows("edit(**)").shows("echo hello").press_after_a_pause("a");
    terminal.shows("bash(sh test.sh)").press_after_a_pause("a");
    terminal.shows("PASSED").shows("Fixed the typo.").shows(ModelServer::SIDE_TEXT);
    terminal.press(CTRL_C).press_after_a_pause(CTRL_C).shows("Continue  crush -s").exits(0);
    assert_eq!(machine.read("greet.sh"), "echo hello\n");

    machine.model.push(Reply::text("You are welcome."));
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("one").press(CTRL_S).shows(ModelServer::SIDE_TEXT).press("\r").shows("Fixed the typo.");
    terminal.press(CTRL_L).shows("two").press("two").press_after_a_pause("\r").shows("two ·");
    terminal.send("thanks").shows("You are welcome.");
    let last = machine.model.requests().pop().unwrap();
    assert!(last.path.ends_with("/messages") && last.body.to_string().contains("fix the greeting"));
}

#[test]
fn cancelling_stops_the_command_and_hands_back_the_queue() {
    let machine = Machine::new(vec![bash("echo $$ > pid; sleep 600"), Reply::text("Moving on.")]);
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    terminal.send("wait");
    assert!(eventually(|| machine.read("pid").ends_with('\n')));
    terminal.send("never mind").press_after_a_pause(ESC).press_after_a_pause(ESC).shows("Cancelled");
    assert!(!is_running(&machine.project.join("pid")));
    terminal.press_after_a_pause("\r").shows("Moving on.");
    assert_eq!(machine.last_sent().matches("never mind").count(), 1);
}

#[test]
fn project_config_is_shown_before_it_is_trusted() {
    let machine = Machine::new(vec![Reply::text("Hello.")]);
    machine.write("crush.json", r#"{"env": {"A": "$(touch ran)"}}"#);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("$(touch ran)").press_after_a_pause("n").shows("not trusted");
    assert!(!machine.project.join("ran").exists());

    Terminal::start(&machine, &[]).shows("$(touch ran)").press_after_a_pause("y").shows("one");
    assert!(machine.project.join("ran").exists());
    machine.crush(&["run", "hi"]).exits(0);
}

#[test]
fn a_dotenv_is_asked_about_when_it_first_matters() {
    let machine = Machine::new(vec![bash("echo mode=$MODE"), Reply::text("Done.")]);
    machine.write(".env", "MODE=test\n");
    Terminal::start(&machine, &["--yolo"]).send("go").shows("MODE=…").press_after_a_pause("y").shows("mode=test");
}

#[test]
fn a_signal_restores_the_terminal_and_keeps_the_partial_reply() {
    let machine = Machine::new(vec![Reply::text("So far \x1b]0;owned\x07").then_hang()]);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("go").shows("So far");
    signal(terminal.pid(), Signal::TERM);
    terminal.exits(143);
    Terminal::start(&machine, &["--continue"]).shows("So far ␛]0;owned");
}
