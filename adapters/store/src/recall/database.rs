//! The file that holds the index, which all of the user's processes share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crush_files::Visibility;
use diesel::connection::SimpleConnection;
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::result::Error;
use diesel::sql_types::BigInt;

use crate::sqlite::connect::uri;

/// A new schema gets a new name, so that releases do not rebuild each other's index.
const FILE_NAME: &str = "recall-1.db";
const WRITE_LOCK_TIMEOUT: Duration = Duration::from_secs(120);
/// An error that holds any of these words means that the file is damaged, or does not have our tables.
const DAMAGE_WORDS: [&str; 7] =
    ["not a database", "malformed", "corrupt", "no such ", "vtable", "fts5", "unsupported file"];

/// The place of the index, which may not exist yet.
#[derive(Clone)]
pub(super) struct IndexFile {
    folder: PathBuf,
}

impl IndexFile {
    pub(super) fn new(cache_dir: &Path) -> Self {
        Self { folder: cache_dir.to_owned() }
    }

    pub(super) fn path(&self) -> PathBuf {
        self.folder.join(FILE_NAME)
    }

    /// Connects to the index, and creates it if it is missing.
    pub(super) fn open(&self) -> QueryResult<SqliteConnection> {
        let file = self.path();
        crush_files::create_private_dir(&self.folder).map_err(to_query_error)?;
        // Switching to a write-ahead log fails at once if another process is doing the same, so processes take turns.
        let _lock = crush_files::lock(&file).map_err(to_query_error)?;
        if !file.exists() {
            crush_files::replace(&file, &[], Visibility::OwnerOnly).map_err(to_query_error)?;
        }
        let mut db = SqliteConnection::establish(&uri(&file)).map_err(to_query_error)?;
        // The index can be rebuilt, so nothing waits for the disk.
        db.batch_execute("PRAGMA busy_timeout = 30000; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")?;
        let version: i64 =
            diesel::select(sql::<BigInt>("user_version FROM pragma_user_version")).get_result(&mut db)?;
        if version == 0 {
            db.batch_execute("PRAGMA journal_mode = WAL")?;
            db.immediate_transaction(|db| db.batch_execute(include_str!("schema.sql")))?;
        }
        Ok(db)
    }

    /// Runs `work` in a write transaction.
    ///
    /// Writers wait on a lock file of ours, because SQLite polls its own lock too seldom to find the gap between
    /// another process's batches.
    pub(super) fn write<T>(
        &self,
        db: &mut SqliteConnection,
        work: impl FnOnce(&mut SqliteConnection) -> QueryResult<T>,
    ) -> QueryResult<T> {
        let lock_file = self.path().with_extension("writer");
        let _lock = crush_files::lock_within(&lock_file, WRITE_LOCK_TIMEOUT).map_err(to_query_error)?;
        db.immediate_transaction(work)
    }

    /// Deletes the index, so that the next use builds it again.
    pub(super) fn remove(&self) {
        for suffix in ["", "-wal", "-shm"] {
            // If a file cannot be removed, the next use of the index fails and says why.
            let _ = std::fs::remove_file(self.folder.join(format!("{FILE_NAME}{suffix}")));
        }
    }
}

/// Tells whether building the index again would cure `error`.
pub(super) fn is_damage(error: &Error) -> bool {
    let message = error.to_string();
    DAMAGE_WORDS.iter().any(|words| message.contains(words)) || matches!(error, Error::DeserializationError(_))
}

/// Wraps an error of the file system, so that it can be returned like that of a query. Its message stays the same.
fn to_query_error(error: impl ToString) -> Error {
    Error::QueryBuilderError(error.to_string().into())
}
