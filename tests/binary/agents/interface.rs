//! Tests of several sessions in one interface, and of leaving them at work.

use rustix::process::Signal;

use super::*;
use crate::kit::{Terminal, is_running, signal};

const CTRL_C: &str = "\x03";
const CTRL_N: &str = "\x0e";
const CTRL_X: &str = "\x18";
const ALT_A: &str = "\x1ba";
const ALT_W: &str = "\x1bw";
const LANDING: &str = "What shall we work on";

#[test]
fn three_tasks_are_started_left_running_attached_to_and_applied() {
    let machine = repository();
    machine.model.script_for("task-a", [bash("touch asked").held(), Reply::text("A is done.")]);
    machine
        .model
        .script_for("task-b", [bash("sed -i s/one/ONE/ list.txt"), wait_at_gate("b"), Reply::text("B is done.")]);
    machine.model.script_for("task-c", [wait_at_gate("c"), Reply::text("C is done.")]);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("task-a");
    machine.model.wait_for_requests(1);
    terminal.press(ALT_W).shows(LANDING).send("task-b").shows("sed -i").answer("a").shows("until test").answer("a");
    wait_until_at_gate(&machine, "b");
    terminal.press(CTRL_N).shows(LANDING).send("task-c").answer("a");
    wait_until_at_gate(&machine, "c");

    terminal.press("half ").shows("❯ half");
    machine.model.release();
    terminal.shows("Another session needs you").press("a thought").shows("❯ half a thought");
    terminal.press(CTRL_X).shows("touch asked").press("a").shows("❯ half a thought").shows("1 done");
    terminal.press(CTRL_C).shows("This stops 2 running turns").press("b").shows("crush attach").exits(0);
    drop(terminal);

    let agents = list_agents(&machine);
    assert_eq!(agents.iter().map(|agent| &agent["state"]).collect::<Vec<_>>(), ["working", "working"]);
    let id = |has_worktree| {
        agents.iter().find(|agent| agent["worktree"].is_string() == has_worktree).unwrap()["id"].as_str().unwrap()
    };
    machine.write("list.txt", LIST.replace("seven", "mine"));
    let mut terminal = Terminal::start(&machine, &["attach", id(true)]);
    terminal.shows("task-b").shows("until test");
    open_gate(&machine, "b");
    terminal.shows("B is done.").press("\x15").press("/").shows("Commands").press("apply\r");
    terminal.shows("Your own changes stay in list.txt").shows("ONE").press("y").shows("Applied");
    assert_eq!(machine.read("list.txt"), LIST.replace("one", "ONE").replace("seven", "mine"));

    terminal.press(ALT_A).shows("1 working").press_after_a_pause("\r").shows("task-c");
    open_gate(&machine, "c");
    terminal.shows("C is done.");
    assert_eq!([machine.read("../home/b.starts"), machine.read("../home/c.starts")], ["started\n"; 2]);
}

/// Starts a turn whose command runs until the gate `a` opens, and has written its process id to `~/pid`.
fn start_waiting_turn(machine: &Machine) -> Terminal {
    let command = bash("echo $$ > ~/pid; touch ~/a.starts; until test -e ~/a; do sleep .02; done");
    machine.model.script_for("task", [command, bash("touch after"), Reply::text("All done.")]);
    let mut terminal = Terminal::start(machine, &["--yolo"]);
    terminal.send("task");
    wait_until_at_gate(machine, "a");
    terminal
}

#[test]
fn nothing_goes_on_after_the_terminal_unless_the_user_has_asked_for_that() {
    let machine = repository();
    let mut terminal = start_waiting_turn(&machine);
    signal(terminal.pid(), Signal::HUP);
    terminal.is_gone();
    assert!(eventually(|| !is_running(&machine.home.join("pid"))));
    assert!(list_agents(&machine).is_empty());
}

#[test]
fn the_background_command_leaves_the_turn_running_with_its_mode() {
    for uses_a_server in [false, true] {
        let mut machine = repository();
        if uses_a_server {
            machine.use_a_server();
        }
        start_waiting_turn(&machine).press("/").shows("Commands").press("background\r").shows("crush attach").exits(0);
        let id = list_agents(&machine)[0]["id"].as_str().unwrap().to_owned();
        open_gate(&machine, "a");
        wait_for_state(&machine, &id, "done");
        assert_eq!(machine.crush(&["agents", "wait", &id]).exits(0).stdout, "All done.\n");
        assert!(machine.project.join("after").exists());
    }
}

#[test]
fn an_onlookers_yolo_never_reaches_a_turn_in_the_background_and_its_quitting_stops_nothing() {
    let machine = repository();
    machine.model.script_for("task", [bash("touch one").held(), Reply::text("All done.")]);
    let id = start_in_background(&machine, &["task"]);
    let mut terminal = Terminal::start(&machine, &["--yolo", "--session", &id]);
    terminal.shows("task");
    machine.model.release();
    terminal.shows("Allow bash?").press(CTRL_C).press_after_a_pause(CTRL_C).shows("In the background").exits(0);
    wait_for_state(&machine, &id, "waiting");
    assert!(!machine.project.join("one").exists());

    Terminal::start(&machine, &["attach", &id]).answer("a").shows("All done.");
    assert!(eventually(|| list_agents(&machine).is_empty()));
}

#[test]
fn an_attached_interface_goes_on_by_itself_when_the_server_is_killed() {
    let machine = repository();
    machine.model.script_for("task", [Reply::text("So far").then_hang(), Reply::text("Went on.")]);
    let id = start_in_background(&machine, &["task"]);
    let mut terminal = Terminal::start(&machine, &["attach", &id]);
    terminal.shows("So far");
    signal(servers(&machine)[0], Signal::KILL);
    terminal.shows("has ended").send("go on").shows("Went on.");
}
