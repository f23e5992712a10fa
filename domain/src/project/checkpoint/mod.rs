//! What a step did to files, in enough detail to take it back.

mod attribution;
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

pub use self::attribution::{Credit, KnownWrite, KnownWrites, OpenStep, Writer, credit};
pub use self::git_state::{Operation, StashEntry, dropped_stashes, ended_operations};
pub use self::head::{Head, HeadMove, head_blockers, kept_commits, not_reverted_by_git};
pub use self::jobs::{forcible_job_changes, with_job_changes};
pub use self::merge::{Merge, Patch, apply_merges, needed_merges};
pub use self::moves::{Observation, with_moves};
pub use self::plan::{Move, OnConflict, Plan, Survey};
pub use self::write_scope::WriteScope;
use crate::session::SessionId;
use crate::session::message::MessageId;

/// How long and how much is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Retention {
    pub days: u32,
    /// For one project, the copy of its workspace included.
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

/// What is at a path.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Node {
    #[default]
    Absent,
    File {
        mode: u16,
        content: ContentId,
    },
    /// Its content is its target.
    Link(ContentId),
    Folder {
        mode: u16,
    },
    /// Something of which there is no copy: it is ignored, too large, unreadable or no ordinary file.
    Unkept,
    /// A file or folder that a step moved, and that undo may only move back and never remove.
    Moved(FileId),
}

impl Node {
    pub fn content(self) -> Option<ContentId> {
        if let Self::File { content, .. } | Self::Link(content) = self { Some(content) } else { None }
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn is_moved(self) -> bool {
        matches!(self, Self::Moved(_))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PathChange {
    /// Absolute, with no link among its folders.
    pub path: PathBuf,
    pub before: Node,
    pub after: Node,
    /// Whether some of the difference may be the user's work.
    pub is_doubtful: bool,
    /// Whether some of the difference may be the work of another session that was active at the same time.
    pub is_shared: bool,
    /// Whether only tools that name their files have made it.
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

    /// Whether the path ended as it began. That is never known of something without a copy.
    pub fn is_empty(&self) -> bool {
        self.before == self.after && self.after != Node::Unkept
    }

    #[must_use]
    pub fn reversed(self) -> Self {
        Self { before: self.after, after: self.before, ..self }
    }
}

/// One call, or one of its sub-agent's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StepId {
    pub session: SessionId,
    pub reply: MessageId,
    pub call: String,
}

impl StepId {
    /// The variable that holds [`Self::tag`] in the environment of the step's commands.
    pub const VARIABLE: &str = "CRUSH_STEP";

    /// A command can be found by this even if Crush was killed before it could note the command's process id.
    pub fn tag(&self) -> String {
        let name = format!("{} {} {}", self.session.0, self.reply.0, self.call);
        format!("{:032x}", xxhash_rust::xxh3::xxh3_128(name.as_bytes()))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    pub id: StepId,
    /// The command, or else the tool's name. It is empty in old checkpoints.
    pub summary: String,
    pub kind: StepKind,
    pub alterations: Vec<PathChange>,
    pub head_moves: Vec<HeadMove>,
}

impl Step {
    /// Makes the step speak of the same files after their folder has moved.
    pub fn relocate(&mut self, from: &Path, to: &Path) {
        let paths = self.alterations.iter_mut().map(|change| &mut change.path);
        for path in paths.chain(self.head_moves.iter_mut().map(|change| &mut change.repository)) {
            if let Ok(relative) = path.strip_prefix(from) {
                *path = to.components().chain(relative.components()).collect();
            }
        }
    }

    pub fn is_job(&self) -> bool {
        matches!(self.kind, StepKind::Job { .. })
    }
}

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

/// What alterations, oldest first, come to together: one for each path, in the order of the paths.
pub fn combined<'a>(alterations: impl IntoIterator<Item = &'a PathChange>) -> Vec<PathChange> {
    let mut by_path: BTreeMap<&Path, PathChange> = BTreeMap::new();
    for next in alterations {
        match by_path.entry(&next.path) {
            Entry::Occupied(so_far) => so_far.into_mut().append(next),
            Entry::Vacant(slot) => _ = slot.insert(next.clone()),
        }
    }
    by_path.into_values().filter(|change| !change.is_empty()).collect()
}

/// The versions of files that somebody else wrote between two alterations.
pub fn interim<'a>(alterations: impl IntoIterator<Item = &'a PathChange>) -> Vec<(PathBuf, ContentId)> {
    let mut latest = BTreeMap::new();
    let mut versions = Vec::new();
    for next in alterations {
        let previous = latest.insert(&next.path, next.after);
        if let Some(content) = next.before.content()
            && previous.is_some_and(|left| left != next.before)
        {
            versions.push((next.path.clone(), content));
        }
    }
    versions
}

/// A repository's own records are git's business, unless they were removed whole, or moved.
pub fn sparing_repositories(mut alterations: Vec<PathChange>) -> Vec<PathChange> {
    let is_git_dir = |path: &Path| path.ends_with(".git");
    let is_removed = |change: &&PathChange| is_git_dir(&change.path) && change.after == Node::Absent;
    let mut whole: HashSet<_> = alterations.iter().filter(is_removed).map(|change| change.path.clone()).collect();
    let is_made = |change: &&PathChange| is_git_dir(&change.path) && change.before == Node::Absent;
    if !whole.is_empty() {
        whole.extend(alterations.iter().filter(is_made).map(|change| change.path.clone()));
    }
    alterations.retain_mut(|change| match change.path.ancestors().filter(|path| is_git_dir(path)).last() {
        Some(git_dir) if whole.contains(git_dir) => true,
        Some(git_dir) if git_dir == change.path && change.before == Node::Absent && change.after.is_folder() => {
            change.after = Node::Unkept;
            true
        }
        Some(git_dir) => git_dir == change.path && change.before == Node::Absent,
        None => true,
    });
    alterations
}
