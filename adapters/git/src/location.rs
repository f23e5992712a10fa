//! Chooses the folder of a worktree.
//!
//! A worktree lies beside the repository where that is safe, with a link to it in `.crush/worktrees`. Otherwise it lies
//! in `.crush/worktrees` itself.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crush_domain::worktree;
use crush_files::Checkout;

/// Returns where the worktree is, or where a new one would be made. It changes nothing.
pub(crate) fn find(repository: &Path, name: &str) -> PathBuf {
    let inside = worktree::folder_inside(repository).join(name);
    let beside = worktree::folder_beside(repository).join(name);
    if !inside.is_symlink() && inside.join(".git").is_file() {
        return inside;
    }
    if beside.is_dir() || has_safe_parent(repository) { beside } else { inside }
}

/// Returns the same as [`find`] and creates its parent folder. If that fails beside the repository, it moves inside.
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
fn has_safe_parent(repository: &Path) -> bool {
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

/// Removes the link to a removed worktree, and its parent folder if that is empty. Leftovers do no harm, so failures
/// are ignored.
pub(crate) fn clean_up(repository: &Path, name: &str) {
    let _ = fs::remove_file(worktree::folder_inside(repository).join(name));
    let _ = fs::remove_dir(worktree::folder_beside(repository));
}
