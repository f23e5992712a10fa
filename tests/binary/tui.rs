//! Tests of the TUI's main flows on a pseudo-terminal: prompts, approvals, cancelling and shell commands.

use rustix::process::Signal;

use super::{bash, broken_project, new_machine, signal};
use crate::kit::{ModelServer, Reply, Terminal, eventually, is_running};

const CTRL_C: &str = "\x03";
const CTRL_L: &str = "\x0c";
const CTRL_S: &str = "\x13";
const ESC: &str = "\x1b";

#[test]
fn a_broken_project_is_fixed_and_the_session_is_there_after_a_restart() {
    let machine = broken_project();
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("fix the greeting").shows("edit(**)").shows("echo hello").answer("a");
    terminal.shows("bash(sh test.sh)").answer("a");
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
    let machine = new_machine(vec![bash("echo $$ > pid; sleep 600"), Reply::text("Moving on.")]);
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    terminal.send("wait");
    assert!(eventually(|| machine.read("pid").ends_with('\n')));
    terminal.send("never mind").shows("Queue 1").press(ESC).shows("❯ never mind");
    terminal.press(ESC).shows("again").press(ESC).shows("Cancelled");
    assert!(!is_running(&machine.project.join("pid")));
    terminal.press_after_a_pause("\r").shows("Moving on.");
    assert_eq!(machine.last_sent().matches("never mind").count(), 1);
}

#[test]
fn project_config_is_shown_before_it_is_trusted() {
    let machine = new_machine(vec![Reply::text("Hello.")]);
    machine.write("crush.json", r#"{"env": {"A": "$(touch ran)"}}"#);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("$(touch ran)").answer("n").shows("not trusted");
    assert!(!machine.project.join("ran").exists());
    terminal.press(CTRL_C).press_after_a_pause(CTRL_C).exits(0);

    Terminal::start(&machine, &[]).shows("$(touch ran)").answer("y").shows("one");
    assert!(machine.project.join("ran").exists());
    machine.crush(&["run", "hi"]).exits(0);
}

#[test]
fn a_dotenv_is_asked_about_when_it_first_matters() {
    let machine = new_machine(vec![bash("echo mode=$MODE"), Reply::text("Done.")]);
    machine.write(".env", "MODE=test\n");
    machine.configure(serde_json::json!({"env": {"MODE": "$MODE"}}));
    Terminal::start(&machine, &["--yolo"]).send("go").shows("MODE=…").answer("y").shows("mode=test");
}

#[test]
fn a_signal_restores_the_terminal_and_keeps_the_partial_reply() {
    let machine = new_machine(vec![Reply::text("So far \x1b]0;owned\x07").then_hang()]);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("go").shows("So far");
    signal(terminal.pid(), Signal::TERM);
    terminal.exits(143);
    Terminal::start(&machine, &["--continue"]).shows("So far ␛]0;owned");
}

#[test]
fn a_denied_command_does_not_run_and_the_model_is_told_why() {
    let machine = new_machine(vec![bash("touch one"), bash("touch two")]);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("go").shows("Allow bash?").answer("m").shows("what to do instead").send("name it two");
    terminal.shows("$ touch two").answer("d").shows("Denied.");
    assert!(machine.results()[0].contains("name it two"));
    assert!(["one", "two"].iter().all(|name| !machine.project.join(name).exists()));
}

#[test]
fn accepting_edits_lets_a_change_through_but_not_a_command() {
    let machine = broken_project();
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("one").press("\x1b[Z").shows("Accept edits").send("fix it").shows("Allow bash?");
    assert_eq!(machine.read("greet.sh"), "echo hello\n");
}

#[test]
fn the_users_own_command_runs_without_approval_and_the_model_sees_it_next() {
    let machine = new_machine(vec![Reply::text("I see.")]);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("one").press("!").shows("Shell");
    terminal.send("echo $((6 * 7)); until test -e go; do sleep .05; done; exit 3").shows("42").shows("running");
    machine.write("go", "");
    terminal.shows("exit 3  exit 3").shows("What next?").send("explain").shows("I see.");
    assert!(machine.last_sent().contains("42"));
}

#[test]
fn the_tui_survives_a_huge_paste_and_rapid_resizes() {
    let machine = new_machine(vec![Reply::text(format!("{} The end.", "x".repeat(100_000)))]);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("one").paste(&"0123456789".repeat(1 << 20)).shows("not pasted").send("go").shows("The end.");
    for step in 0..300 {
        terminal.report_size((1 + step * 7 % 110, 1 + step % 40));
    }
    terminal.report_size(Terminal::SIZE).press("still here").shows("❯ still here");
}

#[test]
fn a_prompt_that_starts_with_a_path_is_sent_with_one_enter() {
    let machine = new_machine(vec![Reply::text("Looking.")]);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal
        .shows("What shall we work on")
        .press("/")
        .shows("Commands")
        .press("api/users returns 500\r")
        .shows("Looking.");
    assert!(machine.last_sent().contains("/api/users returns 500"));
}
