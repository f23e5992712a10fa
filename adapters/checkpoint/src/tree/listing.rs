//! Lists folders and reads their entries' metadata, on several threads.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::thread;

use super::Folder;
use crate::disk;
use crate::entry::{Backup, Entry};
use crate::file_stat::{self, FileStat};

/// The fewest folders that a thread is given. With fewer, starting it takes longer than it saves.
const FOLDERS_PER_THREAD: usize = 64;
/// The number of threads. It is worked out once, because asking the system reads several files.
static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get().min(8)));

/// The result of comparing one folder with what is known of it.
pub(super) enum Listing {
    Unchanged,
    Unreadable,
    /// The folder's own metadata, and that of each name that it holds or held.
    Listed(FileStat, Vec<(OsString, Option<FileStat>)>),
}

/// A folder to list, with what is known of it.
pub(super) struct Request<'a> {
    pub path: &'a Path,
    pub folder: &'a Folder,
    /// Whether a listing is wanted even if nothing has changed.
    pub is_forced: bool,
}

/// The conditions under which an entry is read again although it has not changed on disk.
#[derive(Clone, Copy)]
pub(super) struct RescanPolicy {
    /// How many more bytes may be copied.
    pub free_bytes: u64,
    pub has_repository: bool,
}

impl RescanPolicy {
    /// Whether the entry is unchanged and needs no new copy.
    pub(super) fn is_current(self, entry: &Entry, stat: &FileStat) -> bool {
        let needs_copy = match entry.backup {
            Backup::NoRoom => entry.bytes <= self.free_bytes,
            Backup::Git => !self.has_repository,
            Backup::None | Backup::Copy => false,
        };
        entry.is_settled && entry.has_stamp_of(stat) && !needs_copy
    }
}

/// Lists, in the background, folders of which nothing is known.
pub(super) struct Lookahead(Option<thread::JoinHandle<HashMap<PathBuf, Listing>>>);

impl Lookahead {
    pub(super) fn start(paths: Vec<PathBuf>, rescan: RescanPolicy) -> Self {
        if paths.is_empty() {
            return Self(None);
        }
        let list = move || {
            let folder = Folder::default();
            let requests: Vec<_> =
                paths.iter().map(|path| Request { path, folder: &folder, is_forced: true }).collect();
            let listings = list_all(&requests, rescan);
            paths.into_iter().zip(listings).collect()
        };
        Self(thread::Builder::new().spawn(list).ok())
    }

    /// Waits for the listings. There are none if the thread has failed, and the scan then makes them itself.
    pub(super) fn finish(self) -> HashMap<PathBuf, Listing> {
        self.0.and_then(|worker| worker.join().ok()).unwrap_or_default()
    }
}

/// Lists the folders, and returns the results in the order of `requests`.
pub(super) fn list_all(requests: &[Request<'_>], rescan: RescanPolicy) -> Vec<Listing> {
    let list_share = |share: &[Request<'_>]| share.iter().map(|request| list(request, rescan)).collect::<Vec<_>>();
    if requests.len() < 2 * FOLDERS_PER_THREAD {
        return list_share(requests);
    }
    let share_size = requests.len().div_ceil(*THREADS).max(FOLDERS_PER_THREAD);
    thread::scope(|scope| {
        let mut workers = Vec::new();
        for share in requests.chunks(share_size) {
            workers.push((share, thread::Builder::new().spawn_scoped(scope, move || list_share(share))));
        }
        let mut listings = Vec::new();
        for (share, worker) in workers {
            let listed = match worker {
                Ok(worker) => worker.join().ok(),
                Err(_) => None,
            };
            // If a thread could not do its share, this thread does it.
            match listed {
                Some(listed) => listings.extend(listed),
                None => listings.extend(list_share(share)),
            }
        }
        listings
    })
}

pub(super) fn list(request: &Request<'_>, rescan: RescanPolicy) -> Listing {
    let Request { path, folder, is_forced } = *request;
    let stat_of = file_stat::within(path);
    let Some(own) = stat_of(".".as_ref()) else { return Listing::Unreadable };
    let has_same_names = folder.stamp == Some(own.stamp());
    if has_same_names && !is_forced {
        let mut entries = folder.entries.iter();
        if entries.all(|(name, entry)| stat_of(name).is_some_and(|stat| rescan.is_current(entry, &stat))) {
            return Listing::Unchanged;
        }
    }
    let mut names: Vec<_> = folder.entries.keys().cloned().collect();
    if !has_same_names {
        let Ok(listed) = disk::names(path) else { return Listing::Unreadable };
        names.extend(listed.into_iter().filter(|name| !folder.entries.contains_key(name)));
    }
    let with_stat = |name: OsString| {
        let stat = stat_of(&name);
        (name, stat)
    };
    Listing::Listed(own, names.into_iter().map(with_stat).collect())
}
