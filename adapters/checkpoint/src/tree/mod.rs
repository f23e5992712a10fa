//! Remembers the workspace as it was last seen by any process, and finds what has changed since.
//!
//! The database holds one row for each folder, and a `Tree` is a process's copy of those rows. A scan asks the file
//! system for each entry's stamp, which is a hash of its metadata. It lists folders, applies ignore rules and reads
//! files only where a stamp has changed. In a large tree it asks only about folders that have had events, and those
//! that events cannot be trusted for.

mod contents;
mod findings;
mod listing;
mod nested_git;
mod scan;
#[cfg_attr(not(target_os = "linux"), path = "no_watcher.rs")]
mod watcher;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crush_walk::Rules;

pub(crate) use self::findings::{Change, ScanOptions};
use self::watcher::Watcher;
use crate::database::{FolderUpdate, StoredFolder};
use crate::entry::{self, Backup, Entries, Entry};

/// A tree is watched from this many entries on. With fewer, looking at all is quick, and watches are better left to the
/// user's editor.
const MIN_WATCHED_ENTRIES: u64 = 5000;

/// Ignore rules are applied anew after a change to git's index up to this many entries. With more, that would hold up
/// the command after each `git add`.
const MAX_ENTRIES_TO_RECHECK: u64 = 20_000;

/// The entries below one root folder. The methods that scan it are in `scan.rs`, beside the state of a scan.
pub(crate) struct Tree {
    root: PathBuf,
    /// The folders that are not ignored.
    folders: foldhash::HashMap<PathBuf, Folder>,
    /// The version of the latest row that has been read or written.
    pub version: i64,
    /// Rows below the root that no folder of this tree leads to. A process that works in a subfolder wrote them.
    unlinked: HashMap<PathBuf, Vec<u8>>,
    /// The folders whose ignore rules must be worked out again.
    stale_rules: Vec<PathBuf>,
    /// The folders whose rows must be written or removed.
    unsaved: HashSet<PathBuf>,
    /// The folders that hold a `.git`.
    repositories: BTreeSet<PathBuf>,
    /// Whether any process has finished a scan of the root, so that there is something to compare with.
    has_baseline: bool,
    /// The stamp of git's index when the ignore rules were worked out.
    index_stamp: Option<u64>,
    entry_count: u64,
    copied_bytes: u64,
    /// How many files wait for room.
    uncopied_count: u64,
    watcher: Option<Watcher>,
    has_tried_watching: bool,
}

/// One folder that scans follow.
#[derive(Default)]
struct Folder {
    /// The folder's stamp when it was listed, or `None` if it must be listed again.
    stamp: Option<u64>,
    /// The ignore rules, or `None` within a `.git` folder, where nothing is ignored.
    rules: Option<Rules>,
    entries: Entries,
    is_watched: bool,
    /// Whether the folder can change without an event, through a hard link or in an ignored subfolder.
    needs_polling: bool,
}

impl Folder {
    /// Whether nothing is known of the folder's content.
    fn is_unknown(&self) -> bool {
        self.stamp.is_none() && self.entries.is_empty()
    }
}

impl Tree {
    pub(crate) fn new(root: PathBuf) -> Self {
        Self {
            folders: [(root.clone(), Folder::default())].into_iter().collect(),
            version: 0,
            unlinked: HashMap::new(),
            stale_rules: vec![root.clone()],
            unsaved: HashSet::new(),
            repositories: BTreeSet::new(),
            has_baseline: false,
            index_stamp: None,
            entry_count: 0,
            copied_bytes: 0,
            uncopied_count: 0,
            watcher: None,
            has_tried_watching: false,
            root,
        }
    }

    /// Whether scans look at `path`.
    pub(crate) fn covers(&self, path: &Path) -> bool {
        path.parent().is_some_and(|parent| self.folders.contains_key(parent))
    }

    pub(crate) fn repositories(&self) -> &BTreeSet<PathBuf> {
        &self.repositories
    }

    pub(crate) fn uncopied_count(&self) -> u64 {
        self.uncopied_count
    }

    /// Makes the next scan ask git again what it tracks, if its index has changed.
    pub(crate) fn note_index(&mut self, stamp: Option<u64>) {
        if stamp != self.index_stamp && self.entry_count <= MAX_ENTRIES_TO_RECHECK {
            self.stale_rules.push(self.root.clone());
        }
        self.index_stamp = stamp;
    }

    /// Takes in the rows that other processes have written.
    pub(crate) fn load(&mut self, mut rows: Vec<StoredFolder>) {
        rows.sort_by_key(|row| row.path.as_os_str().len());
        for StoredFolder { version, path, entries } in rows {
            self.version = self.version.max(version);
            self.has_baseline |= path == self.root;
            if self.folders.contains_key(&path) {
                self.replace_entries(&path, entry::decode(&entries));
            } else if path.starts_with(&self.root) {
                self.unlinked.insert(path, entries);
            }
        }
        self.unsaved.clear();
    }

    fn replace_entries(&mut self, path: &Path, entries: Entries) {
        let Some(folder) = self.folders.get(path) else { return };
        let gone: Vec<_> = folder.entries.keys().filter(|name| !entries.contains_key(*name)).cloned().collect();
        for name in gone {
            self.replace_entry(path, &name, None);
        }
        for (name, entry) in entries {
            self.replace_entry(path, &name, Some(entry));
        }
    }

