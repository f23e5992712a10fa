//! Steps that moved a repository's `HEAD`.
//!
//! Undo never writes to git. If it restored only the files after a pull or a checkout, the tree would hold the
//! reverse of other people's commits, ready to be committed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::{Alteration, Node, Step};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Head {
    /// `None` if `HEAD` is detached.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub commit: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HeadMove {
    /// The top folder of the checkout.
    pub repository: PathBuf,
    pub before: Head,
    pub after: Head,
    /// Whether only `git commit` moved it, which changes no file.
    pub is_commit: bool,
}

impl Step {
    /// The moves of `HEAD` by which this step may have changed files.
    pub fn checkouts(&self) -> impl Iterator<Item = &HeadMove> {
        let has_changes_in = |repository: &Path| self.alterations.iter().any(|it| it.path.starts_with(repository));
        self.head_moves.iter().filter(move |moved| !moved.is_commit && has_changes_in(&moved.repository))
    }
}

/// One sentence for each repository whose `HEAD` must be moved before these steps can be undone or redone.
pub fn head_blockers(steps: &[Step], is_redo: bool, heads: &HashMap<PathBuf, Head>, cwd: &Path) -> Vec<String> {
    let mut needed = BTreeMap::new();
    for step in steps {
        for moved in step.checkouts() {
            if is_redo {
                needed.insert(&moved.repository, (step, &moved.after));
            } else {
                needed.entry(&moved.repository).or_insert((step, &moved.before));
            }
        }
    }
    if is_redo {
        // Commits that followed the checkout are part of the state that redo returns to.
        for moved in steps.iter().flat_map(|step| &step.head_moves) {
            if let Some((_, head)) = needed.get_mut(&moved.repository) {
                *head = &moved.after;
            }
        }
    }
    let mut blockers = Vec::new();
    for (repository, (step, head)) in needed {
        let Some(now) = heads.get(repository) else { continue };
        let Some(commit) = &head.commit else { continue };
        if now.commit == head.commit {
            continue;
        }
        let action = match &head.branch {
            None => format!("checkout {}", short(commit)),
            Some(_) if now.branch == head.branch => format!("reset --keep {}", short(commit)),
            Some(branch) => format!("checkout {}", quoted(branch)),
        };
        let git = if cwd.starts_with(repository) {
            "git".to_owned()
        } else {
            format!("git -C {}", quoted(&repository.strip_prefix(cwd).unwrap_or(repository).to_string_lossy()))
        };
        blockers.push(format!("`{}` changed files by moving git's HEAD. Run `{git} {action}` first.", step.summary));
    }
    blockers
}

/// The alterations of these steps, less those that the user has taken back with git, as a blocker told them to.
pub fn not_reverted_by_git<'a>(steps: &'a [Step], disk: &BTreeMap<PathBuf, Node>) -> Vec<&'a Alteration> {
    let mut reverted = HashSet::new();
    let mut remaining = Vec::new();
    for step in steps {
        let is_checkout = step.checkouts().next().is_some();
        for it in &step.alterations {
            if is_checkout && disk.get(&it.path) == Some(&it.before) {
                reverted.insert(&it.path);
            }
            if !reverted.contains(&it.path) {
                remaining.push(it);
            }
        }
    }
    remaining
}

/// One sentence for each repository in which a commit of these steps is still checked out.
pub fn kept_commits(steps: &[Step], heads: &HashMap<PathBuf, Head>) -> Vec<String> {
    let mut first_and_last = BTreeMap::new();
    for moved in steps.iter().flat_map(|step| &step.head_moves) {
        first_and_last.entry(&moved.repository).or_insert((moved, moved)).1 = moved;
    }
    let mut notes = Vec::new();
    for (repository, (first, last)) in first_and_last {
        let is_back = heads.get(repository).is_none_or(|now| now.commit == first.before.commit);
        if let Some(commit) = &last.after.commit
            && last.is_commit
            && !is_back
        {
            notes.push(format!("The commit {} stays, so git shows the restored files as changed.", short(commit)));
        }
    }
    notes
}

fn short(commit: &str) -> &str {
    crate::text::head(commit, 12)
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
