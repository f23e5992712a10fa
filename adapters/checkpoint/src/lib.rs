//! Copies of what a step may change, kept by their hashes in one database for each project.
//!
//! This crate records and writes what it is told to. It must never decide what may be overwritten.

mod disk;
mod error;
mod facts;
mod git;
mod recorder;
mod restore;
mod tree;
mod vault;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::{ContentId, Merge, PathChange, Plan, Step, StepId, Survey};
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;
use crush_domain::settings::Settings;
use crush_ports::checkpoints::{CallReport, Checkpoints, Coverage, NewStep, RestoreBackups};
use crush_ports::tool::CancellationToken;

use self::error::Error;
use self::recorder::Recorder;

/// How long to wait for another process, which may be making its first copy of a large workspace.
const LOCK_TIMEOUT: Duration = Duration::from_secs(120);

/// Nothing is opened or read until it is needed.
pub struct DiskCheckpoints(Arc<Recorder>);

impl DiskCheckpoints {
    /// The database goes in `folder`, which is the user's own: a project could bring one that writes anywhere.
    /// `own_folders` are left out if they lie in the workspace.
    pub fn new(settings: Arc<Settings>, folder: &Path, own_folders: Vec<PathBuf>) -> Self {
        Self(Arc::new(Recorder::new(settings, folder, &own_folders)))
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Recorder) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Failure> {
        let recorder = self.0.clone();
        let work = move || work(&recorder).map_err(|error| recorder.handle_error(error));
        tokio::task::spawn_blocking(work).await.map_err(|error| Failure::new(error.to_string()))?
    }
}

#[async_trait]
impl Checkpoints for DiskCheckpoints {
    async fn begin(&self, step: NewStep, cancel: CancellationToken) -> Result<Coverage, Failure> {
        self.with(move |recorder| recorder.begin(&step, &|| cancel.is_cancelled())).await
    }

    fn add_process(&self, step: &StepId, process: u32) {
        self.0.add_process(step, process);
    }

    async fn finish(&self, step: StepId, report: CallReport) -> Result<bool, Failure> {
        self.with(move |recorder| recorder.finish(&step, &report)).await
    }

    async fn steps(&self, session: &SessionId) -> Result<Vec<Step>, Failure> {
        let session = session.clone();
        self.with(move |recorder| recorder.steps(&session)).await
    }

    async fn end_orphans(&self, session: &SessionId, replies: Vec<MessageId>) -> Result<(), Failure> {
        let session = session.clone();
        self.with(move |recorder| recorder.end_orphans(&session, &replies)).await
    }

    async fn adopt(&self, steps: Vec<Step>) -> Result<(), Failure> {
        self.with(move |recorder| recorder.adopt(&steps)).await
    }

    async fn forget(&self, session: &SessionId) -> Result<(), Failure> {
        let session = session.clone();
        self.with(move |recorder| recorder.forget(&session)).await
    }

    async fn content(&self, id: ContentId, max_bytes: usize) -> Result<Option<Vec<u8>>, Failure> {
        self.with(move |recorder| recorder.vault.with(|vault| vault.content(id, max_bytes))).await
    }

    async fn survey(&self, wanted: Vec<PathChange>, repositories: Vec<PathBuf>) -> Result<Survey, Failure> {
        self.with(move |recorder| restore::survey(recorder, &wanted, repositories)).await
    }

    async fn merge(&self, merges: Vec<Merge>) -> Result<BTreeMap<PathBuf, ContentId>, Failure> {
        self.with(move |recorder| restore::merge_all(recorder, merges)).await
    }

    async fn changed_worktrees(&self, steps: Vec<StepId>) -> Result<Vec<PathBuf>, Failure> {
        self.with(move |recorder| recorder.changed_worktrees(&steps)).await
    }

    async fn restore(&self, plan: Plan) -> Result<RestoreBackups, Failure> {
        self.with(move |recorder| restore::execute(recorder, &plan)).await
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
