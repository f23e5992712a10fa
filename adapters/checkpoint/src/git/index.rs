//! Finds the files on disk that have exactly the bytes of a git object, and so need no copy.
//!
//! Git's own verdict is not used. `git status` would run filters, and it trusts `assume-unchanged`. Instead, the times,
//! size and inode that git noted when it last read or wrote a file are compared with the present ones.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use crush_domain::project::checkpoint::ContentId;
use crush_files::Checkout;
use crush_walk::{Git, git_path};

use super::objects;
use crate::file_stat::{self, FileKind, FileStat, Time};

/// These attributes can change a file's bytes without changing its size.
const FILTERS: &str = "!filter !ident !working-tree-encoding";
/// These attributes convert line endings, which always changes the size.
const LINE_ENDINGS: &str = "!text !eol !crlf";

/// The entries of git's index whose blobs hold their files' bytes unconverted.
#[derive(Default)]
pub(crate) struct Index {
    top: PathBuf,
    entries: HashMap<Vec<u8>, IndexEntry>,
}

struct IndexEntry {
    blob: ContentId,
    changed_at: Time,
    modified_at: Time,
    inode: u32,
    bytes: u32,
}

/// One record in the output of `git ls-files --stage --debug`.
struct Record<'a> {
    path: &'a [u8],
    /// The blob's whole id, in hexadecimal.
    object: &'a [u8],
    entry: IndexEntry,
}

impl Index {
    /// Reads the index of the checkout whose top folder `git` runs in. The result is empty if any query fails.
    pub(crate) fn read(git: &Git) -> Self {
        Self { top: git.folder.clone(), entries: unconverted_entries(git).unwrap_or_default() }
    }

    /// Returns the blob with the file's content, if the file has not changed since git last saw it.
    pub(crate) fn blob_of(&self, path: &Path, stat: &FileStat) -> Option<ContentId> {
        let entry = self.entries.get(&git_path(path.strip_prefix(&self.top).ok()?))?;
        let is_same = stat.kind == FileKind::File
            && entry.changed_at == stat.changed_at
            && entry.modified_at == stat.modified_at
            && entry.inode == stat.inode as u32
            && u64::from(entry.bytes) == stat.bytes;
        is_same.then_some(entry.blob)
    }
}

/// Reads the index, leaving out each file that a filter or a conversion of line endings may have changed.
fn unconverted_entries(git: &Git) -> Option<HashMap<Vec<u8>, IndexEntry>> {
    let written_at = FileStat::at(&Checkout::containing(&git.folder)?.git_dir.join("index"))?.modified_at;
    let listing = super::output(git, &["ls-files", "-z", "--stage", "--debug"])?;
    let mut records = parse(&listing);
    // A file that changed again within the tick in which the index was written would show the same times.
    records.retain(|record| record.entry.changed_at < written_at - file_stat::CLOCK_TICK);

    let with_attributes = paths_with(git, &format!("{FILTERS} {LINE_ENDINGS}"))?;
    if !with_attributes.is_empty() {
        let filtered = paths_with(git, FILTERS)?;
        records.retain(|record| !filtered.contains(record.path));
    }
    let has_autocrlf = super::text(git, &["config", "--get", "core.autocrlf"]).is_some_and(|value| value != "false");
    let may_be_converted = |record: &Record<'_>| has_autocrlf || with_attributes.contains(record.path);
    let objects: Vec<_> =
        records.iter().filter(|record| may_be_converted(record)).map(|record| record.object).collect();
    if !objects.is_empty() {
        let sizes = objects::sizes(git, &objects);
        let has_same_size = |entry: &IndexEntry| sizes.get(&entry.blob) == Some(&(entry.bytes as usize));
        records.retain(|record| !may_be_converted(record) || has_same_size(&record.entry));
    }
    Some(records.into_iter().map(|record| (record.path.to_vec(), record.entry)).collect())
}

/// Returns the tracked paths for which any of the attributes is specified.
fn paths_with(git: &Git, attributes: &str) -> Option<HashSet<Vec<u8>>> {
    let listing = super::output(git, &["ls-files", "-z", "--", &format!(":(exclude,attr:{attributes})")])?;
    Some(listing.split_str("\0").filter(|path| !path.is_empty()).map(<[u8]>::to_vec).collect())
}

/// Each record is `<mode> <id> <stage>\t<path>\0`, followed by five lines of labelled numbers.
fn parse(mut listing: &[u8]) -> Vec<Record<'_>> {
    let mut records = Vec::new();
    while let Some(header_end) = listing.find_byte(0) {
        let header = &listing[..header_end];
        let rest = &listing[header_end + 1..];
        let mut end = 0;
        for _ in 0..5 {
            end += rest[end..].find_byte(b'\n').map_or(0, |position| position + 1);
        }
        if let Some(record) = parse_record(header, &rest[..end]) {
            records.push(record);
        }
        listing = &rest[end..];
    }
    records
}

fn parse_record<'a>(header: &'a [u8], details: &[u8]) -> Option<Record<'a>> {
    let tab = header.find_byte(b'\t')?;
    let is_merged_file = header.starts_with(b"100") && header[..tab].ends_with(b" 0");
    if !is_merged_file || !details.starts_with(b"  ctime: ") {
        return None;
    }
    let mut numbers = details.split(|byte| !byte.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let mut next = || numbers.next()?.to_str().ok()?.parse::<u32>().ok();
    let changed_at = file_stat::time(next()?.into(), next()?.into());
    let modified_at = file_stat::time(next()?.into(), next()?.into());
    let _device = next()?;
    let inode = next()?;
    let _user = next()?;
    let _group = next()?;
    let bytes = next()?;
    let object = header.get(7..tab - 2)?;
    let entry = IndexEntry { blob: objects::parse_id(object)?, changed_at, modified_at, inode, bytes };
    Some(Record { path: &header[tab + 1..], object, entry })
}
