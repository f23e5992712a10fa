//! The first half of a scan, which finds the entries that have changed. Everything is listed before any file is read,
//! so a workspace that is too large costs little.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crush_domain::project::checkpoint::{Node, PathChange};
use crush_walk::{Rules, Visibility};

use super::contents::ContentReader;
use super::findings::{Change, Finding, ScanOptions};
use super::listing::{self, Listing, Lookahead, Request, RescanPolicy};
use super::nested_git::is_small_git_dir;
use super::{Folder, Tree, is_folder};
use crate::database::SharedDatabase;
use crate::disk;
use crate::entry::{self, Backup, Entry, Tracking};
use crate::error::Error;
use crate::file_stat::{self, FileStat, Time};

const FOLDERS_AT_ONCE: usize = 1024;

/// Stands for the content of a folder that has never been listed. No file can have this name.
const UNREAD: &str = "\0";

/// The state of one pass over the tree, which goes level by level so that a folder's ignore rules are known before its
/// subfolders are listed.
struct Scan<'a> {
    tree: &'a mut Tree,
    options: &'a ScanOptions<'a>,
    started: Time,
    rescan: RescanPolicy,
    /// The folders to look through by their depth, and whether the rules above each have changed.
    due: BTreeMap<usize, HashMap<PathBuf, bool>>,
    /// Folders that are seen for the first time, but are not new. What is found in them was there before.
    revealed: HashSet<PathBuf>,
    findings: Vec<Finding>,
    /// Folders that have changed, and whose entries are not followed.
    unfollowed: Vec<PathChange>,
    /// Whether a file with several hard links has appeared or changed.
    has_new_links: bool,
}

impl Tree {
    /// Returns what has changed since the last scan. After a failure the tree must not be used again.
    pub(crate) fn scan(&mut self, database: &SharedDatabase, options: &ScanOptions<'_>) -> Result<Vec<Change>, Error> {
        let was_watched = self.watcher.is_some();
        let (mut changes, has_new_links) = self.scan_once(database, options)?;
        // The other name of a new hard link may be in a folder that has had no event.
        let may_have_missed = was_watched && has_new_links;
        if may_have_missed {
            self.unwatch_all();
        }
        // The folders that were listed before the tree turned out to be large get their watches now.
        if self.watcher.is_some() && (may_have_missed || !was_watched) {
            let (more_changes, _) = self.scan_once(database, options)?;
            changes.extend(more_changes);
        }
        self.unlinked.clear();
        Ok(changes)
    }

    /// Makes one pass. Returns the changes, and whether a file with several hard links has appeared or changed.
    fn scan_once(
        &mut self,
        database: &SharedDatabase,
        options: &ScanOptions<'_>,
    ) -> Result<(Vec<Change>, bool), Error> {
        let free_bytes = options.retention.workspace_bytes().saturating_sub(self.copied_bytes);
        let mut scan = Scan {
            tree: self,
            options,
            started: file_stat::now(),
            rescan: RescanPolicy { free_bytes, has_repository: options.git.is_some() },
            due: BTreeMap::new(),
            revealed: HashSet::new(),
            findings: Vec::new(),
            unfollowed: Vec::new(),
            has_new_links: false,
        };
        let mut contents = ContentReader::new(database, options);
        scan.schedule_start();
        while let Some((_, level)) = scan.due.pop_first() {
            scan.scan_level(&Vec::from_iter(level), &mut contents)?;
        }
        let Scan { findings, unfollowed, has_new_links, .. } = scan;
        self.has_baseline = true;
        let mut changes = contents.read(self, findings)?;
        for change in unfollowed {
            changes.push(Change { change, before_id: None, after: None });
        }
        Ok((changes, has_new_links))
    }
}

