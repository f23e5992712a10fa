//! A checkpoint records what one tool call (a [`Step`]) did to files, in enough detail to take it back. This module has
//! the records; its submodules decide whose work a change is and what undo may overwrite.

mod attribution;
mod git_advice;
mod git_state;
mod head;
mod jobs;
mod merge;
mod moves;
mod plan;
#[cfg(test)]
mod tests;
mod write_scope;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

pub use self::attribution::{Certainty, KnownWrite, KnownWrites, OpenStep, Writer, attribute_change};
pub use self::git_advice::head_blockers;
pub use self::git_state::{Operation, StashEntry, dropped_stashes, ended_operations};
pub use self::head::{Head, HeadMove, kept_commits, not_reverted_by_git};
pub use self::jobs::{forcible_job_changes, with_job_changes};
pub use self::merge::{Merge, Patch, apply_merges, needed_merges};
pub use self::moves::{Observation, with_moves};
pub use self::plan::{DiskState, Move, OnConflict, Plan};
pub use self::write_scope::WriteScope;
use crate::session::SessionId;
use crate::session::message::MessageId;

/// Limits on the age and the size of checkpoints.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Retention {
    pub days: u32,
    /// The limit for one project, including the copy of its workspace.
    pub megabytes: u32,
}

impl Default for Retention {
    fn default() -> Self {
        Self { days: 30, megabytes: 1024 }
    }
}

impl Retention {
    /// The share for copies of the workspace's present files.
    pub fn workspace_bytes(self) -> u64 {
        self.bytes() / 2
    }

    /// The share for plain copies of the files that undo has replaced.
    pub fn replaced_bytes(self) -> u64 {
        self.bytes() / 4
    }

    /// The share for the workspace and its history together.
    pub fn database_bytes(self) -> u64 {
        self.bytes() - self.replaced_bytes()
    }

    /// The most files and folders that are tracked.
    pub fn max_entries(self) -> u64 {
        u64::from(self.megabytes) * 500
    }

    fn bytes(self) -> u64 {
        u64::from(self.megabytes) << 20
    }
}

/// The hash under which content is kept.
pub type ContentId = [u8; 16];

/// Identifies a file or folder on its disk, also after it has been renamed.
pub type FileId = u64;

/// The state of one path on disk.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Node {
    #[default]
    Absent,
    File {
        mode: u16,
        content: ContentId,
    },
    /// A symbolic link, whose content is the path that it points to.
    Link(ContentId),
    Folder {
        mode: u16,
    },
    /// Something that has no saved copy, because it is ignored, too large, unreadable or not an ordinary file.
    NoCopy,
    /// A file or folder that a step moved, and that undo may only move back and never remove.
    Moved(FileId),
}

impl Node {
    pub fn content(self) -> Option<ContentId> {
        match self {
            Self::File { content, .. } | Self::Link(content) => Some(content),
            _ => None,
        }
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn is_moved(self) -> bool {
        matches!(self, Self::Moved(_))
    }
}

/// The change of one path from one state to another.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PathChange {
    /// The path is absolute, and none of its parent folders is a link.
    pub path: PathBuf,
    pub before: Node,
    pub after: Node,
    /// Whether some of the difference may be the user's work.
    pub is_doubtful: bool,
    /// Whether some of the difference may be the work of another session that was active at the same time.
    pub is_shared: bool,
    /// Whether the change was made only by tools that name their files, and not by a command.
    pub is_by_name: bool,
    /// Whether ignore rules match the file.
    pub is_ignored: bool,
}

impl PathChange {
    pub fn new(path: impl Into<PathBuf>, before: Node, after: Node) -> Self {
        Self { path: path.into(), before, after, ..Self::default() }
    }

    /// Adds a later change of the same path.
    pub fn append(&mut self, next: &Self) {
        self.is_doubtful |= next.is_doubtful || self.after != next.before;
        self.is_shared |= next.is_shared;
        self.is_by_name &= next.is_by_name;
        self.is_ignored &= next.is_ignored;
        self.after = next.after;
    }

    /// Whether the path ended as it began. Without a saved copy that cannot be known, so the answer is then no.
    pub fn is_empty(&self) -> bool {
        self.before == self.after && self.after != Node::NoCopy
    }

    #[must_use]
    pub fn reversed(self) -> Self {
        Self { before: self.after, after: self.before, ..self }
    }
}

/// Identifies a tool call. A sub-agent's calls are recorded under the call that started it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StepId {
    pub session: SessionId,
    pub reply: MessageId,
    pub call: String,
}

impl StepId {
    /// The variable that holds [`Self::tag`] in the environment of the step's commands.
    pub const VARIABLE: &str = "CRUSH_STEP";

