//! Permission prompts without the TUI.

use std::io::{self, Write};
use std::time::Duration;

use crush_domain::permission;
use crush_domain::permission::sandbox;
use crush_domain::text::{one_line, printable};
use crush_ports::protocol::{Decision, PermissionRequest, Preview};
use similar::TextDiff;

use super::keyboard::{self, Keyboard};
use crate::console;

const DIFF_PATIENCE: Duration = Duration::from_millis(500);

/// Asks on the terminal. Without one, says which flag would have let the call through.
pub(super) async fn decide(request: PermissionRequest) -> Decision {
    let refusal = refusal(&request);
    keyboard::converse(move |keyboard| ask(&request, keyboard)).await.unwrap_or_else(|| {
        console::note(&refusal);
        Decision::Unattended
    })
}

fn refusal(request: &PermissionRequest) -> String {
    let PermissionRequest { tool, reason, preview, rules, yolo_would_allow, .. } = request;
    let subject = match preview {
        Preview::Read { path } | Preview::Change { path, .. } => path.display().to_string(),
        Preview::Changes { files } => {
            one_line(&files.iter().map(|it| format!("{} ", it.path.display())).collect::<String>(), 200)
        }
        Preview::Command { command: text, .. } | Preview::Request { subject: text, .. } => one_line(text, 200),
    };
    let allow: Vec<_> = rules.iter().map(|rule| format!("--allow '{}'", rule.replace('\'', r"'\''"))).collect();
    let remedy = match (allow.is_empty(), yolo_would_allow) {
        (false, _) => format!("permit it with {}, or with --yolo", allow.join(" ")),
        (true, true) => "permit it with --yolo".to_owned(),
        (true, false) if reason == sandbox::LEAVING => {
            "nothing leaves it unasked; see `option sandbox-write` and `option sandbox-network`".to_owned()
        }
        (true, false) if reason == permission::UNCHECKED => {
            "not even --yolo permits a line that might hide what a deny rule covers".to_owned()
        }
        (true, false) => "not even --yolo skips this prompt; run on a terminal to answer it".to_owned(),
    };
    format!("refused: {tool} {reason}: {subject}\nhint: {remedy}")
}

fn ask(request: &PermissionRequest, keyboard: &mut Keyboard) -> io::Result<Decision> {
    let has_rules = !request.rules.is_empty();
    let lasting =
        format!("  s  allow for this session   p  always allow in this project   ({})\n", request.rules.join(", "));
    let menu =
        format!("  a  allow once\n{}  d  deny   m  deny with a message\n", if has_rules { &lasting } else { "" });
    let question = format!("\n{} {}:\n{}\n{menu}", request.tool, request.reason, describe(&request.preview));
    keyboard.screen().write_all(printable(&question).as_bytes())?;
    loop {
        return Ok(match keyboard.choice()?.as_deref() {
            Some("a" | "y" | "yes") => Decision::AllowOnce,
            Some("s") if has_rules => Decision::AllowForSession,
            Some("p") if has_rules => Decision::AllowAlways,
            Some("d" | "n" | "no") | None => Decision::Deny,
            Some("m") => {
                let message = keyboard.answer("Message for the model: ")?.filter(|message| !message.trim().is_empty());
                message.map_or(Decision::Deny, |message| Decision::DenyWith { message })
            }
            Some(_) => continue,
        });
    }
}

fn describe(preview: &Preview) -> String {
    match preview {
        Preview::Read { path } => format!("{}\n", path.display()),
        Preview::Command { command, dir, .. } => format!("$ {command}\nin {}\n", dir.display()),
        Preview::Request { subject, detail } => format!("{subject}\n{detail}\n"),
        Preview::Change { path, before, after } => diff(path, before.as_deref().unwrap_or_default(), after),
        Preview::Changes { files } => files.iter().map(|it| diff(&it.path, &it.before, &it.after)).collect(),
    }
}

fn diff(path: &std::path::Path, before: &str, after: &str) -> String {
    let diff = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(before, after);
    format!("{}\n{}", path.display(), diff.unified_diff())
}
