//! Tracks the folders in which the next command of a line may run.

use std::path::{Path, PathBuf};

/// The number of folders is limited because each `cd` can double it.
const MAX_DIRS: usize = 32;

/// Every folder that the next command may run in. A `cd` may fail or be skipped, so none is ever removed.
pub(super) struct WorkingDirs {
    dirs: Vec<PathBuf>,
    /// Whether the list may be incomplete, after a `cd` whose target cannot be told for certain.
    is_uncertain: bool,
}

impl WorkingDirs {
    pub(super) fn new(start: &Path) -> Self {
        Self { dirs: vec![start.to_owned()], is_uncertain: false }
    }

    pub(super) fn all(&self) -> &[PathBuf] {
        &self.dirs
    }

    pub(super) fn has_room(&self) -> bool {
        self.dirs.len() < MAX_DIRS
    }

    pub(super) fn is_uncertain(&self) -> bool {
        self.is_uncertain
    }

    pub(super) fn mark_uncertain(&mut self) {
        self.is_uncertain = true;
    }

    /// Adds all of the folders that a `cd` with a literal target can reach.
    pub(super) fn add_reached(&mut self, reached: impl Iterator<Item = PathBuf>) {
        self.dirs.extend(reached);
        self.dirs.sort();
        self.dirs.dedup();
    }

    /// Adds a folder that a `cd` is only likely to reach, if there is room for it.
    pub(super) fn add_guess(&mut self, dir: PathBuf) {
        if self.has_room() && !self.dirs.contains(&dir) {
            self.dirs.push(dir);
        }
    }
}
