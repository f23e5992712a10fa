//! A repository's stash, and the merge or the like that is in progress in it.

use std::fs;
use std::path::Path;

use crush_domain::project::checkpoint::{Operation, StashEntry};
use crush_walk::Git;

/// `reftable` runs git in a repository that does not keep its references in files.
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

/// The entries, oldest first.
pub(super) fn stash(log: &Path, reftable: Option<&Git>) -> Vec<StashEntry> {
    if let Some(git) = reftable {
        let arguments = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "refs/stash", "--"];
        let listing = super::text(git, &arguments).unwrap_or_default();
        return listing.lines().rev().filter_map(|line| line.split_once(' ')).filter_map(entry).collect();
    }
    let mut entries = Vec::new();
    for line in read_text(log).unwrap_or_default().lines() {
        let (fields, message) = line.split_once('\t').unwrap_or((line, ""));
        entries.extend(entry((fields.split(' ').nth(1).unwrap_or_default(), message)));
    }
    entries
}

fn entry((commit, message): (&str, &str)) -> Option<StashEntry> {
    Some(StashEntry { commit: super::head::commit_in(commit.to_owned())?, message: message.to_owned() })
}

fn read_text(file: &Path) -> Option<String> {
    if !file.is_file() {
        return None;
    }
    Some(String::from_utf8_lossy(&fs::read(file).ok()?).into_owned())
}