impl Scan<'_> {
    fn schedule_start(&mut self) {
        if !self.tree.has_baseline {
            self.revealed.insert(self.tree.root.clone());
            self.tree.unsaved.insert(self.tree.root.clone());
        }
        for path in self.tree.folders_to_scan(self.rescan.free_bytes) {
            self.schedule(path, false);
        }
        for path in std::mem::take(&mut self.tree.stale_rules) {
            self.schedule(path, true);
        }
    }

    fn schedule(&mut self, path: PathBuf, has_new_rules: bool) {
        let level = self.due.entry(path.components().count()).or_default();
        *level.entry(path).or_default() |= has_new_rules;
    }

    fn is_full(&self) -> bool {
        self.tree.entry_count > self.options.retention.max_entries()
    }

    /// Scans the folders of one depth in batches. While one batch is applied to the tree, other threads list those folders
    /// of the next of which nothing is known yet, since that needs no look at the tree.
    fn scan_level(&mut self, level: &[(PathBuf, bool)], contents: &mut ContentReader<'_>) -> Result<(), Error> {
        let mut batches = level.chunks(FOLDERS_AT_ONCE).peekable();
        let mut listed_ahead = HashMap::new();
        while let Some(batch) = batches.next() {
            let mut unknown = Vec::new();
            for (path, _) in batches.peek().copied().unwrap_or_default() {
                if !self.is_full() && self.tree.folders.get(path).is_some_and(Folder::is_unknown) {
                    // A folder is watched before it is listed, so that no change falls between the two.
                    self.tree.watch(path);
                    unknown.push(path.clone());
                }
            }
            let lookahead = Lookahead::start(unknown, self.rescan);
            self.scan_folders(batch, listed_ahead)?;
            contents.prepare_for(self.findings.len());
            listed_ahead = lookahead.finish();
        }
        Ok(())
    }

    /// Lists a batch of folders and updates their entries. Each comes with whether the rules above it have changed.
    fn scan_folders(
        &mut self,
        batch: &[(PathBuf, bool)],
        mut listed_ahead: HashMap<PathBuf, Listing>,
    ) -> Result<(), Error> {
        if (self.options.walker.should_stop)() {
            return Err(Error::Cancelled);
        }
        for (path, _) in batch.iter().filter(|(path, _)| !listed_ahead.contains_key(path)) {
            self.tree.watch(path);
        }
        let is_full = self.is_full();
        let mut requests = Vec::new();
        let mut listed = Vec::new();
        let mut ready = Vec::new();
        let mut postponed = Vec::new();
        for (path, has_new_rules) in batch {
            let Some(folder) = self.tree.folders.get(path) else { continue };
            if is_full && folder.stamp.is_none() && folder.entries.keys().all(|name| name == UNREAD) {
                postponed.push(path);
            } else if let Some(listing) = listed_ahead.remove(path) {
                ready.push(((path, *has_new_rules), listing));
            } else {
                requests.push(Request { path, folder, is_forced: *has_new_rules });
                listed.push((path, *has_new_rules));
            }
        }
        let listings = listing::list_all(&requests, self.rescan);
        for ((path, has_new_rules), listing) in listed.into_iter().zip(listings).chain(ready) {
            match listing {
                Listing::Unchanged => {}
                Listing::Unreadable => self.postpone(path, has_new_rules),
                Listing::Listed(own, seen) => self.apply_listing(path, &own, seen, has_new_rules),
            }
        }
        for path in postponed {
            if !self.revealed.contains(path) && !self.is_unread(path) {
                self.unfollowed.push(PathChange::new(path, disk::snapshot(path).node, Node::NoCopy));
            }
            self.postpone(path, true);
        }
        if self.is_full() && !self.tree.has_baseline {
            return Err(Error::TooLarge);
        }
        Ok(())
    }

    fn is_unread(&self, path: &Path) -> bool {
        self.tree.folders.get(path).is_some_and(|folder| folder.entries.contains_key(OsStr::new(UNREAD)))
    }

    /// Leaves a folder for a later scan. What cannot be looked at for now has not gone.
    fn postpone(&mut self, path: &Path, has_new_rules: bool) {
        let Some(folder) = self.tree.folders.get_mut(path) else { return };
        folder.needs_polling = true;
        if folder.entries.is_empty() {
            let marker = Entry {
                node: Node::NoCopy,
                tracking: Tracking::Excluded,
                backup: Backup::None,
                stamp: 0,
                file_id: 0,
                is_settled: false,
                bytes: 0,
            };
            self.tree.put(path, UNREAD.as_ref(), Some(marker));
            self.tree.unsaved.insert(path.to_owned());
        }
        if has_new_rules {
            self.tree.stale_rules.push(path.to_owned());
        }
    }

    /// Compares a folder's listing with its entries, and updates those that differ.
    fn apply_listing(
        &mut self,
        path: &Path,
        own: &FileStat,
        seen: Vec<(OsString, Option<FileStat>)>,
        has_new_rules: bool,
    ) {
        if self.is_unread(path) {
            self.revealed.insert(path.to_owned());
        }
        let is_revealed = self.revealed.contains(path);
        let Some(folder) = self.tree.folders.get_mut(path) else { return };
        folder.stamp = if own.is_settled(self.started) { Some(own.stamp()) } else { None };
        let old_entries: Vec<_> = seen.iter().map(|(name, _)| folder.entries.get(name).copied()).collect();
        let rescan = self.rescan;
        let is_current = |old: &Option<Entry>, stat: &Option<FileStat>| match (old, stat) {
            (Some(old), Some(stat)) => rescan.is_current(old, stat),
            _ => false,
        };

        let rule_files: Vec<_> =
            seen.iter().zip(&old_entries).filter(|((name, _), _)| Rules::depend_on(name)).collect();
        let has_new_rules = has_new_rules || rule_files.iter().any(|((_, stat), old)| !is_current(old, stat));
        if has_new_rules {
            self.renew_rules(path, !rule_files.is_empty());
        }
        let rules = self.tree.folders.get(path).and_then(|folder| folder.rules.clone());

        let finding_count = self.findings.len();
        let mut needs_polling = false;
        for ((name, stat), old) in seen.into_iter().zip(old_entries) {
            let mut entry = old;
            if has_new_rules || !is_current(&old, &stat) {
                let child = path.join(&name);
                let new = stat.map(|stat| (self.new_entry(&child, &stat, rules.as_ref()), stat));
                entry = new.map(|(entry, _)| entry);
                self.update(Finding { path: child, old, new, is_change: !is_revealed }, has_new_rules);
            }
            if let Some(stat) = stat {
                needs_polling |= stat.has_hard_links || (stat.is_folder() && !is_folder(entry));
                self.has_new_links |= stat.has_hard_links && old.is_none_or(|old| !old.has_stamp_of(&stat));
            }
        }
        if self.findings.len() > finding_count {
            self.tree.unsaved.insert(path.to_owned());
        }
        if let Some(folder) = self.tree.folders.get_mut(path) {
            folder.needs_polling = needs_polling;
        }
    }

    /// Works out a folder's ignore rules again. `has_own` tells whether it holds a file that adds rules.
    fn renew_rules(&mut self, path: &Path, has_own: bool) {
        let rules = if path == self.tree.root {
            Some(Rules::at(path, &self.options.walker))
        } else if path.ends_with(".git") {
            None
        } else {
            let parent = path.parent().and_then(|parent| self.tree.folders.get(parent));
            parent.and_then(|parent| parent.rules.as_ref()).map(|above| above.within(path, has_own))
        };
        if let Some(folder) = self.tree.folders.get_mut(path) {
            folder.rules = rules;
        }
    }

    /// Whether `path` is one of Crush's folders, or a temporary file that Crush is about to rename.
    fn is_ours(&self, path: &Path, is_folder: bool) -> bool {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        if is_folder {
            self.options.excluded_dirs.iter().any(|own| own == path)
        } else {
            name.starts_with(b".crush-") && name.ends_with(b".tmp")
        }
    }

    fn tracking(&self, path: &Path, stat: &FileStat, rules: Option<&Rules>) -> Tracking {
        if self.is_ours(path, stat.is_folder()) {
            return Tracking::Excluded;
        }
        if path.file_name().is_some_and(|name| name == ".git") {
            let is_nested = path.parent() != Some(&self.tree.root);
            return if is_nested && is_small_git_dir(path) { Tracking::Full } else { Tracking::Excluded };
        }
        match rules.map(|rules| rules.visibility(path, stat.is_folder(), &self.options.walker)) {
            None | Some(Visibility::Visible) => Tracking::Full,
            Some(Visibility::IgnoredFile) => Tracking::IgnoredFile,
            Some(Visibility::Hidden) => Tracking::NameOnly,
        }
    }

    /// Makes the entry for a path. A file's node is filled in later, when its content is read.
    fn new_entry(&self, path: &Path, stat: &FileStat, rules: Option<&Rules>) -> Entry {
        let tracking = self.tracking(path, stat, rules);
        let is_followed = stat.is_folder() && tracking == Tracking::Full;
        Entry {
            node: if is_followed { Node::Folder { mode: stat.mode() } } else { Node::NoCopy },
            tracking,
            backup: Backup::None,
            stamp: tracking.stamp(stat),
            file_id: stat.file_id(),
            is_settled: stat.is_folder() || tracking.max_bytes().is_none() || stat.is_settled(self.started),
            bytes: stat.bytes,
        }
    }

    /// Puts a finding in the tree, and decides whether it is a change on disk.
    fn update(&mut self, mut finding: Finding, has_new_rules: bool) {
        let old = finding.old;
        let new = finding.new.map(|(entry, _)| entry);
        let stat = finding.new.map(|(_, stat)| stat);
        let keeps_tracking = old.map(|old| old.tracking) == new.map(|new| new.tracking);
        if is_folder(new) && (has_new_rules || !is_folder(old)) {
            self.schedule(finding.path.clone(), true);
        }
        if let Some((old, stat)) = old.zip(stat) {
            if keeps_tracking && self.rescan.is_current(&old, &stat) {
                return;
            }
            let may_differ = !old.has_stamp_of(&stat) || (!old.is_settled && old.node.content().is_some());
            let is_excluded = keeps_tracking && old.tracking == Tracking::Excluded;
            finding.is_change &= may_differ && !is_excluded;
        }
        let is_revealed = !finding.is_change || (old.is_some_and(|old| old.node == Node::NoCopy) && !keeps_tracking);
        let is_unseen = |entry: Option<Entry>| entry.is_none_or(|entry| entry.tracking == Tracking::Excluded);
        if is_unseen(old) && is_unseen(new) && !finding.path.ends_with(".git") {
            finding.is_change = false;
        }

        if is_folder(old) && !is_folder(new) {
            self.stop_following(&finding.path, stat.is_some_and(|stat| stat.is_folder()));
        }
        if let Some((parent, name)) = finding.path.parent().zip(finding.path.file_name()) {
            self.tree.put(parent, name, new);
        }
        if is_folder(new) && !is_folder(old) && is_revealed {
            self.reveal(&finding.path);
        }
        self.findings.push(finding);
    }

    /// Starts to follow a folder that existed before. Another process may be working in it, and then its row is the
    /// baseline.
    fn reveal(&mut self, folder: &Path) {
        let Some(row) = self.tree.unlinked.remove(folder) else {
            self.revealed.insert(folder.to_owned());
            return;
        };
        let entries = entry::decode(&row);
        let subfolders = entries.iter().filter(|(_, entry)| entry.node.is_folder());
        let subfolders: Vec<_> = subfolders.map(|(name, _)| folder.join(name)).collect();
        self.tree.replace_entries(folder, entries);
        for subfolder in subfolders {
            self.reveal(&subfolder);
        }
    }

    /// Forgets the entries of a folder that has gone, or that is ignored from now on.
    fn stop_following(&mut self, path: &Path, is_now_ignored: bool) {
        if is_now_ignored && !path.ends_with(".git") && self.has_changed_within(path) {
            self.unfollowed.push(PathChange::new(path, Node::NoCopy, Node::NoCopy));
        }
        for (path, old) in self.tree.remove_folder(path) {
            let is_change = !is_now_ignored && (old.tracking != Tracking::Excluded || path.ends_with(".git"));
            self.findings.push(Finding { path, old: Some(old), new: None, is_change });
        }
    }

    fn has_changed_within(&self, top: &Path) -> bool {
        self.tree.subtree(top).iter().any(|path| {
            let Some(folder) = self.tree.folders.get(path) else { return false };
            !matches!(listing::list(&Request { path, folder, is_forced: false }, self.rescan), Listing::Unchanged)
        })
    }
}
