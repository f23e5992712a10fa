//! Records how a worktree began, so that any process can tell what in it is work. The record lies in the git directory.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crush_domain::failure::Failure;
use crush_domain::project::apply::Applied;
use crush_files::{Checkout, Visibility};
use serde::{Deserialize, Serialize};

/// How a worktree began. One that has no record gets the defaults, with which more counts as work.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    /// The commit that was checked out first.
    pub head: Option<String>,
    /// A commit of the files that the work started from, if they differed from those of `head`.
    pub files: Option<String>,
    /// Whether the branch was there before the worktree. It is then the user's own, and is never deleted.
    pub has_users_branch: bool,
    /// Whether the worktree has yet to be made ready.
    pub needs_setup: bool,
    /// A hash of the names, sizes and times of the ignored files, from when the worktree became ready.
    pub ignored_files: Option<u64>,
    /// A commit of the files from before the set-up command ran.
    pub before_setup: Option<String>,
    /// The applies that the worktree has had, oldest first.
    pub applies: Vec<Applied>,
}

impl Origin {
    pub(crate) fn read(repository: &Path, name: &str) -> Self {
        let bytes = file_of(repository, name).and_then(fs::read).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub(crate) fn write(&self, repository: &Path, name: &str) -> Result<(), Failure> {
        let write = || {
            let file = file_of(repository, name)?;
            crush_files::create_private_dir(file.parent().unwrap_or(repository))?;
            crush_files::replace(&file, &serde_json::to_vec(self)?, Visibility::OwnerOnly)
        };
        write().map_err(|error| Failure::new(format!("cannot keep a record of the worktree {name}: {error}")))
    }

    /// A record that is left behind is replaced when the name is used again, so a failure is ignored.
    pub(crate) fn remove(repository: &Path, name: &str) {
        let _ = file_of(repository, name).and_then(fs::remove_file);
    }

    /// The commit that holds the files which the work started from, if it is known.
    pub(crate) fn base(&self) -> Option<&str> {
        self.files.as_deref().or(self.head.as_deref())
    }
}

fn file_of(repository: &Path, name: &str) -> io::Result<PathBuf> {
    let checkout = Checkout::containing(repository).ok_or(io::ErrorKind::NotFound)?;
    Ok(checkout.our_folder().join("worktree-origins").join(format!("{name}.json")))
}
