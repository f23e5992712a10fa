//! Handles steps that moved a repository's `HEAD`.
//!
//! Undo never writes to git. If it restored only the files after a pull or a checkout, the tree would hold the reverse
//! of other people's commits, ready to be committed. So it asks the user to move `HEAD` back first.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::{Node, Operation, PathChange, StashEntry, Step};
use crate::worktree;

/// Where `HEAD` is, with the rest of git's state that belongs with the files.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Head {
    /// The current branch, or `None` if `HEAD` is detached.
    pub branch: Option<String>,
    /// The current commit, or `None` before the first one.
    pub commit: Option<String>,
    pub operation: Option<Operation>,
    /// The entries of the stash, oldest first.
    pub stash: Vec<StashEntry>,
}

impl Head {
    pub(super) fn has_stashed(&self, entry: &StashEntry) -> bool {
        self.stash.iter().any(|own| own.commit == entry.commit)
    }

    /// Whether the states differ in a way that matters to undo. A new branch at the same commit does not.
    pub fn differs_from(&self, other: &Self) -> bool {
        self.commit != other.commit || self.operation != other.operation || self.stash != other.stash
    }
}

/// A change to a repository's [`Head`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HeadMove {
    /// The top folder of the checkout.
    pub repository: PathBuf,
    pub before: Head,
    pub after: Head,
    /// Whether `HEAD` was moved only by `git commit`, which changes no file.
    pub is_commit: bool,
}

impl HeadMove {
    pub fn changes_commit(&self) -> bool {
        self.before.commit != self.after.commit
    }

    pub(super) fn begun_operation(&self) -> Option<Operation> {
        self.after.operation.filter(|operation| self.before.operation != Some(*operation))
    }

    /// Whether git may have put the files of another commit in the tree.
    pub fn is_checkout(&self) -> bool {
        (self.changes_commit() && !self.is_commit) || self.begun_operation().is_some()
    }
}

/// Returns the start of a git command that acts on `repository` when it is run in `cwd`.
pub(super) fn git_command_for(repository: &Path, cwd: &Path) -> String {
    if cwd.starts_with(repository) && worktree::name_of(cwd) == worktree::name_of(repository) {
        return "git".to_owned();
    }
    format!("git -C {}", shell_quoted(&repository.strip_prefix(cwd).unwrap_or(repository).to_string_lossy()))
}

/// Returns the changes of these steps, except those that the user has already taken back with git, for example
/// with `git reset --hard`.
pub fn not_reverted_by_git<'a>(steps: &'a [Step], disk: &BTreeMap<PathBuf, Node>) -> Vec<&'a PathChange> {
    let mut reverted = HashSet::new();
    let mut remaining = Vec::new();
    for step in steps {
        let is_checkout = step.checkouts().next().is_some();
        for change in &step.changes {
            if is_checkout && disk.get(&change.path) == Some(&change.before) {
                reverted.insert(&change.path);
            }
            if !reverted.contains(&change.path) {
                remaining.push(change);
            }
        }
    }
    remaining
}

/// Returns a sentence for each repository or branch that keeps a commit which these steps made.
pub fn kept_commits(steps: &[Step], heads: &HashMap<PathBuf, Head>) -> Vec<String> {
    let mut first_and_last = BTreeMap::new();
    for moved in steps.iter().flat_map(|step| &step.head_moves).filter(|moved| moved.changes_commit()) {
        let (_, last) = first_and_last.entry(&moved.repository).or_insert((moved, moved));
        *last = moved;
    }
    let mut notes = Vec::new();
    for (repository, (first, last)) in first_and_last {
        let is_back = heads.get(repository).is_none_or(|now| now.commit == first.before.commit);
        if let Some(commit) = &last.after.commit
            && last.is_commit
            && !is_back
        {
            notes.push(format!(
                "The commit {} stays, so git shows the restored files as changed.",
                short_commit(commit)
            ));
        }
    }
    let mut other_branches = BTreeSet::new();
    for moved in steps.iter().flat_map(|step| &step.head_moves) {
        if let Some(branch) = &moved.after.branch
            && moved.is_commit
            && heads.get(&moved.repository).is_some_and(|now| now.branch != moved.after.branch)
        {
            other_branches.insert(branch);
        }
    }
    for branch in other_branches {
        notes.push(format!("Undo does not take back what was committed on the branch {branch}."));
    }
    notes
}

pub(super) fn short_commit(commit: &str) -> &str {
    crate::text::head(commit, 12)
}

pub(super) fn shell_quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
