//! Bringing the tree up to date. All is listed before anything is read, so a workspace that is too large costs little.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crush_domain::checkpoint::{self, Alteration, Node};
use crush_walk::{Rules, Walker};

use super::{Entry, Standing, Tree};
use crate::disk::{self, MAX_SCANNED_BYTES};
use crate::error::Error;
use crate::facts::Facts;
use crate::vault::Vault;

pub(crate) const MAX_ENTRIES: u64 = 100_000;
/// Of a nested repository's records. Larger ones are ignored.
const MAX_RECORDS_ENTRIES: usize = 2000;
const MAX_RECORDS_BYTES: u64 = MAX_SCANNED_BYTES;

/// Stands for the content of a folder that has never been readable. No file can have this name.
const UNREAD: &str = "\0";

pub(crate) struct Surroundings<'a> {
    pub walker: Walker<'a>,
    pub left_out: &'a [PathBuf],
    pub max_bytes: u64,
}

struct Scan<'a> {
    tree: &'a mut Tree,
    around: &'a Surroundings<'a>,
    started: SystemTime,
    /// The folders to look through, and whether the rules above each have changed.
    due: BTreeMap<PathBuf, bool>,
    /// Folders that are no longer ignored or unreadable. What is found in them was there before.
    revealed: HashSet<PathBuf>,
    findings: Vec<Finding>,
    /// Folders that have both changed and become ignored.
    unfollowed: Vec<PathBuf>,
    has_new_links: bool,
}

struct Finding {
    path: PathBuf,
    old: Option<Entry>,
    new: Option<(Entry, Facts)>,
    /// False if only the ignore rules have changed.
    is_news: bool,
}

impl Tree {
    /// What has changed since the last scan. After a failure the tree must not be used again.
    pub(crate) fn scan(&mut self, vault: &mut Vault, around: &Surroundings<'_>) -> Result<Vec<Alteration>, Error> {
        let (mut alterations, has_new_links) = self.scan_once(vault, around)?;
        // The other name of a new hard link may be in a folder that has had no event.
        if has_new_links && self.watcher.is_some() {
            self.folders.values_mut().for_each(|folder| folder.is_watched = false);
            alterations.extend(self.scan_once(vault, around)?.0);
        }
        Ok(alterations)
    }

    fn scan_once(&mut self, vault: &mut Vault, around: &Surroundings<'_>) -> Result<(Vec<Alteration>, bool), Error> {
        let (started, is_first) = (SystemTime::now(), self.entries == 0 && !self.is_judged);
        let due = match std::mem::replace(&mut self.is_judged, true) {
            true => self.stale().into_iter().map(|folder| (folder, false)).collect(),
            false => BTreeMap::from([(self.root.clone(), true)]),
        };
        let mut scan = Scan {
            tree: self,
            around,
            started,
            due,
            revealed: HashSet::new(),
            findings: Vec::new(),
            unfollowed: Vec::new(),
            has_new_links: false,
        };
        while let Some((folder, has_new_rules)) = scan.due.pop_first() {
            scan.look_through(&folder, has_new_rules)?;
        }
        if scan.findings.is_empty() {
            return Ok(Default::default());
        }
        let has_new_links = scan.has_new_links;
        let alterations = vault.transaction(|vault| scan.keep(vault))?;
        Ok((if is_first { Vec::new() } else { checkpoint::sparing_repositories(alterations) }, has_new_links))
    }
}

