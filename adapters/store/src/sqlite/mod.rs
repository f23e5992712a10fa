//! The session store in a project's `crush.db`, which Go Crush can read and write too.
//!
//! [`SqliteStore`] hands each call to the thread in `worker`. `location` decides where the file lies, `database` keeps
//! it open, and `read`, `write` and `undo` hold the queries.

mod backup;
mod cached;
pub(crate) mod connect;
mod crush_one;
mod database;
mod error;
mod file_id;
mod insert;
mod location;
mod migrations;
mod read;
pub(crate) mod recall_source;
mod rows;
mod scan;
mod schema;
mod session_lock;
mod transfer;
mod undo;
mod worker;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::project::undo::Undo;
use crush_domain::session::message::Message;
use crush_domain::session::request::RequestRecord;
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_ports::store::{Change, Claim, FileVersion, SessionStore, SessionTail, StoredSession};
use diesel::{Connection, QueryResult, SqliteConnection};

pub use self::crush_one::switched_off;
use self::database::Database;
use self::error::Error;
use self::location::Location;
pub use self::location::{DATABASE_FILE, database_file, has_database};
pub use self::scan::{ScannedRow, scan};
use self::session_lock::SessionLock;
use self::worker::Worker;
use crate::record::{RecordStore, SessionRecord};
use crate::{read_paths, requests};

/// The default session store. Its calls take effect in the order in which they were made.
pub struct SqliteStore {
    worker: Worker,
}

impl SqliteStore {
    /// Opens a project's own database, which is kept safe from git and has a backup in `state_dir`.
    ///
    /// This function returns at once. If the database then fails to open, every call says why.
    pub fn open_for_project(data_dir: &Path, workspace: &Path, state_dir: &Path) -> Self {
        Self { worker: Worker::start(Location::new(data_dir, workspace, Some(state_dir))) }
    }

    /// Opens a database that stays in `data_dir` and has no backup, such as the target of a copy.
    pub fn open(data_dir: &Path, workspace: &Path) -> Self {
        Self { worker: Worker::start(Location::new(data_dir, workspace, None)) }
    }

    /// Runs a query that needs only the connection and changes nothing.
    async fn query<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut SqliteConnection) -> QueryResult<T> + Send + 'static,
    ) -> Result<T, Failure> {
        self.worker.call("read", move |database, _| Ok(query(database.connection())?)).await
    }

    /// Runs `change` in a transaction that takes the write lock at its start. It is also given the workspace's path.
    async fn write(
        &self,
        change: impl FnOnce(&mut SqliteConnection, &Path) -> Result<(), Error> + Send + 'static,
    ) -> Result<(), Failure> {
        let work = move |database: &mut Database, workspace: &Path| {
            database.connection().immediate_transaction(|db| change(db, workspace))
        };
        self.worker.call("write to", work).await
    }
}

#[async_trait]
impl SessionStore for SqliteStore {
    async fn create(&self, session: Session, changes: Vec<Change>) -> Result<(), Failure> {
        self.write(move |db, workspace| write::create(db, workspace, &session, &changes)).await
    }

    async fn commit(&self, session: &SessionId, changes: Vec<Change>) -> Result<(), Failure> {
        let session = session.clone();
        self.write(move |db, workspace| write::commit(db, workspace, &session, &changes)).await
    }

    async fn load(&self, session: &SessionId) -> Result<Option<StoredSession>, Failure> {
        let id = session.0.clone();
        self.query(move |db| db.transaction(|db| read::load(db, &id))).await
    }

    async fn list(&self) -> Result<Vec<Session>, Failure> {
        self.query(|db| read::list(db, i64::MAX)).await
    }

    async fn latest(&self) -> Result<Option<Session>, Failure> {
        let mut sessions = self.query(|db| read::list(db, 1)).await?;
        Ok(sessions.pop())
    }

    async fn session_tail(&self, session: &SessionId, count: usize) -> Result<Option<SessionTail>, Failure> {
        let id = session.0.clone();
        self.query(move |db| read::session_tail(db, &id, count)).await
    }

    async fn recent_prompts(&self, count: usize) -> Result<Vec<(SessionId, Arc<Message>)>, Failure> {
        self.query(move |db| read::recent_prompts(db, count)).await
    }

    async fn delete(&self, session: &SessionId) -> Result<(), Failure> {
        let session = session.clone();
        self.write(move |db, _| write::delete(db, &session)).await
    }

    async fn claim(&self, session: &SessionId) -> Result<Claim, Failure> {
        let session = session.clone();
        let work = move |database: &mut Database, _: &Path| {
            let lock = SessionLock::acquire(database.file(), &session)?;
            let last_message = read::last_message(database.connection(), &session.0)?;
            Ok(Claim { last_message, hold: Box::new(lock) })
        };
        self.worker.call("read", work).await
    }

    async fn file_versions<'a>(
        &self,
        session: &SessionId,
        path: Option<&'a Path>,
    ) -> Result<Vec<FileVersion>, Failure> {
        let id = session.0.clone();
        let path = path.map(|path| path.to_string_lossy().into_owned());
        self.query(move |db| read::file_versions(db, &id, path.as_deref())).await
    }

    async fn undos(&self, session: &SessionId) -> Result<Vec<Undo>, Failure> {
        let id = session.0.clone();
        self.query(move |db| undo::list(db, &id)).await
    }

    async fn requests(&self, session: &SessionId) -> Result<Vec<RequestRecord>, Failure> {
        let id = session.0.clone();
        self.query(move |db| Ok(requests::decode_all(&read::requests(db, &id)?))).await
    }

    async fn reads(&self, session: &SessionId) -> Result<Vec<(PathBuf, Timestamp)>, Failure> {
        let id = session.0.clone();
        let work = move |database: &mut Database, workspace: &Path| {
            let reads = read::reads(database.connection(), &id)?;
            Ok(read_paths::resolve_all(&reads, workspace))
        };
        self.worker.call("read", work).await
    }
}

#[async_trait]
impl RecordStore for SqliteStore {
    async fn ids(&self) -> Result<Vec<SessionId>, Failure> {
        self.query(transfer::ids).await
    }

    async fn export(&self, session: &SessionId) -> Result<Option<SessionRecord>, Failure> {
        let id = session.0.clone();
        self.query(move |db| db.transaction(|db| transfer::export(db, &id))).await
    }

    async fn import(&self, record: SessionRecord) -> Result<(), Failure> {
        self.write(move |db, _| transfer::import(db, &record)).await
    }
}
