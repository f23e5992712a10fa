//! What is at a path. Links are never followed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crush_domain::checkpoint::{ContentId, Node};
use rustix::fs::{FileType, Mode, OFlags, Stat};
use sha2::{Digest, Sha256};

use crate::error::Error;

/// Of a file that a command may change.
pub(crate) const MAX_SCANNED_BYTES: u64 = 16 << 20;
/// Of one that a tool names.
pub(crate) const MAX_NAMED_BYTES: u64 = 256 << 20;

/// What tells, without reading it, that an entry has changed.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Facts {
    pub kind: FileType,
    pub bytes: u64,
    pub has_other_names: bool,
    pub stamp: u64,
    /// The same, leaving out what changes with a folder's entries.
    pub identity: u64,
    mode: u16,
    changed_at: (i64, i64),
}

impl Facts {
    #[allow(clippy::unnecessary_cast, reason = "the types of these fields differ between systems")]
    pub(crate) fn of(stat: &Stat) -> Self {
        let hash = |numbers: &[u64]| {
            numbers.iter().fold(0, |seed, number| xxhash_rust::xxh3::xxh3_64_with_seed(&number.to_le_bytes(), seed))
        };
        let (kind, changed_at) =
            (FileType::from_raw_mode(stat.st_mode), (stat.st_ctime as i64, stat.st_ctime_nsec as i64));
        let identity = hash(&[stat.st_ino as u64, stat.st_mode as u64]);
        let nanos = |seconds: u64, nanos: u64| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanos);
        let times =
            [nanos(stat.st_mtime as u64, stat.st_mtime_nsec as u64), nanos(changed_at.0 as u64, changed_at.1 as u64)];
        let stamp = hash(&[identity, stat.st_size as u64, times[0], times[1]]);
        Self {
            kind,
            has_other_names: kind != FileType::Directory && stat.st_nlink > 1,
            bytes: stat.st_size as u64,
            stamp,
            identity,
            mode: (stat.st_mode & 0o7777) as u16,
            changed_at,
        }
    }

    pub(crate) fn at(path: &Path) -> Option<Self> {
        rustix::fs::lstat(path).ok().as_ref().map(Self::of)
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.kind == FileType::Directory
    }

    /// Whether another change would give another stamp. Within one tick of the file system's clock, it may not.
    pub(crate) fn is_settled(&self, now: SystemTime) -> bool {
        let (seconds, nanos) = self.changed_at;
        let tick = if nanos == 0 { 2.0 } else { 0.02 };
        let now = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        (now - (seconds as f64 + nanos as f64 / 1e9)).abs() > tick
    }
}

pub(crate) fn id_of(content: &[u8]) -> ContentId {
    let hash = Sha256::digest(content);
    std::array::from_fn(|at| hash[at])
}

pub(crate) fn names(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

/// The node, with its content if it has any.
pub(crate) fn read(path: &Path, facts: &Facts, max_bytes: u64) -> (Node, Option<(ContentId, Vec<u8>)>) {
    let content = match facts.kind {
        FileType::Directory => return (Node::Folder { mode: facts.mode }, None),
        FileType::Symlink => fs::read_link(path).ok().map(|target| target.into_os_string().into_vec()),
        FileType::RegularFile if facts.bytes <= max_bytes => read_file(path, facts.bytes, max_bytes),
        _ => None,
    };
    let Some(content) = content else { return (Node::Unkept, None) };
    let id = id_of(&content);
    let node =
        if facts.kind == FileType::Symlink { Node::Link(id) } else { Node::File { mode: facts.mode, content: id } };
    (node, Some((id, content)))
}

fn read_file(path: &Path, expected_bytes: u64, max_bytes: u64) -> Option<Vec<u8>> {
    // It may have been swapped for a pipe or a link since it was looked at.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    let mut content = Vec::with_capacity(usize::try_from(expected_bytes).ok()? + 1);
    file.take(max_bytes + 1).read_to_end(&mut content).ok()?;
    (content.len() as u64 <= max_bytes).then_some(content)
}

pub(crate) fn survey(paths: &[PathBuf]) -> Result<BTreeMap<PathBuf, Node>, Error> {
    let wanted: BTreeSet<_> = paths.iter().map(PathBuf::as_path).collect();
    let mut nodes = BTreeMap::<PathBuf, Node>::new();
    for path in wanted.iter().flat_map(|path| path.ancestors()).collect::<BTreeSet<_>>() {
        // What lies behind a link is somewhere else.
        let is_reachable = path.parent().is_none_or(|parent| nodes.get(parent).is_some_and(|node| node.is_folder()));
        let facts = Facts::at(path).filter(|_| is_reachable);
        let node = facts.map_or(Node::Absent, |facts| read(path, &facts, MAX_NAMED_BYTES).0);
        nodes.insert(path.to_owned(), node);
        if node.is_folder() && wanted.contains(path) {
            // One that cannot be read holds something unknown.
            let names = names(path).unwrap_or_else(|_| vec!["?".into()]);
            nodes.extend(names.into_iter().map(|name| (path.join(name), Node::Unkept)));
        }
    }
    Ok(nodes)
}
