//! Writes changed files as a patch that `git apply` accepts.

use std::time::Duration;

use crush_ports::protocol::{FileDiff, FileSide};
use similar::TextDiff;
use similar::udiff::UnifiedHunkHeader;

/// After this long, a file's diff is still correct but may not be the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);
const CONTEXT_LINES: usize = 3;
/// A mode holds the file's type above this many bits of permissions.
const PERMISSION_BITS: u32 = 12;

/// The patch of all `files`.
///
/// The notes about binary files come first. Git skips what comes before the first header, and would refuse them later.
pub fn of_files(files: &[FileDiff]) -> String {
    let (text, binary): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.texts().is_some());
    binary.into_iter().chain(text).map(of_file).collect()
}

/// The patch of one file. It is empty for a folder, which git does not track.
pub fn of_file(file: &FileDiff) -> String {
    if let (Some(before), Some(after)) = (&file.before, &file.after)
        && file_type(before.mode) != file_type(after.mode)
        && file.texts().is_some()
    {
        // Git writes a change of type, such as from a file to a link, as a deletion and a creation.
        let deletion = of_file(&FileDiff { after: None, ..file.clone() });
        let creation = of_file(&FileDiff { before: None, ..file.clone() });
        return deletion + &creation;
    }
    if file.before.iter().chain(&file.after).all(|side| file_type(side.mode) == file_type(FileSide::FOLDER)) {
        return String::new();
    }
    let old_name = quoted_name("a", &file.path);
    let new_name = quoted_name("b", &file.path);
    let header = format!("diff --git {old_name} {new_name}\n{}", mode_lines(file));
    let old_label = if file.before.is_some() { old_name.as_str() } else { "/dev/null" };
    let new_label = if file.after.is_some() { new_name.as_str() } else { "/dev/null" };
    match file.texts() {
        None => format!("Binary files {old_label} and {new_label} differ\n"),
        Some((before, after)) if before == after => header,
        Some((before, after)) => format!("{header}--- {old_label}\n+++ {new_label}\n{}", hunks(before, after)),
    }
}

fn file_type(mode: u32) -> u32 {
    mode >> PERMISSION_BITS
}

fn mode_lines(file: &FileDiff) -> String {
    match (&file.before, &file.after) {
        (None, Some(after)) => format!("new file mode {:o}\n", after.mode),
        (Some(before), None) => format!("deleted file mode {:o}\n", before.mode),
        (Some(before), Some(after)) if before.mode != after.mode => {
            format!("old mode {:o}\nnew mode {:o}\n", before.mode, after.mode)
        }
        _ => String::new(),
    }
}

/// Writes a path as git does, so that no file name can pass for a line of the patch.
fn quoted_name(prefix: &str, path: &str) -> String {
    let name = format!("{prefix}/{}", path.trim_start_matches('/'));
    if !name.contains(needs_escape) {
        return name;
    }
    let mut escaped = String::new();
    for character in name.chars() {
        if needs_escape(character) {
            escaped += &format!("\\{:03o}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    format!("\"{escaped}\"")
}

fn needs_escape(character: char) -> bool {
    character.is_ascii_control() || character == '"' || character == '\\'
}

fn hunks(before: &str, after: &str) -> String {
    // The lines are split here because `similar` would also end one at a lone CR, which git does not.
    let old_lines: Vec<_> = before.split_inclusive('\n').collect();
    let new_lines: Vec<_> = after.split_inclusive('\n').collect();
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&old_lines, &new_lines);
    let mut text = String::new();
    for hunk in diff.grouped_ops(CONTEXT_LINES) {
        text += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            text += &change.tag().to_string();
            text += change.value();
            if !change.value().ends_with('\n') {
                text += "\n\\ No newline at end of file\n";
            }
        }
    }
    text
}
