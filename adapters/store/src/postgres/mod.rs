//! The session store in PostgreSQL, where many projects and machines share one database.
//!
//! [`PostgresStore`] hands each call to the task in `worker`. `connection` runs the call as one transaction, and tries
//! again while the server is unavailable. `read`, `write`, `undo` and `claims` hold the queries.

mod address;
mod claims;
mod connection;
mod database;
mod insert;
mod migrations;
mod project;
mod read;
mod recall_source;
mod rows;
mod schema;
mod tls;
mod transfer;
mod undo;
mod worker;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::project::undo::Undo;
use crush_domain::secret::Secret;
use crush_domain::session::message::Message;
use crush_domain::session::request::RequestRecord;
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_domain::settings::Settings;
use crush_ports::store::{Change, Claim, FileVersion, SessionStore, SessionTail, StoredSession};
use futures_util::FutureExt;

use self::address::Address;
use self::connection::{Access, Connection};
use self::project::Checkout;
use self::worker::WorkerHandle;
use self::write::Commit;
use crate::record::{RecordStore, SessionRecord};
use crate::session_source::SessionSource;

/// One project's sessions in a PostgreSQL database. Its calls take effect in the order in which they were made.
pub struct PostgresStore {
    worker: WorkerHandle,
    /// This names the server and the database, and never holds a password.
    description: String,
}

impl PostgresStore {
    /// Checks the URL and returns at once. If the server then cannot be reached, every call says why.
    pub fn open(url: &Secret, settings: &Settings) -> Result<Self, Failure> {
        let address = Address::parse(url, &settings.own_env())?;
        let description = address.to_string();
        let worker = WorkerHandle::start(Connection::new(address, Checkout::of(settings)));
        Ok(Self { worker, description })
    }

    /// Returns a recall source for the workspace's own project, and then one for each other project that has been used
    /// in any of `folders`. This function blocks.
    pub(crate) fn recall_sources(&self, folders: &[PathBuf]) -> Result<Vec<Box<dyn SessionSource>>, Failure> {
        recall_source::list(&self.worker, &self.description, folders)
    }
}

#[async_trait]
impl SessionStore for PostgresStore {
    async fn create(&self, session: Session, changes: Vec<Change>) -> Result<(), Failure> {
        let commit = Commit::new(&session.id, changes);
        self.worker
            .call(Access::Write, (session, commit), |db, (session, commit)| write::create(db, session, commit).boxed())
            .await
    }

    async fn commit(&self, session: &SessionId, changes: Vec<Change>) -> Result<(), Failure> {
        let commit = Commit::new(session, changes);
        self.worker.call(Access::Write, commit, |db, commit| write::commit(db, commit).boxed()).await
    }

    async fn load(&self, session: &SessionId) -> Result<Option<StoredSession>, Failure> {
        self.worker.call(Access::Read, session.clone(), |db, session| read::load(db, session).boxed()).await
    }

    async fn list(&self) -> Result<Vec<Session>, Failure> {
        self.worker.call(Access::Read, (), |db, ()| read::list(db).boxed()).await
    }

    async fn session_tail(&self, session: &SessionId, count: usize) -> Result<Option<SessionTail>, Failure> {
        let arguments = (session.clone(), count);
        self.worker.call(Access::Read, arguments, |db, (id, count)| read::session_tail(db, id, *count).boxed()).await
    }

    async fn recent_prompts(&self, count: usize) -> Result<Vec<(SessionId, Arc<Message>)>, Failure> {
        self.worker.call(Access::Read, count, |db, count| read::recent_prompts(db, *count).boxed()).await
    }

    async fn delete(&self, session: &SessionId) -> Result<(), Failure> {
        self.worker.call(Access::BulkWrite, session.clone(), |db, session| write::delete(db, session).boxed()).await
    }

    async fn claim(&self, session: &SessionId) -> Result<Claim, Failure> {
        self.worker.claim(session.clone()).await
    }

    async fn file_versions<'a>(
        &self,
        session: &SessionId,
        path: Option<&'a Path>,
    ) -> Result<Vec<FileVersion>, Failure> {
        let path = path.map(|path| path.to_string_lossy().into_owned());
        let arguments = (session.clone(), path);
        self.worker
            .call(Access::Read, arguments, |db, (id, path)| read::file_versions(db, id, path.as_deref()).boxed())
            .await
    }

    async fn undos(&self, session: &SessionId) -> Result<Vec<Undo>, Failure> {
        self.worker.call(Access::Read, session.clone(), |db, session| undo::list(db, session).boxed()).await
    }

    async fn requests(&self, session: &SessionId) -> Result<Vec<RequestRecord>, Failure> {
        self.worker.call(Access::Read, session.clone(), |db, session| read::decoded_requests(db, session).boxed()).await
    }

    async fn reads(&self, session: &SessionId) -> Result<Vec<(PathBuf, Timestamp)>, Failure> {
        self.worker.call(Access::Read, session.clone(), |db, session| read::absolute_reads(db, session).boxed()).await
    }
}

#[async_trait]
impl RecordStore for PostgresStore {
    async fn ids(&self) -> Result<Vec<SessionId>, Failure> {
        self.worker.call(Access::Read, (), |db, ()| transfer::ids(db).boxed()).await
    }

    async fn export(&self, session: &SessionId) -> Result<Option<SessionRecord>, Failure> {
        self.worker.call(Access::Read, session.clone(), |db, session| transfer::export(db, session).boxed()).await
    }

    async fn import(&self, record: SessionRecord) -> Result<(), Failure> {
        self.worker.call(Access::BulkWrite, record, |db, record| transfer::import(db, record).boxed()).await
    }
}
