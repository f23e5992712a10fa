//! Recognises the files that a command moved.
//!
//! A scan sees a move as one path that is gone and another that is new. That is enough for a file with a saved copy.
//! For a file without one, an undo that removed the new path would destroy the only copy.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::{FileId, Node, PathChange};

const ARCHIVE_EXTENSIONS: [&str; 8] = ["7z", "bz2", "gz", "rar", "tar", "tgz", "xz", "zip"];

/// A change that a scan found, with what the file system says about where the file came from.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Observation {
    pub change: PathChange,
    pub before_id: Option<FileId>,
    pub after_id: Option<FileId>,
    /// Whether what is now at the path was made before the step began, and has no other name.
    pub is_older: bool,
}

impl Observation {
    /// Whether there is nothing to record. A folder that was replaced by another looks unchanged, but is recorded so
    /// that its move can be followed.
    pub fn is_empty(&self) -> bool {
        self.change.is_empty() && (self.before_id == self.after_id || !self.change.after.is_folder())
    }
}

/// Turns one step's observations into changes, with [`Node::Moved`] for whatever may be the only copy of something.
pub fn with_moves(observations: Vec<Observation>) -> Vec<PathChange> {
    let mut sources = HashMap::new();
    let mut known_contents = HashSet::new();
    for observation in &observations {
        if let Some(id) = observation.before_id {
            sources.insert(id, observation);
        }
        known_contents.extend(observation.change.before.content());
    }

    let mut moved_away = HashSet::new();
    let mut arrived = HashMap::new();
    let mut overwritten = HashSet::new();
    for observation in &observations {
        let PathChange { path, before, after, .. } = &observation.change;
        let Some(id) = observation.after_id else { continue };
        let source = sources.get(&id).map(|source| &source.change);
        let has_copy = after.content().is_some_and(|content| known_contents.contains(&content));
        match source {
            Some(source) if source.before == Node::NoCopy && source.path != *path => {
                moved_away.insert(id);
                arrived.insert(path.clone(), id);
            }
            None if observation.is_older && !has_copy => {
                // An old file at a new path was moved here from somewhere that the scan does not cover.
                if *before == Node::Absent {
                    arrived.insert(path.clone(), id);
                } else {
                    overwritten.insert(path.clone());
                }
            }
            _ => {}
        }
    }
    arrived.extend(possible_copies(&observations, &moved_away));

    let mut changes = Vec::new();
    for Observation { mut change, before_id, .. } in observations {
        if change.path.ancestors().skip(1).any(|above| arrived.contains_key(above)) {
            continue;
        }
        if let Some(id) = before_id
            && moved_away.contains(&id)
        {
            change.before = Node::Moved(id);
        }
        if let Some(id) = arrived.get(&change.path) {
            change.after = Node::Moved(*id);
        }
        change.is_doubtful |= overwritten.contains(&change.path);
        if !change.is_empty() {
            changes.push(change);
        }
    }
    changes
}

/// Returns the new files that may hold the content of a removed file that has no saved copy. `gzip` leaves such a file,
/// and so does `mv` between two disks.
fn possible_copies(observations: &[Observation], moved_away: &HashSet<FileId>) -> Vec<(PathBuf, FileId)> {
    let mut lost_names = HashSet::new();
    for Observation { change, before_id, .. } in observations {
        let is_moved = before_id.is_some_and(|id| moved_away.contains(&id));
        if change.before == Node::NoCopy && change.after == Node::Absent && !is_moved {
            lost_names.extend(change.path.file_prefix());
        }
    }
    if lost_names.is_empty() {
        return Vec::new();
    }
    let may_be_copy = |path: &Path| {
        let is_archive =
            path.extension().is_some_and(|extension| ARCHIVE_EXTENSIONS.iter().any(|known| extension == *known));
        is_archive || path.file_prefix().is_some_and(|name| lost_names.contains(name))
    };
    let mut copies = Vec::new();
    for Observation { change, after_id, .. } in observations {
        if let Some(id) = after_id
            && change.before == Node::Absent
            && may_be_copy(&change.path)
        {
            copies.push((change.path.clone(), *id));
        }
    }
    copies
}
