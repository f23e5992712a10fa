//! What tells, without reading it, that an entry has changed. Links are never followed.

use std::ffi::OsStr;
use std::path::Path;
use std::time::SystemTime;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
    Other,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Facts {
    pub kind: Kind,
    pub bytes: u64,
    pub has_other_names: bool,
    pub stamp: u64,
    /// The same, leaving out what changes with a folder's entries.
    pub identity: u64,
    pub mode: u16,
    changed_at: Time,
}

/// Seconds and nanoseconds.
type Time = (i64, i64);

impl Facts {
    fn new(kind: Kind, [number, mode, bytes, names]: [u64; 4], modified_at: Time, changed_at: Time) -> Self {
        let hash = |numbers: &[u64]| {
            numbers.iter().fold(0, |seed, number| xxhash_rust::xxh3::xxh3_64_with_seed(&number.to_le_bytes(), seed))
        };
        let nanos = |(seconds, nanos): Time| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanos).cast_unsigned();
        let identity = hash(&[number, mode]);
        let stamp = hash(&[identity, bytes, nanos(modified_at), nanos(changed_at)]);
        let (has_other_names, mode) = (kind != Kind::Folder && names > 1, (mode & 0o7777) as u16);
        Self { kind, bytes, has_other_names, stamp, identity, mode, changed_at }
    }

    pub(crate) fn at(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        let kinds =
            [(metadata.is_file(), Kind::File), (metadata.is_dir(), Kind::Folder), (metadata.is_symlink(), Kind::Link)];
        Some(Self::of(kinds.into_iter().find(|(is, _)| *is).map_or(Kind::Other, |(_, kind)| kind), &metadata))
    }

    #[cfg(unix)]
    fn of(kind: Kind, it: &std::fs::Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let numbers = [it.ino(), it.mode().into(), it.len(), it.nlink()];
        Self::new(kind, numbers, (it.mtime(), it.mtime_nsec()), (it.ctime(), it.ctime_nsec()))
    }

    /// Only opening a file would tell its number, its names and the time of a change that hides itself.
    #[cfg(windows)]
    fn of(kind: Kind, it: &std::fs::Metadata) -> Self {
        use std::os::windows::fs::MetadataExt;
        let since =
            it.modified().ok().and_then(|at| at.duration_since(SystemTime::UNIX_EPOCH).ok()).unwrap_or_default();
        let time = (since.as_secs().cast_signed(), since.subsec_nanos().into());
        let mode = (kind as u64) << 12 | u64::from(crush_files::mode(it));
        Self::new(kind, [it.creation_time(), mode, it.len(), 1], time, time)
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    /// Whether another change would give another stamp. Within one tick of the file system's clock, it may not.
    pub(crate) fn is_settled(&self, now: SystemTime) -> bool {
        let (seconds, nanos) = self.changed_at;
        let tick = if nanos == 0 { 2.0 } else { 0.02 };
        let now = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        (now - (seconds as f64 + nanos as f64 / 1e9)).abs() > tick
    }
}

/// Looks at a folder's entries by name, without walking its path each time.
#[cfg(target_os = "linux")]
#[allow(clippy::unnecessary_cast, reason = "the types of these fields differ between processors")]
pub(crate) fn within(folder: &Path) -> impl Fn(&OsStr) -> Option<Facts> {
    use rustix::fs::{AtFlags, FileType, Mode, OFlags};
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let folder = rustix::fs::open(folder, flags, Mode::empty()).ok();
    move |name| {
        let it = rustix::fs::statat(folder.as_ref()?, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        let kind = match FileType::from_raw_mode(it.st_mode) {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Folder,
            FileType::Symlink => Kind::Link,
            _ => Kind::Other,
        };
        let numbers = [it.st_ino as u64, it.st_mode as u64, it.st_size as u64, it.st_nlink as u64];
        let modified_at = (it.st_mtime as i64, it.st_mtime_nsec as i64);
        Some(Facts::new(kind, numbers, modified_at, (it.st_ctime as i64, it.st_ctime_nsec as i64)))
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn within(folder: &Path) -> impl Fn(&OsStr) -> Option<Facts> {
    move |name| Facts::at(&folder.join(name))
}
