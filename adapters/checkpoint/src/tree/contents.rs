//! The second half of a scan, which makes sure that each file that it found can be restored.

use std::collections::HashMap;
use std::thread::JoinHandle;

use crush_domain::project::checkpoint::{ContentId, Node, PathChange};

use super::Tree;
use super::findings::{Change, Finding, ScanOptions};
use crate::database::{Copier, SharedDatabase};
use crate::disk::{self, MAX_NAMED_BYTES};
use crate::entry::{Backup, Entry, Tracking};
use crate::error::Error;
use crate::file_stat::FileStat;
use crate::git::index::Index;
use crate::git::objects;

/// From this many files or bytes on, git's blobs stand in for copies. Below both limits everything is copied, which is
/// quick and holds even if a command removes `.git`.
const GIT_FROM_FILES: usize = 2000;
const GIT_FROM_BYTES: u64 = 32 << 20;
const FETCHED_BYTES_AT_ONCE: u64 = 32 << 20;
const FETCHED_BLOBS_AT_ONCE: usize = 5000;

/// Copies the files that one scan has found, or notes the git blobs that hold them.
pub(super) struct ContentReader<'a> {
    options: &'a ScanOptions<'a>,
    copier: Copier<'a>,
    index_reader: Option<JoinHandle<Index>>,
}

/// A file that git's index cannot stand in for.
struct FileToCopy<'a> {
    file: &'a mut Finding,
    entry: Entry,
    stat: FileStat,
}

impl<'a> ContentReader<'a> {
    pub(super) fn new(database: &'a SharedDatabase, options: &'a ScanOptions<'a>) -> Self {
        Self { options, copier: Copier::new(database), index_reader: None }
    }

    /// Starts to read git's index while the scan goes on, once it has found enough files.
    pub(super) fn prepare_for(&mut self, file_count: usize) {
        if file_count >= GIT_FROM_FILES && !self.options.is_recorded {
            self.start_reading_index();
        }
    }

    fn start_reading_index(&mut self) {
        if self.index_reader.is_none()
            && let Some(git) = self.options.git.clone()
        {
            self.index_reader = std::thread::Builder::new().spawn(move || Index::read(&git)).ok();
        }
    }

    /// Completes the entries of the findings, and returns the changes to record for the open steps.
    pub(super) fn read(mut self, tree: &mut Tree, mut findings: Vec<Finding>) -> Result<Vec<Change>, Error> {
        for finding in &mut findings {
            finding.is_change &= self.options.is_recorded;
        }
        let mut files: Vec<_> =
            findings.iter_mut().filter(|finding| finding.new.is_some_and(|(_, stat)| !stat.is_folder())).collect();
        let baseline = files.iter().filter(|file| !file.is_change).filter_map(|file| file.new);
        let sizes: Vec<_> = baseline.filter(|(entry, _)| is_small(entry)).map(|(entry, _)| entry.bytes).collect();
        if sizes.len() >= GIT_FROM_FILES || sizes.iter().sum::<u64>() >= GIT_FROM_BYTES {
            self.start_reading_index();
        }
        let index = self.index_reader.take().and_then(|reader| reader.join().ok()).unwrap_or_default();

        // The files of one folder come together, so the folder is looked up once for all of them.
        for neighbours in files.chunk_by_mut(|one, other| folder_of(one) == folder_of(other)) {
            use_git_blobs(tree, neighbours, &index);
        }
        let mut to_copy = Vec::new();
        for file in files {
            if let Some((entry, stat)) = file.new
                && entry.backup != Backup::Git
            {
                to_copy.push(FileToCopy { file, entry, stat });
            }
        }
        // If not all of them fit, as many as possible of the user's own files do.
        to_copy.sort_by_key(|FileToCopy { entry, .. }| (entry.tracking == Tracking::IgnoredFile, entry.bytes));
        for FileToCopy { file, entry, stat } in to_copy {
            if (self.options.walker.should_stop)() {
                return Err(Error::Cancelled);
            }
            let free_bytes = self.options.retention.workspace_bytes().saturating_sub(tree.copied_bytes);
            let entry = self.read_file(file, entry, &stat, free_bytes)?;
            complete(tree, file, entry);
        }

        findings.retain(|finding| finding.is_change);
        self.fetch_old_versions(&mut findings)?;
        self.copier.flush()?;
        Ok(findings.into_iter().filter_map(change_of).collect())
    }

    /// Copies a file if it is small and fits in `free_bytes`, and returns its completed entry.
    fn read_file(&mut self, file: &Finding, entry: Entry, stat: &FileStat, free_bytes: u64) -> Result<Entry, Error> {
        let Some(max_bytes) = entry.tracking.max_bytes() else { return Ok(entry) };
        if is_small(&entry) && entry.bytes <= free_bytes {
            let snapshot = disk::read(&file.path, stat, max_bytes);
            let Some(id) = snapshot.node.content() else { return Ok(entry) };
            self.copier.add(id, &snapshot.content)?;
            return Ok(Entry { node: snapshot.node, backup: Backup::Copy, ..entry });
        }
        let backup = if is_small(&entry) { Backup::NoRoom } else { Backup::None };
        // The hash of a file without a copy lets undo see that the file is still as the command left it.
        let is_ignored = entry.tracking == Tracking::IgnoredFile;
        let needs_hash = match file.old {
            Some(old) => old.node.content().is_some() && (file.is_change || !is_ignored),
            None => file.is_change && !is_ignored,
        };
        let node = if needs_hash { disk::read(&file.path, stat, MAX_NAMED_BYTES).node } else { Node::NoCopy };
        Ok(Entry { node, backup, ..entry })
    }

