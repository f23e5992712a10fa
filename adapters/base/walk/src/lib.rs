//! Directory walks under one set of ignore rules, so that every feature sees the same files.
//!
//! From weakest to strongest: a built-in list, git's global excludes, `.git/info/exclude`, the
//! user's own ignore file, then each folder's `.gitignore` and `.crushignore` from the top down.
//!
//! This crate knows no other of ours, and never reads the process's environment.

mod builtin;
mod git;
mod rules;
mod scope;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use self::rules::Rules;
use self::scope::Scope;

/// What a walk needs to know of its surroundings. Paths are absolute, with links resolved.
pub struct Walker<'a> {
    /// Where there is no repository, ignore files are read from here down.
    pub workspace: &'a Path,
    /// The user's own ignore file, which applies everywhere.
    pub ignore_file: Option<&'a Path>,
    /// All that git gets. `HOME` and `XDG_CONFIG_HOME` lead to its global excludes.
    pub env: Vec<(OsString, OsString)>,
    /// Asked often, also while git runs. The walk ends once it is true.
    pub should_stop: &'a dyn Fn() -> bool,
}

#[derive(Debug)]
pub struct Entry {
    pub path: PathBuf,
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
        let mut first = Some(list(start, self.should_stop)?);
        let mut queue = VecDeque::from([(start.to_owned(), 1, Rc::new(Scope::at(start, self)))]);
        let mut unreadable = 0;
        while let Some((folder, depth, mut scope)) = queue.pop_front() {
            let Ok(names) = first.take().map_or_else(|| list(&folder, self.should_stop), Ok) else {
                unreadable += 1;
                continue;
            };
            let holds = |name: &str| names.binary_search_by(|(other, _)| other.as_os_str().cmp(name.as_ref())).is_ok();
            if depth > 1 && scope::MARKERS.into_iter().any(holds) {
                Rc::make_mut(&mut scope).enter(&folder);
            }
            for (name, kind) in names {
                let entry = Entry { path: folder.join(name), kind, depth };
                let is_hidden = scope.hides(&entry.path, kind.is_dir(), self);
                if (self.should_stop)() {
                    return Ok(unreadable);
                }
                match if is_hidden { Next::Prune } else { visit(&entry) } {
                    Next::Continue if kind.is_dir() => queue.push_back((entry.path, depth + 1, Rc::clone(&scope))),
                    Next::Continue | Next::Prune => {}
                    Next::Stop => return Ok(unreadable),
                }
            }
        }
        Ok(unreadable)
    }
}

fn list(folder: &Path, should_stop: &dyn Fn() -> bool) -> io::Result<Vec<(OsString, FileType)>> {
    let entries = fs::read_dir(folder)?.map_while(Result::ok).take_while(|_| !should_stop());
    let mut names: Vec<_> = entries.filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?))).collect();
    names.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(names)
}
