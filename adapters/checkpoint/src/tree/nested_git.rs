//! Decides whether a scan copies the `.git` folder of a repository inside the workspace.

use std::path::Path;

use crate::disk::{self, MAX_SCANNED_BYTES};
use crate::file_stat::FileStat;

/// The limits for a nested repository's `.git` folder. A larger one is not copied.
const MAX_GIT_DIR_ENTRIES: usize = 2000;
const MAX_GIT_DIR_BYTES: u64 = MAX_SCANNED_BYTES;

/// Whether a nested repository's `.git` folder is small enough to copy.
pub(super) fn is_small_git_dir(git_dir: &Path) -> bool {
    let mut due = vec![git_dir.to_owned()];
    let mut entries = 0;
    let mut bytes = 0;
    while let Some(path) = due.pop() {
        let Some(stat) = FileStat::at(&path) else { continue };
        if stat.is_folder() {
            due.extend(disk::names(&path).into_iter().flatten().map(|name| path.join(name)));
        } else {
            bytes += stat.bytes;
        }
        entries += 1;
        if entries > MAX_GIT_DIR_ENTRIES || bytes > MAX_GIT_DIR_BYTES {
            return false;
        }
    }
    true
}
