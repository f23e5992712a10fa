//! The identity of a file, which stays the same when it is renamed and changes when it is replaced.

use std::fs::Metadata;
use std::path::Path;

/// Two paths with the same id are hard links to one file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FileId {
    pub device: u64,
    pub inode: u64,
}

impl FileId {
    /// Returns `None` if there is no file at `path`.
    pub(super) fn of(path: &Path) -> Option<Self> {
        Some(Self::from_metadata(path, &path.metadata().ok()?))
    }

    pub(super) fn from_metadata(path: &Path, metadata: &Metadata) -> Self {
        let ((device, inode), _link_count) = crush_files::inode(path, metadata);
        Self { device, inode }
    }
}

pub(super) fn is_same_file(first: &Path, second: &Path) -> bool {
    FileId::of(first).is_some_and(|id| FileId::of(second) == Some(id))
}

/// Tells whether the file at `path` has no other hard link.
pub(super) fn is_only_link(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    let (_id, link_count) = crush_files::inode(path, &metadata);
    link_count == 1
}
