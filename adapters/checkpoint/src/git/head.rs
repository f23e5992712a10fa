//! Reads where a repository's `HEAD` is, and how it got there.

use std::fs;
use std::path::Path;

use crush_domain::project::checkpoint::Head;
use crush_domain::settings::Settings;
use crush_files::Checkout;

/// Returns the state of `repository`, or `None` if it is not the top of a checkout. This runs around every command, so
/// it reads git's files directly where their format is simple.
pub(crate) fn read(repository: &Path, settings: &Settings) -> Option<Head> {
    let checkout = Checkout::containing(repository).filter(|checkout| checkout.top == repository)?;
    let git_dir = &checkout.git_dir;
    let common_dir = checkout.common_dir();
    let git = super::in_folder(repository, settings);
    let ask_for_commit = || super::text(&git, &["rev-parse", "--quiet", "--verify", "HEAD"]);
    let reftable = common_dir.join("reftable").exists().then_some(&git);
    let operation = super::state::operation(git_dir, reftable);
    let stash = super::state::stash(&checkout.stash_log(), reftable);
    if reftable.is_some() {
        let branch = super::text(&git, &["symbolic-ref", "--quiet", "--short", "HEAD"]);
        return Some(Head { branch, commit: ask_for_commit(), operation, stash });
    }
    let head = read_line(&git_dir.join("HEAD"))?;
    let Some(reference) = head.strip_prefix("ref: ") else {
        return Some(Head { branch: None, commit: as_commit_id(head), operation, stash });
    };
    let commit = match read_line(&common_dir.join(reference)) {
        Some(line) => as_commit_id(line),
        None if common_dir.join("packed-refs").exists() => ask_for_commit(),
        None => None,
    };
    Some(Head { branch: Some(reference.trim_start_matches("refs/heads/").to_owned()), commit, operation, stash })
}

fn read_line(file: &Path) -> Option<String> {
    if !file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() < 4096) {
        return None;
    }
    Some(fs::read_to_string(file).ok()?.trim().to_owned())
}

/// Returns the line if it is a commit id.
pub(super) fn as_commit_id(line: String) -> Option<String> {
    (line.len() >= 40 && line.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(line)
}

/// Whether the reflog shows that nothing but `git commit` has moved `HEAD` since it was at `before`.
pub(crate) fn has_only_committed(repository: &Path, before: &Head, settings: &Settings) -> bool {
    let Some(start) = &before.commit else { return true };
    let arguments = ["log", "--walk-reflogs", "--no-show-signature", "-n", "1000", "--format=%H %gs", "HEAD", "--"];
    let log = super::text(&super::in_folder(repository, settings), &arguments).unwrap_or_default();
    let entries: Vec<_> = log.lines().map(|line| line.split_once(' ').unwrap_or((line, ""))).collect();
    for pair in entries.windows(2) {
        let (commit, action) = pair[0];
        let (previous, _) = pair[1];
        let ends_own_merge = action.starts_with("commit (merge)") && before.operation.is_none();
        if commit != previous && (!action.starts_with("commit") || ends_own_merge) {
            return false;
        }
        if previous == start {
            return true;
        }
    }
    false
}
