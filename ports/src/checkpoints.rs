//! The port that records how tool calls change files, so that the changes can be undone.

use std::collections::BTreeMap;
use std::path::PathBuf;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::{
    ContentId, DiskState, Merge, Node, PathChange, Plan, Step, StepId, WriteScope,
};
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;

use crate::store::FileChange;
use crate::tool::CancellationToken;

/// Keeps copies of the workspace's files, and writes them back. A step is the record of one tool call that may write.
#[async_trait]
pub trait Checkpoints: Send + Sync {
    /// Starts a step by copying the files that the call may change. If this fails, the call has no checkpoint.
    async fn begin(&self, step: NewStep, cancel: CancellationToken) -> Result<Coverage, Failure>;

    /// Records that a step has started a command, whose first process has this id.
    fn add_process(&self, step: &StepId, process: u32);

    /// Records what has changed since the step began, and returns whether anything has.
    async fn finish(&self, step: StepId, report: CallReport) -> Result<bool, Failure>;

    /// A session's steps, oldest first. The changes that follow a step that was never finished are included as
    /// doubtful.
    async fn steps(&self, session: &SessionId) -> Result<Vec<Step>, Failure>;

    /// Ends the commands that these replies started and that have outlived the Crush process that ran them.
    async fn end_orphans(&self, session: &SessionId, replies: Vec<MessageId>) -> Result<(), Failure>;

    /// Stores steps that a session shares with another one, as after a fork.
    async fn adopt(&self, steps: Vec<Step>) -> Result<(), Failure>;

    /// Removes a session's steps.
    async fn forget(&self, session: &SessionId) -> Result<(), Failure>;

    /// The stored copy with this id. It is `None` if there is no copy, or if it is larger than `max_bytes`.
    async fn content(&self, id: ContentId, max_bytes: usize) -> Result<Option<Vec<u8>>, Failure>;

    /// Stores a copy of what is at each path, and returns their states in the same order.
    async fn keep_copies(&self, paths: Vec<PathBuf>) -> Result<Vec<Node>, Failure>;

    /// Looks up the present state of the paths that `wanted` would change, and of these git repositories.
    async fn survey(&self, wanted: Vec<PathChange>, repositories: Vec<PathBuf>) -> Result<DiskState, Failure>;

    /// Does these merges without writing a file, and returns the new content of each one that has no conflict.
    async fn merge(&self, merges: Vec<Merge>) -> Result<BTreeMap<PathBuf, ContentId>, Failure>;

    /// The other checkouts made by `--worktree` in which something changed while these steps' commands ran.
    async fn changed_worktrees(&self, steps: Vec<StepId>) -> Result<Vec<PathBuf>, Failure>;

    /// The files in the workspace's repository that have changes staged for the next commit.
    async fn staged_files(&self) -> Result<Vec<PathBuf>, Failure>;

    /// Moves the plan's conflicting files out of the way, and then makes its writes.
    async fn restore(&self, plan: Plan) -> Result<RestoreBackups, Failure>;
}

/// A tool call that is about to run, as [`Checkpoints::begin`] needs to know it.
#[derive(Debug, Clone)]
pub struct NewStep {
    pub id: StepId,
    /// The call's command, or the tool's name if it runs no command.
    pub summary: String,
    /// The files that the call may write.
    pub scope: WriteScope,
    /// The contents that a file tool is about to write. After a crash, a file that holds one of them is known to be the
    /// tool's work.
    pub planned_contents: Vec<String>,
}

/// How much of what a call may change has been copied.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Coverage {
    /// Every file has a copy.
    Whole,
    /// Some files have no copy, for this reason.
    Partial(Failure),
}

/// What is known of a call that has ended. It helps to tell a file tool's write from another program's write at nearly
/// the same time.
#[derive(Debug, Clone, Default)]
pub struct CallReport {
    pub has_failed: bool,
    /// The changes that the tool says it made.
    pub edits: Vec<FileChange>,
    /// Whether a hook may have changed the files after the tool did.
    pub has_hooks: bool,
    /// Whether a command is known to have written no bytes besides its output.
    pub has_only_printed: bool,
}

/// Where a restore put the files that it would otherwise have destroyed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RestoreBackups {
    /// The paths to which the user's own versions of conflicting files were moved.
    pub set_aside: Vec<PathBuf>,
    /// The folder with copies of the other files that were replaced or removed.
    pub replaced: Option<PathBuf>,
}
