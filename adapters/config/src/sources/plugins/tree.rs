//! Reads all files of a plugin's folder into memory.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_ports::repositories::{TreeFile, TreeFileKind, TreeLimits};

use super::names;

pub(crate) const LIMITS: TreeLimits = TreeLimits { files: 20_000, bytes: 100 << 20 };

/// The files below `root`, sorted by path and without anything that has one of the `skipped` names. Links are read and
/// not followed.
pub(crate) fn read(root: &Path, skipped: &[&str]) -> Result<Vec<TreeFile>, Failure> {
    let mut files = Vec::new();
    let mut entry_count = 0;
    let mut bytes = 0;
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        let failed = |error| cannot_read(&root.join(&folder), &error);
        for entry in root.join(&folder).read_dir().map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let name = entry.file_name();
            if skipped.iter().any(|skipped| name == *skipped) {
                continue;
            }
            let metadata = entry.metadata().map_err(failed)?;
            entry_count += 1;
            if metadata.is_file() {
                bytes = metadata.len().saturating_add(bytes);
            }
            LIMITS.check(entry_count, bytes)?;
            if metadata.is_dir() {
                folders.push(folder.join(name));
            } else {
                files.push(read_file(root, &folder.join(name)).map_err(|error| cannot_read(&entry.path(), &error))?);
            }
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// Reads the file or the link at `relative` in `root`.
pub(crate) fn read_file(root: &Path, relative: &Path) -> io::Result<TreeFile> {
    let path = root.join(relative);
    let metadata = path.symlink_metadata()?;
    if metadata.is_symlink() {
        let content = fs::read_link(&path)?.into_os_string().into_encoded_bytes();
        return Ok(TreeFile { path: relative.to_owned(), kind: TreeFileKind::Link, content });
    }
    if !metadata.is_file() {
        return Err(io::Error::other("it is neither a file nor a link"));
    }
    let mut content = Vec::new();
    File::open(&path)?.take(LIMITS.bytes).read_to_end(&mut content)?;
    let kind = if crush_files::is_program(&path) { TreeFileKind::Executable } else { TreeFileKind::Plain };
    Ok(TreeFile { path: relative.to_owned(), kind, content })
}

/// Fails if one of the `files`, which lie in the folder whose real path is `root`, is a link that leads out of it.
pub(crate) fn check_links(root: &Path, files: &[TreeFile]) -> Result<(), Failure> {
    for link in files.iter().filter(|file| file.kind == TreeFileKind::Link) {
        let stays_inside = crush_files::resolve(&root.join(&link.path)).is_ok_and(|target| target.starts_with(root));
        if !stays_inside {
            return Err(names::leads_outside(&link.path.to_string_lossy()));
        }
    }
    Ok(())
}

fn cannot_read(path: &Path, error: &io::Error) -> Failure {
    Failure::new(format!("cannot read {}: {error}", path.display())).hint("correct or remove it")
}
