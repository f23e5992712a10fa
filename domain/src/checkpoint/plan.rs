//! Which files may be put back, given what is on disk now.
//!
//! Every state that carrying out a plan passes through is accepted here, so one that was cut short can be
//! made again and finished.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::path::{Path, PathBuf};

use super::{Alteration, ContentId, Node};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Plan {
    /// From what is there now, in the order of the paths.
    pub writes: Vec<Alteration>,
    /// What the user has changed, and must be out of the way first.
    pub conflicts: BTreeSet<PathBuf>,
    /// What stays, for want of a copy.
    pub beyond: Vec<PathBuf>,
    /// What is gone, and of which there is no copy.
    pub lost: Vec<PathBuf>,
    /// Versions of the user's that later steps replaced. They too are set aside.
    pub interim: Vec<(PathBuf, ContentId)>,
}

impl Plan {
    /// Takes each path of `wanted` from its `before` to its `after`. `disk` holds those paths, the folders above
    /// them, and what lies directly in them. `is_forced` also replaces what there is no copy of.
    pub fn new(wanted: &[Alteration], disk: &BTreeMap<PathBuf, Node>, is_forced: bool) -> Self {
        let at = |path: &Path| disk.get(path).copied().unwrap_or_default();
        let is_beyond = |it: &Alteration| {
            it.after == Node::Unkept
                || (it.before == Node::Unkept && !it.is_doubtful && !(is_forced && it.after != Node::Absent))
        };
        let possible = wanted.iter().filter(|it| !is_beyond(it));
        let targets: BTreeMap<_, _> = possible.map(|it| (&*it.path, it.after)).collect();
        let holds_strangers = |folder: &Path| {
            let mut inside =
                disk.range::<Path, _>((Excluded(folder), Unbounded)).take_while(|(path, _)| path.starts_with(folder));
            inside.any(|(path, node)| *node != Node::Absent && targets.get(&**path) != Some(&Node::Absent))
        };
        let mut plan = Self::default();
        for it @ Alteration { path, before, after, is_doubtful, .. } in wanted {
            let now = at(path);
            if now == *after && now != Node::Unkept {
                continue;
            }
            if is_beyond(it) {
                if now == Node::Absent && *after == Node::Unkept { &mut plan.lost } else { &mut plan.beyond }
                    .push(path.clone());
                continue;
            }
            let is_safe = match now {
                Node::Folder { mode } if after.is_folder() => match *before {
                    // The user has set another mode since. The owner's bits may be ours, from an interrupted try.
                    Node::Folder { mode: left } if mode != left && mode != left | 0o700 => continue,
                    _ => true,
                },
                Node::Folder { .. } if before.is_folder() => match holds_strangers(path) {
                    true if *after == Node::Absent => continue,
                    is_held => !is_held,
                },
                Node::Absent if before.is_folder() != after.is_folder() => true,
                Node::Unkept => false,
                now => now == *before && !is_doubtful,
            };
            plan.conflicts.extend((!is_safe).then(|| path.clone()));
            let blocks = |above: &&Path| {
                !matches!(at(above), Node::Folder { .. } | Node::Absent)
                    && !targets.get(above).is_some_and(|target| target.is_folder())
            };
            let blocking = path.ancestors().skip(1).find(blocks).filter(|_| *after != Node::Absent);
            plan.conflicts.extend(blocking.map(Path::to_owned));
            plan.writes.push(Alteration { before: now, ..it.clone() });
        }
        plan
    }
}
