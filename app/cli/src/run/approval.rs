//! Permission prompts without the TUI.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::sync::{Arc, Weak};
use std::time::Duration;

use crush_domain::text::{one_line, printable};
use crush_ports::protocol::{Decision, PermissionRequest, Preview};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{self, QueueSelector};
use similar::TextDiff;

use crate::console;

const DIFF_PATIENCE: Duration = Duration::from_millis(500);
const CHECK_EVERY: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };

/// Asks on the terminal. Without one, says which flag would have let the call through.
pub(super) async fn decide(request: PermissionRequest) -> Decision {
    let refusal = refusal(&request);
    let wanted = Arc::new(());
    let is_wanted = Arc::downgrade(&wanted);
    let asked = tokio::task::spawn_blocking(move || ask(&request, &terminal()?, is_wanted).ok()).await;
    asked.ok().flatten().unwrap_or_else(|| {
        console::note(&refusal);
        Decision::Unattended
    })
}

/// Gives up when the question is dropped, so that it does not take the answer to the next.
struct Keyboard<'a> {
    terminal: &'a File,
    is_wanted: Weak<()>,
}

impl Read for Keyboard<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let ready = poll(&mut [PollFd::new(self.terminal, PollFlags::IN)], Some(&CHECK_EVERY))?;
            if self.is_wanted.strong_count() == 0 {
                return Ok(0);
            }
            if ready > 0 {
                return self.terminal.read(buffer);
            }
        }
    }
}

/// The terminal is opened by name, since stdin may have been the prompt. A background job has none to ask on.
fn terminal() -> Option<File> {
    let is_attended = io::stdin().is_terminal() || io::stderr().is_terminal();
    let terminal = is_attended.then(|| File::options().read(true).write(true).open("/dev/tty"))?.ok()?;
    (termios::tcgetpgrp(&terminal).ok()? == rustix::process::getpgrp()).then_some(terminal)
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
        (true, false) => "not even --yolo permits it while a bash(…) deny rule is set".to_owned(),
    };
    format!("refused: {tool} {reason}: {subject}\nhint: {remedy}")
}

fn ask(request: &PermissionRequest, mut terminal: &File, is_wanted: Weak<()>) -> io::Result<Decision> {
    let has_rules = !request.rules.is_empty();
    let lasting =
        format!("  s  allow for this session   p  always allow in this project   ({})\n", request.rules.join(", "));
    let menu =
        format!("  a  allow once\n{}  d  deny   m  deny with a message\n", if has_rules { &lasting } else { "" });
    let question = format!("\n{} {}:\n{}\n{menu}", request.tool, request.reason, describe(&request.preview));
    // What was typed before the question appeared must not answer it.
    termios::tcflush(terminal, QueueSelector::IFlush)?;
    terminal.write_all(printable(&question).as_bytes())?;

    let mut lines = BufReader::new(Keyboard { terminal, is_wanted }).lines();
    let mut read = |prompt: &str| {
        terminal.write_all(prompt.as_bytes())?;
        lines.next().transpose()
    };
    loop {
        return Ok(match read("Your answer: ")?.map(|line| line.trim().to_lowercase()).as_deref() {
            Some("a" | "y" | "yes") => Decision::AllowOnce,
            Some("s") if has_rules => Decision::AllowForSession,
            Some("p") if has_rules => Decision::AllowAlways,
            Some("d" | "n" | "no") | None => Decision::Deny,
            Some("m") => {
                let message = read("Message for the model: ")?.filter(|message| !message.trim().is_empty());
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
