//! Uses Linux's inotify to tell which folders of a large tree have changed. An event is queued before the call that
//! caused it returns, so nothing has to be waited for.

use std::collections::{HashMap, HashSet};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

/// File systems that only this kernel writes to: ext4, XFS, Btrfs, tmpfs, overlayfs, F2FS, ZFS and bcachefs.
const LOCAL_FILE_SYSTEMS: [u32; 8] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630, 0xf2f5_2010, 0x2fc1_2fc1, 0xca45_1a4e];

/// An inotify queue, and the folders that it watches.
pub(super) struct Watcher {
    queue: OwnedFd,
    /// One watch can serve several paths, when a folder has been renamed or a mount shows it in two places.
    folders: HashMap<i32, HashSet<PathBuf>>,
}

/// What has happened since the events were last taken.
#[derive(Default)]
pub(super) struct Events {
    pub changed: Vec<PathBuf>,
    /// Folders that have moved or gone. Whatever is now at or below such a path has no watch.
    pub detached: Vec<PathBuf>,
}

impl Watcher {
    pub(super) fn new() -> Option<Self> {
        Some(Self { queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?, folders: HashMap::new() })
    }

    /// Starts to watch a folder, and returns whether its changes will be reported. Returns `None` if the user's watches
    /// have run out.
    pub(super) fn watch(&mut self, folder: &Path) -> Option<bool> {
        if !rustix::fs::statfs(folder)
            .is_ok_and(|file_system| LOCAL_FILE_SYSTEMS.contains(&(file_system.f_type as u32)))
        {
            return Some(false);
        }
        let changes = WatchFlags::ALL_EVENTS - WatchFlags::ACCESS - WatchFlags::OPEN - WatchFlags::CLOSE_NOWRITE;
        match inotify::add_watch(&self.queue, folder, changes | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW) {
            Ok(watch) => {
                self.folders.entry(watch).or_default().insert(folder.to_owned());
                Some(true)
            }
            Err(Errno::NOSPC) => None,
            Err(_) => Some(false),
        }
    }

    /// Empties the queue. Returns `None` if some events were lost, and then every folder must be watched anew.
    pub(super) fn take_events(&mut self) -> Option<Events> {
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
        let mut events = Events::default();
        let mut changed = HashSet::new();
        let mut is_whole = true;
        // A command that never stops writing must not keep us here.
        for _ in 0..100_000 {
            match reader.next() {
                Ok(event) if event.events().intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT) => {
                    is_whole = false;
                }
                Ok(event) if event.events().intersects(ReadFlags::IGNORED | ReadFlags::MOVE_SELF) => {
                    events.detached.extend(self.folders.remove(&event.wd()).into_iter().flatten());
                }
                Ok(event) => {
                    changed.insert(event.wd());
                }
                Err(Errno::AGAIN) if is_whole => {
                    events
                        .changed
                        .extend(changed.iter().filter_map(|watch| self.folders.get(watch)).flatten().cloned());
                    return Some(events);
                }
                Err(_) => break,
            }
        }
        self.folders.clear();
        None
    }
}
