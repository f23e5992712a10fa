//! Keeps the saved output of all projects within its limits of age and size.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// The name of every saved file ends in this. No other file is ever removed.
pub(super) const SUFFIX: &str = ".log";
const MAX_AGE: Duration = Duration::from_hours(30 * 24);
const MAX_TOTAL_BYTES: u64 = 1 << 30;
/// An empty folder that is younger than this may be about to get a file.
const MIN_EMPTY_AGE: Duration = Duration::from_hours(1);

struct SavedFile {
    path: PathBuf,
    bytes: u64,
    modified: SystemTime,
}

/// Removes the files that are too old, and the oldest of the rest until they fit. What cannot be removed now is tried
/// again when the next file is saved.
pub(super) fn remove_old_files(root: &Path) {
    let mut files = Vec::new();
    for project in subfolders(root) {
        for session in subfolders(&project) {
            files.extend(saved_files(&session));
            remove_if_abandoned(&session);
        }
        remove_if_abandoned(&project);
    }
    files.sort_by_key(|file| Reverse(file.modified));
    let mut total_bytes = 0;
    for file in files {
        total_bytes += file.bytes;
        if total_bytes > MAX_TOTAL_BYTES || is_older_than(file.modified, MAX_AGE) {
            let _ = fs::remove_file(file.path);
        }
    }
}

/// The folders in `folder`, without links to folders.
pub(super) fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    let folders = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.map(|entry| entry.path()).collect()
}

fn saved_files(folder: &Path) -> Vec<SavedFile> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    let mut files = Vec::new();
    for entry in entries.flatten() {
        if entry.file_name().as_encoded_bytes().ends_with(SUFFIX.as_bytes())
            && let Ok(metadata) = entry.metadata()
            && let Ok(modified) = metadata.modified()
        {
            files.push(SavedFile { path: entry.path(), bytes: metadata.len(), modified });
        }
    }
    files
}

fn remove_if_abandoned(folder: &Path) {
    let Ok(modified) = folder.metadata().and_then(|metadata| metadata.modified()) else { return };
    if is_older_than(modified, MIN_EMPTY_AGE) {
        // This fails unless the folder is empty.
        let _ = fs::remove_dir(folder);
    }
}

fn is_older_than(modified: SystemTime, age: Duration) -> bool {
    modified.elapsed().is_ok_and(|elapsed| elapsed > age)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_files_go_and_then_the_oldest_until_the_rest_fit() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("project/session");
        fs::create_dir_all(&folder).unwrap();
        let create = |name: &str, bytes, days: u64| {
            let file = fs::File::create(folder.join(name)).unwrap();
            file.set_len(bytes).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_hours(24 * days)).unwrap();
        };
        let left = || ["new.log", "older.log", "expired.log", "other.txt"].map(|name| folder.join(name).exists());
        create("older.log", 10, 2);
        create("expired.log", 1, 31);
        create("other.txt", 1, 31);
        remove_old_files(root.path());
        assert_eq!(left(), [false, true, false, true]);

        create("new.log", MAX_TOTAL_BYTES - 5, 1);
        remove_old_files(root.path());
        assert_eq!(left(), [true, false, false, true]);
    }
}
