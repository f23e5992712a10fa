//! Where Crush keeps what `git clean` and `git stash` must not take.

use std::fs;
use std::path::{Path, PathBuf};

/// The name of our folder in a git directory.
pub const GIT_SUBFOLDER: &str = "crush-rs";

/// A checkout, and the directory in which git keeps its state.
pub struct Checkout {
    pub top: PathBuf,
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

    /// The folder of ours in the git directory. It may not exist yet.
    pub fn our_folder(&self) -> PathBuf {
        self.git_dir.join(GIT_SUBFOLDER)
    }

    /// The log of `git stash`, which all worktrees of a repository share.
    pub fn stash_log(&self) -> PathBuf {
        let common = fs::read_to_string(self.git_dir.join("commondir")).unwrap_or_default();
        self.git_dir.join(common.trim()).join("logs/refs/stash")
    }
}

/// The folder in the git directory that stands for `folder` of the work tree. It may not exist yet.
pub fn folder_in_git(folder: &Path) -> Option<PathBuf> {
    let folder = crate::resolve(folder).ok()?;
    let checkout = Checkout::containing(&folder)?;
    Some(checkout.our_folder().join(folder.strip_prefix(&checkout.top).ok()?))
}
