//! Plans which files an undo or a redo may put back, given what is on disk now.
//!
//! The planner accepts every state that executing a plan passes through, so an interrupted undo can be planned again
//! and finished.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::path::{Path, PathBuf};

use super::{ContentId, Head, Node, PathChange};

/// The present state of what an undo would touch.
#[derive(Debug, Clone, Default)]
pub struct DiskState {
    /// The state of the affected paths, their parent folders and their direct children.
    pub nodes: BTreeMap<PathBuf, Node>,
    /// The wanted contents that have no saved copy.
    pub missing: HashSet<ContentId>,
    /// The state of git in each affected repository.
    pub heads: HashMap<PathBuf, Head>,
}

/// What to do about a file that holds, or may hold, somebody else's work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnConflict {
    Stop,
    SetAside,
    Skip,
}

/// A rename that puts a moved file or folder back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
}

/// What an undo or a redo will do to files, and what it cannot do.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Plan {
    /// The changes to make, sorted by path. Each starts from what is on disk now.
    pub writes: Vec<PathChange>,
    pub moves: Vec<Move>,
    /// The paths that somebody else may have changed, which must be set aside first.
    pub conflicts: BTreeSet<PathBuf>,
    /// The conflicts that are left as they are.
    pub skipped: BTreeSet<PathBuf>,
    /// The paths that stay as they are because they have no saved copy.
    pub without_copy: Vec<PathBuf>,
    /// The paths that stay because each may be the only copy of something whose original place is unknown.
    pub only_copies: Vec<PathBuf>,
    /// The paths that are gone and never had a saved copy.
    pub lost: Vec<PathBuf>,
    /// The paths that cannot be restored because their saved copy has gone missing.
    pub missing: Vec<PathBuf>,
    /// The user's versions of files that later steps replaced. They are set aside like conflicts.
    pub intermediate_versions: Vec<(PathBuf, ContentId)>,
}

impl Plan {
    /// Plans how to take each path of `wanted` from its `before` to its `after`.
    pub fn new(wanted: &[PathChange], survey: &DiskState, on_conflict: OnConflict) -> Self {
        // Logs and build output change all the time, and must not stand in the way of an undo.
        let ignored: HashSet<_> = wanted.iter().filter(|change| change.is_ignored).map(|change| &change.path).collect();
        let is_skipped = |path: &PathBuf| match on_conflict {
            OnConflict::Stop => ignored.contains(path) && survey.nodes.get(path) != Some(&Node::Absent),
            OnConflict::SetAside => false,
            OnConflict::Skip => true,
        };
        let mut skipped = BTreeSet::new();
        let mut remaining = wanted.to_vec();
        // Skipping a path can cause new conflicts, so planning repeats until nothing more is skipped.
        loop {
            let plan = Planner::new(survey).plan(&remaining);
            let skipped_before = skipped.len();
            skipped.extend(plan.conflicts.iter().filter(|path| is_skipped(path)).cloned());
            if skipped.len() == skipped_before {
                return Self { skipped, ..plan };
            }
            remaining.retain(|change| !change.path.ancestors().any(|path| skipped.contains(path)));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.writes.is_empty() && self.moves.is_empty() && self.intermediate_versions.is_empty()
    }
}

/// The state of one pass over the wanted changes.
struct Planner<'a> {
    survey: &'a DiskState,
    /// The paths that the planned moves empty.
    vacated: HashSet<PathBuf>,
    /// What each path that can be restored is to become.
    targets: HashMap<PathBuf, Node>,
    plan: Plan,
}

impl<'a> Planner<'a> {
    fn new(survey: &'a DiskState) -> Self {
        Self { survey, vacated: HashSet::new(), targets: HashMap::new(), plan: Plan::default() }
    }

    fn plan(mut self, wanted: &[PathChange]) -> Plan {
        let mut restorable = Vec::new();
        for change in self.plan_moves(wanted) {
            let now = self.current_node(&change.path);
            let is_new_without_copy =
                change.before == Node::NoCopy && change.after == Node::Absent && !change.is_doubtful;
            let is_done = now == change.after && now != Node::NoCopy;
            if is_done {
                self.targets.insert(change.path, change.after);
            } else if change.after == Node::NoCopy && now == Node::Absent {
                self.plan.lost.push(change.path);
            } else if change.after == Node::NoCopy || is_new_without_copy {
                self.plan.without_copy.push(change.path);
            } else if change.after.content().is_some_and(|id| self.survey.missing.contains(&id)) {
                self.plan.missing.push(change.path);
            } else {
                self.targets.insert(change.path.clone(), change.after);
                restorable.push(change);
            }
        }
        for change in restorable {
            self.plan_write(change);
        }
        for Move { to, .. } in self.plan.moves.clone() {
            self.check_parent_folders(&to);
        }
        self.plan
    }

