//! Asks on the terminal whether a tool call may run, or explains how to allow it where there is no terminal.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use crush_domain::permission;
use crush_domain::permission::sandbox;
use crush_domain::text::printable;
use crush_ports::protocol::{Decision, PermissionRequest, Preview};
use similar::TextDiff;

use crate::console;
use crate::keyboard::{self, Keyboard};

/// After this long, a diff is still correct but may not be the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

/// Asks the user. If there is no terminal, it refuses the call and prints which flag would have allowed it.
pub(crate) async fn decide(request: PermissionRequest) -> Decision {
    let refusal = refusal_note(&request);
    match keyboard::prompt_user(move |keyboard| ask(&request, keyboard)).await {
        Some(decision) => decision,
        None => {
            console::note(&refusal);
            Decision::Unattended
        }
    }
}

fn refusal_note(request: &PermissionRequest) -> String {
    let subject = request.subject();
    format!("refused: {} {}: {subject}\nhint: {}", request.tool, request.reason, how_to_allow(request))
}

fn how_to_allow(request: &PermissionRequest) -> String {
    if !request.rules.is_empty() {
        let flags: Vec<_> =
            request.rules.iter().map(|rule| format!("--allow '{}'", rule.replace('\'', r"'\''"))).collect();
        return format!("permit it with {}, or with --yolo", flags.join(" "));
    }
    let advice = if request.yolo_would_allow {
        "permit it with --yolo"
    } else if request.reason == sandbox::LEAVING {
        "nothing leaves it unasked; see `option sandbox-write` and `option sandbox-network`"
    } else if request.reason == permission::UNCHECKED {
        "not even --yolo permits a line that might hide what a deny rule covers"
    } else {
        "not even --yolo skips this prompt; run on a terminal to answer it"
    };
    advice.to_owned()
}

/// Shows the request, and reads lines until one is a choice of the menu.
fn ask(request: &PermissionRequest, keyboard: &mut Keyboard) -> io::Result<Decision> {
    let preview = describe(&request.preview);
    let question = format!("\n{} {}:\n{preview}\n{}", request.tool, request.reason, menu(&request.rules));
    keyboard.screen().write_all(printable(&question).as_bytes())?;
    let has_rules = !request.rules.is_empty();
    loop {
        match keyboard.read_choice()?.as_deref() {
            Some("a" | "y" | "yes") => return Ok(Decision::AllowOnce),
            Some("s") if has_rules => return Ok(Decision::AllowForSession),
            Some("p") if has_rules => return Ok(Decision::AllowAlways),
            Some("d" | "n" | "no") | None => return Ok(Decision::Deny),
            Some("m") => return deny_with_message(keyboard),
            Some(_) => {}
        }
    }
}

/// Lists the choices. A call can be allowed for longer than once only if there are rules that cover it.
fn menu(rules: &[String]) -> String {
    let mut menu = "  a  allow once\n".to_owned();
    if !rules.is_empty() {
        menu += &format!("  s  allow for this session   p  always allow in this project   ({})\n", rules.join(", "));
    }
    menu + "  d  deny   m  deny with a message\n"
}

fn deny_with_message(keyboard: &mut Keyboard) -> io::Result<Decision> {
    match keyboard.read_line("Message for the model: ")? {
        Some(message) if !message.trim().is_empty() => Ok(Decision::DenyWith { message }),
        _ => Ok(Decision::Deny),
    }
}

fn describe(preview: &Preview) -> String {
    match preview {
        Preview::Read { path } => format!("{}\n", path.display()),
        Preview::Command { command, dir, .. } => format!("$ {command}\nin {}\n", dir.display()),
        Preview::Request { subject, detail } => format!("{subject}\n{detail}\n"),
        Preview::Change { path, before, after } => diff(path, before.as_deref().unwrap_or_default(), after),
        Preview::Changes { files } => files.iter().map(|file| diff(&file.path, &file.before, &file.after)).collect(),
    }
}

fn diff(path: &Path, before: &str, after: &str) -> String {
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(before, after);
    format!("{}\n{}", path.display(), diff.unified_diff())
}
