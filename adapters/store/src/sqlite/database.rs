//! An open database, which notices when its file is removed or replaced and then writes its sessions again.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crush_domain::failure::Failure;
use diesel::SqliteConnection;
use diesel::connection::SimpleConnection;
use tempfile::TempDir;

use super::error::Error;
use super::file_id::FileId;
use super::location::{DATABASE_FILE, Location};
use super::{connect, migrations, transfer};

/// A connection, with the identity that its files had when it was opened.
pub(super) struct Database {
    connection: SqliteConnection,
    file: PathBuf,
    file_id: Option<FileId>,
    /// This is `None` if the database has no write-ahead log.
    log_id: Option<FileId>,
    opened_at: SystemTime,
    /// This folder holds the copy that is read in place of a database on a read-only disk.
    _copy_dir: Option<TempDir>,
}

impl Database {
    pub(super) fn open(location: &Location) -> Result<Self, Failure> {
        let prepared = location.prepare().map_err(|error| error.explain("open", &location.data_dir_file()))?;
        Self::open_file(&prepared.file, location).map_err(|error| error.explain("open", &prepared.file))
    }

    fn open_file(file: &Path, location: &Location) -> Result<Self, Error> {
        let (connection, copy_dir) = if is_read_only(file) {
            open_on_read_only_disk(file)?
        } else {
            let connection = connect::read_write(file)?;
            make_private(file);
            location.update_backup(file);
            (connection, None)
        };
        Ok(Self {
            connection,
            file: file.to_owned(),
            file_id: FileId::of(file),
            log_id: log_id(file),
            opened_at: SystemTime::now(),
            _copy_dir: copy_dir,
        })
    }

    pub(super) fn connection(&mut self) -> &mut SqliteConnection {
        &mut self.connection
    }

    pub(super) fn file(&self) -> &Path {
        &self.file
    }

    /// Turns the error of a call into a failure for the user, after checking whether the file is damaged.
    pub(super) fn explain(&mut self, error: Error, verb: &str) -> Failure {
        error.diagnose(&mut self.connection).explain(verb, &self.file)
    }

    /// Makes sure that what is written next can be found again, even if the file, its log or the link to it has been
    /// removed. The worker runs this before every call.
    pub(super) fn repair_if_needed(&mut self, location: &Location) -> Result<(), Failure> {
        if FileId::of(&self.file) != self.file_id {
            return self.recover_lost_file(location);
        }
        if self.log_id.is_some() && log_id(&self.file) != self.log_id {
            return self.recover_lost_log(location).map_err(|error| error.explain("open", &self.file));
        }
        // `git stash pop` fails if a file that it holds has come back, so after a stash the link waits until we close.
        if location.is_link_missing() && !location.was_stashed_since(self.opened_at) {
            self.repair_link(location);
        }
        Ok(())
    }

    pub(super) fn close(mut self, location: &Location) {
        if let Err(failure) = self.repair_if_needed(location) {
            tracing::error!(error = %failure.message, "could not keep the sessions");
        } else if location.is_link_missing() {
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

    /// Handles a log that was removed or replaced. The connection can still read it, so it empties the log into the
    /// file, and the file is opened again.
    fn recover_lost_log(&mut self, location: &Location) -> Result<(), Error> {
        self.connection.batch_execute("PRAGMA wal_checkpoint(TRUNCATE)")?;
        *self = Self::open_file(&self.file, location)?;
        Ok(())
    }

    /// Handles a file that was removed or replaced. The connection can still read it, so its sessions are copied to the
    /// database that takes its place.
    fn recover_lost_file(&mut self, location: &Location) -> Result<(), Failure> {
        if !location.project_exists() {
            let message = format!("{} has been moved or removed with its project", self.file.display());
            return Err(Failure::new(message).hint("start Crush again in the project's folder"));
        }
        self.checkpoint();
        let mut replacement = Self::open(location)?;
        if let Err(error) = transfer::merge(&mut self.connection, &mut replacement.connection) {
            return Err(error.explain("write to", &replacement.file));
        }
        *self = replacement;
        tracing::warn!(file = %self.file.display(), "the database was removed, and has been written again");
        Ok(())
    }
}

fn log_id(file: &Path) -> Option<FileId> {
    FileId::of(&file.with_extension("db-wal"))
}

fn is_read_only(file: &Path) -> bool {
    let folder = file.parent().unwrap_or(file);
    file.is_file() && (crush_files::check_writable(file).is_err() || crush_files::check_writable(folder).is_err())
}

/// Opens a database that cannot be written.
///
/// SQLite must write to migrate a database or to replay its log. In those cases a temporary copy is opened instead, and
/// its folder is returned too.
fn open_on_read_only_disk(file: &Path) -> Result<(SqliteConnection, Option<TempDir>), Error> {
    if let Ok(mut connection) = connect::read_only(file)
        && migrations::are_applied(&mut connection) == Ok(true)
    {
        return Ok((connection, None));
    }
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join(DATABASE_FILE);
    for extension in ["db", "db-wal", "db-journal"] {
        let source = file.with_extension(extension);
        if source.is_file() {
            let target = copy.with_extension(extension);
            fs::copy(source, &target)?;
            crush_files::set_mode(&target, 0o600)?;
        }
    }
    let mut connection = connect::read_write(&copy)?;
    connection.batch_execute("PRAGMA query_only = ON")?;
    Ok((connection, Some(folder)))
}

/// Hides the database from other users, since other programs create it so that every user can read it.
fn make_private(file: &Path) {
    for extension in ["db", "db-wal", "db-shm"] {
        let path = file.with_extension(extension);
        let Ok(metadata) = path.symlink_metadata() else { continue };
        if metadata.is_file() && crush_files::mode(&metadata) & 0o077 != 0 {
            // Only the owner can change the mode, and some disks have no modes.
            let _ = crush_files::set_mode(&path, 0o600);
        }
    }
}
