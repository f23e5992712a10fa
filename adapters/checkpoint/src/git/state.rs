//! Reads a repository's stash, and the operation, such as a merge or a rebase, that is in progress in it.

use std::fs;
use std::path::Path;

use crush_domain::project::checkpoint::{Operation, StashEntry};
use crush_walk::Git;

/// Returns the operation in progress. `reftable` is given for a repository that does not keep its references in files,
/// where git has to be asked.
pub(super) fn operation(git_dir: &Path, reftable: Option<&Git>) -> Option<Operation> {
    let has_file = |name: &str| git_dir.join(name).exists();
    let has_reference = |name: &str| match reftable {
        Some(git) => super::output(git, &["rev-parse", "--quiet", "--verify", name]).is_some(),
        None => has_file(name),
    };
    // A rebase comes first, since it can stop in the middle of a merge or a cherry-pick.
    if has_file("rebase-apply/applying") {
        Some(Operation::Am)
    } else if has_file("rebase-merge") || has_file("rebase-apply") {
        Some(Operation::Rebase)
    } else if has_file("MERGE_HEAD") {
        Some(Operation::Merge)
    } else if has_reference("CHERRY_PICK_HEAD") {
        Some(Operation::CherryPick)
    } else if has_reference("REVERT_HEAD") {
        Some(Operation::Revert)
    } else {
        // Between two commits of a series, only the list of those that remain is there.
        let remaining = read_text(&git_dir.join("sequencer/todo"))?;
        Some(if remaining.starts_with("revert") { Operation::Revert } else { Operation::CherryPick })
    }
}

/// Returns the stash's entries, oldest first.
pub(super) fn stash(log: &Path, reftable: Option<&Git>) -> Vec<StashEntry> {
    if let Some(git) = reftable {
        let arguments = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "refs/stash", "--"];
        let listing = super::text(git, &arguments).unwrap_or_default();
        let lines = listing.lines().rev().filter_map(|line| line.split_once(' '));
        return lines.filter_map(|(commit, message)| stash_entry(commit, message)).collect();
    }
    read_text(log).unwrap_or_default().lines().filter_map(parse_reflog_line).collect()
}

/// Parses a line of the form `<old id> <new id> <author and time>\t<message>`.
fn parse_reflog_line(line: &str) -> Option<StashEntry> {
    let (fields, message) = line.split_once('\t').unwrap_or((line, ""));
    stash_entry(fields.split(' ').nth(1)?, message)
}

fn stash_entry(commit: &str, message: &str) -> Option<StashEntry> {
    Some(StashEntry { commit: super::head::as_commit_id(commit.to_owned())?, message: message.to_owned() })
}

fn read_text(file: &Path) -> Option<String> {
    if !file.is_file() {
        return None;
    }
    Some(String::from_utf8_lossy(&fs::read(file).ok()?).into_owned())
}
