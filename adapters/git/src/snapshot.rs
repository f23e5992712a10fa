//! Stores the files of a checkout as they are now, committed or not, as git objects. The index and `HEAD` stay as they
//! are.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;

use crate::command::{Git, git};

/// The state of all files of a checkout that git does not ignore.
#[derive(Debug, Clone)]
pub struct Snapshot {
    /// The id of the git tree that holds the files.
    pub(crate) tree: String,
    /// The commit that was checked out.
    pub(crate) head: String,
    /// The repositories inside the checkout that git does not track. The tree lacks their files.
    pub(crate) nested_repositories: Vec<PathBuf>,
}

impl Snapshot {
    /// Takes a snapshot of the checkout whose top folder is `top`. This function blocks.
    pub fn of(top: &Path) -> Result<Self, Failure> {
        let cannot_copy = |error: io::Error| Failure::new(format!("cannot copy git's index: {error}"));
        let folder = tempfile::tempdir().map_err(cannot_copy)?;
        let index = folder.path().join("index");
        copy_index(&top.join(git(top, &["rev-parse", "--git-path", "index"])?), &index).map_err(cannot_copy)?;
        let run = |arguments: &[&str]| Git::without_hooks(top, arguments).index(&index);

        // `git add` would look into nested repositories, and so run what their config names.
        let changed = run(&["ls-files", "-z", "--modified", "--deleted"]).entries()?;
        let untracked = run(&["ls-files", "-z", "--others", "--exclude-standard"]).entries()?;
        let (nested_repositories, new): (Vec<_>, Vec<_>) =
            untracked.into_iter().partition(|path| path.as_os_str().as_encoded_bytes().ends_with(b"/"));
        // Removals come first, since a new file may stand where a folder was, or the other way round.
        let (kept, gone): (Vec<_>, Vec<_>) = changed.into_iter().partition(|path| is_entry(top, path));
        run(&["update-index", "--force-remove", "-z", "--stdin"]).reading(&gone).text()?;
        let present = kept.iter().chain(&new);
        run(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).reading(present).text()?;
        Ok(Self { tree: run(&["write-tree"]).text()?, head: git(top, &["rev-parse", "HEAD"])?, nested_repositories })
    }

    /// Makes a commit of the snapshot on top of its `HEAD`, on no branch, and returns its id.
    pub(crate) fn commit(&self, top: &Path) -> Result<String, Failure> {
        let message = "The files that a worktree started from";
        let mut command = Git::new(top, &["commit-tree", "--no-gpg-sign", "-p", &self.head, "-m", message, &self.tree]);
        for name in ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"] {
            command = command.env(name, "crush");
        }
        command.text()
    }
}

/// Whether git can have an entry for what is now at `path`: a file, a link or a submodule, with no link above it.
fn is_entry(top: &Path, path: &Path) -> bool {
    if path.ancestors().skip(1).any(|above| top.join(above).is_symlink()) {
        return false;
    }
    let path = top.join(path);
    path.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir() || path.join(".git").exists())
}

/// The copy keeps the time of the original, from which git tells whether it can trust the times of the files.
fn copy_index(original: &Path, copy: &Path) -> io::Result<()> {
    let modified = match original.metadata() {
        Ok(metadata) => metadata.modified()?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(error),
    };
    fs::copy(original, copy)?;
    File::options().write(true).open(copy)?.set_modified(modified)
}
