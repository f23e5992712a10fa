//! Decides when old checkpoints are pruned, both this project's and those of projects that are no longer used.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crush_domain::project::checkpoint::Retention;

use super::scanning::Scanner;
use crate::backups;
use crate::database::{self, SharedDatabase};
use crate::error::Error;

/// Prunes after a process's first step, and whenever the database has grown past its limit.
pub(crate) struct Cleaner {
    database: Arc<SharedDatabase>,
    scanner: Arc<Scanner>,
    retention: Retention,
    has_pruned: AtomicBool,
}

impl Cleaner {
    pub(crate) fn new(database: Arc<SharedDatabase>, scanner: Arc<Scanner>, retention: Retention) -> Self {
        Self { database, scanner, retention, has_pruned: AtomicBool::new(false) }
    }

    /// Pruning is left for a later step while a scan is running, so that a file tool never waits for one.
    pub(super) fn prune_if_due(&self) -> Result<(), Error> {
        let is_first = !self.has_pruned.load(Ordering::Relaxed);
        if !is_first && !self.database.with(|database| database.pruner().is_over_limit())? {
            return Ok(());
        }
        let Some(_scan_lock) = self.scanner.try_lock()? else { return Ok(()) };
        self.has_pruned.store(true, Ordering::Relaxed);
        self.database.transaction(|database| database.pruner().prune())?;
        if is_first && let Some(file) = self.database.file() {
            for removed in database::remove_expired_databases(file, self.retention) {
                backups::remove_all_but_overwritten(&removed.with_extension(""));
            }
        }
        Ok(())
    }
}
