//! Directory walks under one set of ignore rules, so that every feature sees the same files.
//!
//! The rules come from these sources, from the weakest to the strongest:
//! a built-in list, git's global excludes, `.git/info/exclude`, the
//! user's own ignore file, then each folder's `.gitignore` and `.crushignore` from the top down.
//! Only the user's own file and `.crushignore` can hide a file that git tracks or would add.
//!
//! This crate depends on no other crate of ours, and never reads the process's environment.

mod builtin;
mod folder;
mod git;
mod rules;
mod scope;
#[cfg(test)]
mod tests;
mod text_file;

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::FileType;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::folder::{Folder, Listing};
pub use self::git::{Git, git_path};
pub use self::rules::{Rules, Visibility};
use self::scope::Scope;

/// How many folders are listed before their entries are visited. It bounds the work that is wasted when a walk stops.
const FOLDERS_AT_ONCE: usize = 256;

/// Walks folders, and holds what a walk needs to know of its surroundings. Paths are absolute, with links resolved.
pub struct Walker<'a> {
    /// The workspace's folder. If it is in no repository, ignore files are read from here down.
    pub workspace: &'a Path,
    /// The user's own ignore file, which applies everywhere.
    pub ignore_file: Option<&'a Path>,
    /// The whole environment that git runs with. `HOME` and `XDG_CONFIG_HOME` lead to its global excludes.
    pub env: Vec<(OsString, OsString)>,
    /// A check that is made often, also while git runs. The walk ends once it returns true.
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
}

/// A file, folder or link that a walk has found.
#[derive(Debug)]
pub struct Entry {
    pub path: PathBuf,
    /// The path from the folder in which the walk started.
    pub relative: PathBuf,
    /// The type of the entry itself, so a link to a folder is not a folder.
    pub kind: FileType,
    /// How deep the entry lies. It is 1 directly in the folder in which the walk started.
    pub depth: usize,
    /// How many entries of its folder are not ignored.
    pub entries_in_folder: usize,
}

/// What a walk does after an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    /// Goes on, and later enters the entry if it is a folder.
    Continue,
    /// Leaves out what the entry holds, if it is a folder.
    Prune,
    /// Ends the walk.
    Stop,
}

impl Walker<'_> {
    /// Visits what is not ignored below `start`, level by level and by name within a folder. `start` is read even if it
    /// is ignored. Returns the number of folders below it that could not be read.
    pub fn walk(&self, start: &Path, visit: &mut dyn FnMut(&Entry) -> Next) -> io::Result<usize> {
        self.walk_reporting_ignored(start, visit, &mut |_| {})
    }

    /// Does the same as [`Self::walk`], and passes each ignored entry, other than `.git`, to `on_ignored`.
    pub fn walk_reporting_ignored(
        &self,
        start: &Path,
        visit: &mut dyn FnMut(&Entry) -> Next,
        on_ignored: &mut dyn FnMut(&Entry),
    ) -> io::Result<usize> {
        let first =
            Folder { path: start.to_owned(), relative: PathBuf::new(), depth: 0, scope: Scope::at(start, self).into() };
        let mut listings = vec![Ok(first.list(self)?)];
        let mut queue = VecDeque::new();
        let mut unreadable = 0;
        while !listings.is_empty() {
            for listing in listings {
                let Ok(Listing { entries, ignored, scope }) = listing else {
                    unreadable += 1;
                    continue;
                };
                if (self.should_stop)() {
                    return Ok(unreadable);
                }
                for entry in &ignored {
                    on_ignored(entry);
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
            let batch: Vec<_> = queue.drain(..queue.len().min(FOLDERS_AT_ONCE)).collect();
            listings = folder::list_all(&batch, self);
        }
        Ok(unreadable)
    }
}
