//! Warns about steps that changed git's stash, or began or ended an operation such as a merge.
//!
//! The files are only half of such a change. Restoring them alone would lose popped work, or would leave a merge in
//! progress that the user's next commit records without any of its changes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::head::{git_command_for, shell_quoted, short_commit};
use super::{Head, Step};
use crate::text;

/// A git command that can stop halfway and be aborted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Merge,
    Rebase,
    Am,
    CherryPick,
    Revert,
}

impl Operation {
    const ALL: [Self; 5] = [Self::Merge, Self::Rebase, Self::Am, Self::CherryPick, Self::Revert];

    pub fn subcommand(self) -> &'static str {
        match self {
            Self::Merge => "merge",
            Self::Rebase => "rebase",
            Self::Am => "am",
            Self::CherryPick => "cherry-pick",
            Self::Revert => "revert",
        }
    }

    pub fn from_subcommand(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|operation| operation.subcommand() == name)
    }
}

/// One entry of `git stash list`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StashEntry {
    pub commit: String,
    pub message: String,
}

/// Returns a sentence for each repository whose files would go back to the middle of an operation that is no longer in
/// progress.
pub fn ended_operations(steps: &[Step], is_redo: bool, heads: &HashMap<PathBuf, Head>) -> Vec<String> {
    let mut wanted = BTreeMap::new();
    for moved in steps.iter().flat_map(|step| &step.head_moves) {
        if is_redo {
            wanted.insert(&moved.repository, moved.after.operation);
        } else {
            wanted.entry(&moved.repository).or_insert(moved.before.operation);
        }
    }
    let mut notes = Vec::new();
    for (repository, operation) in wanted {
        if let Some(operation) = operation
            && heads.get(repository).is_some_and(|now| now.operation != Some(operation))
        {
            let name = operation.subcommand();
            notes.push(format!("The files go back to the middle of a `git {name}` that is no longer in progress."));
        }
    }
    notes
}

/// Returns a sentence for each stash entry that existed before these steps and that one of them dropped.
pub fn dropped_stashes(steps: &[Step], heads: &HashMap<PathBuf, Head>, cwd: &Path) -> Vec<String> {
    let mut handled = HashSet::new();
    let mut sentences = Vec::new();
    for step in steps {
        for moved in &step.head_moves {
            let Some(now) = heads.get(&moved.repository) else { continue };
            for entry in &moved.before.stash {
                if moved.after.has_stashed(entry) || now.has_stashed(entry) || handled.contains(&entry.commit) {
                    continue;
                }
                handled.insert(&entry.commit);
                sentences.push(format!(
                    "`{}` dropped a stash entry. Run `{} stash store -m {} {}` to bring it back.",
                    step.summary,
                    git_command_for(&moved.repository, cwd),
                    shell_quoted(&text::one_line(&entry.message, 200)),
                    short_commit(&entry.commit),
                ));
            }
            // An entry that the steps made themselves holds nothing from before them.
            let made = moved.after.stash.iter().filter(|entry| !moved.before.has_stashed(entry));
            handled.extend(made.map(|entry| &entry.commit));
        }
    }
    sentences
}
