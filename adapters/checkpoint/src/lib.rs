//! Keeps copies of the files that a step may change, so that undo can restore them. A step is one tool call. The copies
//! are stored by their hashes, in one database for each project.
//!
//! `recorder` notes what each step changes, with `tree` scanning the workspace for it, and `restore` writes old
//! versions back. This crate records and writes what it is told to. It must never decide what may be overwritten.

mod backups;
mod database;
mod disk;
mod entry;
mod error;
mod file_stat;
mod git;
mod project;
mod recorder;
mod restore;
mod tree;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::{ContentId, DiskState, Merge, Node, PathChange, Plan, Step, StepId};
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;
use crush_domain::settings::Settings;
use crush_ports::checkpoints::{CallReport, Checkpoints, Coverage, NewStep, RestoreBackups};
use crush_ports::tool::CancellationToken;

use self::database::SharedDatabase;
use self::error::Error;
use self::project::Project;
use self::recorder::{Cleaner, CommandRecorder, FileToolRecorder, Leases, Recorder, Scanner, StepHistory};
use self::restore::Restorer;

/// Implements the `Checkpoints` port. Nothing is opened or read until it is needed.
pub struct DiskCheckpoints(Arc<Components>);

/// The parts of the adapter that the port's methods call.
struct Components {
    project: Arc<Project>,
    database: Arc<SharedDatabase>,
    commands: Arc<CommandRecorder>,
    recorder: Recorder,
    history: StepHistory,
    restorer: Restorer,
}

impl DiskCheckpoints {
    /// Keeps the database in `folder`, which must be the user's own, because a project could bring a database that
    /// makes undo write anywhere. `own_folders` are left out of scans if they lie in the workspace.
    pub fn new(settings: Arc<Settings>, folder: &Path, own_folders: Vec<PathBuf>) -> Self {
        let project = Arc::new(Project::new(settings, folder, &own_folders));
        let database = Arc::new(SharedDatabase::new(project.database_file(), project.retention()));
        let leases = Arc::new(Leases::new(project.lease_folder()));
        let file_tools = Arc::new(FileToolRecorder::new(project.clone(), database.clone(), leases.clone()));
        let scanner = Arc::new(Scanner::new(project.clone(), database.clone(), leases.clone(), file_tools.clone()));
        let commands =
            Arc::new(CommandRecorder::new(project.clone(), database.clone(), leases.clone(), scanner.clone()));
        let cleaner = Cleaner::new(database.clone(), scanner.clone(), project.retention());
        let recorder = Recorder::new(database.clone(), leases, commands.clone(), file_tools.clone(), cleaner);
        let history =
            StepHistory::new(project.clone(), database.clone(), scanner, commands.clone(), file_tools.clone());
        let restorer = Restorer::new(project.clone(), database.clone(), file_tools);
        Self(Arc::new(Components { project, database, commands, recorder, history, restorer }))
    }

    /// Runs `work` on a thread that may block, and turns its error into a message for the user.
    async fn run_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Components) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Failure> {
        let parts = self.0.clone();
        let work = move || work(&parts).map_err(|error| parts.database.handle_error(error));
        tokio::task::spawn_blocking(work).await.map_err(|error| Failure::new(error.to_string()))?
    }
}

#[async_trait]
impl Checkpoints for DiskCheckpoints {
    async fn begin(&self, step: NewStep, cancel: CancellationToken) -> Result<Coverage, Failure> {
        self.run_blocking(move |parts| parts.recorder.begin(&step, &|| cancel.is_cancelled())).await
    }

    fn add_process(&self, step: &StepId, process: u32) {
        self.0.recorder.add_process(step, process);
    }

    async fn finish(&self, step: StepId, report: CallReport) -> Result<bool, Failure> {
        self.run_blocking(move |parts| parts.recorder.finish(&step, &report)).await
    }

    async fn steps(&self, session: &SessionId) -> Result<Vec<Step>, Failure> {
        let session = session.clone();
        self.run_blocking(move |parts| parts.history.steps(&session)).await
    }

    async fn end_orphans(&self, session: &SessionId, replies: Vec<MessageId>) -> Result<(), Failure> {
        let session = session.clone();
        self.run_blocking(move |parts| parts.commands.end_orphans(&session, &replies)).await
    }

    async fn adopt(&self, steps: Vec<Step>) -> Result<(), Failure> {
        self.run_blocking(move |parts| parts.history.adopt(&steps)).await
    }

    async fn forget(&self, session: &SessionId) -> Result<(), Failure> {
        let session = session.clone();
        self.run_blocking(move |parts| parts.history.forget(&session)).await
    }

    async fn content(&self, id: ContentId, max_bytes: usize) -> Result<Option<Vec<u8>>, Failure> {
        self.run_blocking(move |parts| parts.database.with(|database| database.blobs().content(id, max_bytes))).await
    }

    async fn keep_copies(&self, paths: Vec<PathBuf>) -> Result<Vec<Node>, Failure> {
        self.run_blocking(move |parts| {
            parts.database.transaction(|database| {
                paths.iter().map(|path| database.blobs().add_snapshot(&disk::snapshot(path))).collect()
            })
        })
        .await
    }

    async fn survey(&self, wanted: Vec<PathChange>, repositories: Vec<PathBuf>) -> Result<DiskState, Failure> {
        self.run_blocking(move |parts| parts.restorer.survey(&wanted, repositories)).await
    }

    async fn merge(&self, merges: Vec<Merge>) -> Result<BTreeMap<PathBuf, ContentId>, Failure> {
        self.run_blocking(move |parts| restore::merge_all(&parts.database, merges)).await
    }

    async fn staged_files(&self) -> Result<Vec<PathBuf>, Failure> {
        self.run_blocking(|parts| Ok(git::staged_files(&parts.project.settings))).await
    }

    async fn changed_worktrees(&self, steps: Vec<StepId>) -> Result<Vec<PathBuf>, Failure> {
        self.run_blocking(move |parts| recorder::changed_worktrees(&parts.database, &parts.project.settings, &steps))
            .await
    }

    async fn restore(&self, plan: Plan) -> Result<RestoreBackups, Failure> {
        self.run_blocking(move |parts| parts.restorer.execute(&plan)).await
    }
}
