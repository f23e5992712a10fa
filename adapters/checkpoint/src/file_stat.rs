//! Reads the metadata that shows whether a file has changed without reading its content. Links are never followed.

use std::ffi::OsStr;
use std::fs::Metadata;
use std::path::Path;
use std::time::SystemTime;

use crush_domain::project::checkpoint::FileId;

const SECOND: Time = 1_000_000_000;
/// File times come from a clock that lags by up to this much.
pub(crate) const CLOCK_TICK: Time = 12_000_000;

/// Nanoseconds since 1970.
pub(crate) type Time = i64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
    File,
    Folder,
    Link,
    Other,
}

/// The metadata of one file, folder or link.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FileStat {
    pub kind: FileKind,
    pub inode: u64,
    /// The permission bits together with the bits of the file's type.
    full_mode: u32,
    pub bytes: u64,
    /// Whether another hard link leads to the same file.
    pub has_hard_links: bool,
    pub modified_at: Time,
    pub changed_at: Time,
    /// The time of creation, or `None` where the file system does not record it.
    pub created_at: Option<Time>,
}

pub(crate) fn now() -> Time {
    time_of(SystemTime::now())
}

fn time_of(time: SystemTime) -> Time {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as Time
}

pub(crate) fn time(seconds: i64, nanoseconds: i64) -> Time {
    seconds.wrapping_mul(SECOND).wrapping_add(nanoseconds)
}

fn hash(numbers: &[u64]) -> u64 {
    numbers.iter().fold(0, |seed, number| xxhash_rust::xxh3::xxh3_64_with_seed(&number.to_le_bytes(), seed))
}

impl FileStat {
    pub(crate) fn at(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        let kind = match metadata.file_type() {
            kind if kind.is_file() => FileKind::File,
            kind if kind.is_dir() => FileKind::Folder,
            kind if kind.is_symlink() => FileKind::Link,
            _ => FileKind::Other,
        };
        Some(Self::of(kind, &metadata))
    }

    #[cfg(unix)]
    fn of(kind: FileKind, metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self {
            kind,
            inode: metadata.ino(),
            full_mode: metadata.mode(),
            bytes: metadata.len(),
            has_hard_links: kind != FileKind::Folder && metadata.nlink() > 1,
            modified_at: time(metadata.mtime(), metadata.mtime_nsec()),
            changed_at: time(metadata.ctime(), metadata.ctime_nsec()),
            created_at: metadata.created().ok().map(time_of),
        }
    }

    /// On Windows, the inode number, the link count and the time of a status change are known only by opening the file,
    /// so approximations stand in for them.
    #[cfg(windows)]
    fn of(kind: FileKind, metadata: &Metadata) -> Self {
        use std::os::windows::fs::MetadataExt;
        let modified_at = metadata.modified().map_or(0, time_of);
        Self {
            kind,
            inode: metadata.creation_time(),
            full_mode: (kind as u32) << 12 | crush_files::mode(metadata),
            bytes: metadata.len(),
            has_hard_links: false,
            modified_at,
            changed_at: modified_at,
            created_at: metadata.created().ok().map(time_of),
        }
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.kind == FileKind::Folder
    }

    pub(crate) fn mode(&self) -> u16 {
        (self.full_mode & 0o7777) as u16
    }

    /// Returns a hash that changes whenever the entry does.
    pub(crate) fn stamp(&self) -> u64 {
        hash(&[self.folder_stamp(), self.bytes, self.modified_at.cast_unsigned(), self.changed_at.cast_unsigned()])
    }

    /// Like `stamp`, but leaves out the size and the times, which change with a folder's entries.
    pub(crate) fn folder_stamp(&self) -> u64 {
        hash(&[self.inode, self.full_mode.into()])
    }

    /// Returns an id that survives a rename. The inode number alone would not do, because a new file often gets the
    /// number of one that was just removed.
    pub(crate) fn file_id(&self) -> FileId {
        hash(&[self.inode, self.created_at.unwrap_or(self.modified_at).cast_unsigned()])
    }

    /// Like `file_id`, but it stays the same when the entry is written, also where there is no time of birth.
    pub(crate) fn lasting_id(&self) -> FileId {
        hash(&[self.inode, self.created_at.unwrap_or_default().cast_unsigned()])
    }

    /// Whether another change would give another stamp. Within one tick of the file system's clock, it may not.
    pub(crate) fn is_settled(&self, now: Time) -> bool {
        let tick = if self.changed_at % SECOND == 0 { 2 * SECOND } else { 2 * CLOCK_TICK };
        now.abs_diff(self.changed_at) > tick.cast_unsigned()
    }

    /// Whether the entry existed before `start` and was renamed or written afterwards.
    pub(crate) fn is_older_than(&self, start: Time) -> bool {
        let start = start - CLOCK_TICK;
        !self.has_hard_links && self.changed_at >= start && self.created_at.is_some_and(|born| born < start)
    }
}

/// Returns a function that reads the metadata of a folder's entries by name, without resolving the folder's path each
/// time.
#[cfg(target_os = "linux")]
pub(crate) fn within(folder: &Path) -> impl Fn(&OsStr) -> Option<FileStat> {
    use rustix::fs::{AtFlags, FileType, Mode, OFlags, StatxFlags, StatxTimestamp};
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let opened = rustix::fs::open(folder, flags, Mode::empty()).ok();
    let convert = |at: StatxTimestamp| time(at.tv_sec, at.tv_nsec.into());
    move |name| {
        let wanted = StatxFlags::BASIC_STATS | StatxFlags::BTIME;
        let status = match rustix::fs::statx(opened.as_ref()?, name, AtFlags::SYMLINK_NOFOLLOW, wanted) {
            Ok(status) => status,
            Err(rustix::io::Errno::NOENT) => return None,
            // Old kernels and some containers lack this call.
            Err(_) => return FileStat::at(&folder.join(name)),
        };
        let kind = match FileType::from_raw_mode(status.stx_mode.into()) {
            FileType::RegularFile => FileKind::File,
            FileType::Directory => FileKind::Folder,
            FileType::Symlink => FileKind::Link,
            _ => FileKind::Other,
        };
        let has_birth_time = StatxFlags::from_bits_retain(status.stx_mask).contains(StatxFlags::BTIME);
        Some(FileStat {
            kind,
            inode: status.stx_ino,
            full_mode: status.stx_mode.into(),
            bytes: status.stx_size,
            has_hard_links: kind != FileKind::Folder && status.stx_nlink > 1,
            modified_at: convert(status.stx_mtime),
            changed_at: convert(status.stx_ctime),
            created_at: has_birth_time.then(|| convert(status.stx_btime)),
        })
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn within(folder: &Path) -> impl Fn(&OsStr) -> Option<FileStat> {
    move |name| FileStat::at(&folder.join(name))
}
