//! The values that the two halves of a scan share: its options, what it finds, and the changes that it reports.

use std::path::PathBuf;

use crush_domain::project::checkpoint::{FileId, PathChange, Retention};
use crush_walk::{Git, Walker};

use crate::entry::Entry;
use crate::file_stat::FileStat;

/// What a scan needs to know besides the tree.
pub(crate) struct ScanOptions<'a> {
    pub walker: Walker<'a>,
    /// Crush's own folders, which are not scanned.
    pub excluded_dirs: &'a [PathBuf],
    pub retention: Retention,
    /// A runner for git in the top folder of the checkout that holds the workspace, if there is one.
    pub git: Option<Git>,
    /// Whether any step is open. If none is, the changes are nobody's and only the tree is updated.
    pub is_recorded: bool,
}

/// What a scan found at one path.
pub(crate) struct Change {
    pub change: PathChange,
    pub before_id: Option<FileId>,
    pub after: Option<FileStat>,
}

/// An entry that has been replaced in the tree, and whose content has not been read yet.
pub(super) struct Finding {
    pub path: PathBuf,
    pub old: Option<Entry>,
    pub new: Option<(Entry, FileStat)>,
    /// Whether the disk has changed. This is false if only our knowledge of it has.
    pub is_change: bool,
}
