//! Finds, inspects and removes database files. The databases of all projects lie in one folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crush_domain::project::checkpoint::Retention;
use crush_domain::session::SessionId;
use diesel::prelude::*;

use super::connection::connect;
use super::rows::{self, DAY, select_number};
use crate::error::Error;

/// Returns the database files of other projects.
pub(crate) fn other_database_files(own: &Path) -> Vec<PathBuf> {
    let Some(entries) = own.parent().and_then(|folder| folder.read_dir().ok()) else { return Vec::new() };
    let files = entries.flatten().map(|entry| entry.path());
    files.filter(|file| file != own && file.extension().is_some_and(|ending| ending == "db")).collect()
}

/// Whether the database in `file` has steps of this session. The database is neither upgraded nor changed.
pub(crate) fn has_session(file: &Path, session: &SessionId) -> Result<bool, Error> {
    let own = rows::steps::table.filter(rows::steps::session.eq(&session.0)).select(rows::steps::id);
    Ok(own.first::<i64>(&mut connect(Some(file))?).optional()?.is_some())
}

/// Removes a database together with its write-ahead log.
pub(crate) fn remove(file: &Path) {
    for ending in ["db", "db-wal", "db-shm"] {
        // What cannot be removed now is tried again by a later process.
        let _ = fs::remove_file(file.with_extension(ending));
    }
}

/// Removes the databases of other projects in which every step has expired, and returns their paths.
pub(crate) fn remove_expired_databases(own: &Path, retention: Retention) -> Vec<PathBuf> {
    let mut removed = Vec::new();
    for file in other_database_files(own) {
        if is_expired(&file, retention) && have_all_steps_expired(&file).unwrap_or_else(|error| error.is_corruption()) {
            remove(&file);
            removed.push(file);
        }
    }
    removed
}

/// Whether `path` was last written longer ago than checkpoints are kept.
pub(crate) fn is_expired(path: &Path, retention: Retention) -> bool {
    let age = Duration::from_secs((i64::from(retention.days) * DAY).cast_unsigned());
    let Ok(modified) = path.metadata().and_then(|metadata| metadata.modified()) else { return false };
    modified.elapsed().is_ok_and(|idle| idle > age)
}

fn have_all_steps_expired(file: &Path) -> Result<bool, Error> {
    let mut connection = connect(Some(file))?;
    Ok(select_number(&mut connection, "coalesce(max(expires_at), 0) < unixepoch() FROM steps")? == 1)
}
