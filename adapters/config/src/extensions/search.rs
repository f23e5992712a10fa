//! Searches a folder for files at any depth. It follows links, but a link that leads out of the project needs trust.

use std::collections::{HashSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crush_domain::extension::skill::{FILE_NAME, Source};
use crush_ports::protocol::UntrustedFile;

use crate::dirs::Dirs;
use crate::file;
use crate::trust::{FileKind, TrustFilter};
use crate::warnings::warn_once;

const MAX_ENTRIES: usize = 20_000;
/// The folders that a skill's scripts leave behind, which are never searched.
const SKIPPED_FOLDERS: [&str; 4] = [".git", ".venv", "__pycache__", "node_modules"];
/// The standard folders for a skill's own files, which hold no further skills.
const SKILL_RESOURCE_FOLDERS: [&str; 3] = ["assets", "references", "scripts"];

/// A file that a search has found.
pub(super) struct Found {
    /// The path by which the search reached it, which may go through links.
    pub path: PathBuf,
    /// The real path of the folder that it was seen in.
    pub folder: PathBuf,
    /// The real path of the file.
    pub file: PathBuf,
}

/// A file or folder that a search has reached.
struct Reached {
    /// The path by which the search reached it, which may go through links.
    path: PathBuf,
    real_path: PathBuf,
    /// The tree within which further links need no trust. It is the empty path if they may lead anywhere.
    trusted_tree: Rc<Path>,
}

struct Entry {
    name: OsString,
    kind: FileType,
}

/// One search, which may cover several folders. It enters each folder once, however the folder is reached.
pub(crate) struct FileSearch<'a> {
    dirs: &'a Dirs,
    trust: &'a mut TrustFilter,
    warnings: &'a mut Vec<String>,
    /// The real paths of the folders that have been entered.
    visited: HashSet<PathBuf>,
}

impl<'a> FileSearch<'a> {
    pub(crate) fn new(dirs: &'a Dirs, trust: &'a mut TrustFilter, warnings: &'a mut Vec<String>) -> Self {
        Self { dirs, trust, warnings, visited: HashSet::new() }
    }

    pub(super) fn dirs(&self) -> &'a Dirs {
        self.dirs
    }

    pub(super) fn warn(&mut self, warning: String) {
        warn_once(self.warnings, warning);
    }

    /// Checks the trust in a sub-agent definition that this search has found.
    pub(super) fn admit_agent(&mut self, shown: UntrustedFile, hash: String) -> bool {
        self.trust.admit(shown, FileKind::Agent, hash)
    }

    /// The files below `top` whose name is wanted. They come level by level, and by name within a folder.
    pub(super) fn files(&mut self, top: &Path, source: Source, is_wanted: impl Fn(&OsStr) -> bool) -> Vec<Found> {
        let Some(start) = self.start_at(top, source) else { return Vec::new() };
        let mut queue = VecDeque::from([start]);
        let mut found = Vec::new();
        let mut entries_left = MAX_ENTRIES;
        while let Some(folder) = queue.pop_front() {
            let is_new = self.visited.insert(folder.real_path.clone());
            if !is_new {
                continue;
            }
            let entries = self.list(&folder, entries_left);
            entries_left -= entries.len();
            let is_skill = is_wanted(FILE_NAME.as_ref()) && entries.iter().any(|entry| entry.name == FILE_NAME);
            for entry in &entries {
                if is_folder(&folder, entry) {
                    let is_resource = is_skill && SKILL_RESOURCE_FOLDERS.iter().any(|name| entry.name == *name);
                    let is_skipped = is_resource || SKIPPED_FOLDERS.iter().any(|name| entry.name == *name);
                    if !is_skipped && let Some(subfolder) = self.reach(&folder, entry) {
                        queue.push_back(subfolder);
                    }
                } else if is_wanted(&entry.name)
                    && let Some(file) = self.reach(&folder, entry)
                {
                    found.push(Found { path: file.path, folder: folder.real_path.clone(), file: file.real_path });
                }
            }
            if entries_left == 0 {
                self.warn(format!("only the first {MAX_ENTRIES} files and folders in {} are searched", top.display()));
                break;
            }
        }
        found
    }

    fn start_at(&mut self, top: &Path, source: Source) -> Option<Reached> {
        if !top.is_dir() {
            return None;
        }
        let root = self.dirs.root();
        let trusted_tree = if source == Source::Project && top.starts_with(root) { root } else { Path::new("") };
        self.follow(top.to_owned(), top.parent().unwrap_or(top), &trusted_tree.into())
    }

    /// At most `limit` entries of a folder, sorted by name.
    fn list(&mut self, folder: &Reached, limit: usize) -> Vec<Entry> {
        let listing = match folder.real_path.read_dir() {
            Ok(listing) => listing,
            Err(error) => {
                self.warn(format!("cannot read {}: {error}", folder.path.display()));
                return Vec::new();
            }
        };
        let mut entries = Vec::new();
        for entry in listing.map_while(Result::ok).take(limit) {
            if let Ok(kind) = entry.file_type() {
                entries.push(Entry { name: entry.file_name(), kind });
            }
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        entries
    }

    /// Steps from a folder to one of its entries. It is `None` for a link that must not be followed.
    fn reach(&mut self, folder: &Reached, entry: &Entry) -> Option<Reached> {
        let path = folder.path.join(&entry.name);
        if entry.kind.is_symlink() {
            return self.follow(path, &folder.real_path, &folder.trusted_tree);
        }
        let real_path = folder.real_path.join(&entry.name);
        Some(Reached { path, real_path, trusted_tree: folder.trusted_tree.clone() })
    }

    /// Resolves a path in `folder`. It is `None` if the path leads back up, to a folder that has been entered, or
    /// somewhere that is not trusted.
    fn follow(&mut self, path: PathBuf, folder: &Path, trusted_tree: &Rc<Path>) -> Option<Reached> {
        let target = crush_files::canonical(&path).ok()?;
        if folder.starts_with(&target) || self.visited.contains(&target) {
            return None;
        }
        // A link to a `.env` needs trust even within the tree, because its secrets would be sent to the provider.
        let may_lead_anywhere = trusted_tree.parent().is_none();
        if target.starts_with(trusted_tree) && (may_lead_anywhere || !file::is_dotenv(&target)) {
            return Some(Reached { path, real_path: target, trusted_tree: trusted_tree.clone() });
        }
        let reason = "is a link to skills, agents or commands that leads elsewhere";
        let is_trusted = self.trust.admit_link(&path, &target, reason);
        if !is_trusted {
            return None;
        }
        Some(Reached { path, trusted_tree: target.as_path().into(), real_path: target })
    }
}

/// Whether an entry of `parent` is a folder, or a link to one.
fn is_folder(parent: &Reached, entry: &Entry) -> bool {
    entry.kind.is_dir() || (entry.kind.is_symlink() && parent.real_path.join(&entry.name).is_dir())
}