impl Scan<'_> {
    fn check_limits(&self) -> Result<(), Error> {
        if (self.around.walker.should_stop)() {
            return Err(Error::Cancelled);
        }
        if self.tree.entries > MAX_ENTRIES || self.tree.bytes > self.around.max_bytes {
            Err(Error::TooLarge)
        } else {
            Ok(())
        }
    }

    fn look_through(&mut self, path: &Path, mut has_new_rules: bool) -> Result<(), Error> {
        let Some((folder, own)) = self.tree.folders.get_mut(path).zip(Facts::at(path)) else { return Ok(()) };
        let mut names: BTreeSet<OsString> = folder.entries.keys().cloned().collect();
        if folder.stamp != Some(own.stamp) {
            // What cannot be looked at for now has not gone.
            let Some(listed) = disk::names(path).ok().filter(|_| crush_files::can_enter(path)) else {
                if names.is_empty() {
                    self.mark_unread(path, own);
                }
                return Ok(());
            };
            self.revealed.extend(names.contains(OsStr::new(UNREAD)).then(|| path.to_owned()));
            names.extend(listed);
        }
        folder.stamp = Some(own.stamp).filter(|_| own.is_settled(self.started));
        let look = |name: OsString| (folder.entries.get(&name).copied(), Facts::at(&path.join(&name)), name);
        let seen: Vec<_> = names.into_iter().map(look).collect();
        let is_same = |old: &Option<Entry>, facts: &Option<Facts>| {
            old.zip(*facts).is_some_and(|(old, facts)| old.is_settled && old.standing.stamp(&facts) == old.stamp)
        };
        let markers = || seen.iter().filter(|(.., name)| Rules::depend_on(name));
        has_new_rules |= markers().any(|(old, facts, _)| !is_same(old, facts));
        if has_new_rules {
            self.renew_rules(path, markers().next().is_some());
        }
        let has_hard_links = seen.iter().any(|(_, facts, _)| facts.is_some_and(|facts| facts.has_other_names));
        let subfolders: Vec<_> = seen
            .iter()
            .filter(|(_, facts, _)| facts.is_some_and(|it| it.is_folder()))
            .map(|it| path.join(&it.2))
            .collect();
        for (old, facts, name) in seen {
            self.has_new_links |=
                facts.is_some_and(|facts| facts.has_other_names && old.is_none_or(|old| old.stamp != facts.stamp));
            if has_new_rules || !is_same(&old, &facts) {
                self.take_in(path.join(name), old, facts, has_new_rules);
                self.check_limits()?;
            }
        }
        let has_unwatched = subfolders.iter().any(|subfolder| !self.tree.folders.contains_key(subfolder));
        if let Some(folder) = self.tree.folders.get_mut(path) {
            (folder.has_hard_links, folder.has_unwatched) = (has_hard_links, has_unwatched);
        }
        Ok(())
    }

    fn mark_unread(&mut self, folder: &Path, facts: Facts) {
        let entry = Entry { node: Node::Unkept, standing: Standing::Overlooked, stamp: 0, is_settled: false, bytes: 0 };
        self.findings.push(Finding { path: folder.join(UNREAD), old: None, new: Some((entry, facts)), is_news: false });
    }

    fn rules_above(&self, path: &Path) -> Option<&Rules> {
        self.tree.folders.get(path.parent()?)?.rules.as_ref()
    }

    fn renew_rules(&mut self, path: &Path, has_own: bool) {
        let rules = match self.rules_above(path) {
            _ if path == self.tree.root => Some(Rules::at(path, &self.around.walker)),
            _ if path.ends_with(".git") => None,
            above => above.map(|above| if has_own { above.within(path) } else { above.clone() }),
        };
        self.tree.folders.entry(path.to_owned()).or_default().rules = rules;
    }

    fn standing(&self, path: &Path, facts: &Facts) -> Standing {
        let is_records = path.ends_with(".git");
        if self.around.left_out.iter().any(|own| own == path)
            || (is_records && (path.parent() == Some(&self.tree.root) || !is_small(path)))
        {
            return Standing::Overlooked;
        }
        let Some(rules) = self.rules_above(path).filter(|_| !is_records) else { return Standing::Kept };
        // The usual mark of a folder of build output, such as Cargo's.
        let is_cache = || facts.is_folder() && path.join("CACHEDIR.TAG").exists();
        if rules.hide(path, facts.is_folder(), &self.around.walker) || is_cache() {
            Standing::Ignored
        } else {
            Standing::Kept
        }
    }

    fn take_in(&mut self, path: PathBuf, old: Option<Entry>, facts: Option<Facts>, has_new_rules: bool) {
        let new = facts.map(|facts| {
            let standing = self.standing(&path, &facts);
            let is_kept = standing == Standing::Kept;
            let has_copy = is_kept && !facts.is_folder() && facts.bytes <= MAX_SCANNED_BYTES;
            let entry = Entry {
                node: if is_kept && facts.is_folder() { disk::read(&path, &facts, 0).0 } else { Node::Unkept },
                standing,
                stamp: standing.stamp(&facts),
                is_settled: !(has_copy || Rules::depend_on(path.file_name().unwrap_or_default()))
                    || facts.is_folder()
                    || facts.is_settled(self.started),
                bytes: if has_copy { facts.bytes } else { 0 },
            };
            (entry, facts)
        });
        let [was_folder, is_folder] = [old, new.map(|new| new.0)].map(|it| it.is_some_and(|it| it.node.is_folder()));
        if was_folder && !is_folder {
            let is_now_ignored = facts.is_some_and(|facts| facts.is_folder());
            let mut within =
                self.tree.folders.range(path.clone()..).take_while(|(folder, _)| folder.starts_with(&path));
            if is_now_ignored && !path.ends_with(".git") && within.any(|(path, folder)| !folder.is_current(path)) {
                self.unfollowed.push(path.clone());
            }
            self.drop_within(&path, !is_now_ignored);
        } else if is_folder && (has_new_rules || !was_folder) {
            self.due.insert(path.clone(), true);
        }
        let is_unchanged = old.zip(new).is_some_and(|(old, (_, facts))| old.standing.stamp(&facts) == old.stamp);
        let keeps_standing = old.map(|old| old.standing) == new.map(|new| new.0.standing);
        if is_unchanged && keeps_standing && old.is_some_and(|old| old.is_settled) {
            return;
        }
        let is_revealed = path.parent().is_some_and(|parent| self.revealed.contains(parent));
        if is_folder && (is_revealed || (old.is_some() && !keeps_standing)) {
            self.revealed.insert(path.clone());
        }
        self.tree.put(&path, new.map(|new| new.0));
        self.findings.push(Finding { path, old, new, is_news: !is_revealed && (keeps_standing || !is_unchanged) });
    }

    fn drop_within(&mut self, folder: &Path, is_news: bool) {
        let entries = self.tree.folders.get(folder).map(|folder| folder.entries.clone()).unwrap_or_default();
        for (name, old) in entries {
            let path = folder.join(name);
            if old.node.is_folder() {
                self.drop_within(&path, is_news);
            }
            self.tree.put(&path, None);
            self.findings.push(Finding {
                is_news: is_news && !path.ends_with(UNREAD),
                path,
                old: Some(old),
                new: None,
            });
        }
        self.tree.folders.remove(folder);
    }

    /// Copies what was found, and stores the tree.
    fn keep(mut self, vault: &mut Vault) -> Result<Vec<Alteration>, Error> {
        let unknown = |path| Alteration {
            path,
            before: Node::Unkept,
            after: Node::Unkept,
            is_doubtful: false,
            is_by_name: false,
        };
        let mut alterations: Vec<_> = self.unfollowed.drain(..).map(unknown).collect();
        for Finding { path, old, new, is_news } in std::mem::take(&mut self.findings) {
            self.check_limits()?;
            // A file that one step both changes and ignores is still that step's to take back.
            let was_file = old.is_some_and(|old| old.node.content().is_some());
            let after = match new {
                Some((entry, facts))
                    if entry.standing == Standing::Kept || (was_file && is_news && !facts.is_folder()) =>
                {
                    vault.capture(&path, &facts, MAX_SCANNED_BYTES)?
                }
                Some(_) => Node::Unkept,
                None => Node::Absent,
            };
            let entry = new.map(
                |(entry, _)| if entry.standing == Standing::Kept { Entry { node: after, ..entry } } else { entry },
            );
            self.tree.put(&path, entry);
            vault.put_entry(&path, entry)?;
            let before = old.map_or(Node::Absent, |old| old.node);
            let is_touched = after == Node::Unkept && old.map(|old| old.stamp) != entry.map(|new| new.stamp);
            if is_news && (before != after || is_touched) {
                alterations.push(Alteration { path, before, after, is_doubtful: false, is_by_name: false });
            }
        }
        Ok(alterations)
    }
}

fn is_small(records: &Path) -> bool {
    let (mut due, mut entries, mut bytes) = (vec![records.to_owned()], 0, 0);
    while let Some(path) = due.pop() {
        let Some(facts) = Facts::at(&path) else { continue };
        if facts.is_folder() {
            due.extend(disk::names(&path).into_iter().flatten().map(|name| path.join(name)));
        } else {
            bytes += facts.bytes;
        }
        entries += 1;
        if entries > MAX_RECORDS_ENTRIES || bytes > MAX_RECORDS_BYTES {
            return false;
        }
    }
    true
}
