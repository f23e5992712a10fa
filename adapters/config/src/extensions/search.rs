//! Finds files at any depth, through links, without letting a project's links lead anywhere unasked.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crush_domain::extension::skill::{FILE_NAME, Source};
use crush_ports::protocol::UntrustedFile;

use crate::dirs::Dirs;
use crate::record;
use crate::trust::{FileKind, TrustFilter};

const MAX_ENTRIES: usize = 20_000;
/// What the scripts of a skill leave beside it.
const SKIPPED: [&str; 4] = [".git", ".venv", "__pycache__", "node_modules"];
/// The standard's folders for a skill's own files, which hold no further skills.
const RESOURCES: [&str; 3] = ["assets", "references", "scripts"];

pub(crate) struct Found {
    /// As it was reached.
    pub path: PathBuf,
    /// The folder that it was seen in, resolved.
    pub folder: PathBuf,
    /// Where it leads.
    pub file: PathBuf,
}

/// Enters each folder once, however it is reached.
pub(crate) struct FileSearch<'a> {
    pub dirs: &'a Dirs,
    pub trust: &'a mut TrustFilter,
    warnings: &'a mut Vec<String>,
    visited: HashSet<PathBuf>,
}

/// The tree in which links need no further trust.
type Bounds = Rc<Path>;

impl<'a> FileSearch<'a> {
    pub(crate) fn new(dirs: &'a Dirs, trust: &'a mut TrustFilter, warnings: &'a mut Vec<String>) -> Self {
        Self { dirs, trust, warnings, visited: HashSet::new() }
    }

    /// Level by level, and by name within a folder.
    pub(crate) fn files(&mut self, top: &Path, source: Source, is_wanted: impl Fn(&OsStr) -> bool) -> Vec<Found> {
        let (mut found, mut entries_left) = (Vec::new(), MAX_ENTRIES);
        if !top.is_dir() {
            return found;
        }
        let root = self.dirs.root();
        let bounds = if source == Source::Project && top.starts_with(root) { root } else { Path::new("") };
        let start = self.follow(top, top.parent().unwrap_or(top), &bounds.into());
        let mut queue: VecDeque<_> =
            start.map(|(real_path, bounds)| (top.to_owned(), real_path, bounds)).into_iter().collect();
        while let Some((named, folder, bounds)) = queue.pop_front() {
            if !self.visited.insert(folder.clone()) {
                continue;
            }
            let listing = folder.read_dir().inspect_err(|e| self.warn(format!("cannot read {}: {e}", named.display())));
            let entries = listing.into_iter().flatten().map_while(Result::ok).take(entries_left);
            let mut entries: Vec<_> = entries.filter_map(|e| Some((e.file_name(), e.file_type().ok()?))).collect();
            entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            entries_left -= entries.len();
            let is_skill = is_wanted(FILE_NAME.as_ref()) && entries.iter().any(|entry| entry.0 == FILE_NAME);
            let skipped = SKIPPED.iter().chain(RESOURCES.iter().filter(|_| is_skill));
            for (name, kind) in entries {
                let is_folder = kind.is_dir() || (kind.is_symlink() && folder.join(&name).is_dir());
                if if is_folder { skipped.clone().any(|skipped| name == *skipped) } else { !is_wanted(&name) } {
                    continue;
                }
                let path = named.join(&name);
                let reached = if kind.is_symlink() {
                    self.follow(&path, &folder, &bounds)
                } else {
                    Some((folder.join(&name), bounds.clone()))
                };
                match reached {
                    Some((real_path, bounds)) if is_folder => queue.push_back((path, real_path, bounds)),
                    Some((file, _)) => found.push(Found { path, folder: folder.clone(), file }),
                    None => {}
                }
            }
            if entries_left == 0 {
                self.warn(format!("only the first {MAX_ENTRIES} files and folders in {} are searched", top.display()));
                break;
            }
        }
        found
    }

    /// Where a path in `folder` leads, unless that is back up, somewhere known or somewhere untrusted.
    fn follow(&mut self, path: &Path, folder: &Path, bounds: &Bounds) -> Option<(PathBuf, Bounds)> {
        let target = crush_files::canonical(path).ok()?;
        if folder.starts_with(&target) || self.visited.contains(&target) {
            return None;
        }
        let is_secret = target.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"));
        if target.starts_with(bounds) && (!is_secret || bounds.parent().is_none()) {
            return Some((target, bounds.clone()));
        }
        let reason = "is a link to skills, agents or commands that leads elsewhere".into();
        let shown = UntrustedFile { path: path.to_owned(), reason, content: format!("→ {}", target.display()) };
        let is_trusted = self.trust.admit(shown, FileKind::Link, record::hash(target.as_os_str().as_encoded_bytes()));
        is_trusted.then(|| (target.clone(), target.into()))
    }

    pub(crate) fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}
