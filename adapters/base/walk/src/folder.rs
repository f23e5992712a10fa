//! Lists the entries of folders that are not ignored, several folders at a time.

use std::ffi::OsString;
use std::fs::FileType;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::{fs, io, thread};

use crate::scope::{MARKERS, Scope};
use crate::{Entry, Walker};

/// The fewest folders that are worth a thread. With fewer, starting it takes longer than it saves.
const FOLDERS_PER_THREAD: usize = 16;
/// The most threads that list folders. It is worked out once, because asking for the number of cores reads several
/// files.
static MAX_THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get().min(8)));
/// How many entries of a folder are read between two checks of whether the walk should stop.
const ENTRIES_PER_STOP_CHECK: usize = 1024;

/// A folder that waits to be listed.
pub(crate) struct Folder {
    pub path: PathBuf,
    pub relative: PathBuf,
    pub depth: usize,
    /// The rules of the folders above it. For the folder in which a walk starts, they include its own.
    pub scope: Arc<Scope>,
}

/// The result of listing one folder.
pub(crate) struct Listing {
    /// The entries that are not ignored, sorted by name.
    pub entries: Vec<Entry>,
    pub ignored: Vec<Entry>,
    /// The rules that apply inside the folder.
    pub scope: Arc<Scope>,
}

impl Folder {
    pub(crate) fn list(&self, walker: &Walker<'_>) -> io::Result<Listing> {
        let names = self.sorted_names(walker)?;

        let mut scope = Arc::clone(&self.scope);
        if self.depth > 0 && scope.ignores(&self.path, true) {
            Arc::make_mut(&mut scope).keep_only_tracked();
        }
        let holds = |name: &str| names.binary_search_by(|(other, _)| other.as_os_str().cmp(name.as_ref())).is_ok();
        if self.depth > 0 && MARKERS.into_iter().any(holds) {
            Arc::make_mut(&mut scope).enter(&self.path);
        }

        let mut entries = Vec::new();
        let mut ignored = Vec::new();
        for (name, kind) in names {
            if name == ".git" {
                continue;
            }
            let path = self.path.join(&name);
            let relative = self.relative.join(name);
            let entry = Entry { path, relative, kind, depth: self.depth + 1, entries_in_folder: 0 };
            if scope.hides(&entry.path, kind.is_dir(), walker) {
                ignored.push(entry);
            } else {
                entries.push(entry);
            }
        }
        let count = entries.len();
        for entry in entries.iter_mut().chain(&mut ignored) {
            entry.entries_in_folder = count;
        }
        Ok(Listing { entries, ignored, scope })
    }

    /// Reads the name and type of each entry. It returns those read so far on an error, or if the walk should stop.
    fn sorted_names(&self, walker: &Walker<'_>) -> io::Result<Vec<(OsString, FileType)>> {
        let mut names = Vec::new();
        for (index, entry) in fs::read_dir(&self.path)?.enumerate() {
            let Ok(entry) = entry else { break };
            if index % ENTRIES_PER_STOP_CHECK == 0 && (walker.should_stop)() {
                break;
            }
            if let Ok(kind) = entry.file_type() {
                names.push((entry.file_name(), kind));
            }
        }
        names.sort_unstable_by(|(first, _), (second, _)| first.cmp(second));
        Ok(names)
    }
}

/// Lists the folders, on several threads if there are many. The results are in the order of `folders`.
pub(crate) fn list_all(folders: &[Folder], walker: &Walker<'_>) -> Vec<io::Result<Listing>> {
    let next = AtomicUsize::new(0);
    let work = || list_unclaimed(folders, &next, walker);
    let mut listings = thread::scope(|scope| {
        let mut helpers = Vec::new();
        for _ in 1..thread_count(folders.len()) {
            // If a thread cannot be started, the others do its share.
            if let Ok(helper) = thread::Builder::new().spawn_scoped(scope, work) {
                helpers.push(helper);
            }
        }
        let mut listings = work();
        for helper in helpers {
            match helper.join() {
                Ok(more) => listings.extend(more),
                Err(panic) => std::panic::resume_unwind(panic),
            }
        }
        listings
    });
    listings.sort_unstable_by_key(|(index, _)| *index);
    listings.into_iter().map(|(_, listing)| listing).collect()
}

/// How many threads should list this many folders, counting the current one.
fn thread_count(folder_count: usize) -> usize {
    let wanted = folder_count / FOLDERS_PER_THREAD;
    // A small walk never pays for finding out the number of cores.
    if wanted <= 1 { 1 } else { wanted.min(*MAX_THREADS) }
}

/// Lists folders until none is left, and returns each result with its index. Threads claim an index through `next`.
fn list_unclaimed(folders: &[Folder], next: &AtomicUsize, walker: &Walker<'_>) -> Vec<(usize, io::Result<Listing>)> {
    let mut listings = Vec::new();
    loop {
        let index = next.fetch_add(1, Ordering::Relaxed);
        let Some(folder) = folders.get(index) else { return listings };
        listings.push((index, folder.list(walker)));
    }
}
