//! Sessions in `crush.db`, which Go Crush can read and write too.

mod backup;
mod cached;
pub(crate) mod connect;
mod database;
mod error;
mod location;
mod migrations;
mod read;
pub(crate) mod recall_source;
mod scan;
mod schema;
mod session_lock;
mod transfer;
mod undo;
mod write;

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::project::undo::Undo;
use crush_domain::session::message::Message;
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_ports::store::{Change, Claim, FileVersion, SessionStore, SessionTail, StoredSession};
use diesel::Connection;
use tokio::sync::oneshot;

use self::database::Database;
use self::error::Error;
use self::location::Location;
pub use self::location::{database_file, has_database};
pub use self::scan::{Scanned, scan};

/// The name of the database in a data directory.
pub const DATABASE_FILE: &str = "crush.db";

/// After this long without a call, what the log holds is written to the database file.
const IDLE_AFTER: Duration = Duration::from_secs(1);

/// The connection lives on a thread of its own, which takes calls in the order they were made.
pub struct SqliteStore {
    /// `None` while closing, or if the thread could not start.
    worker: Option<(mpsc::Sender<Job>, JoinHandle<()>)>,
}

type Job = Box<dyn FnOnce(Result<&mut Database, Failure>) + Send>;

impl SqliteStore {
    /// Opens a project's own database, which is kept safe from git and has a backup in `state_dir`.
    ///
    /// This returns at once. If the database then fails to open, every call says why.
    pub fn open_for_project(data_dir: &Path, workspace: &Path, state_dir: &Path) -> Self {
        Self::start(Location::new(data_dir, workspace, Some(state_dir)))
    }

    /// Opens a database that stays in `data_dir`, such as the target of a copy.
    pub fn open(data_dir: &Path, workspace: &Path) -> Self {
        Self::start(Location::new(data_dir, workspace, None))
    }

    fn start(location: Location) -> Self {
        let (jobs, inbox) = mpsc::channel::<Job>();
        let thread = std::thread::Builder::new().name("database".into()).spawn(move || serve(&location, inbox));
        Self { worker: thread.ok().map(|thread| (jobs, thread)) }
    }

    async fn call<T: Send + 'static>(
        &self,
        verb: &'static str,
        work: impl FnOnce(&mut Database) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Failure> {
        let (answer, answered) = oneshot::channel();
        // Either send fails only when its receiver has gone, which the wait below reports.
        let job: Job = Box::new(move |database| {
            let outcome = database.and_then(|database| {
                work(database).map_err(|error| error.diagnose(&mut database.connection).explain(verb, &database.file))
            });
            let _ = answer.send(outcome);
        });
        if let Some((jobs, _)) = &self.worker {
            let _ = jobs.send(job);
        }
        answered.await.unwrap_or_else(|_| {
            Err(Failure::new("the database's thread is not running").hint("start Crush again; the log may say why"))
        })
    }
}

fn serve(location: &Location, inbox: mpsc::Receiver<Job>) {
    let mut opened = Database::open(location);
    loop {
        let job = match inbox.recv_timeout(IDLE_AFTER) {
            Ok(job) => job,
            Err(mpsc::RecvTimeoutError::Disconnected) => break,
            Err(mpsc::RecvTimeoutError::Timeout) => {
                if let Ok(database) = &mut opened {
                    database.checkpoint();
                }
                let Ok(job) = inbox.recv() else { break };
                job
            }
        };
        match &mut opened {
            Ok(database) => job(database.check(location).map(|()| database)),
            Err(failure) => job(Err(failure.clone())),
        }
    }
    if let Ok(database) = opened {
        database.close(location);
    }
}

/// The disk and the number of the file at `path`.
fn identity(path: &Path) -> Option<(u64, u64)> {
    Some(crush_files::inode(path, &path.metadata().ok()?).0)
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    identity(first).is_some_and(|found| identity(second) == Some(found))
}

impl Drop for SqliteStore {
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.worker.take() {
            drop(jobs);
            let _ = thread.join();
        }
    }
}

#[async_trait]
impl SessionStore for SqliteStore {
    async fn create(&self, session: Session, changes: Vec<Change>) -> Result<(), Failure> {
        self.call("write to", move |Database { connection, workspace, .. }| {
            connection.immediate_transaction(|db| write::create(db, workspace, &session, &changes))
        })
        .await
    }

    async fn commit(&self, session: &SessionId, changes: Vec<Change>) -> Result<(), Failure> {
        let session = session.clone();
        self.call("write to", move |Database { connection, workspace, .. }| {
            connection.immediate_transaction(|db| write::commit(db, workspace, &session, &changes))
        })
        .await
    }

    async fn load(&self, session: &SessionId) -> Result<Option<StoredSession>, Failure> {
        let session = session.clone();
        self.call("read", move |database| Ok(database.connection.transaction(|db| read::load(db, &session))?)).await
    }

    async fn list(&self) -> Result<Vec<Session>, Failure> {
        self.call("read", |database| Ok(read::list(&mut database.connection, i64::MAX)?)).await
    }

    async fn latest(&self) -> Result<Option<Session>, Failure> {
        self.call("read", |database| Ok(read::list(&mut database.connection, 1)?.pop())).await
    }

    async fn session_tail(&self, session: &SessionId, count: usize) -> Result<Option<SessionTail>, Failure> {
        let session = session.clone();
        self.call("read", move |database| Ok(read::session_tail(&mut database.connection, &session.0, count)?)).await
    }

    async fn recent_prompts(&self, count: usize) -> Result<Vec<(SessionId, Arc<Message>)>, Failure> {
        self.call("read", move |database| Ok(read::recent_prompts(&mut database.connection, count)?)).await
    }

    async fn delete(&self, session: &SessionId) -> Result<(), Failure> {
        let session = session.clone();
        self.call("write to", move |database| {
            database.connection.immediate_transaction(|db| write::delete(db, &session))
        })
        .await
    }

    async fn claim(&self, session: &SessionId) -> Result<Claim, Failure> {
        let session = session.clone();
        self.call("read", move |database| {
            let hold = Box::new(session_lock::begin(&database.file, &session).map_err(Error::Explained)?);
            Ok(Claim { last_message: read::last_message(&mut database.connection, &session.0)?, hold })
        })
        .await
    }

    async fn file_versions<'a>(
        &self,
        session: &SessionId,
        path: Option<&'a Path>,
    ) -> Result<Vec<FileVersion>, Failure> {
        let (id, path) = (session.0.clone(), path.map(|path| path.to_string_lossy().into_owned()));
        self.call("read", move |database| Ok(read::file_versions(&mut database.connection, &id, path.as_deref())?))
            .await
    }

    async fn undos(&self, session: &SessionId) -> Result<Vec<Undo>, Failure> {
        let id = session.0.clone();
        self.call("read", move |database| Ok(undo::undos(&mut database.connection, &id)?)).await
    }

    async fn reads(&self, session: &SessionId) -> Result<Vec<(PathBuf, Timestamp)>, Failure> {
        let id = session.0.clone();
        self.call("read", move |Database { connection, workspace, .. }| {
            Ok(crate::record::absolute(read::reads(connection, &id)?, workspace))
        })
        .await
    }
}
