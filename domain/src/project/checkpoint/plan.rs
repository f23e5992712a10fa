//! Which files may be put back, given what is on disk now.
//!
//! Every state that carrying out a plan passes through is accepted here, so one that was cut short can be
//! made again and finished.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::path::{Path, PathBuf};

use super::{ContentId, Head, Node, PathChange};

/// The present state of what an undo would touch.
#[derive(Debug, Clone, Default)]
pub struct Survey {
    /// What is at the paths in question, above them and directly in them.
    pub nodes: BTreeMap<PathBuf, Node>,
    /// The wanted contents of which there is no copy.
    pub missing: HashSet<ContentId>,
    pub heads: HashMap<PathBuf, Head>,
}

/// What to do about a file that holds, or may hold, somebody else's work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnConflict {
    Stop,
    SetAside,
    Skip,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Plan {
    /// From what is there now, in the order of the paths.
    pub writes: Vec<PathChange>,
    pub moves: Vec<Move>,
    /// What somebody else may have changed, and must be out of the way first.
    pub conflicts: BTreeSet<PathBuf>,
    /// The conflicts that are left as they are.
    pub skipped: BTreeSet<PathBuf>,
    /// What stays, for want of a copy.
    pub beyond: Vec<PathBuf>,
    /// What stays because it may be the only copy of something, and it is not known where that belongs.
    pub only_copies: Vec<PathBuf>,
    /// What is gone, and of which there never was a copy.
    pub lost: Vec<PathBuf>,
    /// What cannot be restored because its copy is missing.
    pub missing: Vec<PathBuf>,
    /// Versions of the user's that later steps replaced. They too are set aside.
    pub interim: Vec<(PathBuf, ContentId)>,
}

impl Plan {
    /// Takes each path of `wanted` from its `before` to its `after`.
    pub fn new(wanted: &[PathChange], survey: &Survey, on_conflict: OnConflict) -> Self {
        // Logs and build output change all the time, and must not stand in the way of an undo.
        let ignored: HashSet<_> = wanted.iter().filter(|change| change.is_ignored).map(|change| &change.path).collect();
        let is_skipped = |path: &PathBuf| match on_conflict {
            OnConflict::Stop => ignored.contains(path) && survey.nodes.get(path) != Some(&Node::Absent),
            OnConflict::SetAside => false,
            OnConflict::Skip => true,
        };
        let mut skipped = BTreeSet::new();
        let mut remaining = wanted.to_vec();
        loop {
            let plan = Planner::new(survey).plan(&remaining);
            let count = skipped.len();
            skipped.extend(plan.conflicts.iter().filter(|path| is_skipped(path)).cloned());
            if skipped.len() == count {
                return Self { skipped, ..plan };
            }
            remaining.retain(|change| !change.path.ancestors().any(|path| skipped.contains(path)));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.writes.is_empty() && self.moves.is_empty() && self.interim.is_empty()
    }
}

struct Planner<'a> {
    survey: &'a Survey,
    /// The paths that the planned moves empty.
    vacated: HashSet<PathBuf>,
    /// What each path that can be restored is to become.
    targets: HashMap<PathBuf, Node>,
    plan: Plan,
}

impl<'a> Planner<'a> {
    fn new(survey: &'a Survey) -> Self {
        Self { survey, vacated: HashSet::new(), targets: HashMap::new(), plan: Plan::default() }
    }

    fn plan(mut self, wanted: &[PathChange]) -> Plan {
        let mut restorable = Vec::new();
        for change in self.plan_moves(wanted) {
            let now = self.at(&change.path);
            let is_new_without_copy =
                change.before == Node::Unkept && change.after == Node::Absent && !change.is_doubtful;
            let is_done = now == change.after && now != Node::Unkept;
            if is_done {
                self.targets.insert(change.path, change.after);
            } else if change.after == Node::Unkept && now == Node::Absent {
                self.plan.lost.push(change.path);
            } else if change.after == Node::Unkept || is_new_without_copy {
                self.plan.beyond.push(change.path);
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

    fn at(&self, path: &Path) -> Node {
        if self.vacated.contains(path) {
            Node::Absent
        } else {
            self.survey.nodes.get(path).copied().unwrap_or_default()
        }
    }

    /// Returns what is left to do besides the moves.
    fn plan_moves(&mut self, wanted: &[PathChange]) -> Vec<PathChange> {
        let sources = wanted.iter().filter(|change| change.before.is_moved() && self.at(&change.path) == change.before);
        let sources: HashMap<_, _> = sources.map(|change| (change.before, change)).collect();
        let mut rest = Vec::new();
        for change in wanted.iter().filter(|change| change.after.is_moved()) {
            let now = self.at(&change.path);
            if now == change.after {
                continue;
            }
            let Some(source) = sources.get(&change.after) else {
                rest.push(PathChange { after: Node::Unkept, ..change.clone() });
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
            } else if self.at(&change.path) == change.before {
                self.plan.only_copies.push(change.path.clone());
            } else if change.after != Node::Absent {
                rest.push(PathChange { before: Node::Absent, ..change.clone() });
            }
        }
        rest.sort_by(|one, other| one.path.cmp(&other.path));
        rest
    }

    fn plan_write(&mut self, change: PathChange) {
        let now = self.at(&change.path);
        let is_safe = match now {
            Node::Folder { mode } if change.after.is_folder() => {
                // The user has set another mode since. The owner's bits may be ours, from an interrupted try.
                if matches!(change.before, Node::Folder { mode: left } if mode != left && mode != left | 0o700) {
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
            Node::Unkept => false,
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

    fn holds_other_files(&self, folder: &Path) -> bool {
        let later = self.survey.nodes.range::<Path, _>((Excluded(folder), Unbounded));
        let mut inside = later.map(|(path, _)| path).take_while(|path| path.starts_with(folder));
        inside.any(|path| self.at(path) != Node::Absent && self.targets.get(path) != Some(&Node::Absent))
    }

    /// A file or a link that stands where `path` needs a folder is a conflict.
    fn check_parent_folders(&mut self, path: &Path) {
        let is_in_the_way = |above: &&Path| {
            let is_passable = matches!(self.at(above), Node::Folder { .. } | Node::Absent | Node::Moved(_));
            !is_passable && !self.targets.get(*above).is_some_and(|target| target.is_folder())
        };
        if let Some(above) = path.ancestors().skip(1).find(is_in_the_way) {
            self.plan.conflicts.insert(above.to_owned());
        }
    }
}
