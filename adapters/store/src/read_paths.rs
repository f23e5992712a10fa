//! The paths of the files that a session has read. They are stored relative to the workspace, so that they still hold
//! when the project is moved or checked out elsewhere.

use std::path::{Component, Path, PathBuf};

use crush_domain::session::Timestamp;

use crate::record::ReadRecord;

/// Returns the way from `workspace` to `path`, which starts with `..` if the path is outside it.
pub(crate) fn to_relative(path: &Path, workspace: &Path) -> String {
    let shared = path.components().zip(workspace.components()).take_while(|(left, right)| left == right).count();
    let up = workspace.components().skip(shared).map(|_| Component::ParentDir);
    let relative: PathBuf = up.chain(path.components().skip(shared)).collect();
    if relative.as_os_str().is_empty() { ".".into() } else { relative.to_string_lossy().into_owned() }
}

/// Returns the absolute path and the time of each read.
pub(crate) fn resolve_all(reads: &[ReadRecord], workspace: &Path) -> Vec<(PathBuf, Timestamp)> {
    reads.iter().map(|read| (to_absolute(&read.path, workspace), read.read_at)).collect()
}

/// Reverses [`to_relative`], without looking at the disk.
fn to_absolute(relative: &str, workspace: &Path) -> PathBuf {
    let mut path = workspace.to_owned();
    for component in Path::new(relative).components() {
        match component {
            Component::ParentDir => {
                path.pop();
            }
            Component::CurDir => {}
            component => path.push(component),
        }
    }
    path
}
