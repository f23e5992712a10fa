//! Shares a process's one connection to the database between threads. It is held only for a query or a transaction, and
//! never for a whole scan.

use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::{FileId, Retention};
use parking_lot::Mutex;

use super::connection::Database;
use super::files;
use crate::error::Error;
use crate::file_stat::FileStat;

/// Opens the database on first use, and again whenever its file has been removed or replaced.
pub(crate) struct SharedDatabase {
    /// The database's path, or `None` for a temporary database that ends with the process.
    file: Option<PathBuf>,
    retention: Retention,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    database: Option<Database>,
    file_id: Option<FileId>,
    generation: u64,
}

impl SharedDatabase {
    pub(crate) fn new(file: Option<PathBuf>, retention: Retention) -> Self {
        Self { file, retention, state: Mutex::default() }
    }

    /// Returns the database's path, or `None` for a temporary database.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    pub(crate) fn exists(&self) -> bool {
        match &self.file {
            Some(file) => file.exists(),
            None => self.state.lock().database.is_some(),
        }
    }

    /// Returns a number that changes when the file has been removed or replaced. Whatever was read under an earlier
    /// number is out of date.
    pub(crate) fn generation(&self) -> Result<u64, Error> {
        self.with(|_| Ok(()))?;
        Ok(self.state.lock().generation)
    }

    /// Runs `work` on the database, which is opened or created first if necessary.
    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut Database) -> Result<T, Error>) -> Result<T, Error> {
        let mut state = self.state.lock();
        let database = match state.database.take() {
            Some(database) if state.file_id == self.file_id() => database,
            outdated => {
                drop(outdated);
                let database = Database::open(self.file.as_deref(), self.retention)?;
                state.file_id = self.file_id();
                state.generation += 1;
                database
            }
        };
        work(state.database.insert(database))
    }

    pub(crate) fn transaction<T>(&self, work: impl FnOnce(&mut Database) -> Result<T, Error>) -> Result<T, Error> {
        self.with(|database| database.transaction(work))
    }

    /// Turns an error into a message for the user, and removes the database if it is damaged.
    pub(crate) fn handle_error(&self, error: Error) -> Failure {
        let place = self.file.as_deref().map_or("a temporary file".into(), Path::to_string_lossy);
        match error {
            Error::Explained(failure) => failure,
            Error::Cancelled => Failure::new("the checkpoint was cancelled"),
            Error::TooLarge => Failure::new(format!(
                "the workspace is too large to checkpoint, with over {} files, so undo covers file tools and not \
                 commands",
                self.retention.max_entries()
            ))
            .hint("work in a smaller folder, list folders in .crushignore, or raise options.checkpoint_megabytes"),
            error if error.is_corruption() => {
                self.discard();
                Failure::new(format!("the checkpoints in {place} were damaged and have been dropped"))
                    .hint("new ones are kept from now on")
            }
            Error::Database(cause) => Failure::new(format!("cannot use the checkpoints in {place}: {cause}"))
                .hint("check the folder's permissions and free space"),
        }
    }

    /// Closes and removes a damaged database.
    fn discard(&self) {
        self.state.lock().database = None;
        if let Some(file) = &self.file {
            files::remove(file);
        }
    }

    fn file_id(&self) -> Option<FileId> {
        Some(FileStat::at(self.file.as_deref()?)?.lasting_id())
    }
}
