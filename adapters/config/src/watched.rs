//! Notices that a config file has changed since it was loaded.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Each path at which a config file was looked for, with what was there at the time.
#[derive(Default)]
pub(crate) struct WatchedFiles(Vec<(PathBuf, Option<FileStamp>)>);

impl WatchedFiles {
    /// Starts to watch a path. Call this before the file is read, so that a change in between is noticed later.
    pub(crate) fn add(&mut self, path: &Path) {
        self.0.push((path.to_owned(), FileStamp::of(path)));
    }

    /// Whether a watched file has been changed, created or removed.
    pub(crate) fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, seen)| FileStamp::of(path) != *seen)
    }
}

/// The facts that show a change to a file without reading it.
#[derive(PartialEq, Eq)]
struct FileStamp {
    modified: SystemTime,
    length: u64,
}

impl FileStamp {
    /// The stamp of the file at `path`, or `None` if there is no file.
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self { modified: metadata.modified().ok()?, length: metadata.len() })
    }
}
