//! Searches a folder for files at any depth. It follows links, but a link that leads out of the project needs trust,
//! and one that leads out of a plugin is skipped.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsString;
use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crush_domain::extension::front_matter::FrontMatter;
use crush_domain::extension::skill::{FILE_NAME, Source};
use crush_domain::permission::Rules;
use crush_ports::protocol::UntrustedFile;

use super::folders::Folder;
use crate::dirs::Dirs;
use crate::file;
use crate::trust::{FileKind, TrustFilter};
use crate::warnings::warn_once;

const MAX_ENTRIES: usize = 20_000;
/// The folders that a skill's scripts leave behind, which are never searched.
const SKIPPED_FOLDERS: [&str; 4] = [".git", ".venv", "__pycache__", "node_modules"];
/// The standard folders for a skill's own files, which hold no further skills.
const SKILL_RESOURCE_FOLDERS: [&str; 3] = ["assets", "references", "scripts"];

/// The kind of file that a search is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sought {
    Skills,
    Markdown,
}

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
    bounds: Bounds,
}

/// Where links may lead.
#[derive(Clone)]
enum Bounds {
    Anywhere,
    /// A link that leaves this tree needs trust.
    Trusted(Rc<Path>),
    /// A link that leaves this plugin's folder is skipped.
    Plugin(Rc<Path>),
}

struct Entry {
    name: OsString,
    kind: FileType,
}

/// One search, which may cover several folders. It enters each folder once, however the folder is reached.
pub(crate) struct FileSearch<'a> {
    dirs: &'a Dirs,
    rules: &'a Rules,
    trust: &'a mut TrustFilter,
    warnings: &'a mut Vec<String>,
    /// The real paths of the folders that have been entered.
    visited: HashSet<PathBuf>,
    /// The files and keys that were found and are not used, each with the reason.
    unused: Vec<String>,
}

impl<'a> FileSearch<'a> {
    pub(crate) fn new(
        dirs: &'a Dirs,
        rules: &'a Rules,
        trust: &'a mut TrustFilter,
        warnings: &'a mut Vec<String>,
    ) -> Self {
        Self { dirs, rules, trust, warnings, visited: HashSet::new(), unused: Vec::new() }
    }

    pub(crate) fn into_unused(self) -> Vec<String> {
        self.unused
    }

    pub(super) fn note_unused(&mut self, path: &Path, reason: &str) {
        self.unused.push(format!("{} is not used: {reason}", path.display()));
    }

    /// Records the keys of the file at `path` that have no effect.
    pub(super) fn note_unused_keys(&mut self, path: &Path, front: FrontMatter) {
        self.unused.extend(front.into_unused().iter().map(|note| format!("{}: {note}", path.display())));
    }

    pub(super) fn warn(&mut self, warning: String) {
        warn_once(self.warnings, warning);
    }

    /// Checks the trust in a sub-agent definition that this search has found.
    pub(super) fn admit_agent(&mut self, shown: UntrustedFile, hash: String) -> bool {
        self.trust.admit(shown, FileKind::Agent, hash)
    }

