//! How a project keeps its sessions out of the index.
//!
//! Other projects share the index but do not load this one's config. So a project that has turned recall off leaves a
//! marker file, which they look for.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crush_domain::settings::Settings;

const MARKER_FILE: &str = "no-recall";

/// Creates the project's markers if its settings turn recall off, and removes them otherwise. This function blocks.
pub fn update_recall_opt_out(settings: &Settings) -> io::Result<()> {
    let is_off = settings.recall.is_empty();
    for marker in marker_paths(&settings.data_dir) {
        let exists = marker.symlink_metadata().is_ok();
        if is_off && !exists {
            crush_files::create_private_dir(marker.parent().unwrap_or(&marker))?;
            File::create_new(marker)?;
        } else if !is_off && exists {
            fs::remove_file(marker)?;
        }
    }
    Ok(())
}

pub(super) fn has_opted_out(data_dir: &Path) -> bool {
    marker_paths(data_dir).iter().any(|marker| marker.exists())
}

fn marker_paths(data_dir: &Path) -> Vec<PathBuf> {
    let mut markers = vec![data_dir.join(MARKER_FILE)];
    // The database outlives `git clean` in the git directory, so there is a marker beside it too.
    if let Some(folder) = crush_files::folder_in_git(data_dir) {
        markers.push(folder.join(MARKER_FILE));
    }
    markers
}
