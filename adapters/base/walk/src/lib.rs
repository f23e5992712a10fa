//! Directory walks under one set of ignore rules, so that every feature sees the same files.
//!
//! From weakest to strongest: a built-in list, git's global excludes, `.git/info/exclude`, the
//! user's own ignore file, then each folder's `.gitignore` and `.crushignore` from the top down.
//!
//! This crate knows no other of ours, and never reads the process's environment.

mod builtin;
mod folder;
mod git;
mod rules;
mod scope;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::FileType;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::folder::Folder;
pub use self::git::{Git, git_path};
pub use self::rules::{Rules, Visibility};
use self::scope::Scope;

/// How far listing runs ahead of visiting.
const FOLDERS_AT_ONCE: usize = 256;

/// What a walk needs to know of its surroundings. Paths are absolute, with links resolved.
pub struct Walker<'a> {
    /// Where there is no repository, ignore files are read from here down.
    pub workspace: &'a Path,
    /// The user's own ignore file, which applies everywhere.
    pub ignore_file: Option<&'a Path>,
    /// All that git gets. `HOME` and `XDG_CONFIG_HOME` lead to its global excludes.
    pub env: Vec<(OsString, OsString)>,
    /// Asked often, also while git runs. The walk ends once it is true.
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
}

#[derive(Debug)]
pub struct Entry {
    pub path: PathBuf,
    /// From the first folder.
    pub relative: PathBuf,
    /// Of the entry itself: a link is never a folder.
    pub kind: FileType,
    /// 1 for what lies directly in the first folder.
    pub depth: usize,
}

/// What a walk does after an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Continue,
    /// Leaves out what the entry holds, if it is a folder.
    Prune,
    Stop,
}

impl Walker<'_> {
    /// Visits what is not ignored below `start`, level by level and by name within a folder. `start`
    /// is read even if it is ignored. Gives the number of folders below it that could not be read.
    pub fn walk(&self, start: &Path, visit: &mut dyn FnMut(&Entry) -> Next) -> io::Result<usize> {
        let first =
            Folder { path: start.to_owned(), relative: PathBuf::new(), depth: 0, scope: Scope::at(start, self).into() };
        let (mut listings, mut queue, mut unreadable) = (vec![Ok(first.list(self)?)], VecDeque::new(), 0);
        while !listings.is_empty() {
            for listing in listings {
                let Ok((entries, scope)) = listing else {
                    unreadable += 1;
                    continue;
                };
                if (self.should_stop)() {
                    return Ok(unreadable);
                }
                for entry in entries {
                    match visit(&entry) {
                        Next::Continue if entry.kind.is_dir() => {
                            let Entry { path, relative, depth, .. } = entry;
                            queue.push_back(Folder { path, relative, depth, scope: Arc::clone(&scope) });
                        }
                        Next::Continue | Next::Prune => {}
                        Next::Stop => return Ok(unreadable),
                    }
                }
            }
            let due: Vec<_> = queue.drain(..queue.len().min(FOLDERS_AT_ONCE)).collect();
            listings = folder::list_all(&due, self);
        }
        Ok(unreadable)
    }
}
