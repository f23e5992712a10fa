//! What is at a path. Links are never followed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crush_domain::checkpoint::{ContentId, Node};
use sha2::{Digest, Sha256};

use crate::error::Error;
use crate::facts::{Facts, Kind};

/// Of a file that a command may change.
pub(crate) const MAX_SCANNED_BYTES: u64 = 16 << 20;
/// Of one that a tool names.
pub(crate) const MAX_NAMED_BYTES: u64 = 256 << 20;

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
        Kind::Folder => return (Node::Folder { mode: facts.mode }, None),
        Kind::Link => fs::read_link(path).ok().map(|target| target.into_os_string().into_encoded_bytes()),
        Kind::File if facts.bytes <= max_bytes => read_file(path, facts.bytes, max_bytes),
        _ => None,
    };
    let Some(content) = content else { return (Node::Unkept, None) };
    let id = id_of(&content);
    let node = if facts.kind == Kind::Link { Node::Link(id) } else { Node::File { mode: facts.mode, content: id } };
    (node, Some((id, content)))
}

fn read_file(path: &Path, expected_bytes: u64, max_bytes: u64) -> Option<Vec<u8>> {
    // It may have been swapped for a pipe or a link since it was looked at.
    let file = crush_files::careful_options(0).read(true).open(path).ok()?;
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