    /// Copies from git what changed files used to hold, so that undo does not depend on git keeping it. A node
    /// whose blob is gone keeps the blob's id, which undo reports as a missing copy.
    fn fetch_old_versions(&mut self, findings: &mut [Finding]) -> Result<(), Error> {
        let Some(git) = &self.options.git else { return Ok(()) };
        let mut old_entries: Vec<_> = findings.iter_mut().filter_map(|finding| finding.old.as_mut()).collect();
        old_entries.retain(|old| old.backup == Backup::Git);
        let mut free_bytes = self.options.retention.database_bytes();
        while !old_entries.is_empty() {
            let batch = take_batch(&mut old_entries);
            let ids: Vec<_> = batch.iter().filter_map(|old| old.node.content()).collect();
            let blobs: HashMap<ContentId, Vec<u8>> = objects::read(git, &ids);
            for old in batch {
                let Node::File { mode, content: blob } = old.node else { continue };
                let Some(content) = blobs.get(&blob).filter(|content| content.len() as u64 == old.bytes) else {
                    continue;
                };
                let id = disk::id_of(content);
                old.node = Node::File { mode, content: id };
                if old.bytes <= free_bytes {
                    free_bytes -= old.bytes;
                    self.copier.add(id, content)?;
                }
            }
        }
        Ok(())
    }
}

/// The bytes of a file's path before its name. This is much quicker than `Path::parent`.
fn folder_of(file: &Finding) -> &[u8] {
    let path = file.path.as_os_str().as_encoded_bytes();
    &path[..path.iter().rposition(|byte| std::path::is_separator(char::from(*byte))).unwrap_or(0)]
}

/// Completes the entries of those `files`, all in one folder, for which a blob of git's can stand in for a copy.
fn use_git_blobs(tree: &mut Tree, files: &mut [&mut Finding], index: &Index) {
    let Some(path) = files.first().and_then(|file| file.path.parent()) else { return };
    let Some((indexed, folder)) = index.folder(path).zip(tree.folders.get_mut(path)) else { return };
    for file in files {
        if let Some(name) = file.path.file_name()
            && let Some((entry, stat)) = &mut file.new
            && !file.is_change
            && is_small(entry)
            && let Some(blob) = indexed.blob_of(name, stat)
            && let Some(in_tree) = folder.entries.get_mut(name)
        {
            // The entry has no copy before or after, so the tree's totals stay as they are.
            entry.node = Node::File { mode: stat.mode(), content: blob };
            entry.backup = Backup::Git;
            *in_tree = *entry;
        }
    }
}

/// Takes as many entries from the end as one call of git should fetch.
fn take_batch<'a>(old_entries: &mut Vec<&'a mut Entry>) -> Vec<&'a mut Entry> {
    let mut batch = Vec::new();
    let mut batch_bytes = 0;
    while batch_bytes < FETCHED_BYTES_AT_ONCE
        && batch.len() < FETCHED_BLOBS_AT_ONCE
        && let Some(old) = old_entries.pop()
    {
        batch_bytes += old.bytes;
        batch.push(old);
    }
    batch
}

/// Whether the file is within the size up to which its kind is copied.
fn is_small(entry: &Entry) -> bool {
    entry.tracking.max_bytes().is_some_and(|max_bytes| entry.bytes <= max_bytes)
}

/// Puts the completed entry in both the tree and the finding.
fn complete(tree: &mut Tree, finding: &mut Finding, entry: Entry) {
    if let Some((parent, name)) = finding.path.parent().zip(finding.path.file_name()) {
        tree.put(parent, name, Some(entry));
    }
    if let Some((new, _)) = &mut finding.new {
        *new = entry;
    }
}

/// Returns the change that a finding amounts to, if there is one.
fn change_of(finding: Finding) -> Option<Change> {
    let Finding { path, old, new, .. } = finding;
    let before = old.map_or(Node::Absent, |old| old.node);
    let after = new.map_or(Node::Absent, |(entry, _)| entry.node);
    // A file that the command itself has added to the ignore rules is still the user's work.
    let tracking = old.or(new.map(|(entry, _)| entry))?.tracking;
    let change = PathChange { is_ignored: tracking == Tracking::IgnoredFile, ..PathChange::new(path, before, after) };
    if change.is_empty() && !after.is_folder() {
        return None;
    }
    Some(Change { change, before_id: old.map(|old| old.file_id), after: new.map(|(_, stat)| stat) })
}