    /// The files in `top`, at any depth. They come level by level, and by name within a folder.
    pub(super) fn files(&mut self, top: &Folder, sought: Sought) -> Vec<Found> {
        let Some(start) = self.start_at(top) else { return Vec::new() };
        if start.real_path.is_file() {
            let folder = start.real_path.parent().unwrap_or(&start.real_path).to_owned();
            return vec![Found { path: start.path, folder, file: start.real_path }];
        }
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
            let is_skill = sought == Sought::Skills && entries.iter().any(|entry| entry.name == FILE_NAME);
            for entry in &entries {
                if is_folder(&folder, entry) {
                    // A plugin's skill holds no further skills.
                    let is_resource = top.plugin_root.is_some() || is_among(entry, &SKILL_RESOURCE_FOLDERS);
                    let is_skipped = (is_skill && is_resource) || is_among(entry, &SKIPPED_FOLDERS);
                    if !is_skipped && let Some(subfolder) = self.reach(&folder, entry) {
                        queue.push_back(subfolder);
                    }
                } else if !sought.takes(entry) {
                    if !is_skill && let Some(reason) = sought.near_miss(entry, folder.path == top.path) {
                        self.note_unused(&folder.path.join(&entry.name), reason);
                    }
                } else if let Some(file) = self.reach(&folder, entry) {
                    if file.path != file.real_path && self.rules.hides("view", &file.real_path, &self.dirs.cwd) {
                        let path = file.path.display();
                        self.warn(format!("{path} is left out: it leads to a file that a deny rule covers"));
                        continue;
                    }
                    found.push(Found { path: file.path, folder: folder.real_path.clone(), file: file.real_path });
                }
            }
            if entries_left == 0 {
                let top = top.path.display();
                self.warn(format!("only the first {MAX_ENTRIES} files and folders in {top} are searched"));
                break;
            }
        }
        found
    }

    fn start_at(&mut self, top: &Folder) -> Option<Reached> {
        let path = &top.path;
        let root = self.dirs.root();
        let bounds = match &top.plugin_root {
            Some(plugin_root) => Bounds::Plugin(plugin_root.as_path().into()),
            None if !path.is_dir() => return None,
            None if top.origin.source == Source::Project && path.starts_with(root) => Bounds::Trusted(root.into()),
            None => Bounds::Anywhere,
        };
        self.follow(path.clone(), path.parent().unwrap_or(path), &bounds)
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
            return self.follow(path, &folder.real_path, &folder.bounds);
        }
        let real_path = folder.real_path.join(&entry.name);
        Some(Reached { path, real_path, bounds: folder.bounds.clone() })
    }

    /// Resolves a path in `folder`. It is `None` if the path leads back up, to a folder that has been entered, or
    /// somewhere that is not trusted.
    fn follow(&mut self, path: PathBuf, folder: &Path, bounds: &Bounds) -> Option<Reached> {
        let target = crush_files::canonical(&path).ok()?;
        if folder.starts_with(&target) || self.visited.contains(&target) {
            return None;
        }
        // A link to a `.env` counts as leaving the tree, because its secrets would be sent to the provider.
        let leaves = |tree: &Path| !target.starts_with(tree) || file::is_dotenv(&target);
        match bounds {
            Bounds::Plugin(root) if leaves(root) => {
                self.warn(format!("{} is skipped: it leads outside its plugin, or to secrets", path.display()));
                None
            }
            Bounds::Trusted(tree) if leaves(tree) => {
                let reason = "is a link to skills, agents or commands that leads elsewhere";
                let is_trusted = self.trust.admit_link(&path, &target, reason);
                if !is_trusted {
                    return None;
                }
                Some(Reached { path, bounds: Bounds::Trusted(target.as_path().into()), real_path: target })
            }
            _ => Some(Reached { path, real_path: target, bounds: bounds.clone() }),
        }
    }
}

impl Sought {
    fn takes(self, entry: &Entry) -> bool {
        match self {
            Self::Skills => entry.name == FILE_NAME,
            Self::Markdown => file::is_markdown(entry.name.as_ref()),
        }
    }

    /// Says why a file is not taken, if its author may have meant it to be.
    fn near_miss(self, entry: &Entry, is_at_top: bool) -> Option<&'static str> {
        let is_prose = file::is_markdown(entry.name.as_ref()) && !entry.name.eq_ignore_ascii_case("readme.md");
        match self {
            Self::Skills if entry.name.eq_ignore_ascii_case(FILE_NAME) || (is_at_top && is_prose) => {
                Some("a skill must be a folder with a SKILL.md, in that letter case")
            }
            Self::Markdown if !entry.name.as_encoded_bytes().starts_with(b".") => Some("only .md files are read there"),
            _ => None,
        }
    }
}

fn is_among(entry: &Entry, names: &[&str]) -> bool {
    names.iter().any(|name| entry.name == *name)
}

/// Whether an entry of `parent` is a folder, or a link to one.
fn is_folder(parent: &Reached, entry: &Entry) -> bool {
    entry.kind.is_dir() || (entry.kind.is_symlink() && parent.real_path.join(&entry.name).is_dir())
}
