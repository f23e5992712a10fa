//! Whole sessions, read from one database and written to another.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::{Failure, Kind};
use crush_domain::session::SessionId;
use crush_domain::session::transfer::SyncStatus;
use crush_ports::store::SessionStore;

use crate::record::SessionRecord;
use crate::{PostgresStore, Scanned, SqliteStore};

#[async_trait]
pub(crate) trait RecordStore: SessionStore {
    /// Every session, sub-agents' included, the least recently changed first.
    async fn ids(&self) -> Result<Vec<SessionId>, Failure>;

    async fn export(&self, session: &SessionId) -> Result<Option<SessionRecord>, Failure>;

    /// Takes the place of any session with its id, all or nothing.
    async fn import(&self, record: SessionRecord) -> Result<(), Failure>;
}

/// A store that outlasts the process.
pub struct Archive(Arc<dyn RecordStore>);

/// What became of one session.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Copied {
    Added,
    Updated,
    /// The target has all of it already.
    Unchanged,
    /// Each store has messages that the other lacks, so neither was touched.
    Diverged,
    /// A turn is running in the target's copy.
    Busy,
}

impl From<SqliteStore> for Archive {
    fn from(store: SqliteStore) -> Self {
        Self(Arc::new(store))
    }
}

impl From<PostgresStore> for Archive {
    fn from(store: PostgresStore) -> Self {
        Self(Arc::new(store))
    }
}

impl Archive {
    pub fn store(&self) -> Arc<dyn SessionStore> {
        self.0.clone()
    }

    /// Every session, in the order in which copying them keeps the list as it is.
    pub async fn sessions(&self) -> Result<Vec<SessionId>, Failure> {
        self.0.ids().await
    }

    /// No message that only `target` has is ever lost.
    pub async fn copy(&self, session: &SessionId, target: &Self) -> Result<Copied, Failure> {
        let Some(record) = self.0.export(session).await? else { return Ok(Copied::Unchanged) };
        let claim = target.0.claim(session).await;
        let copied = match target.0.export(session).await? {
            None => Copied::Added,
            Some(theirs) if theirs == record => return Ok(Copied::Unchanged),
            Some(theirs) => match theirs.version().against(&record.version()) {
                SyncStatus::Behind => Copied::Updated,
                SyncStatus::Ahead => return Ok(Copied::Unchanged),
                SyncStatus::Diverged => return Ok(Copied::Diverged),
            },
        };
        match claim {
            Ok(_claim) => target.0.import(record).await.map(|()| copied),
            Err(failure) if failure.kind == Kind::Conflict => Ok(Copied::Busy),
            Err(failure) => Err(failure),
        }
    }

    /// Visits every session and its messages, with one session in memory at a time.
    pub async fn scan(&self, mut visit: impl FnMut(Scanned)) -> Result<(), Failure> {
        for id in self.0.ids().await? {
            let Some(stored) = self.0.load(&id).await? else { continue };
            visit(Scanned::Session(stored.session));
            stored.messages.into_iter().for_each(|message| visit(Scanned::Message(Arc::unwrap_or_clone(message))));
        }
        Ok(())
    }
}
