//! Opens a project's database, runs transactions on it, and gives access to its tables.

use std::path::Path;

use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::Retention;
use diesel::connection::{AnsiTransactionManager, SimpleConnection, TransactionManager};
use diesel::prelude::*;

use super::blobs::BlobStore;
use super::changes::ChangeTable;
use super::folders::FolderTable;
use super::heads::HeadTable;
use super::merges::MergeTable;
use super::prune::Pruner;
use super::rows::{bytes_of, select_number};
use super::steps::StepTable;
use super::upgrade;
use crate::error::Error;

/// The version of `schema.sql`, as stored in `user_version`.
const VERSION: i64 = 2;
const PRAGMAS: &str = "PRAGMA busy_timeout = 30000; PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 4000000";

/// An open connection to one project's database.
pub(crate) struct Database {
    connection: SqliteConnection,
    retention: Retention,
}

/// Connects to `file` without creating or upgrading its tables. With `None`, SQLite makes a temporary file that is
/// removed when it is closed.
pub(super) fn connect(file: Option<&Path>) -> Result<SqliteConnection, Error> {
    // A path need not be UTF-8, so every byte is escaped in a URI.
    let mut uri = String::new();
    if let Some(file) = file {
        uri.push_str("file:");
        for byte in bytes_of(file) {
            uri += &format!("%{byte:02x}");
        }
    }
    let connection = SqliteConnection::establish(&uri);
    let mut connection = connection.map_err(|error| Error::Database(error.to_string()))?;
    connection.batch_execute(PRAGMAS)?;
    Ok(connection)
}

impl Database {
    /// Opens the database, and creates or upgrades its tables if necessary.
    pub(crate) fn open(file: Option<&Path>, retention: Retention) -> Result<Self, Error> {
        // Switching to a write-ahead log fails at once if another process is doing the same.
        let mut _lock = None;
        if let Some(folder) = file.and_then(Path::parent) {
            crush_files::create_private_dir(folder)?;
            _lock = Some(crush_files::lock_within(&folder.join("open"), crate::disk::LOCK_TIMEOUT)?);
        }
        let mut database = Self { connection: connect(file)?, retention };
        match select_number(&mut database.connection, "user_version FROM pragma_user_version")? {
            0 => database.create_tables()?,
            1 => database.transaction(|database| upgrade::from_version_1(&mut database.connection))?,
            VERSION => {}
            _ => {
                let failure = Failure::new("a later version of Crush has written this project's checkpoints");
                return Err(Error::Explained(failure.hint("upgrade Crush to use them")));
            }
        }
        Ok(database)
    }

    fn create_tables(&mut self) -> Result<(), Error> {
        // There is nothing to lose yet, so the first step need not wait for the disk.
        self.connection
            .batch_execute("PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")?;
        self.transaction(|database| Ok(database.connection.batch_execute(include_str!("schema.sql"))?))?;
        Ok(self.connection.batch_execute(PRAGMAS)?)
    }

    /// Runs `work` under SQLite's write lock. Its writes are committed if it succeeds, and rolled back otherwise.
    pub(crate) fn transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        AnsiTransactionManager::begin_transaction_sql(&mut self.connection, "BEGIN IMMEDIATE")?;
        let outcome = work(self);
        if outcome.is_ok() {
            AnsiTransactionManager::commit_transaction(&mut self.connection)?;
        } else {
            // After some errors SQLite has rolled back by itself.
            let _ = AnsiTransactionManager::rollback_transaction(&mut self.connection);
        }
        outcome
    }

    pub(crate) fn blobs(&mut self) -> BlobStore<'_> {
        BlobStore::new(&mut self.connection)
    }

    pub(crate) fn changes(&mut self) -> ChangeTable<'_> {
        ChangeTable::new(&mut self.connection)
    }

    pub(crate) fn folders(&mut self) -> FolderTable<'_> {
        FolderTable::new(&mut self.connection)
    }

    pub(crate) fn heads(&mut self) -> HeadTable<'_> {
        HeadTable::new(&mut self.connection)
    }

    pub(crate) fn merges(&mut self) -> MergeTable<'_> {
        MergeTable::new(&mut self.connection, self.retention)
    }

    pub(crate) fn pruner(&mut self) -> Pruner<'_> {
        Pruner::new(&mut self.connection, self.retention)
    }

    pub(crate) fn steps(&mut self) -> StepTable<'_> {
        StepTable::new(&mut self.connection, self.retention)
    }
}