    /// Returns a hash that marks the step's processes. It lets a command be found even if Crush was killed before it
    /// could store the process id.
    pub fn tag(&self) -> String {
        let name = format!("{} {} {}", self.session.0, self.reply.0, self.call);
        format!("{:032x}", xxhash_rust::xxh3::xxh3_128(name.as_bytes()))
    }
}

/// The checkpoint of one tool call, or of the background job that it left running.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    pub id: StepId,
    /// The command line, or the tool's name for other calls. It is empty in old checkpoints.
    pub summary: String,
    pub kind: StepKind,
    pub changes: Vec<PathChange>,
    pub head_moves: Vec<HeadMove>,
}

impl Step {
    /// Rewrites the step's paths after the folder `from` has been moved to `to`.
    pub fn relocate(&mut self, from: &Path, to: &Path) {
        let paths = self.changes.iter_mut().map(|change| &mut change.path);
        let repositories = self.head_moves.iter_mut().map(|moved| &mut moved.repository);
        for path in paths.chain(repositories) {
            if let Ok(relative) = path.strip_prefix(from) {
                *path = to.components().chain(relative.components()).collect();
            }
        }
    }

    /// The moves of `HEAD` by which this step may have changed files.
    pub fn checkouts(&self) -> impl Iterator<Item = &HeadMove> {
        let has_changes_in = |repository: &Path| self.changes.iter().any(|change| change.path.starts_with(repository));
        self.head_moves.iter().filter(move |moved| moved.is_checkout() && has_changes_in(&moved.repository))
    }

    pub fn is_job(&self) -> bool {
        matches!(self.kind, StepKind::Job { .. })
    }
}

/// The span of time that a step covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StepKind {
    /// The time from the start of a call to its end.
    Call,
    /// A call whose changes are unknown, because its checkpoint has been pruned or is not complete.
    Pruned,
    /// The time for which processes outlived their call. The user goes on working meanwhile, so undo only names
    /// these changes.
    Job { is_running: bool },
}

/// Folds `changes`, given oldest first, into one net change for each path, sorted by path.
pub fn combined<'a>(changes: impl IntoIterator<Item = &'a PathChange>) -> Vec<PathChange> {
    let mut by_path: BTreeMap<&Path, PathChange> = BTreeMap::new();
    for change in changes {
        match by_path.entry(&change.path) {
            Entry::Occupied(so_far) => so_far.into_mut().append(change),
            Entry::Vacant(slot) => {
                slot.insert(change.clone());
            }
        }
    }
    by_path.into_values().filter(|change| !change.is_empty()).collect()
}

/// Returns the versions of files that somebody else wrote between two of `changes`, which the later one replaced.
pub fn intermediate_versions<'a>(changes: impl IntoIterator<Item = &'a PathChange>) -> Vec<(PathBuf, ContentId)> {
    let mut latest = BTreeMap::new();
    let mut versions = Vec::new();
    for change in changes {
        let previous = latest.insert(&change.path, change.after);
        if let Some(content) = change.before.content()
            && previous.is_some_and(|left| left != change.before)
        {
            versions.push((change.path.clone(), content));
        }
    }
    versions
}

/// Drops the changes inside `.git` folders, since undo never writes to git. The exception is a `.git` that was removed
/// or moved as a whole, which can be restored as a whole.
pub fn without_git_internals(changes: Vec<PathChange>) -> Vec<PathChange> {
    let whole_git_dirs = removed_or_moved_git_dirs(&changes);
    let mut kept = Vec::with_capacity(changes.len());
    for mut change in changes {
        let outermost_git_dir = change.path.ancestors().filter(|path| is_git_dir(path)).last();
        if let Some(git_dir) = outermost_git_dir
            && !whole_git_dirs.contains(git_dir)
        {
            let is_new_repository = git_dir == change.path && change.before == Node::Absent;
            if !is_new_repository {
                continue;
            }
            // Marking a new `.git` folder as having no copy keeps undo from removing it.
            if change.after.is_folder() {
                change.after = Node::NoCopy;
            }
        }
        kept.push(change);
    }
    kept
}

/// Returns each `.git` that `changes` removed. If there is one, each new `.git` counts too, since it may be the
/// destination of a move.
fn removed_or_moved_git_dirs(changes: &[PathChange]) -> HashSet<PathBuf> {
    let git_dirs = changes.iter().filter(|change| is_git_dir(&change.path));
    if !git_dirs.clone().any(|change| change.after == Node::Absent) {
        return HashSet::new();
    }
    let removed_or_new = git_dirs.filter(|change| change.after == Node::Absent || change.before == Node::Absent);
    removed_or_new.map(|change| change.path.clone()).collect()
}

fn is_git_dir(path: &Path) -> bool {
    path.ends_with(".git")
}
