//! Stores the workspace as it was last scanned, with one row for each folder.

use std::path::PathBuf;

use diesel::prelude::*;

use super::rows::{bytes_of, folders, path_of, select_number};
use crate::error::Error;

/// One folder's row, with its entries still encoded.
pub(crate) struct StoredFolder {
    pub version: i64,
    pub path: PathBuf,
    pub entries: Vec<u8>,
}

/// What one folder's row is to become.
pub(crate) struct FolderUpdate {
    pub path: PathBuf,
    /// The encoded entries, or `None` to remove the row.
    pub entries: Option<Vec<u8>>,
}

/// Reads and writes the `folders` table.
pub(crate) struct FolderTable<'a> {
    connection: &'a mut SqliteConnection,
}

impl<'a> FolderTable<'a> {
    pub(super) fn new(connection: &'a mut SqliteConnection) -> Self {
        Self { connection }
    }

    /// Returns the rows that have been written after `version`.
    pub(crate) fn folders_since(&mut self, version: i64) -> Result<Vec<StoredFolder>, Error> {
        let rows: Vec<(i64, Vec<u8>, Vec<u8>)> =
            folders::table.filter(folders::version.gt(version)).load(self.connection)?;
        let mut stored = Vec::with_capacity(rows.len());
        for (version, path, entries) in rows {
            stored.push(StoredFolder { version, path: path_of(path), entries });
        }
        Ok(stored)
    }

    /// Writes or removes rows, and returns the latest version.
    pub(crate) fn save_folders(&mut self, updates: &[FolderUpdate]) -> Result<i64, Error> {
        for FolderUpdate { path, entries } in updates {
            let has_path = folders::path.eq(bytes_of(path));
            match entries {
                Some(entries) => {
                    let row = (has_path, folders::entries.eq(entries));
                    diesel::replace_into(folders::table).values(row).execute(self.connection)?
                }
                None => diesel::delete(folders::table.filter(has_path)).execute(self.connection)?,
            };
        }
        select_number(self.connection, "coalesce(max(version), 0) FROM folders")
    }
}
