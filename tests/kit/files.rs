//! Takes a snapshot of a folder, so that a test can compare its content before and after a change.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Maps each path under `root` to its mode and its bytes or link target. The top-level `.crush` and `.git` are left
/// out.
pub(crate) fn files_in(root: &Path) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    let mut pending = vec![root.to_owned()];
    while let Some(folder) = pending.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.strip_prefix(root).unwrap().to_owned();
            let metadata = path.symlink_metadata().unwrap();
            if name == Path::new(".crush") || name == Path::new(".git") {
                continue;
            }
            let content = match path.read_link() {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) if metadata.is_dir() => Vec::new(),
                Err(_) => fs::read(&path).unwrap(),
            };
            found.insert(name, format!("{:o} {}", metadata.mode(), content.escape_ascii()));
            if metadata.is_dir() {
                pending.push(path);
            }
        }
    }
    found
}
