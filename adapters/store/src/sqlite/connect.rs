//! The ways to connect to a database file, which other processes may be opening at the same moment.

use std::path::Path;
use std::time::{Duration, Instant};

use crush_domain::failure::Failure;
use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use diesel::sql_types::Text;

use super::error::Error;
use super::migrations;

/// A connection waits this long for a lock that another process holds.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
const RETRY_DELAY: Duration = Duration::from_millis(2);

/// The way in which SQLite keeps a transaction atomic.
#[derive(Clone, Copy)]
enum Journal {
    WriteAheadLog,
    Rollback,
}

/// Opens a database for reading and writing, and migrates it. It uses a write-ahead log where the disk allows one.
pub(super) fn read_write(file: &Path) -> Result<SqliteConnection, Error> {
    let deadline = Instant::now() + BUSY_TIMEOUT;
    loop {
        let error = match open_and_migrate(file, Journal::WriteAheadLog) {
            Ok(db) => return Ok(db),
            Err(error) => error,
        };
        // Switching to the log upgrades a lock, and SQLite then gives up at once rather than risk a deadlock.
        if error.is_busy() && Instant::now() < deadline {
            std::thread::sleep(RETRY_DELAY);
            continue;
        }
        // A network file system accepts the switch, then fails to lock or map the shared memory.
        if error.is_disk_fault() {
            tracing::debug!(?error, "trying a rollback journal");
            return open_and_migrate(file, Journal::Rollback).map_err(|_| error);
        }
        return Err(error);
    }
}

/// Opens a database that no other process has open, and keeps them out until the connection is dropped.
///
/// Its write-ahead log is emptied into the file, so the file alone holds everything.
pub(super) fn exclusive(file: &Path) -> Result<SqliteConnection, Error> {
    let mut db = SqliteConnection::establish(&uri(file))?;
    db.batch_execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE; COMMIT")?;
    Ok(db)
}

/// Opens a database without creating, migrating or writing anything.
pub(super) fn read_only(file: &Path) -> Result<SqliteConnection, Error> {
    let file = crush_files::canonical(file)?;
    // Even a reader makes a write-ahead log and leaves it behind, unless it is told that the file will not change.
    // With no journal beside it, nobody is writing and the file holds everything.
    let is_immutable = !has_journal(&file);
    let mut db = SqliteConnection::establish(&format!("{}?mode=ro&immutable={is_immutable}", uri(&file)))?;
    db.batch_execute("PRAGMA busy_timeout = 5000")?;
    Ok(db)
}

/// Opens a database read-only, and runs `read` in one transaction.
///
/// A failure has no hint, since the usual hints are about the database in which the user is working.
pub(super) fn read_snapshot<T>(
    file: &Path,
    read: impl FnOnce(&mut SqliteConnection) -> QueryResult<T>,
) -> Result<T, Failure> {
    let without_hint = |error: Error| Failure::new(error.explain("read", file).message);
    let mut db = read_only(file).map_err(without_hint)?;
    db.transaction(read).map_err(|error| without_hint(error.into()))
}

fn has_journal(file: &Path) -> bool {
    for suffix in ["-wal", "-journal"] {
        let mut journal = file.as_os_str().to_owned();
        journal.push(suffix);
        if Path::new(&journal).exists() {
            return true;
        }
    }
    false
}

fn open_and_migrate(file: &Path, journal: Journal) -> Result<SqliteConnection, Error> {
    let mut db = SqliteConnection::establish(&uri(file))?;
    db.batch_execute(&format!(
        "PRAGMA busy_timeout = {}; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY",
        BUSY_TIMEOUT.as_millis()
    ))?;
    match set_journal_and_migrate(&mut db, journal) {
        Ok(()) => Ok(db),
        Err(error) => Err(Error::from(error).diagnose(&mut db)),
    }
}

fn set_journal_and_migrate(db: &mut SqliteConnection, journal: Journal) -> QueryResult<()> {
    match journal {
        Journal::WriteAheadLog => use_write_ahead_log(db)?,
        Journal::Rollback => use_rollback_journal(db)?,
    }
    migrations::run(db)
}

/// SQLite answers a change of journal with the mode that is then in effect, which may be the old one.
#[derive(QueryableByName)]
struct JournalModeRow {
    #[diesel(sql_type = Text)]
    journal_mode: String,
}

fn use_write_ahead_log(db: &mut SqliteConnection) -> QueryResult<()> {
    let row: JournalModeRow = diesel::sql_query("PRAGMA journal_mode = WAL").get_result(db)?;
    // Only a write-ahead log stays consistent through a power cut without a sync for every commit. On macOS, that also
    // takes a full sync at each checkpoint.
    if row.journal_mode == "wal" {
        db.batch_execute("PRAGMA synchronous = NORMAL; PRAGMA checkpoint_fullfsync = ON")?;
    }
    Ok(())
}

/// Takes an exclusive lock for the switch, since SQLite can then leave WAL mode without any shared memory.
fn use_rollback_journal(db: &mut SqliteConnection) -> QueryResult<()> {
    db.batch_execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL")
}

/// Writes a path as a URI with every byte escaped, because a path need not be UTF-8 and Diesel takes only text.
pub(crate) fn uri(file: &Path) -> String {
    let escaped: String = file.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    // In a URI, a drive letter comes after a slash.
    let slash = if cfg!(windows) && file.is_absolute() { "/" } else { "" };
    format!("file:{slash}{escaped}")
}
