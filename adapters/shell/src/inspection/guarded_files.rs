//! Finds the guarded files in a folder: secrets, and files that a deny or ask rule covers.

use std::collections::VecDeque;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::permission::is_guarded;
use crush_domain::settings::Settings;

use super::program;

/// The tool whose rules decide what is guarded.
pub(super) const TOOL: &str = "bash";
/// These folders hold our own records, or other people's code, whose sample keys and certificates builds need.
const SKIPPED_FOLDERS: [&str; 8] =
    [".crush", ".git", ".venv", "node_modules", "site-packages", "target", "vendor", "venv"];
/// The search stops after this many entries. It goes level by level, so only the deepest files are then missed.
const MAX_ENTRIES: usize = 200_000;

/// Returns the guarded paths under `folders`. A guarded folder stands for all that is in it.
pub(super) async fn find(folders: Vec<PathBuf>, settings: Arc<Settings>) -> Vec<PathBuf> {
    tokio::task::spawn_blocking(move || search(folders.into(), &settings)).await.unwrap_or_default()
}

fn search(mut folders: VecDeque<PathBuf>, settings: &Settings) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut count = 0;
    while count < MAX_ENTRIES
        && let Some(folder) = folders.pop_front()
    {
        for entry in readable_entries(&folder) {
            count += 1;
            let path = entry.path();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_folder && is_skipped_folder(&path) {
                continue;
            }
            if is_guarded(TOOL, &path, settings.for_permissions()) {
                found.push(path);
            } else if is_folder {
                folders.push_back(path);
            }
        }
    }
    found
}

fn is_skipped_folder(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    // A Python environment is known by its content, since it is often called `.env` like a file of secrets.
    SKIPPED_FOLDERS.iter().any(|skipped| name == *skipped) || folder.join("pyvenv.cfg").exists()
}

/// Returns the entries of a folder, and ignores errors.
fn readable_entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// Returns the project's guarded files that the sandbox hides. Tracked ones are not hidden, since git would take them
/// for changed and holds a copy anyway.
pub(crate) async fn untracked_guarded_files(settings: &Arc<Settings>) -> Vec<PathBuf> {
    let root = settings.git_root.as_ref().unwrap_or(&settings.cwd);
    let mut found = find(vec![root.clone()], settings.clone()).await;
    for path in settings.rules.unreadable_paths(&settings.cwd) {
        if path.exists() && !found.iter().any(|known| path.starts_with(known)) {
            found.push(path);
        }
    }
    if found.is_empty() || settings.git_root.is_none() {
        return found;
    }
    let Some(listed) = program::git(&["ls-files", "-z"], root, settings).await else { return found };
    let mut tracked: Vec<_> = listed.text.split_terminator('\0').map(|path| root.join(path)).collect();
    tracked.sort();
    without_tracked(found, &tracked)
}

/// Leaves out the tracked files. A folder with tracked files in it is replaced by those of its entries that have none.
fn without_tracked(mut pending: Vec<PathBuf>, sorted_tracked: &[PathBuf]) -> Vec<PathBuf> {
    let mut untracked = Vec::new();
    while let Some(path) = pending.pop() {
        if !is_or_holds_tracked(&path, sorted_tracked) {
            untracked.push(path);
        } else if path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            pending.extend(readable_entries(&path).map(|entry| entry.path()));
        }
    }
    untracked
}

fn is_or_holds_tracked(path: &Path, sorted_tracked: &[PathBuf]) -> bool {
    // Everything under a path sorts directly after it.
    let index = sorted_tracked.partition_point(|tracked| tracked.as_path() < path);
    sorted_tracked.get(index).is_some_and(|tracked| tracked.starts_with(path))
}
