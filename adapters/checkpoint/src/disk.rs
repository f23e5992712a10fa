//! Reads and hashes what is at a path. Links are never followed.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crush_domain::project::checkpoint::{ContentId, Node, PathChange};
use sha2::{Digest, Sha256};

use crate::file_stat::{FileKind, FileStat};

/// How long to wait for another process, which may be making its first copy of a large workspace.
pub(crate) const LOCK_TIMEOUT: Duration = Duration::from_secs(120);

/// The largest file that is copied in case a command changes it.
pub(crate) const MAX_SCANNED_BYTES: u64 = 16 << 20;
/// The largest ignored file that is copied in case a command changes it.
pub(crate) const MAX_IGNORED_BYTES: u64 = 8 << 20;
/// The largest file that is copied when a tool names it, and the largest that is read at all.
pub(crate) const MAX_NAMED_BYTES: u64 = 256 << 20;

/// A node, and the bytes that its content id stands for.
pub(crate) struct Snapshot {
    pub node: Node,
    pub content: Vec<u8>,
}

impl Snapshot {
    pub(crate) fn without_content(node: Node) -> Self {
        Self { node, content: Vec::new() }
    }
}

/// Returns the first 16 bytes of the content's SHA-256 hash.
pub(crate) fn id_of(content: &[u8]) -> ContentId {
    let hash = Sha256::digest(content);
    std::array::from_fn(|index| hash[index])
}

pub(crate) fn hex(id: ContentId) -> String {
    format!("{:032x}", u128::from_be_bytes(id))
}

pub(crate) fn names(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

/// Reads whatever is at `path` now.
pub(crate) fn snapshot(path: &Path) -> Snapshot {
    match FileStat::at(path) {
        Some(stat) => read(path, &stat, MAX_NAMED_BYTES),
        None => Snapshot::without_content(Node::Absent),
    }
}

/// Reads the entry that `stat` describes. One that is too large, unreadable or special becomes `Node::NoCopy`.
pub(crate) fn read(path: &Path, stat: &FileStat, max_bytes: u64) -> Snapshot {
    let content = match stat.kind {
        FileKind::Folder => return Snapshot::without_content(Node::Folder { mode: stat.mode() }),
        FileKind::Link => fs::read_link(path).ok().map(|target| target.into_os_string().into_encoded_bytes()),
        FileKind::File if stat.bytes <= max_bytes => read_file(path, stat.bytes, max_bytes),
        _ => None,
    };
    let Some(content) = content else { return Snapshot::without_content(Node::NoCopy) };
    let id = id_of(&content);
    let node = if stat.kind == FileKind::Link { Node::Link(id) } else { Node::File { mode: stat.mode(), content: id } };
    Snapshot { node, content }
}

fn read_file(path: &Path, expected_bytes: u64, max_bytes: u64) -> Option<Vec<u8>> {
    // The file may have been swapped for a pipe or a link since its metadata was read.
    let file = crush_files::no_follow_options(0).read(true).open(path).ok()?;
    let mut content = Vec::with_capacity(usize::try_from(expected_bytes).ok()? + 1);
    file.take(max_bytes + 1).read_to_end(&mut content).ok()?;
    (content.len() as u64 <= max_bytes).then_some(content)
}

/// Whether a file at `path` gets content only by writes that the system counts, as on ext4 and F2FS. On Btrfs and XFS,
/// `cp` shares blocks and writes nothing.
#[cfg(target_os = "linux")]
pub(crate) fn counts_every_write(path: &Path) -> bool {
    const EXT4: u32 = 0xef53;
    const F2FS: u32 = 0xf2f5_2010;
    rustix::fs::statfs(path).is_ok_and(|file_system| [EXT4, F2FS].contains(&(file_system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn counts_every_write(_path: &Path) -> bool {
    false
}

/// Returns what is at the paths of `wanted`, in the folders above them, and directly inside them.
pub(crate) fn survey(wanted: &[PathChange]) -> BTreeMap<PathBuf, Node> {
    let paths: HashSet<_> = wanted.iter().map(|change| change.path.as_path()).collect();
    let moved: HashSet<_> =
        wanted.iter().flat_map(|change| [change.before, change.after]).filter(|node| node.is_moved()).collect();
    let mut nodes = BTreeMap::new();
    let mut folders = HashSet::new();
    for path in paths.iter().flat_map(|path| path.ancestors()).collect::<BTreeSet<_>>() {
        // A path that leads through a link is really somewhere else, so it counts as absent.
        let is_reachable = path.parent().is_none_or(|parent| folders.contains(parent));
        let stat = if is_reachable { FileStat::at(path) } else { None };
        let Some(stat) = stat else {
            nodes.insert(path.to_owned(), Node::Absent);
            continue;
        };
        if stat.is_folder() {
            folders.insert(path);
        }
        let as_moved = Node::Moved(stat.file_id());
        let node = if moved.contains(&as_moved) { as_moved } else { read(path, &stat, MAX_NAMED_BYTES).node };
        nodes.insert(path.to_owned(), node);
        if node.is_folder() && paths.contains(path) {
            // A folder that cannot be read holds something unknown.
            let names = names(path).unwrap_or_else(|_| vec!["?".into()]);
            nodes.extend(names.into_iter().map(|name| (path.join(name), Node::NoCopy)));
        }
    }
    nodes
}
