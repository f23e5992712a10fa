//! Copies of what a step may change, kept by their hashes in one database for each project.
//!
//! This crate records and writes what it is told to. It must never decide what may be overwritten.

mod disk;
mod error;
mod facts;
mod recorder;
mod restore;
mod tree;
mod vault;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use crush_domain::checkpoint::{ContentId, Node, Plan, Reach, Step, StepId};
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_domain::settings::{Settings, Storage};
use crush_ports::checkpoints::{Checkpoints, Salvaged};
use crush_ports::tool::CancellationToken;

use self::error::Error;
use self::recorder::Recorder;

/// Nothing is opened or read until it is needed.
pub struct DiskCheckpoints(Arc<Mutex<Recorder>>);

impl DiskCheckpoints {
    /// The database goes in `folder`, which is the user's own: a project could bring one that writes anywhere.
    /// `own_folders` are left out if they lie in the workspace.
    pub fn new(settings: Arc<Settings>, folder: &Path, own_folders: Vec<PathBuf>) -> Self {
        let data_dir = crush_files::resolve(&settings.data_dir).unwrap_or_else(|_| settings.data_dir.clone());
        let name = format!("{:032x}.db", xxhash_rust::xxh3::xxh3_128(data_dir.as_os_str().as_encoded_bytes()));
        let file = (settings.storage != Storage::Memory).then(|| folder.join(name));
        let left_out = own_folders.iter().filter_map(|folder| crush_files::resolve(folder).ok()).chain([data_dir]);
        Self(Arc::new(Mutex::new(Recorder::new(settings, file, left_out.collect()))))
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Recorder) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Failure> {
        let recorder = self.0.clone();
        let work = move || {
            let recorder = &mut *recorder.lock().unwrap_or_else(PoisonError::into_inner);
            work(recorder).map_err(|error| recorder.explain(error))
        };
        tokio::task::spawn_blocking(work).await.map_err(|error| Failure::new(error.to_string()))?
    }
}

#[async_trait]
impl Checkpoints for DiskCheckpoints {
    async fn begin(&self, step: StepId, reach: Reach, cancel: CancellationToken) -> Result<(), Failure> {
        self.with(move |recorder| recorder.begin(step, reach, &|| cancel.is_cancelled())).await
    }

    async fn finish(&self, step: StepId) -> Result<bool, Failure> {
        self.with(move |recorder| recorder.finish(&step)).await
    }

    async fn steps(&self, session: &SessionId) -> Result<Vec<Step>, Failure> {
        let session = session.clone();
        self.with(move |recorder| recorder.steps(&session)).await
    }

    async fn adopt(&self, steps: Vec<Step>) -> Result<(), Failure> {
        self.with(move |recorder| recorder.existing()?.map_or(Ok(()), |vault| vault.adopt(&steps))).await
    }

    async fn forget(&self, session: &SessionId) -> Result<(), Failure> {
        let session = session.clone();
        self.with(move |recorder| recorder.forget(&session)).await
    }

    async fn content(&self, id: ContentId, max_bytes: usize) -> Result<Option<Vec<u8>>, Failure> {
        self.with(move |recorder| recorder.vault()?.content(id, max_bytes)).await
    }

    async fn survey(&self, paths: Vec<PathBuf>) -> Result<BTreeMap<PathBuf, Node>, Failure> {
        self.with(move |_| disk::survey(&paths)).await
    }

    async fn restore(&self, plan: Plan) -> Result<Salvaged, Failure> {
        self.with(move |recorder| {
            let settings = recorder.settings.clone();
            restore::carry_out(&plan, recorder.vault()?, &settings)
        })
        .await
    }
}