    /// Returns what will be at `path` once the planned moves are done.
    fn current_node(&self, path: &Path) -> Node {
        if self.vacated.contains(path) {
            Node::Absent
        } else {
            self.survey.nodes.get(path).copied().unwrap_or_default()
        }
    }

    /// Plans the renames that put moved files back, and returns the changes that are left to make.
    fn plan_moves(&mut self, wanted: &[PathChange]) -> Vec<PathChange> {
        let sources =
            wanted.iter().filter(|change| change.before.is_moved() && self.current_node(&change.path) == change.before);
        let sources: HashMap<_, _> = sources.map(|change| (change.before, change)).collect();
        let mut rest = Vec::new();
        for change in wanted.iter().filter(|change| change.after.is_moved()) {
            let now = self.current_node(&change.path);
            if now == change.after {
                continue;
            }
            let Some(source) = sources.get(&change.after) else {
                rest.push(PathChange { after: Node::NoCopy, ..change.clone() });
                continue;
            };
            self.plan.moves.push(Move { from: source.path.clone(), to: change.path.clone() });
            if source.is_shared {
                self.plan.conflicts.insert(change.path.clone());
            } else if now == change.before && now.content().is_some() {
                rest.push(PathChange { after: Node::Absent, ..change.clone() });
            } else if now != Node::Absent {
                self.plan.conflicts.insert(change.path.clone());
            }
        }
        self.vacated = self.plan.moves.iter().map(|moved| moved.from.clone()).collect();
        for change in wanted.iter().filter(|change| !change.after.is_moved()) {
            if !change.before.is_moved() {
                rest.push(change.clone());
            } else if self.current_node(&change.path) == change.before {
                self.plan.only_copies.push(change.path.clone());
            } else if change.after != Node::Absent {
                rest.push(PathChange { before: Node::Absent, ..change.clone() });
            }
        }
        rest.sort_by(|one, other| one.path.cmp(&other.path));
        rest
    }

    /// Plans one write, and records a conflict if it could destroy somebody else's work.
    fn plan_write(&mut self, change: PathChange) {
        let now = self.current_node(&change.path);
        let is_safe = match now {
            Node::Folder { mode } if change.after.is_folder() => {
                // A mode that the user has set since is left alone. An interrupted undo may have added the owner's
                // bits, so those do not count.
                if let Node::Folder { mode: left } = change.before
                    && mode != left
                    && mode != left | 0o700
                {
                    return;
                }
                true
            }
            Node::Folder { .. } if change.before.is_folder() => {
                let holds_others = self.holds_other_files(&change.path);
                if holds_others && change.after == Node::Absent {
                    return;
                }
                !holds_others && !change.is_shared
            }
            Node::Absent if change.before.is_folder() != change.after.is_folder() => !change.is_shared,
            Node::NoCopy => false,
            _ => now == change.before && !change.is_doubtful && !change.is_shared,
        };
        if !is_safe {
            self.plan.conflicts.insert(change.path.clone());
        }
        if change.after != Node::Absent {
            self.check_parent_folders(&change.path);
        }
        self.plan.writes.push(PathChange { before: now, ..change });
    }

    /// Whether `folder` holds anything that the plan does not remove.
    fn holds_other_files(&self, folder: &Path) -> bool {
        let later = self.survey.nodes.range::<Path, _>((Excluded(folder), Unbounded));
        let mut inside = later.map(|(path, _)| path).take_while(|path| path.starts_with(folder));
        inside.any(|path| self.current_node(path) != Node::Absent && self.targets.get(path) != Some(&Node::Absent))
    }

    /// Records a conflict if a file or a link stands where `path` needs a parent folder.
    fn check_parent_folders(&mut self, path: &Path) {
        let is_in_the_way = |above: &&Path| {
            let is_passable = matches!(self.current_node(above), Node::Folder { .. } | Node::Absent | Node::Moved(_));
            !is_passable && !self.targets.get(*above).is_some_and(|target| target.is_folder())
        };
        if let Some(above) = path.ancestors().skip(1).find(is_in_the_way) {
            self.plan.conflicts.insert(above.to_owned());
        }
    }
}