    /// Takes over another process's version of one entry, and notes which ignore rules that affects.
    fn replace_entry(&mut self, parent: &Path, name: &OsStr, new: Option<Entry>) {
        let old = self.put(parent, name, new);
        if old == new {
            return;
        }
        if Rules::depend_on(name) {
            self.stale_rules.push(parent.to_owned());
        }
        if is_folder(new) && !is_folder(old) {
            self.stale_rules.push(parent.join(name));
        } else if is_folder(old) && !is_folder(new) {
            self.remove_folder(&parent.join(name));
        }
    }

    /// Returns the rows that have changed since the last call.
    pub(crate) fn take_updates(&mut self) -> Vec<FolderUpdate> {
        let mut updates = Vec::new();
        for path in self.unsaved.drain() {
            let entries = self.folders.get(&path).map(|folder| entry::encode(&folder.entries));
            updates.push(FolderUpdate { path, entries });
        }
        updates.sort_unstable_by(|one, other| one.path.as_os_str().cmp(other.path.as_os_str()));
        updates
    }

    /// Sets or removes one entry, and returns the one that was there.
    fn put(&mut self, parent: &Path, name: &OsStr, new: Option<Entry>) -> Option<Entry> {
        let entries = &mut self.folders.get_mut(parent)?.entries;
        let old = match new {
            Some(entry) => entries.insert(name.to_owned(), entry),
            None => entries.remove(name),
        };
        if let Some(old) = old {
            self.entry_count -= 1;
            self.copied_bytes -= old.copied_bytes();
            self.uncopied_count -= u64::from(old.backup == Backup::NoRoom);
        }
        if let Some(new) = new {
            self.entry_count += 1;
            self.copied_bytes += new.copied_bytes();
            self.uncopied_count += u64::from(new.backup == Backup::NoRoom);
        }
        if name == ".git" && new.is_some() {
            self.repositories.insert(parent.to_owned());
        } else if name == ".git" {
            self.repositories.remove(parent);
        }
        if is_folder(new) && !is_folder(old) {
            self.folders.insert(parent.join(name), Folder::default());
            self.unsaved.insert(parent.join(name));
        }
        old
    }

    /// Forgets all that a folder held, and returns it.
    fn remove_folder(&mut self, top: &Path) -> Vec<(PathBuf, Entry)> {
        let mut removed = Vec::new();
        let mut due = vec![top.to_owned()];
        while let Some(path) = due.pop() {
            let Some(folder) = self.folders.get(&path) else { continue };
            for (name, entry) in folder.entries.clone() {
                self.put(&path, &name, None);
                if entry.node.is_folder() {
                    due.push(path.join(&name));
                }
                removed.push((path.join(name), entry));
            }
            self.folders.remove(&path);
            self.unsaved.insert(path);
        }
        removed
    }

    /// Returns `top` and the folders below it.
    fn subtree(&self, top: &Path) -> Vec<PathBuf> {
        let mut found = vec![top.to_owned()];
        let mut next = 0;
        while let Some(path) = found.get(next).cloned() {
            for (name, entry) in self.folders.get(&path).into_iter().flat_map(|folder| &folder.entries) {
                if entry.node.is_folder() {
                    found.push(path.join(name));
                }
            }
            next += 1;
        }
        found
    }

    /// Returns the folders that may have changed, or that hold a file for which there is now room.
    fn folders_to_scan(&mut self, free_bytes: u64) -> Vec<PathBuf> {
        let mut due = Vec::new();
        match self.watcher.as_mut().and_then(Watcher::take_events) {
            Some(events) => {
                due = events.changed;
                for top in events.detached {
                    self.unwatch(&self.subtree(&top));
                }
            }
            None => self.unwatch_all(),
        }
        let has_uncopied = self.uncopied_count > 0;
        let fits = |entry: &Entry| entry.backup == Backup::NoRoom && entry.bytes <= free_bytes;
        for (path, folder) in &self.folders {
            if !folder.is_watched || folder.needs_polling || (has_uncopied && folder.entries.values().any(fits)) {
                due.push(path.clone());
            }
        }
        due
    }

    fn unwatch(&mut self, paths: &[PathBuf]) {
        for path in paths {
            if let Some(folder) = self.folders.get_mut(path) {
                folder.is_watched = false;
            }
        }
    }

    fn unwatch_all(&mut self) {
        for folder in self.folders.values_mut() {
            folder.is_watched = false;
        }
    }

    /// Starts to watch a folder that is about to be looked at, if the tree is large.
    fn watch(&mut self, path: &Path) {
        if self.entry_count >= MIN_WATCHED_ENTRIES && !self.has_tried_watching {
            self.has_tried_watching = true;
            self.watcher = Watcher::new();
        }
        let Some(watcher) = &mut self.watcher else { return };
        let Some(folder) = self.folders.get_mut(path).filter(|folder| !folder.is_watched) else { return };
        match watcher.watch(path) {
            Some(is_watched) => folder.is_watched = is_watched,
            // The user's watches have run out. Dropping the watcher frees ours.
            None => self.watcher = None,
        }
    }
}

fn is_folder(entry: Option<Entry>) -> bool {
    entry.is_some_and(|entry| entry.node.is_folder())
}
