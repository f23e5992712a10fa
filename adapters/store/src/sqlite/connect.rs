//! Opening a database that other processes may be opening at the same moment.

use std::path::Path;
use std::time::{Duration, Instant};

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use diesel::sql_types::Text;

use super::{Error, migrations};

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
const RETRY_DELAY: Duration = Duration::from_millis(2);

pub(super) fn connect(file: &Path) -> Result<SqliteConnection, Error> {
    let deadline = Instant::now() + BUSY_TIMEOUT;
    loop {
        match prepare(file, use_write_ahead_log) {
            // Switching to WAL upgrades a lock, and SQLite then gives up at once rather than risk a deadlock.
            Err(error) if error.is_busy() && Instant::now() < deadline => std::thread::sleep(RETRY_DELAY),
            // A network file system accepts the switch, then fails to lock or map the shared memory.
            Err(error) if error.is_disk_fault() => {
                tracing::debug!(?error, "trying a rollback journal");
                return prepare(file, use_rollback_journal).map_err(|_| error);
            }
            outcome => return outcome,
        }
    }
}

/// Opens a database that no other process has open, and keeps them out. Its log is folded in, so the file is whole.
pub(super) fn exclusively(file: &Path) -> Result<SqliteConnection, Error> {
    let mut db = SqliteConnection::establish(&uri(file)).map_err(|error| Error::Sqlite(error.to_string()))?;
    db.batch_execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE; COMMIT")?;
    Ok(db)
}

fn prepare(file: &Path, journal: fn(&mut SqliteConnection) -> QueryResult<()>) -> Result<SqliteConnection, Error> {
    let mut db = SqliteConnection::establish(&uri(file)).map_err(|error| Error::Sqlite(error.to_string()))?;
    db.batch_execute(&format!(
        "PRAGMA busy_timeout = {}; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY",
        BUSY_TIMEOUT.as_millis()
    ))?;
    match journal(&mut db).and_then(|()| migrations::run(&mut db)) {
        Ok(()) => Ok(db),
        Err(error) => Err(Error::from(error).diagnose(&mut db)),
    }
}

fn use_write_ahead_log(db: &mut SqliteConnection) -> QueryResult<()> {
    #[derive(QueryableByName)]
    struct InEffect {
        #[diesel(sql_type = Text)]
        journal_mode: String,
    }
    let InEffect { journal_mode } = diesel::sql_query("PRAGMA journal_mode = WAL").get_result(db)?;
    // Only a log stays consistent through a power cut without a sync for every commit.
    // On macOS, that takes a full sync where the log is folded in.
    if journal_mode == "wal" {
        db.batch_execute("PRAGMA synchronous = NORMAL; PRAGMA checkpoint_fullfsync = ON")
    } else {
        Ok(())
    }
}

/// Under an exclusive lock, SQLite can leave WAL mode without any shared memory.
fn use_rollback_journal(db: &mut SqliteConnection) -> QueryResult<()> {
    db.batch_execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL")
}

/// A path need not be UTF-8, and Diesel takes only text.
pub(crate) fn uri(file: &Path) -> String {
    let escaped: String = file.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    // A drive letter comes after a slash.
    format!("file:{}{escaped}", if cfg!(windows) && file.is_absolute() { "/" } else { "" })
}
