//! Upgrades a database of version 1, which had a row for each file instead of each folder.

use std::collections::HashMap;
use std::path::PathBuf;

use diesel::connection::SimpleConnection;
use diesel::prelude::*;

use super::folders::{FolderTable, FolderUpdate};
use super::rows::path_of;
use crate::entry::{self, Backup, Entries, Entry, Tracking, decode_node};
use crate::error::Error;

diesel::table! {
    entries (path) {
        path -> Binary,
        node -> Binary,
        standing -> Integer,
        stamp -> BigInt,
        bytes -> BigInt,
    }
}

#[derive(Queryable)]
struct OldEntry {
    path: Vec<u8>,
    node: Vec<u8>,
    standing: i32,
    stamp: i64,
    bytes: i64,
}

/// Adds the new columns and tables, and groups the old entries by folder. It must run in a transaction.
pub(super) fn from_version_1(connection: &mut SqliteConnection) -> Result<(), Error> {
    connection.batch_execute(include_str!("upgrade_from_1.sql"))?;
    connection.batch_execute(include_str!("schema.sql"))?;
    let mut folders: HashMap<PathBuf, Entries> = HashMap::new();
    for old in entries::table.load::<OldEntry>(connection)? {
        let path = path_of(old.path);
        let Some((parent, name)) = path.parent().zip(path.file_name()) else { continue };
        let node = decode_node(&old.node);
        let entry = Entry {
            node,
            tracking: Tracking::ALL.get(old.standing as usize).copied().unwrap_or(Tracking::NameOnly),
            backup: if node.content().is_some() { Backup::Copy } else { Backup::None },
            stamp: old.stamp.cast_unsigned(),
            // The next scan looks at every entry that is not settled, and so fills in its id.
            file_id: 0,
            is_settled: false,
            bytes: old.bytes.cast_unsigned(),
        };
        folders.entry(parent.to_owned()).or_default().insert(name.to_owned(), entry);
    }
    let mut updates = Vec::new();
    for (path, entries) in folders {
        updates.push(FolderUpdate { path, entries: Some(entry::encode(&entries)) });
    }
    FolderTable::new(connection).save_folders(&updates)?;
    Ok(connection.batch_execute("DROP TABLE entries")?)
}
