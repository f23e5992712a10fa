//! Tests of how the TUI works with the desktop: files, the clipboard, the user's editor, drafts, notifications and
//! themes.

use rustix::process::Signal;
use serde_json::json;

use super::signal;
use crate::kit::{Machine, Reply, Terminal, eventually};

const CTRL_C: &str = "\x03";
const CTRL_F: &str = "\x06";
const CTRL_O: &str = "\x0f";
const CTRL_V: &str = "\x16";
const FOCUS_LOST: &str = "\x1b[O";
/// A GIF image of one black pixel.
const GIF: &[u8] = b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

#[test]
fn a_mentioned_file_goes_to_the_model_and_counts_as_read() {
    let edit = Reply::call("edit", json!({"file_path": "src/cart.rs", "old_string": "price", "new_string": "sum"}));
    let machine = Machine::new(vec![edit, Reply::text("Renamed.")]);
    machine.write("src/cart.rs", "let price;\n");
    machine.write("cart.log", "");
    machine.write(".gitignore", "*.log\n");
    let mut terminal = Terminal::start(&machine, &["--accept-edits"]);
    terminal.shows("one").press("mend @cart").shows("src/cart.rs");
    assert!(!terminal.text().contains("cart.log"));
    terminal.press("\t").shows("cart.rs ×").press("\r").shows("Renamed.");
    assert!(machine.model.requests()[0].body.to_string().contains("let price;"));
    assert_eq!(machine.read("src/cart.rs"), "let sum;\n");
}

#[test]
fn images_are_picked_dropped_and_pasted() {
    let mut machine = Machine::new(vec![Reply::text("Three dots.")]);
    machine.install("pngpaste", "cat ../dropped*.gif");
    machine.write("picked.gif", GIF);
    machine.write("../dropped dot.gif", GIF);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("one").press(CTRL_F).shows("picked.gif").press("\r").shows("picked.gif ×");
    terminal.paste(r"../dropped\ dot.gif").shows("dropped dot.gif ×").press(CTRL_V).shows("paste_1");
    terminal.send("what are these?").shows("Three dots.");
    assert_eq!(machine.last_sent().matches("data:image/").count(), 3);
}

#[test]
fn an_answer_is_copied_to_both_clipboards() {
    let mut machine = Machine::new(vec![Reply::text("**Hi** there")]);
    machine.install("pbcopy", "cat > copied");
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("greet me").shows("Hi there").shows("What next?").press("\t").shows("copy").press("c");
    terminal.is_sent("\x1b]52;c;KipIaSoqIHRoZXJl").shows("Copied");
    assert_eq!(machine.read("copied"), "**Hi** there");
}

#[test]
fn the_users_editor_gets_the_terminal_and_the_draft() {
    let mut machine = Machine::new(vec![Reply::text("Done.")]);
    machine.install("ask", r#"echo "editing $(cat "$1")"; read -r more; echo " $more" >> "$1""#);
    machine.env.push(("EDITOR", "ask".into()));
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("one").press("begin").shows("begin").press(CTRL_O).shows("editing begin");
    assert!(!terminal.is_taken_over());
    terminal.press("and end\r").shows("❯ begin and end").press(CTRL_O).shows("editing begin and end");
    terminal.press(CTRL_C).shows("the draft is unchanged").press("\r").shows("Done.");
}

#[test]
fn a_draft_survives_being_killed() {
    let machine = Machine::new(Vec::new());
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("one").press("half a thought").shows("half a thought");
    let mut search = std::process::Command::new("grep");
    // Hidden files are skipped, since a draft has a hidden name while it is being written.
    search.args(["-rq", "--exclude=.*", "half a thought"]).args([&machine.home, &machine.project]);
    assert!(eventually(|| search.status().unwrap().success()));
    signal(terminal.pid(), Signal::KILL);
    terminal.is_gone();
    Terminal::start(&machine, &[]).shows("❯ half a thought");
}

#[test]
fn the_user_is_notified_when_the_terminal_has_lost_focus() {
    let mut machine = Machine::new(vec![Reply::text("Done.").held()]);
    machine.install("notify-send", r#"echo "$@" > notified"#);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("go").press(FOCUS_LOST).press("x").shows("❯ x");
    machine.model.release();
    assert!(eventually(|| machine.read("notified").contains("Crush has finished")));
}

#[test]
fn a_theme_file_as_an_editor_saved_it_colours_the_screen() {
    let mut machine = Machine::new(Vec::new());
    machine.env.push(("COLORTERM", "truecolor".into()));
    machine.write("../home/.config/crush/themes/Sea.JSON", "\u{feff}{\r\n\r\n  \"Background\": \"#012345\"\r\n}\r\n");
    machine.configure(json!({"options": {"tui": {"theme": "sea"}}}));
    Terminal::start(&machine, &[]).is_sent("48;2;1;35;69");
}
