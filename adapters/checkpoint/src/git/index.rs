//! Finds the files on disk that have exactly the bytes of a git object, and so need no copy.
//!
//! Git's own verdict is not used. `git status` would run filters, and it trusts `assume-unchanged`. Instead, the times,
//! size and inode that git noted when it last read or wrote a file are compared with the present ones.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use crush_domain::project::checkpoint::ContentId;
use crush_files::Checkout;
use crush_walk::{Git, git_path};
use foldhash::{HashMap, HashSet};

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
    /// The files of each folder, by the folder's path as git writes it.
    folders: HashMap<Vec<u8>, IndexFolder>,
}

/// The entries of one folder, sorted by name.
#[derive(Default)]
pub(crate) struct IndexFolder(Vec<(Box<[u8]>, IndexEntry)>);

struct IndexEntry {
    blob: ContentId,
    changed_at: Time,
    modified_at: Time,
    inode: u32,
    bytes: u32,
}

/// What git may convert. Each list holds paths that are followed by a NUL.
struct Attributes {
    /// The paths with an attribute for a filter or for line endings.
    any: Vec<u8>,
    /// The paths with an attribute for a filter.
    filtered: Vec<u8>,
    /// Whether the line endings of every file may be converted.
    has_autocrlf: bool,
}

impl Attributes {
    fn read(git: &Git) -> Option<Self> {
        let any = paths_with(git, &format!("{FILTERS} {LINE_ENDINGS}"))?;
        let filtered = if any.is_empty() { Vec::new() } else { paths_with(git, FILTERS)? };
        let has_autocrlf =
            super::text(git, &["config", "--get", "core.autocrlf"]).is_some_and(|value| value != "false");
        Some(Self { any, filtered, has_autocrlf })
    }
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
        Self { top: git.folder.clone(), folders: unconverted_entries(git).unwrap_or_default() }
    }

    pub(crate) fn folder(&self, path: &Path) -> Option<&IndexFolder> {
        self.folders.get(&git_path(path.strip_prefix(&self.top).ok()?))
    }
}

impl IndexFolder {
    /// Returns the blob with the file's content, if the file has not changed since git last saw it.
    pub(crate) fn blob_of(&self, name: &OsStr, stat: &FileStat) -> Option<ContentId> {
        let position = self.0.binary_search_by(|(known, _)| (**known).cmp(name.as_encoded_bytes())).ok()?;
        let (_, entry) = &self.0[position];
        let is_same = stat.kind == FileKind::File
            && entry.changed_at == stat.changed_at
            && entry.modified_at == stat.modified_at
            && entry.inode == stat.inode as u32
            && u64::from(entry.bytes) == stat.bytes;
        is_same.then_some(entry.blob)
    }
}

/// Reads the index, leaving out each file that a filter or a conversion of line endings may have changed.
fn unconverted_entries(git: &Git) -> Option<HashMap<Vec<u8>, IndexFolder>> {
    let written_at = FileStat::at(&Checkout::containing(&git.folder)?.git_dir.join("index"))?.modified_at;
    let (listing, attributes) =
        both(|| super::output(git, &["ls-files", "-z", "--stage", "--debug"]), || Attributes::read(git))?;
    let listing = listing?;
    let attributes = attributes?;
    let with_attributes: HashSet<_> = attributes.any.split_str("\0").collect();
    let filtered: HashSet<_> = attributes.filtered.split_str("\0").collect();

    let mut records = parse(&listing);
    // A file that changed again within the tick in which the index was written would show the same times.
    records.retain(|record| {
        record.entry.changed_at < written_at - file_stat::CLOCK_TICK && !filtered.contains(record.path)
    });
    let (convertible, mut unconverted): (Vec<_>, Vec<_>) =
        records.into_iter().partition(|record| attributes.has_autocrlf || with_attributes.contains(record.path));
    if !convertible.is_empty() {
        let objects: Vec<_> = convertible.iter().map(|record| record.object).collect();
        let (first, second) = objects.split_at(objects.len() / 2);
        let (first_sizes, second_sizes) = both(|| objects::sizes(git, first), || objects::sizes(git, second))?;
        // Sizes are matched with records by their position, so an answer that was cut short cannot be used.
        if first_sizes.len() != first.len() {
            return None;
        }
        for (record, size) in convertible.into_iter().zip(first_sizes.into_iter().chain(second_sizes)) {
            if size == Some(record.entry.bytes as usize) {
                unconverted.push(record);
            }
        }
    }
    Some(by_folder(unconverted))
}

/// Runs two queries at the same time. Returns `None` if no thread could do that.
fn both<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> Option<(A, B)> {
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().spawn_scoped(scope, second).ok()?;
        Some((first(), worker.join().ok()?))
    })
}

fn by_folder(records: Vec<Record<'_>>) -> HashMap<Vec<u8>, IndexFolder> {
    let mut folders: HashMap<&[u8], IndexFolder> = HashMap::default();
    for record in records {
        let (folder, name) = record.path.rsplit_once_str("/").unwrap_or((&[], record.path));
        folders.entry(folder).or_default().0.push((name.into(), record.entry));
    }
    for folder in folders.values_mut() {
        folder.0.sort_by(|(one, _), (other, _)| one.cmp(other));
    }
    folders.into_iter().map(|(path, folder)| (path.to_vec(), folder)).collect()
}

/// Returns the tracked paths for which any of the attributes is specified, each followed by a NUL.
fn paths_with(git: &Git, attributes: &str) -> Option<Vec<u8>> {
    super::output(git, &["ls-files", "-z", "--", &format!(":(exclude,attr:{attributes})")])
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
    let mut next = || parse_digits(numbers.next()?);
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

/// Reads decimal digits. It runs nine times for each file, so it skips the check for UTF-8 that `str::parse` would need.
fn parse_digits(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0_u32, |number, digit| number.checked_mul(10)?.checked_add(u32::from(digit - b'0')))
}
