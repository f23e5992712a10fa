//! An open database, which notices when its file is removed or replaced.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crush_domain::failure::Failure;
use diesel::SqliteConnection;
use diesel::connection::SimpleConnection;
use tempfile::TempDir;

use super::location::Location;
use super::{DATABASE_FILE, Error, connect, identity, migrations, scan, transfer};

pub(super) struct Database {
    pub connection: SqliteConnection,
    pub workspace: PathBuf,
    pub file: PathBuf,
    identity: Option<(u64, u64)>,
    log_identity: Option<(u64, u64)>,
    opened_at: SystemTime,
    /// The folder of the copy that is read in place of a database on a read-only disk.
    _copy: Option<TempDir>,
}

impl Database {
    pub(super) fn open(location: &Location) -> Result<Self, Failure> {
        let prepared = location.prepare().map_err(|error| error.explain("open", &location.named()))?;
        Self::open_file(&prepared.file, location).map_err(|error| error.explain("open", &prepared.file))
    }

    fn open_file(file: &Path, location: &Location) -> Result<Self, Error> {
        let (connection, copy) = if is_read_only(file) {
            open_read_only(file)?
        } else {
            let connection = connect::connect(file)?;
            make_private(file);
            location.update_backup(file);
            (connection, None)
        };
        Ok(Self {
            connection,
            workspace: location.workspace.clone(),
            file: file.to_owned(),
            identity: identity(file),
            log_identity: identity(&file.with_extension("db-wal")),
            opened_at: SystemTime::now(),
            _copy: copy,
        })
    }

    /// Makes sure that what is written next can be found again. It runs before every call.
    pub(super) fn check(&mut self, location: &Location) -> Result<(), Failure> {
        if identity(&self.file) != self.identity {
            return self.recover(location);
        }
        if self.log_identity.is_some() && identity(&self.file.with_extension("db-wal")) != self.log_identity {
            return self.reopen(location).map_err(|error| error.explain("open", &self.file));
        }
        // `git stash pop` fails if a file that it holds has come back, so the link then waits until we close.
        if location.named().symlink_metadata().is_err() && !location.was_stashed_since(self.opened_at) {
            self.repair_link(location);
        }
        Ok(())
    }

    pub(super) fn close(mut self, location: &Location) {
        if let Err(failure) = self.check(location) {
            tracing::error!(error = %failure.message, "could not keep the sessions");
        } else if location.named().symlink_metadata().is_err() {
            self.repair_link(location);
        }
    }

    /// Writes the log's commits to the database file and syncs it. They then survive a power cut, and the backup, which
    /// has no log, holds them too.
    pub(super) fn checkpoint(&mut self) {
        // If this fails, the commits stay in the log, where every reader finds them.
        let _ = self.connection.batch_execute("PRAGMA wal_checkpoint(PASSIVE)");
    }

    fn repair_link(&self, location: &Location) {
        if let Err(error) = location.repair_link(&self.file) {
            tracing::debug!(%error, "could not link the database");
        }
    }

    /// Only the log was removed or replaced. The connection can still read it, and empties it before letting go.
    fn reopen(&mut self, location: &Location) -> Result<(), Error> {
        self.connection.batch_execute("PRAGMA wal_checkpoint(TRUNCATE)")?;
        *self = Self::open_file(&self.file, location)?;
        Ok(())
    }

    /// The connection can still read the lost file, so its sessions are copied to the database that takes its place.
    fn recover(&mut self, location: &Location) -> Result<(), Failure> {
        if !location.project_exists() {
            let gone = Failure::new(format!("{} has been moved or removed with its project", self.file.display()));
            return Err(gone.hint("start Crush again in the project's folder"));
        }
        self.checkpoint();
        let mut replacement = Self::open(location)?;
        let merged = transfer::merge(&mut self.connection, &mut replacement.connection);
        merged.map_err(|error| error.explain("write to", &replacement.file))?;
        *self = replacement;
        tracing::warn!(file = %self.file.display(), "the database was removed, and has been written again");
        Ok(())
    }
}

fn is_read_only(file: &Path) -> bool {
    let folder = file.parent().unwrap_or(file);
    file.is_file() && (crush_files::check_writable(file).is_err() || crush_files::check_writable(folder).is_err())
}

/// A database that needs a migration, or whose log must be replayed, cannot be read without writing. A copy can.
fn open_read_only(file: &Path) -> Result<(SqliteConnection, Option<TempDir>), Error> {
    if let Ok(mut connection) = scan::open(file)
        && migrations::are_applied(&mut connection) == Ok(true)
    {
        return Ok((connection, None));
    }
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join(DATABASE_FILE);
    for extension in ["db", "db-wal", "db-journal"] {
        let source = file.with_extension(extension);
        if source.is_file() {
            fs::copy(source, copy.with_extension(extension))?;
            crush_files::set_mode(&copy.with_extension(extension), 0o600)?;
        }
    }
    let mut connection = connect::connect(&copy)?;
    connection.batch_execute("PRAGMA query_only = ON")?;
    Ok((connection, Some(folder)))
}

/// Other programs create a database that every user can read.
fn make_private(file: &Path) {
    for extension in ["db", "db-wal", "db-shm"] {
        let path = file.with_extension(extension);
        if path.symlink_metadata().is_ok_and(|found| found.is_file() && crush_files::mode(&found) & 0o077 != 0) {
            // Only the owner can change the mode, and some disks have none.
            let _ = crush_files::set_mode(&path, 0o600);
        }
    }
}
