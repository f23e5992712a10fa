//! `crush session diff` prints all that a session has changed, as a patch.

use crush_domain::failure::Failure;
use crush_domain::text::printable;
use crush_ports::protocol::{FileDiff, SessionChanges};
use crush_report::patch;
use crush_tui::Colors;
use serde_json::{Value, json};

use super::project::StoredProject;
use crate::args::OptionalSession;
use crate::output::{self, Status};

/// The most text that is loaded for all files together. Any further file is only named.
pub(super) const MAX_BYTES: usize = 256 << 20;

const GREEN: &str = "\x1b[32m";
const RED: &str = "\x1b[31m";
const BOLD: &str = "\x1b[1m";
const RESET: &str = "\x1b[0m";

pub(super) async fn main(project: &StoredProject, args: OptionalSession) -> Result<Status, Failure> {
    let stored = project.load(args.id.as_deref()).await?;
    // The patch of a worktree's session names files as they are named in that worktree.
    let timeline = match crush_git::folder_of_session(&stored.session.id, &project.cwd) {
        Some(worktree) if !project.cwd.starts_with(&worktree) => project.timeline(&worktree),
        _ => project.timeline(&project.cwd),
    };
    let SessionChanges { files, caveats } = timeline.changes(&stored.session.id, &stored.messages, MAX_BYTES).await?;
    if args.format.json {
        let entries: Value = files.iter().map(to_json).collect();
        return output::json(&json!({"files": entries, "notes": caveats})).await;
    }
    for caveat in &caveats {
        output::note(caveat);
    }
    if files.is_empty() && caveats.is_empty() {
        output::note("The session has changed no files.");
    }
    if output::is_terminal() {
        return output::page(&colored_patch(&files)).await;
    }
    output::verbatim(patch::of_files(&files).as_bytes()).await
}

fn to_json(file: &FileDiff) -> Value {
    json!({"path": file.path, "change": file.verb(), "diff": patch::of_file(file)})
}

/// The patch for a person to read. It is safe for a terminal, and in colour if the terminal has colours.
pub(super) fn colored_patch(files: &[FileDiff]) -> String {
    let has_colors = output::appearance(&std::env::vars_os().collect()).colors != Colors::None;
    let mut text = String::new();
    for line in printable(&patch::of_files(files)).lines() {
        match style_of(line) {
            Some(style) if has_colors => text += &format!("{style}{line}{RESET}\n"),
            _ => text += &format!("{line}\n"),
        }
    }
    text
}

fn style_of(line: &str) -> Option<&'static str> {
    match line.chars().next() {
        Some('+') => Some(GREEN),
        Some('-') => Some(RED),
        Some(' ') => None,
        _ => Some(BOLD),
    }
}
