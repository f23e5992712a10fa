//! One project's database: contents by their hashes, the tree, and steps.

mod alterations;
mod contents;
mod merges;
mod prune;
mod rows;
mod shared;
mod steps;
mod upgrade;

use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::Retention;
use crush_domain::session::SessionId;
use diesel::connection::{AnsiTransactionManager, SimpleConnection, TransactionManager};
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::BigInt;

pub(crate) use self::contents::Copier;
pub(crate) use self::prune::{is_expired, remove, remove_expired_beside};
use self::rows::{bytes_of, folders};
pub(crate) use self::rows::{decode_node, encode_node};
pub(crate) use self::shared::SharedVault;
pub(crate) use self::steps::{OpenRow, StepStart};
use crate::error::Error;
use crate::tree::FolderUpdate;

const VERSION: i64 = 2;
const SETTINGS: &str = "PRAGMA busy_timeout = 30000; PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 4000000";

pub(crate) struct Vault {
    db: SqliteConnection,
    retention: Retention,
}

pub(crate) struct StoredFolder {
    pub version: i64,
    pub path: PathBuf,
    pub entries: Vec<u8>,
}

fn connect(file: Option<&Path>) -> Result<SqliteConnection, Error> {
    // A path need not be UTF-8. With none, SQLite makes a file that goes when it is closed.
    let escaped = |file| bytes_of(file).iter().fold("file:".to_owned(), |uri, byte| format!("{uri}%{byte:02x}"));
    let db = SqliteConnection::establish(&file.map(escaped).unwrap_or_default());
    let mut db = db.map_err(|error| Error::Database(error.to_string()))?;
    db.batch_execute(SETTINGS)?;
    Ok(db)
}

/// The vaults of other projects.
pub(crate) fn others_beside(own: &Path) -> Vec<PathBuf> {
    let Some(entries) = own.parent().and_then(|folder| folder.read_dir().ok()) else { return Vec::new() };
    let files = entries.flatten().map(|entry| entry.path());
    files.filter(|file| file != own && file.extension().is_some_and(|ending| ending == "db")).collect()
}

/// Whether the vault in `file` has steps of this session. It is neither upgraded nor changed.
pub(crate) fn has_session(file: &Path, session: &SessionId) -> Result<bool, Error> {
    let own = rows::steps::table.filter(rows::steps::session.eq(&session.0)).select(rows::steps::id);
    Ok(own.first::<i64>(&mut connect(Some(file))?).optional()?.is_some())
}

impl Vault {
    pub(crate) fn open(file: Option<&Path>, retention: Retention) -> Result<Self, Error> {
        // Switching to a write-ahead log fails at once if another process is doing the same.
        let mut _lock = None;
        if let Some(folder) = file.and_then(Path::parent) {
            crush_files::create_private_dir(folder)?;
            _lock = Some(crush_files::lock_within(&folder.join("open"), crate::LOCK_TIMEOUT)?);
        }
        let mut vault = Self { db: connect(file)?, retention };
        match vault.number("user_version FROM pragma_user_version")? {
            0 => vault.create_tables()?,
            1 => vault.transaction(Self::upgrade_from_version_1)?,
            VERSION => {}
            _ => {
                let failure = Failure::new("a later version of Crush has written this project's checkpoints");
                return Err(Error::Explained(failure.hint("upgrade Crush to use them")));
            }
        }
        Ok(vault)
    }

    fn create_tables(&mut self) -> Result<(), Error> {
        // There is nothing to lose yet, so the first step need not wait for the disk.
        self.db
            .batch_execute("PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")?;
        self.transaction(|vault| Ok(vault.db.batch_execute(include_str!("schema.sql"))?))?;
        Ok(self.db.batch_execute(SETTINGS)?)
    }

    fn number(&mut self, selected: &str) -> Result<i64, Error> {
        Ok(diesel::select(sql::<BigInt>(selected)).get_result(&mut self.db)?)
    }

    pub(crate) fn transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        AnsiTransactionManager::begin_transaction_sql(&mut self.db, "BEGIN IMMEDIATE")?;
        let outcome = work(self);
        if outcome.is_ok() {
            AnsiTransactionManager::commit_transaction(&mut self.db)?;
        } else {
            // After some errors SQLite has rolled back by itself.
            let _ = AnsiTransactionManager::rollback_transaction(&mut self.db);
        }
        outcome
    }

    pub(crate) fn folders_since(&mut self, version: i64) -> Result<Vec<StoredFolder>, Error> {
        let rows: Vec<(i64, Vec<u8>, Vec<u8>)> =
            folders::table.filter(folders::version.gt(version)).load(&mut self.db)?;
        let stored = |(version, path, entries)| StoredFolder { version, path: rows::path_of(path), entries };
        Ok(rows.into_iter().map(stored).collect())
    }

    /// Returns the latest version.
    pub(crate) fn save_folders(&mut self, updates: &[FolderUpdate]) -> Result<i64, Error> {
        for FolderUpdate { path, entries } in updates {
            let has_path = folders::path.eq(bytes_of(path));
            match entries {
                Some(entries) => {
                    let row = (has_path, folders::entries.eq(entries));
                    diesel::replace_into(folders::table).values(row).execute(&mut self.db)?
                }
                None => diesel::delete(folders::table.filter(has_path)).execute(&mut self.db)?,
            };
        }
        self.number("coalesce(max(version), 0) FROM folders")
    }
}
