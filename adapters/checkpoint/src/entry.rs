//! What a scan knows of one file or folder, and the stored form of a folder's entries.

use std::collections::BTreeMap;
use std::ffi::OsString;

use crush_domain::project::checkpoint::{FileId, Node};

use crate::disk::{MAX_IGNORED_BYTES, MAX_SCANNED_BYTES};
use crate::file_stat::FileStat;

/// A folder's entries by name.
pub(crate) type Entries = BTreeMap<OsString, Entry>;

/// One file, folder or link as it was last scanned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Entry {
    pub node: Node,
    pub tracking: Tracking,
    pub backup: Backup,
    /// A hash of the metadata, which shows whether the entry has changed.
    pub stamp: u64,
    pub file_id: FileId,
    /// Whether the stamp can be trusted to change with the content.
    pub is_settled: bool,
    pub bytes: u64,
}

/// How closely scans follow an entry. The order of the variants is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tracking {
    /// The entry is copied, or scanned in turn if it is a folder.
    Full,
    /// An ignored folder, or something in one. It is looked at only to tell the user that it has changed.
    NameOnly,
    /// The entry belongs to Crush or git and changes all the time, so its changes are not reported.
    Excluded,
    /// An ignored file in a folder that is not ignored. It is covered if it is small.
    IgnoredFile,
}

/// Where an entry's content can be had from. The order of the variants is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Backup {
    None,
    Copy,
    /// The node holds the id of a git blob in place of a content id.
    Git,
    /// The file is to be copied as soon as there is room.
    NoRoom,
}

impl Tracking {
    /// Every variant, in the stored order.
    pub(crate) const ALL: [Self; 4] = [Self::Full, Self::NameOnly, Self::Excluded, Self::IgnoredFile];

    pub(crate) fn stamp(self, stat: &FileStat) -> u64 {
        match self {
            Self::Excluded => stat.lasting_id(),
            Self::Full if stat.is_folder() => stat.folder_stamp(),
            Self::Full | Self::NameOnly | Self::IgnoredFile => stat.stamp(),
        }
    }

    /// Returns the size up to which a file is copied, or `None` if it never is.
    pub(crate) fn max_bytes(self) -> Option<u64> {
        match self {
            Self::Full => Some(MAX_SCANNED_BYTES),
            Self::IgnoredFile => Some(MAX_IGNORED_BYTES),
            Self::NameOnly | Self::Excluded => None,
        }
    }
}

impl Backup {
    const ALL: [Self; 4] = [Self::None, Self::Copy, Self::Git, Self::NoRoom];
}

impl Entry {
    pub(crate) fn has_stamp_of(&self, stat: &FileStat) -> bool {
        self.tracking.stamp(stat) == self.stamp
    }

    pub(crate) fn copied_bytes(&self) -> u64 {
        if self.backup == Backup::Copy { self.bytes } else { 0 }
    }
}

/// Encodes a folder's row. Each entry is its name and its node, each after its length in two bytes, then three flags
/// and three numbers.
pub(crate) fn encode(entries: &Entries) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(entries.len() * 64);
    for (name, entry) in entries {
        for field in [name.as_encoded_bytes(), &encode_node(entry.node)] {
            bytes.extend_from_slice(&(field.len() as u16).to_be_bytes());
            bytes.extend_from_slice(field);
        }
        bytes.extend_from_slice(&[entry.tracking as u8, entry.backup as u8, entry.is_settled.into()]);
        for number in [entry.stamp, entry.file_id, entry.bytes] {
            bytes.extend_from_slice(&number.to_be_bytes());
        }
    }
    bytes
}

/// Decodes a folder's row, up to the first entry that is malformed.
pub(crate) fn decode(bytes: &[u8]) -> Entries {
    let mut reader = Reader(bytes);
    std::iter::from_fn(|| reader.entry()).collect()
}

/// The bytes of a row that have not been decoded yet.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn entry(&mut self) -> Option<(OsString, Entry)> {
        let name = crush_files::path_of(self.field()?.to_vec()).into_os_string();
        let node = decode_node(self.field()?);
        let [tracking, backup, is_settled] = self.array()?;
        let entry = Entry {
            node,
            tracking: *Tracking::ALL.get(usize::from(tracking))?,
            backup: *Backup::ALL.get(usize::from(backup))?,
            is_settled: is_settled == 1,
            stamp: u64::from_be_bytes(self.array()?),
            file_id: u64::from_be_bytes(self.array()?),
            bytes: u64::from_be_bytes(self.array()?),
        };
        Some((name, entry))
    }

    fn field(&mut self) -> Option<&'a [u8]> {
        let length = u16::from_be_bytes(self.array()?);
        self.0.split_off(..usize::from(length))
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }
}

/// Encodes a node as a byte for its kind, two bytes for its mode, and its id if it has one.
pub(crate) fn encode_node(node: Node) -> Vec<u8> {
    let join = |kind: u8, mode: u16, id: &[u8]| [&[kind][..], &mode.to_be_bytes(), id].concat();
    match node {
        Node::Absent => join(b'-', 0, &[]),
        Node::File { mode, content } => join(b'f', mode, &content),
        Node::Link(content) => join(b'l', 0, &content),
        Node::Folder { mode } => join(b'd', mode, &[]),
        Node::NoCopy => join(b'?', 0, &[]),
        Node::Moved(id) => join(b'm', 0, &id.to_be_bytes()),
    }
}

/// Decodes a node. Anything malformed becomes `Node::NoCopy`.
pub(crate) fn decode_node(bytes: &[u8]) -> Node {
    let [kind, high, low, id @ ..] = bytes else { return Node::NoCopy };
    let mode = u16::from_be_bytes([*high, *low]);
    let node = match kind {
        b'-' => Ok(Node::Absent),
        b'f' => id.try_into().map(|content| Node::File { mode, content }),
        b'l' => id.try_into().map(Node::Link),
        b'd' => Ok(Node::Folder { mode }),
        b'm' => id.try_into().map(|id| Node::Moved(u64::from_be_bytes(id))),
        _ => Ok(Node::NoCopy),
    };
    node.unwrap_or(Node::NoCopy)
}
