//! What a step did to files, in enough detail to take it back.

mod plan;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

pub use self::plan::Plan;
use crate::message::MessageId;
use crate::permission::Access;
use crate::session::SessionId;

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

/// The hash under which content is kept.
pub type ContentId = [u8; 16];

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
}

impl Node {
    pub fn content(self) -> Option<ContentId> {
        if let Self::File { content, .. } | Self::Link(content) = self { Some(content) } else { None }
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Alteration {
    /// Absolute, with no link among its folders.
    pub path: PathBuf,
    pub before: Node,
    pub after: Node,
    /// Whether some of the difference may be the user's work.
    pub is_doubtful: bool,
    /// Whether only tools that name their files have made it.
    pub is_by_name: bool,
}

/// One call, or one of its sub-agent's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StepId {
    pub session: SessionId,
    pub reply: MessageId,
    pub call: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    pub id: StepId,
    pub alterations: Vec<Alteration>,
}

/// Where a call may write.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reach {
    Files(Vec<PathBuf>),
    Workspace,
}

impl Reach {
    /// `None` for a call that only reads.
    pub fn of(tool: &str, access: &Access) -> Option<Self> {
        let is_unforeseeable = |part: &Access| match part {
            Access::Mcp(_) => tool.starts_with(crate::tools::MCP_PREFIX),
            Access::Run(line) => !line.only_reads(),
            _ => false,
        };
        // A background job goes on writing while the model waits for it.
        if tool.starts_with("job_") || access.parts().iter().any(is_unforeseeable) {
            return Some(Self::Workspace);
        }
        let files: Vec<_> = access.written().map(|place| place.real.clone()).collect();
        (!files.is_empty()).then_some(Self::Files(files))
    }
}

/// What alterations, oldest first, come to together: one for each path, in the order of the paths.
pub fn combined<'a>(alterations: impl IntoIterator<Item = &'a Alteration>) -> Vec<Alteration> {
    let mut by_path: BTreeMap<&Path, Alteration> = BTreeMap::new();
    for next in alterations {
        let extend = |so_far: &mut Alteration| {
            so_far.is_doubtful |= next.is_doubtful || so_far.after != next.before;
            so_far.after = next.after;
            so_far.is_by_name &= next.is_by_name;
        };
        by_path.entry(&next.path).and_modify(extend).or_insert_with(|| next.clone());
    }
    by_path.into_values().filter(|it| it.before != it.after || it.after == Node::Unkept).collect()
}

/// The versions of files that somebody else wrote between two alterations.
pub fn interim<'a>(alterations: impl IntoIterator<Item = &'a Alteration>) -> Vec<(PathBuf, ContentId)> {
    let mut latest = BTreeMap::new();
    let follows_a_gap =
        |next: &&'a Alteration| latest.insert(&next.path, next.after).is_some_and(|left| left != next.before);
    alterations
        .into_iter()
        .filter(follows_a_gap)
        .filter_map(|next| Some((next.path.clone(), next.before.content()?)))
        .collect()
}

/// A repository's own records are git's business, unless they were removed whole, or moved.
pub fn sparing_repositories(mut alterations: Vec<Alteration>) -> Vec<Alteration> {
    let is_records = |path: &Path| path.ends_with(".git");
    let is_removed = |it: &&Alteration| is_records(&it.path) && it.after == Node::Absent;
    let mut whole: HashSet<_> = alterations.iter().filter(is_removed).map(|it| it.path.clone()).collect();
    let is_made = |it: &&Alteration| is_records(&it.path) && it.before == Node::Absent;
    if !whole.is_empty() {
        whole.extend(alterations.iter().filter(is_made).map(|it| it.path.clone()));
    }
    alterations.retain_mut(|it| match it.path.ancestors().filter(|path| is_records(path)).last() {
        Some(records) if whole.contains(records) => true,
        Some(records) if records == it.path && it.before == Node::Absent && it.after.is_folder() => {
            it.after = Node::Unkept;
            true
        }
        Some(records) => records == it.path && it.before == Node::Absent,
        None => true,
    });
    alterations
}
