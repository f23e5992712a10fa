//! The workspace as it was last seen.
//!
//! A scan asks the file system for entries' stamps, and lists, judges and reads only where one has changed. In a
//! large tree it asks only about folders that have had events, and those that events cannot be trusted for.

mod scan;
#[cfg_attr(not(target_os = "linux"), path = "no_watcher.rs")]
mod watcher;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crush_domain::checkpoint::Node;
use crush_walk::Rules;

pub(crate) use self::scan::{MAX_ENTRIES, Surroundings};
use self::watcher::Watcher;
use crate::facts::{self, Facts};

/// With fewer, starting a thread takes longer than it saves.
const ENTRIES_PER_THREAD: usize = 2000;
const MAX_THREADS: usize = 8;
/// With fewer, looking at all is quick, and watches are better left to the user's editor.
const WATCHED_FROM: u64 = 5000;

pub(crate) struct Tree {
    root: PathBuf,
    /// Those that are not ignored.
    folders: BTreeMap<PathBuf, Folder>,
    /// Whether the ignore rules have been applied in this process.
    is_judged: bool,
    entries: u64,
    bytes: u64,
    threads: usize,
    watcher: Option<Watcher>,
    may_watch: bool,
}

#[derive(Default)]
struct Folder {
    /// `None` if it must be listed again.
    stamp: Option<u64>,
    /// `None` within a repository's records, where nothing is ignored.
    rules: Option<Rules>,
    entries: BTreeMap<OsString, Entry>,
    is_watched: bool,
    /// Whether it holds a file that can be written by another name, without an event here.
    has_hard_links: bool,
    /// Whether it holds an ignored folder, which has no watch.
    has_unwatched: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Entry {
    pub node: Node,
    pub standing: Standing,
    pub stamp: u64,
    /// Whether the stamp can be trusted to change with the content.
    pub is_settled: bool,
    /// Of its copy.
    pub bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Kept,
    /// Looked at only to tell the user that it has changed.
    Ignored,
    /// Ours or git's, and always changing.
    Overlooked,
}

impl Standing {
    fn stamp(self, facts: &Facts) -> u64 {
        match self {
            Self::Overlooked => 0,
            Self::Kept if facts.is_folder() => facts.identity,
            Self::Kept | Self::Ignored => facts.stamp,
        }
    }
}

impl Tree {
    /// From the entries that an earlier scan stored, each after its folder.
    pub(crate) fn new(root: PathBuf, stored: Vec<(PathBuf, Entry)>) -> Self {
        let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
        let folders = BTreeMap::from([(root.clone(), Folder::default())]);
        let mut tree =
            Self { root, folders, is_judged: false, entries: 0, bytes: 0, threads, watcher: None, may_watch: true };
        stored.into_iter().for_each(|(path, entry)| tree.put(&path, Some(entry)));
        tree
    }

    fn put(&mut self, path: &Path, entry: Option<Entry>) {
        let Some((folder, name)) = path.parent().and_then(|parent| self.folders.get_mut(parent)).zip(path.file_name())
        else {
            return;
        };
        let old = match entry {
            Some(entry) => folder.entries.insert(name.to_owned(), entry),
            None => folder.entries.remove(name),
        };
        self.entries = self.entries + u64::from(entry.is_some()) - u64::from(old.is_some());
        self.bytes = self.bytes + entry.map_or(0, |new| new.bytes) - old.map_or(0, |old| old.bytes);
        if entry.is_some_and(|entry| entry.node.is_folder()) {
            self.folders.entry(path.to_owned()).or_default();
        }
    }

    /// The folders that may have changed, of which those without a watch now have one.
    fn suspects(&mut self) -> Vec<PathBuf> {
        if self.entries >= WATCHED_FROM && std::mem::take(&mut self.may_watch) {
            self.watcher = Watcher::new();
        }
        let stirred = self.watcher.as_mut().and_then(Watcher::stirred);
        let (is_whole, mut suspects) = (stirred.is_some(), stirred.unwrap_or_default());
        for (path, folder) in &mut self.folders {
            folder.is_watched &= is_whole;
            if !folder.is_watched || folder.has_hard_links || folder.has_unwatched {
                suspects.push(path.clone());
            }
            if let Some(watcher) = self.watcher.as_mut().filter(|_| !folder.is_watched) {
                match watcher.watch(path) {
                    Some(is_watched) => folder.is_watched = is_watched,
                    None => self.watcher = None,
                }
            }
        }
        suspects
    }

    /// The folders in which something has changed.
    fn stale(&mut self) -> Vec<PathBuf> {
        let suspects = self.suspects();
        let all: Vec<_> = suspects.iter().filter_map(|path| self.folders.get_key_value(path)).collect();
        let threads = self
            .threads
            .min(all.iter().map(|(_, folder)| folder.entries.len()).sum::<usize>() / ENTRIES_PER_THREAD)
            .max(1);
        let share = |first: usize| -> Vec<PathBuf> {
            let own = all.iter().skip(first).step_by(threads);
            own.filter(|(path, folder)| !folder.is_current(path)).map(|(path, _)| (*path).clone()).collect()
        };
        std::thread::scope(|scope| {
            let spawn = |first| (first, std::thread::Builder::new().spawn_scoped(scope, move || share(first)));
            let helpers: Vec<_> = (1..threads).map(spawn).collect();
            let mut stale = share(0);
            for (first, helper) in helpers {
                stale.extend(helper.ok().and_then(|helper| helper.join().ok()).unwrap_or_else(|| share(first)));
            }
            stale
        })
    }
}

impl Folder {
    fn is_current(&self, path: &Path) -> bool {
        let look = facts::within(path);
        let is_same = |(name, entry): (&OsString, &Entry)| {
            entry.is_settled && look(name).is_some_and(|facts| entry.standing.stamp(&facts) == entry.stamp)
        };
        look(".".as_ref()).is_some_and(|own| Some(own.stamp) == self.stamp) && self.entries.iter().all(is_same)
    }
}
