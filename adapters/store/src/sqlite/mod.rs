//! Sessions in `crush.db`, which Go Crush can read and write too.

mod cached;
pub(crate) mod connect;
mod migrations;
mod read;
mod records;
mod scan;
mod schema;
pub(crate) mod shelf;
mod turns;
mod undone;
mod write;

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::message::Message;
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_domain::undo::Undo;
use crush_ports::store::{Change, Claim, FileVersion, Glimpse, SessionStore, StoredSession};
use diesel::{Connection, SqliteConnection};
use tokio::sync::oneshot;

pub use self::scan::{Scanned, scan};

/// The name of the database in a data directory.
pub const DATABASE_FILE: &str = "crush.db";

/// The connection lives on a thread of its own, which takes calls in the order they were made.
pub struct SqliteStore {
    file: PathBuf,
    /// `None` while closing, or if the thread could not start.
    worker: Option<(mpsc::Sender<Job>, JoinHandle<()>)>,
}

type Job = Box<dyn FnOnce(&mut Result<Database, Failure>) + Send>;

struct Database {
    connection: SqliteConnection,
    workspace: PathBuf,
}

impl SqliteStore {
    /// Returns at once. If the database then fails to open, every call says why.
    pub fn open(data_dir: &Path, workspace: &Path) -> Self {
        let file = data_dir.join(DATABASE_FILE);
        let (jobs, inbox) = mpsc::channel::<Job>();
        let (path, workspace) = (file.clone(), workspace.to_owned());
        let thread = std::thread::Builder::new().name("database".into()).spawn(move || {
            let opened = connect::connect(&path).map_err(|error| error.explain("open", &path));
            let mut database = opened.map(|connection| Database { connection, workspace });
            inbox.into_iter().for_each(|job| job(&mut database));
        });
        Self { file, worker: thread.ok().map(|thread| (jobs, thread)) }
    }

    async fn call<T: Send + 'static>(
        &self,
        verb: &str,
        work: impl FnOnce(&mut Database) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Failure> {
        let (answer, answered) = oneshot::channel();
        // Either send fails only when nobody is left to hear, which the wait below reports.
        let job: Job = Box::new(move |database| {
            let _ = answer.send(database.as_mut().map_err(|failure| Error::Explained(failure.clone())).and_then(work));
        });
        let _ = self.worker.as_ref().map(move |(jobs, _)| jobs.send(job));
        let outcome = answered.await.unwrap_or_else(|_| Err(Error::Sqlite("its thread is not running".into())));
        outcome.map_err(|error| error.explain(verb, &self.file))
    }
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
        self.call("write to", move |Database { connection, workspace }| {
            connection.immediate_transaction(|db| write::create(db, workspace, &session, &changes))
        })
        .await
    }

    async fn commit(&self, session: &SessionId, changes: Vec<Change>) -> Result<(), Failure> {
        let session = session.clone();
        self.call("write to", move |Database { connection, workspace }| {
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

    async fn glimpse(&self, session: &SessionId, count: usize) -> Result<Option<Glimpse>, Failure> {
        let session = session.clone();
        self.call("read", move |database| Ok(read::glimpse(&mut database.connection, &session.0, count)?)).await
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
        let (session, file) = (session.clone(), self.file.clone());
        self.call("read", move |database| {
            let hold = Box::new(turns::begin(&file, &session).map_err(Error::Explained)?);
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
        self.call("read", move |database| Ok(undone::undos(&mut database.connection, &id)?)).await
    }

    async fn reads(&self, session: &SessionId) -> Result<Vec<(PathBuf, Timestamp)>, Failure> {
        let id = session.0.clone();
        self.call("read", move |Database { connection, workspace }| {
            Ok(crate::record::absolute(read::reads(connection, &id)?, workspace))
        })
        .await
    }
}

#[derive(Debug)]
enum Error {
    /// SQLite's own words. Diesel passes on no result code, so they are all there is to go by.
    Sqlite(String),
    Explained(Failure),
}

impl From<diesel::result::Error> for Error {
    fn from(error: diesel::result::Error) -> Self {
        Self::Sqlite(error.to_string())
    }
}

impl Error {
    fn says(&self, words: &str) -> bool {
        matches!(self, Self::Sqlite(message) if message.contains(words))
    }

    fn is_busy(&self) -> bool {
        self.says("is locked")
    }

    /// Damage has too many symptoms to list, so it is whatever is not the fault of the disk or of another program.
    fn is_damage(&self) -> bool {
        let others = [
            "is locked",
            "locking protocol",
            "readonly",
            "unable to open",
            "Unable to open",
            "is full",
            "I/O error",
            "permission denied",
            "out of memory",
            "not running",
        ];
        matches!(self, Self::Sqlite(_)) && !others.iter().any(|words| self.says(words))
    }

    fn explain(self, verb: &str, file: &Path) -> Failure {
        let hint = if self.is_damage() {
            "the file seems damaged and has been left as it is; move it aside to start afresh, or pass --storage memory"
        } else if self.is_busy() {
            "another program is holding it; close that program and try again"
        } else {
            "check the folder's permissions and free space, or pass --storage memory"
        };
        match self {
            Self::Sqlite(cause) => Failure::new(format!("cannot {verb} {}: {cause}", file.display())).hint(hint),
            Self::Explained(failure) => failure,
        }
    }
}
