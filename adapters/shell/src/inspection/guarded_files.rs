//! Finds the guarded files in a folder.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::permission::is_guarded;
use crush_domain::settings::Settings;

use super::{TOOL, repository};

/// Folders of other people's code, whose sample keys and certificates builds need, and our own records.
const SKIPPED_FOLDERS: [&str; 8] =
    [".crush", ".git", ".venv", "node_modules", "site-packages", "target", "vendor", "venv"];
/// The search goes level by level, so only the deepest files of a larger tree are missed.
const MAX_ENTRIES: usize = 200_000;

/// A guarded folder stands for all that is in it.
pub(super) async fn find(folders: Vec<PathBuf>, settings: Arc<Settings>) -> Vec<PathBuf> {
    tokio::task::spawn_blocking(move || search(folders.into(), &settings)).await.unwrap_or_default()
}

fn search(mut folders: VecDeque<PathBuf>, settings: &Settings) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut count = 0;
    while count < MAX_ENTRIES
        && let Some(folder) = folders.pop_front()
    {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            count += 1;
            let path = entry.path();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            // A Python environment is often called `.env`.
            if is_folder && (SKIPPED_FOLDERS.iter().any(|name| entry.file_name() == *name) || is_virtualenv(&path)) {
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

fn is_virtualenv(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists()
}

/// The project's guarded files that the sandbox hides. Tracked ones stay, since git would take them for changed and
/// holds a copy anyway.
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
    let Some(listed) = repository::git(&["ls-files", "-z"], root, settings).await else { return found };
    let mut tracked: Vec<_> = listed.text.split_terminator('\0').map(|path| root.join(path)).collect();
    tracked.sort();
    let holds_tracked = |path: &Path| {
        let next = tracked.get(tracked.partition_point(|other| other.as_path() < path));
        next.is_some_and(|next| next.starts_with(path))
    };
    let mut untracked = Vec::new();
    while let Some(path) = found.pop() {
        if !holds_tracked(&path) {
            untracked.push(path);
        } else if path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            found.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
    untracked
}
