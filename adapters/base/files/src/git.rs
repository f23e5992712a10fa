//! Finds a checkout's git directory. Crush keeps its data there, where `git clean` and `git stash` leave it alone.

use std::fs;
use std::path::{Path, PathBuf};

/// The name of our folder in a git directory.
pub const GIT_SUBFOLDER: &str = "crush-rs";

/// A checkout, and the directory in which git keeps its state.
pub struct Checkout {
    /// The top folder of the work tree.
    pub top: PathBuf,
    /// The checkout's own git directory. Each linked worktree has a separate one.
    pub git_dir: PathBuf,
}

impl Checkout {
    /// Finds the checkout that holds `path`, which need not exist.
    pub fn containing(path: &Path) -> Option<Self> {
        let top = path.ancestors().find(|folder| folder.join(".git").exists())?;
        let mut git_dir = top.join(".git");
        // In a linked worktree or a submodule, `.git` is a file that names the real directory.
        if git_dir.is_file() {
            let pointer = fs::read_to_string(&git_dir).ok()?;
            git_dir = crate::canonical(top.join(pointer.strip_prefix("gitdir:")?.trim())).ok()?;
        }
        if path.starts_with(&git_dir) || !git_dir.join("HEAD").is_file() {
            return None;
        }
        Some(Self { top: top.to_owned(), git_dir })
    }

    /// The directory that all worktrees of the repository share.
    pub fn common_dir(&self) -> PathBuf {
        let Ok(relative) = fs::read_to_string(self.git_dir.join("commondir")) else { return self.git_dir.clone() };
        crate::canonical(self.git_dir.join(relative.trim())).unwrap_or_else(|_| self.git_dir.clone())
    }

    /// Crush's folder in the repository's git directory. It may not exist yet.
    pub fn our_folder(&self) -> PathBuf {
        self.common_dir().join(GIT_SUBFOLDER)
    }

    /// The file in which git lists the repository's stashes.
    pub fn stash_log(&self) -> PathBuf {
        self.common_dir().join("logs/refs/stash")
    }
}

/// The folder in the git directory that stands for `folder` of the work tree. It may not exist yet.
pub fn folder_in_git(folder: &Path) -> Option<PathBuf> {
    let folder = crate::resolve(folder).ok()?;
    let checkout = Checkout::containing(&folder)?;
    let mut in_git = checkout.our_folder();
    // `git worktree remove` deletes a linked worktree's own git directory, so its sessions lie in the shared one.
    if !in_git.starts_with(&checkout.git_dir) {
        in_git = in_git.join("worktrees").join(checkout.git_dir.file_name()?);
    }
    Some(in_git.join(folder.strip_prefix(&checkout.top).ok()?))
}
