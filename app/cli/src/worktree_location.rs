//! Choosing the folder of a worktree, and linking to it from `.crush/worktrees`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crush_domain::worktree;
use crush_files::Checkout;

/// Where the worktree is, or where a new one is to be made. Nothing is changed.
pub(crate) fn find(repository: &Path, name: &str) -> PathBuf {
    let inside = worktree::folder_inside(repository).join(name);
    let beside = worktree::folder_beside(repository).join(name);
    if !inside.is_symlink() && inside.join(".git").is_file() {
        return inside;
    }
    if beside.is_dir() || suits_worktrees(repository) { beside } else { inside }
}

/// Like [`find`], and creates the folder that is to hold the worktree.
pub(crate) fn prepare(repository: &Path, name: &str) -> io::Result<PathBuf> {
    let folder_inside = worktree::folder_inside(repository);
    fs::create_dir_all(&folder_inside)?;
    let inside = folder_inside.join(name);
    let path = find(repository, name);
    if path != inside && fs::create_dir_all(worktree::folder_beside(repository)).is_ok() {
        return Ok(path);
    }
    if inside.is_symlink() {
        fs::remove_file(&inside)?;
    }
    Ok(inside)
}

/// Whether the repository's parent folder is a safe place. It is not if it lies in another checkout, or on another
/// disk, as it does when a container has mounted only the project.
fn suits_worktrees(repository: &Path) -> bool {
    let Some(parent) = repository.parent() else { return false };
    disk_of(parent) == disk_of(repository) && Checkout::containing(parent).is_none()
}

fn disk_of(path: &Path) -> Option<u64> {
    let ((disk, _), _) = crush_files::inode(path, &path.metadata().ok()?);
    Some(disk)
}

/// Makes `.crush/worktrees/NAME` lead to the worktree at `path`.
pub(crate) fn link(repository: &Path, name: &str, path: &Path) -> io::Result<()> {
    let link = worktree::folder_inside(repository).join(name);
    if crush_files::canonical(&link).is_ok_and(|target| target == path) {
        return Ok(());
    }
    if link.is_symlink() {
        fs::remove_file(&link)?;
    }
    crush_files::symlink(path, &link)
}

/// Removes what pointed to a worktree that has been removed. What stays does no harm.
pub(crate) fn clean_up(repository: &Path, name: &str) {
    let _ = fs::remove_file(worktree::folder_inside(repository).join(name));
    let _ = fs::remove_dir(worktree::folder_beside(repository));
}
