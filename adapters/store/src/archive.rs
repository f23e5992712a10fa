//! Reads whole sessions from a database, to copy them to another or to gather statistics.

use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::SessionId;
use crush_domain::session::transfer::SyncStatus;
use crush_ports::store::SessionStore;

use crate::postgres::PostgresStore;
use crate::record::RecordStore;
use crate::sqlite::{ScannedRow, SqliteStore};

/// A store that outlasts the process, which is either SQLite or PostgreSQL.
pub struct Archive {
    store: Arc<dyn RecordStore>,
}

/// The result of copying one session.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CopyOutcome {
    /// The target did not have the session.
    Added,
    /// The target had an earlier state of the session.
    Updated,
    /// The target already has all of the session.
    Unchanged,
    /// Each store has messages that the other lacks, so neither was touched.
    Diverged,
    /// A turn is running in the target's copy, so it was not touched.
    Busy,
}

impl From<SqliteStore> for Archive {
    fn from(store: SqliteStore) -> Self {
        Self { store: Arc::new(store) }
    }
}

impl From<PostgresStore> for Archive {
    fn from(store: PostgresStore) -> Self {
        Self { store: Arc::new(store) }
    }
}

impl Archive {
    pub fn store(&self) -> Arc<dyn SessionStore> {
        self.store.clone()
    }

    /// Lists every session, the least recently changed first. Copying them in this order keeps the order of the list.
    pub async fn sessions(&self) -> Result<Vec<SessionId>, Failure> {
        self.store.ids().await
    }

    /// Copies one session to `target`. A message that only the target has is never lost.
    pub async fn copy(&self, session: &SessionId, target: &Self) -> Result<CopyOutcome, Failure> {
        let Some(record) = self.store.export(session).await? else { return Ok(CopyOutcome::Unchanged) };
        // The claim comes first, so that no turn changes the target after the comparison. A refusal only matters if
        // there turns out to be something to write.
        let claim = target.store.claim(session).await;
        let outcome = match target.store.export(session).await? {
            None => CopyOutcome::Added,
            Some(existing) if existing == record => return Ok(CopyOutcome::Unchanged),
            Some(existing) => match existing.version().against(&record.version()) {
                SyncStatus::Behind => CopyOutcome::Updated,
                SyncStatus::Ahead => return Ok(CopyOutcome::Unchanged),
                SyncStatus::Diverged => return Ok(CopyOutcome::Diverged),
            },
        };
        let _claim = match claim {
            Ok(claim) => claim,
            Err(failure) if failure.kind == Kind::Conflict => return Ok(CopyOutcome::Busy),
            Err(failure) => return Err(failure),
        };
        target.store.import(record).await?;
        Ok(outcome)
    }

    /// Visits every session and its messages, with one session in memory at a time.
    pub async fn scan(&self, mut visit: impl FnMut(ScannedRow)) -> Result<(), Failure> {
        for id in self.store.ids().await? {
            let Some(stored) = self.store.load(&id).await? else { continue };
            visit(ScannedRow::Session(stored.session));
            for message in stored.messages {
                visit(ScannedRow::Message(Arc::unwrap_or_clone(message)));
            }
        }
        Ok(())
    }
}
