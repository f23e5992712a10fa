//! What is needed to take steps back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use async_trait::async_trait;
use crush_domain::checkpoint::{ContentId, Node, Plan, Reach, Step, StepId};
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;

use crate::tool::CancellationToken;

#[async_trait]
pub trait Checkpoints: Send + Sync {
    /// Keeps what a call is about to be able to change. A failure leaves it without a checkpoint.
    async fn begin(&self, step: StepId, reach: Reach, cancel: CancellationToken) -> Result<(), Failure>;

    /// Records what has changed since the step began, and says whether anything has.
    async fn finish(&self, step: StepId) -> Result<bool, Failure>;

    /// Oldest first. What follows a step that was never finished is among them as doubtful.
    async fn steps(&self, session: &SessionId) -> Result<Vec<Step>, Failure>;

    /// Keeps steps that another session shares.
    async fn adopt(&self, steps: Vec<Step>) -> Result<(), Failure>;

    async fn forget(&self, session: &SessionId) -> Result<(), Failure>;

    /// `None` if it is over `max_bytes`.
    async fn content(&self, id: ContentId, max_bytes: usize) -> Result<Option<Vec<u8>>, Failure>;

    /// What is on disk at these paths, above them and directly in them.
    async fn survey(&self, paths: Vec<PathBuf>) -> Result<BTreeMap<PathBuf, Node>, Failure>;

    /// Moves the plan's conflicts out of the way and makes its writes.
    async fn restore(&self, plan: Plan) -> Result<Salvaged, Failure>;
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Salvaged {
    /// Where the user's own versions went.
    pub set_aside: Vec<PathBuf>,
    /// The folder with copies of the other files that were replaced or removed.
    pub replaced: Option<PathBuf>,
}
