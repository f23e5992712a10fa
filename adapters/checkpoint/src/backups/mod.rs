//! Keeps plain copies of the files that an undo replaces, so that the user can get them back without Crush.

mod overwritten;
mod replaced;

use std::fs;
use std::path::{Component, Path, PathBuf};

pub(crate) use self::overwritten::Overwritten;
pub(crate) use self::replaced::{Batch, Replaced};

/// Clears the folder of a project whose checkpoints have all expired. Versions that may be the user's own stay.
pub(crate) fn remove_all_but_overwritten(project_folder: &Path) {
    for entry in project_folder.read_dir().into_iter().flatten().flatten() {
        if entry.file_name() != overwritten::FOLDER {
            let removed = fs::remove_dir_all(entry.path());
            if removed.is_err() {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
    let _ = fs::remove_dir(project_folder);
}

/// Returns the path under which a copy of `path` is kept within a backup folder.
fn relative_backup_path(path: &Path, workspace: &Path) -> PathBuf {
    let parts = path.strip_prefix(workspace).unwrap_or(path).components();
    parts.filter(|part| matches!(part, Component::Normal(_))).collect()
}
