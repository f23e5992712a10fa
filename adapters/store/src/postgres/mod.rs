//! Sessions of many projects and machines in one PostgreSQL database.

mod address;
mod claims;
mod migrations;
mod project;
mod read;
mod recall_source;
mod schema;
mod tls;
mod transfer;
mod undo;
mod worker;
mod write;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::project::undo::Undo;
use crush_domain::secret::Secret;
use crush_domain::session::message::Message;
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_domain::settings::Settings;
use crush_ports::store::{Change, Claim, FileVersion, SessionStore, SessionTail, StoredSession};
use futures_util::FutureExt;

use self::address::Address;
use self::project::Checkout;
use self::worker::{Access, WorkerHandle};
use self::write::Write;

/// One connection, on a task that takes calls in the order they were made.
pub struct PostgresStore {
    worker: WorkerHandle,
    /// Without any password.
    place: String,
}

impl PostgresStore {
    /// Returns at once. If the server then cannot be reached, every call says why.
    pub fn open(url: &Secret, settings: &Settings) -> Result<Self, Failure> {
        let address = Address::parse(url, &settings.own_env())?;
        Ok(Self { place: address.to_string(), worker: WorkerHandle::open(address, Checkout::of(settings)) })
    }
}

#[async_trait]
impl SessionStore for PostgresStore {
    async fn create(&self, session: Session, changes: Vec<Change>) -> Result<(), Failure> {
        let work = (Write::new(&session.id, changes), session);
        self.worker.call(Access::Write, work, |db, (write, session)| write::create(db, session, write).boxed()).await
    }

    async fn commit(&self, session: &SessionId, changes: Vec<Change>) -> Result<(), Failure> {
        self.worker
            .call(Access::Write, Write::new(session, changes), |db, write| write::commit(db, write).boxed())
            .await
    }

    async fn load(&self, session: &SessionId) -> Result<Option<StoredSession>, Failure> {
        self.worker.call(Access::Read, session.clone(), |db, session| read::load(db, session).boxed()).await
    }

    async fn list(&self) -> Result<Vec<Session>, Failure> {
        self.worker.call(Access::Read, (), |db, ()| read::list(db).boxed()).await
    }

    async fn session_tail(&self, session: &SessionId, count: usize) -> Result<Option<SessionTail>, Failure> {
        self.worker
            .call(Access::Read, (session.clone(), count), |db, (id, count)| read::session_tail(db, id, *count).boxed())
            .await
    }

    async fn recent_prompts(&self, count: usize) -> Result<Vec<(SessionId, Arc<Message>)>, Failure> {
        self.worker.call(Access::Read, count, |db, count| read::recent_prompts(db, *count).boxed()).await
    }

    async fn delete(&self, session: &SessionId) -> Result<(), Failure> {
        self.worker.call(Access::BulkWrite, session.clone(), |db, session| write::delete(db, session).boxed()).await
    }

    async fn claim(&self, session: &SessionId) -> Result<Claim, Failure> {
        claims::take(&self.worker, session).await
    }

    async fn file_versions<'a>(
        &self,
        session: &SessionId,
        path: Option<&'a Path>,
    ) -> Result<Vec<FileVersion>, Failure> {
        let wanted = (session.clone(), path.map(|path| path.to_string_lossy().into_owned()));
        self.worker
            .call(Access::Read, wanted, |db, (id, path)| read::file_versions(db, id, path.as_deref()).boxed())
            .await
    }

    async fn undos(&self, session: &SessionId) -> Result<Vec<Undo>, Failure> {
        self.worker.call(Access::Read, session.clone(), |db, session| undo::undos(db, session).boxed()).await
    }

    async fn reads(&self, session: &SessionId) -> Result<Vec<(PathBuf, Timestamp)>, Failure> {
        self.worker.call(Access::Read, session.clone(), |db, session| read::reads(db, session).boxed()).await
    }
}

/// PostgreSQL's text cannot hold NUL. Parts have it escaped as JSON, and files are bytes.
fn text(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "␀").into() } else { text.into() }
}
