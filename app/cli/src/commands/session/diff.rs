//! `crush session diff`, as a patch that `git apply` takes.

use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::text::printable;
use crush_engine::Timeline;
use crush_ports::protocol::{FileDiff, FileSide, SessionChanges};
use crush_tui::Colors;
use serde_json::json;
use similar::TextDiff;

use super::{Chosen, Project};
use crate::commands::output;
use crate::status::Status;
use crate::{console, worktree_sessions};

/// Of all the files' text. Past it, a file is only named.
pub(super) const MAX_BYTES: usize = 256 << 20;
/// After this a file's diff is still right, but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) async fn main(project: &Project, session: Chosen) -> Result<Status, Failure> {
    let stored = session.load(&*project.store).await?;
    // The patch of a worktree's session names files as they are named in that worktree.
    let worktree = worktree_sessions::folder_of(&stored.session.id, &project.cwd);
    let cwd = worktree.filter(|top| !project.cwd.starts_with(top)).unwrap_or_else(|| project.cwd.clone());
    let timeline = Timeline::new(project.store.clone(), project.checkpoints.clone(), cwd);
    let SessionChanges { files, caveats } = timeline.changes(&stored.session.id, &stored.messages, MAX_BYTES).await?;
    if session.format.json {
        let entry = |file: &FileDiff| json!({"path": file.path, "change": file.verb(), "diff": patch(file)});
        return output::json(&json!({"files": files.iter().map(entry).collect::<Vec<_>>(), "notes": caveats})).await;
    }
    caveats.iter().for_each(|caveat| console::note(caveat));
    if files.is_empty() && caveats.is_empty() {
        console::note("The session has changed no files.");
    }
    if output::is_terminal() {
        return output::page(&for_a_person(&files)).await;
    }
    output::verbatim(whole_patch(&files).as_bytes()).await
}

pub(super) fn for_a_person(files: &[FileDiff]) -> String {
    let is_plain = output::appearance(&std::env::vars_os().collect()).colors == Colors::None;
    let painted = |line: &str| match line.as_bytes() {
        _ if is_plain => format!("{line}\n"),
        [b'+', ..] => format!("\x1b[32m{line}\x1b[0m\n"),
        [b'-', ..] => format!("\x1b[31m{line}\x1b[0m\n"),
        [b' ', ..] => format!("{line}\n"),
        _ => format!("\x1b[1m{line}\x1b[0m\n"),
    };
    printable(&whole_patch(files)).lines().map(painted).collect()
}

/// As git writes a name, so that none can pass for a line of the patch.
fn quoted(side: &str, path: &str) -> String {
    let (name, is_odd) =
        (format!("{side}/{}", path.trim_start_matches('/')), |c: char| c.is_ascii_control() || c == '"' || c == '\\');
    let escaped = |c: char| if is_odd(c) { format!("\\{:03o}", u32::from(c)) } else { c.into() };
    if name.contains(is_odd) { format!("\"{}\"", name.chars().map(escaped).collect::<String>()) } else { name }
}

/// Git passes over what comes before the first header, and would refuse a binary file that has one.
fn whole_patch(files: &[FileDiff]) -> String {
    let (text, binary): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.texts().is_some());
    binary.into_iter().chain(text).map(patch).collect()
}

fn patch(file: &FileDiff) -> String {
    let kind = |side: &FileSide| side.mode >> 12;
    if let (Some(before), Some(after)) = (&file.before, &file.after)
        && kind(before) != kind(after)
        && file.texts().is_some()
    {
        return patch(&FileDiff { after: None, ..file.clone() }) + &patch(&FileDiff { before: None, ..file.clone() });
    }
    if [&file.before, &file.after].into_iter().flatten().all(|side| kind(side) == FileSide::FOLDER >> 12) {
        return String::new();
    }
    let (old, new) = (quoted("a", &file.path), quoted("b", &file.path));
    let modes = match [&file.before, &file.after].map(|side| side.as_ref().map(|side| side.mode)) {
        [None, Some(mode)] => format!("new file mode {mode:o}\n"),
        [Some(mode), None] => format!("deleted file mode {mode:o}\n"),
        [Some(before), Some(after)] if before != after => {
            format!("old mode {before:o}\nnew mode {after:o}\n")
        }
        _ => String::new(),
    };
    let header = format!("diff --git {old} {new}\n{modes}");
    let [old, new] =
        [(&file.before, &old), (&file.after, &new)].map(|(side, name)| if side.is_some() { name } else { "/dev/null" });
    match file.texts() {
        None => format!("Binary files {old} and {new} differ\n"),
        Some((before, after)) if before == after => header,
        Some((before, after)) => format!("{header}--- {old}\n+++ {new}\n{}", hunks(before, after)),
    }
}

fn hunks(before: &str, after: &str) -> String {
    // `similar` would also end a line at a lone CR.
    let [before, after] = [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let (diff, mut text) = (TextDiff::configure().timeout(PATIENCE).diff_slices(&before, &after), String::new());
    for hunk in diff.grouped_ops(3) {
        text += &format!("{}\n", similar::udiff::UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|op| diff.iter_changes(op)) {
            let ending = if change.value().ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            text.extend([&change.tag().to_string(), change.value(), ending]);
        }
    }
    text
}
