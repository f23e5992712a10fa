//! Which folders of a large tree are worth looking at, as Linux tells. An event is queued before the call that
//! caused it returns, so nothing has to be waited for.

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

/// File systems that only this kernel writes to: ext4, XFS, Btrfs, tmpfs, overlayfs, F2FS, ZFS and bcachefs.
const LOCAL: [u32; 8] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630, 0xf2f5_2010, 0x2fc1_2fc1, 0xca45_1a4e];

pub(super) struct Watcher {
    queue: OwnedFd,
    folders: HashMap<i32, PathBuf>,
}

impl Watcher {
    pub(super) fn new() -> Option<Self> {
        Some(Self { queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?, folders: HashMap::new() })
    }

    /// Whether changes in the folder will be told from now on. `None` if the user's watches have run out.
    pub(super) fn watch(&mut self, folder: &Path) -> Option<bool> {
        if !rustix::fs::statfs(folder).is_ok_and(|it| LOCAL.contains(&(it.f_type as u32))) {
            return Some(false);
        }
        let changes = WatchFlags::ALL_EVENTS - WatchFlags::ACCESS - WatchFlags::OPEN - WatchFlags::CLOSE_NOWRITE;
        match inotify::add_watch(&self.queue, folder, changes | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW) {
            // A mount can show one folder in two places, and then only the first is told of.
            Ok(watch) => Some(self.folders.entry(watch).or_insert_with(|| folder.to_owned()) == folder),
            Err(Errno::NOSPC) => None,
            Err(_) => Some(false),
        }
    }

    /// The folders that have had events. `None` if some were lost, or a folder has moved or gone, and then every
    /// folder must be watched anew.
    pub(super) fn stirred(&mut self) -> Option<Vec<PathBuf>> {
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let (mut reader, mut watches, mut is_whole) =
            (inotify::Reader::new(&self.queue, &mut buffer), Vec::new(), true);
        let upsetting = ReadFlags::QUEUE_OVERFLOW | ReadFlags::IGNORED | ReadFlags::MOVE_SELF | ReadFlags::UNMOUNT;
        // A command that never stops writing must not keep us here.
        for _ in 0..100_000 {
            match reader.next() {
                Ok(event) if event.events().intersects(upsetting) => is_whole = false,
                Ok(event) => watches.push(event.wd()),
                Err(Errno::AGAIN) if is_whole => {
                    watches.dedup();
                    return Some(watches.iter().filter_map(|watch| self.folders.get(watch).cloned()).collect());
                }
                Err(_) => break,
            }
        }
        self.folders.clear();
        None
    }
}
