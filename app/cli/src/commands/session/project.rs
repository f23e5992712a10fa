//! Gives the session commands what a project has stored, and finds the session that the user means.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_domain::session::{self, SessionId};
use crush_engine::{Applier, StoredSessions, Timeline};
use crush_git::WorktreeSessions;
use crush_ports::checkpoints::Checkpoints;
use crush_ports::store::{SessionStore, StoredSession};

use crate::wiring;

/// A project's sessions and checkpoints, without a running workspace.
pub(super) struct StoredProject {
    pub store: Arc<dyn SessionStore>,
    pub cwd: PathBuf,
    checkpoints: Arc<dyn Checkpoints>,
}

impl StoredProject {
    pub(super) fn open(config: &Config) -> Result<Self, Failure> {
        Ok(Self {
            store: wiring::storage::existing_store(config)?,
            cwd: config.settings().cwd.clone(),
            checkpoints: wiring::storage::checkpoints(config),
        })
    }

    /// The engine's undo, fork and diffs, with files named relative to `cwd`.
    pub(super) fn timeline(&self, cwd: &Path) -> Timeline {
        Timeline::new(self.store.clone(), self.checkpoints.clone(), cwd.to_owned())
    }

    pub(super) fn applier(&self) -> Applier {
        Applier::new(self.store.clone(), self.checkpoints.clone(), Arc::new(WorktreeSessions::new(&self.cwd)))
    }

    /// The engine's rename and delete.
    pub(super) fn sessions(&self, config: &Config) -> StoredSessions {
        let recall = Arc::new(wiring::storage::recall_index(config));
        StoredSessions::new(self.store.clone(), self.checkpoints.clone(), recall, wiring::storage::saved_output(config))
    }

    /// Loads the session that the user has named, or the latest. A whole id can name a sub-agent's session too.
    pub(super) async fn load(&self, typed: Option<&str>) -> Result<StoredSession, Failure> {
        let typed = self.typed_or_latest(typed).await?;
        if let Some(stored) = self.store.load(&SessionId(typed.clone())).await? {
            return Ok(stored);
        }
        let sessions = self.store.list().await?;
        let stored = self.store.load(&session::find(&sessions, &typed)?.id).await?;
        stored.ok_or_else(|| Failure::new(format!("session not found: {typed}")))
    }

    /// Finds the session that the user has named, or the latest. It is never a sub-agent's session.
    pub(super) async fn find_id(&self, typed: Option<&str>) -> Result<SessionId, Failure> {
        let sessions = self.store.list().await?;
        let typed = self.typed_or_latest(typed).await?;
        Ok(session::find(&sessions, &typed)?.id.clone())
    }

    async fn typed_or_latest(&self, typed: Option<&str>) -> Result<String, Failure> {
        if let Some(typed) = typed {
            return Ok(typed.to_owned());
        }
        match self.store.latest().await? {
            Some(latest) => Ok(latest.id.0),
            None => Err(Failure::new("no sessions found")),
        }
    }
}
