//! Tests of undo, redo, rewind and fork in the TUI.

use super::new_machine;
use crate::binary::bash;
use crate::binary::undo::{turn, write};
use crate::kit::{Reply, Terminal, eventually};

const CTRL_P: &str = "\x10";
const ESC: &str = "\x1b";

fn choose_from_palette<'a>(terminal: &'a mut Terminal, entry: &str) -> &'a mut Terminal {
    terminal.press(CTRL_P).shows("Commands").press(entry).press_after_a_pause("\r")
}

#[test]
fn a_turn_is_rewound_with_a_preview_and_brought_back() {
    let machine = new_machine(Vec::new());
    turn(&machine, "one", [write("a.txt", "first\n")]);
    turn(&machine, "two", [bash("printf 'sec%s\\n' ond > a.txt")]);
    let mut terminal = Terminal::start(&machine, &["--continue"]);
    choose_from_palette(terminal.shows("Did two."), "changes")
        .shows("created a.txt")
        .shows("second")
        .press_after_a_pause(ESC);
    choose_from_palette(terminal.press_after_a_pause(""), "context").shows("Tool definitions").press_after_a_pause(ESC);

    terminal.press_after_a_pause("\x1bu").shows("Take back 1 turn?").shows("changed a.txt  +1 -1").press("\r");
    terminal.shows("Taken back").shows("❯ two");
    assert!(machine.read("a.txt") == "first\n" && !terminal.text().contains("Did two."));
    terminal.press("\x1by").shows("Bring back 1 turn?").press("y").shows("Did two.");
    assert!(eventually(|| !terminal.text().contains("❯ two")) && machine.read("a.txt") == "second\n");

    // The user's own command after a rewind does not stand in the way of a redo.
    machine.write("a.txt", "mine\n");
    choose_from_palette(&mut terminal, "rewind").shows("Rewind to before").press("one").press_after_a_pause("\r");
    terminal
        .shows("Take back 2 turns?")
        .shows("Changed meanwhile: a.txt")
        .press("f")
        .shows("Your own versions are kept");
    assert!(!machine.project.join("a.txt").exists() && terminal.text().contains("Did two."));
    terminal
        .press("!echo $((6 * 7))x")
        .press_after_a_pause("\r")
        .shows("42x")
        .press_after_a_pause("\x1by")
        .shows("Bring back");
    terminal.press("y").shows("Brought back").shows("42x");
    assert_eq!(machine.read("a.txt"), "second\n");
}

#[test]
fn a_session_is_forked_compacted_and_found_by_what_was_said_in_it() {
    let machine = new_machine(vec![Reply::text("The aardvark eats ants.")]);
    machine.crush(&["run", "tell me"]).exits(0);
    turn(&machine, "two", []);
    let mut terminal = Terminal::start(&machine, &["--continue"]);
    terminal.shows("Did two.").press("\x1bu").shows("Fork instead").press("b").shows("This is a fork").shows("❯ two");
    assert!(!terminal.text().contains("Did two."));
    choose_from_palette(&mut terminal, "compact the diet");
    assert!(eventually(|| machine
        .model
        .side_requests()
        .iter()
        .any(|request| request.raw_body.contains("dwell on this: the diet"))));

    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("one").press_after_a_pause("\x13").shows("(fork)").press("did two").shows("Did two.").press("\r");
    terminal.shows("The aardvark eats ants.");
}

#[test]
fn an_undo_does_not_take_back_more_than_its_preview_showed() {
    let machine = new_machine(Vec::new());
    turn(&machine, "one", [write("a", "first")]);
    let mut terminal = Terminal::start(&machine, &["--continue"]);
    terminal.shows("Did one.").press_after_a_pause("\x1bu").shows("Take back 1 turn?");
    turn(&machine, "two", [write("b", "second")]);
    terminal.press("\r").shows("another Crush has changed");
    assert!(machine.project.join("a").exists() && machine.project.join("b").exists());
}
