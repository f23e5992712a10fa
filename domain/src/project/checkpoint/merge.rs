//! Decides which files undo and redo merge three ways, so that somebody else's changes to other lines stay.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::{ContentId, Node, PathChange};

/// The patches to apply, in order, to a file that has been changed since they were recorded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Merge {
    pub path: PathBuf,
    /// What the file holds now.
    pub current: ContentId,
    pub patches: Vec<Patch>,
}

/// The difference between two contents.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Patch {
    pub from: ContentId,
    pub to: ContentId,
}

/// Returns the merges that the changes in `wanted` need. `made` holds the recorded changes that were combined into
/// `wanted`, oldest first.
pub fn needed_merges(
    wanted: &[PathChange],
    made: &[&PathChange],
    is_redo: bool,
    disk: &BTreeMap<PathBuf, Node>,
) -> Vec<Merge> {
    let mut by_path: HashMap<&Path, Vec<&PathChange>> = HashMap::new();
    for change in made {
        by_path.entry(&change.path).or_default().push(change);
    }
    let mut merges = Vec::new();
    for change in wanted {
        let Some(&now @ Node::File { content: current, .. }) = disk.get(&change.path) else { continue };
        let is_untouched = now == change.before && !change.is_doubtful;
        if is_untouched || now == change.after {
            continue;
        }
        if let Some(patches) = by_path.get(change.path.as_path()).and_then(|history| patches(history, is_redo)) {
            merges.push(Merge { path: change.path.clone(), current, patches });
        }
    }
    merges
}

/// Turns the history of one path into patches. Returns `None` if the path was not a file throughout, or if undo cannot
/// tell whose work a change is.
fn patches(history: &[&PathChange], is_redo: bool) -> Option<Vec<Patch>> {
    let mut patches: Vec<Patch> = Vec::new();
    for change in history {
        let (Node::File { content: from, .. }, Node::File { content: to, .. }) = (change.before, change.after) else {
            return None;
        };
        if !is_redo && (change.is_doubtful || change.is_shared) {
            return None;
        }
        match patches.last_mut() {
            Some(last) if last.to == from => last.to = to,
            _ => patches.push(Patch { from, to }),
        }
    }
    if is_redo {
        return Some(patches);
    }
    Some(patches.into_iter().rev().map(|patch| Patch { from: patch.to, to: patch.from }).collect())
}

/// Rewrites each change whose path is in `merged`, so that it leads from the file on disk to the merged content.
pub fn apply_merges(wanted: &mut [PathChange], merged: &BTreeMap<PathBuf, ContentId>, disk: &BTreeMap<PathBuf, Node>) {
    for change in wanted {
        let Some(&content) = merged.get(&change.path) else { continue };
        let Some(&now @ Node::File { mode: current_mode, .. }) = disk.get(&change.path) else { continue };
        let mode = match (change.before, change.after) {
            (Node::File { mode: from, .. }, Node::File { mode: to, .. }) if from == current_mode => to,
            _ => current_mode,
        };
        change.before = now;
        change.after = Node::File { mode, content };
        change.is_doubtful = false;
    }
}
