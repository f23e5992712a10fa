//! A folder's content, to compare with another time's.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Each entry's mode, and its bytes or its target. Our own folder and the outermost `.git` are left out.
pub(crate) fn files_in(root: &Path) -> BTreeMap<PathBuf, String> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = pending.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let (name, metadata) = (path.strip_prefix(root).unwrap().to_owned(), path.symlink_metadata().unwrap());
            if name == Path::new(".crush") || name == Path::new(".git") {
                continue;
            }
            let content = match path.read_link() {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) if metadata.is_dir() => Vec::new(),
                Err(_) => fs::read(&path).unwrap(),
            };
            found.insert(name, format!("{:o} {}", metadata.mode(), content.escape_ascii()));
            pending.extend(metadata.is_dir().then_some(path));
        }
    }
    found
}
