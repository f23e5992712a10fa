//! What is needed to take steps back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::{ContentId, Merge, PathChange, Plan, Step, StepId, Survey, WriteScope};
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;

use crate::store::FileChange;
use crate::tool::CancellationToken;

#[async_trait]
pub trait Checkpoints: Send + Sync {
    /// Keeps what a call is about to be able to change. A failure leaves it without a checkpoint.
    async fn begin(&self, step: NewStep, cancel: CancellationToken) -> Result<Coverage, Failure>;

    /// Records that a step has started a command, whose first process has this id.
    fn add_process(&self, step: &StepId, process: u32);

    /// Records what has changed since the step began, and says whether anything has.
    async fn finish(&self, step: StepId, report: CallReport) -> Result<bool, Failure>;

    /// Oldest first. What follows a step that was never finished is among them as doubtful.
    async fn steps(&self, session: &SessionId) -> Result<Vec<Step>, Failure>;

    /// Ends the commands of these replies that have outlived the process that started them.
    async fn end_orphans(&self, session: &SessionId, replies: Vec<MessageId>) -> Result<(), Failure>;

    /// Keeps steps that another session shares.
    async fn adopt(&self, steps: Vec<Step>) -> Result<(), Failure>;

    async fn forget(&self, session: &SessionId) -> Result<(), Failure>;

    /// `None` if it is over `max_bytes`, or if there is no copy.
    async fn content(&self, id: ContentId, max_bytes: usize) -> Result<Option<Vec<u8>>, Failure>;

    /// The present state of the paths that `wanted` would change, and of these repositories.
    async fn survey(&self, wanted: Vec<PathChange>, repositories: Vec<PathBuf>) -> Result<Survey, Failure>;

    /// The contents that result from those of the merges that have no conflict. No file is written.
    async fn merge(&self, merges: Vec<Merge>) -> Result<BTreeMap<PathBuf, ContentId>, Failure>;

    /// The other checkouts of `--worktree` in which something changed while these steps' commands ran.
    async fn changed_worktrees(&self, steps: Vec<StepId>) -> Result<Vec<PathBuf>, Failure>;

    /// Moves the plan's conflicts out of the way and makes its writes.
    async fn restore(&self, plan: Plan) -> Result<RestoreBackups, Failure>;
}

#[derive(Debug, Clone)]
pub struct NewStep {
    pub id: StepId,
    /// The command, or else the tool's name.
    pub summary: String,
    pub reach: WriteScope,
    /// What a file tool is about to write. After a crash, a file that holds one of these is known to be its work.
    pub planned_contents: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Coverage {
    Whole,
    /// Some files have no copy, for this reason.
    Partial(Failure),
}

/// What a call says of itself. It tells a file tool's write from another that landed at nearly the same time.
#[derive(Debug, Clone, Default)]
pub struct CallReport {
    pub has_failed: bool,
    pub edits: Vec<FileChange>,
    /// Whether a hook may have changed the files after the tool did.
    pub has_hooks: bool,
    /// Whether a command is known to have written no bytes besides its output.
    pub has_only_printed: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RestoreBackups {
    /// Where the user's own versions went.
    pub set_aside: Vec<PathBuf>,
    /// The folder with copies of the other files that were replaced or removed.
    pub replaced: Option<PathBuf>,
}
