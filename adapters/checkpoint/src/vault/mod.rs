//! One project's database: contents by their hashes, the tree, and steps.

mod prune;
mod rows;
mod steps;

use std::path::Path;

use crush_domain::checkpoint::{ContentId, Node, Retention};
use diesel::connection::{AnsiTransactionManager, SimpleConnection, TransactionManager};
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::BigInt;

pub(crate) use self::prune::{remove, remove_expired_beside};
use self::rows::{bytes_of, contents, entries};
use crate::disk;
use crate::error::Error;
use crate::facts::Facts;
use crate::tree::{Entry, Standing};

const STANDINGS: [Standing; 3] = [Standing::Kept, Standing::Ignored, Standing::Overlooked];
const SETTINGS: &str = "PRAGMA busy_timeout = 30000; PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 4000000";

pub(crate) struct Vault {
    db: SqliteConnection,
    retention: Retention,
}

fn connect(file: Option<&Path>) -> Result<SqliteConnection, Error> {
    // A path need not be UTF-8. With none, SQLite makes a file that goes when it is closed.
    let escaped = |file| bytes_of(file).iter().fold("file:".to_owned(), |uri, byte| format!("{uri}%{byte:02x}"));
    let db = SqliteConnection::establish(&file.map(escaped).unwrap_or_default());
    let mut db = db.map_err(|error| Error::Database(error.to_string()))?;
    db.batch_execute(SETTINGS)?;
    Ok(db)
}

impl Vault {
    pub(crate) fn open(file: Option<&Path>, retention: Retention) -> Result<Self, Error> {
        // Switching to a write-ahead log fails at once if another process is doing the same.
        let lock = |folder: &Path| {
            crush_files::create_private_dir(folder).and_then(|()| crush_files::lock(&folder.join("open")))
        };
        let _lock =
            file.and_then(Path::parent).map(lock).transpose().map_err(|error| Error::Database(error.to_string()))?;
        let mut vault = Self { db: connect(file)?, retention };
        if vault.number("user_version FROM pragma_user_version")? == 0 {
            // There is nothing to lose yet, so the first step need not wait for the disk.
            vault.db.batch_execute(
                "PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL",
            )?;
            vault.transaction(|vault| Ok(vault.db.batch_execute(include_str!("schema.sql"))?))?;
            vault.db.batch_execute(SETTINGS)?;
        }
        Ok(vault)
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

    pub(crate) fn holds(&mut self, id: ContentId) -> Result<bool, Error> {
        Ok(diesel::select(diesel::dsl::exists(contents::table.find(&id[..]))).get_result(&mut self.db)?)
    }

    /// What is at `path`, of which there is now a copy.
    pub(crate) fn capture(&mut self, path: &Path, facts: &Facts, max_bytes: u64) -> Result<Node, Error> {
        let (node, content) = disk::read(path, facts, max_bytes);
        if let Some((id, content)) = content
            && !self.holds(id)?
        {
            let lz4 = lz4_flex::block::compress(&content);
            let row = (contents::id.eq(&id[..]), contents::bytes.eq(content.len() as i64), contents::lz4.eq(lz4));
            diesel::insert_into(contents::table).values(row).execute(&mut self.db)?;
        }
        Ok(node)
    }

    pub(crate) fn content(&mut self, id: ContentId, max_bytes: usize) -> Result<Option<Vec<u8>>, Error> {
        let max_bytes = (max_bytes as u64).min(disk::MAX_NAMED_BYTES).cast_signed();
        let found = contents::table.find(&id[..]).filter(contents::bytes.between(0, max_bytes));
        let row: Option<(i64, Vec<u8>)> =
            found.select((contents::bytes, contents::lz4)).first(&mut self.db).optional()?;
        let unpack = |(bytes, lz4): (i64, Vec<u8>)| {
            let content =
                lz4_flex::block::decompress(&lz4, bytes as usize).ok().filter(|content| disk::id_of(content) == id);
            content.ok_or_else(|| Error::Database("a copy is malformed".into()))
        };
        row.map(unpack).transpose()
    }

    /// Those below `root`, each after its folder.
    pub(crate) fn entries(&mut self, root: &Path) -> Result<Vec<(std::path::PathBuf, Entry)>, Error> {
        let start = bytes_of(&root.join("")).to_vec();
        // The byte after `/`.
        let end = [&start[..start.len() - 1], b"0"].concat();
        let rows = entries::table.filter(entries::path.gt(start).and(entries::path.lt(end))).order(entries::path);
        let entry = |(path, node, standing, stamp, is_settled, bytes): (_, Vec<u8>, i32, i64, _, i64)| {
            let standing = STANDINGS.get(standing as usize).copied().unwrap_or(Standing::Ignored);
            let (node, stamp, bytes) = (rows::decode(&node), stamp.cast_unsigned(), bytes.cast_unsigned());
            (
                rows::path_of(path),
                Entry { node, standing, stamp, is_settled, bytes: bytes.min(disk::MAX_SCANNED_BYTES) },
            )
        };
        Ok(rows.load(&mut self.db)?.into_iter().map(entry).collect())
    }

    pub(crate) fn put_entry(&mut self, path: &Path, entry: Option<Entry>) -> Result<(), Error> {
        let Some(Entry { node, standing, stamp, is_settled, bytes }) = entry else {
            return Ok(diesel::delete(entries::table.find(bytes_of(path))).execute(&mut self.db).map(drop)?);
        };
        let row = (
            (
                entries::path.eq(bytes_of(path)),
                entries::node.eq(rows::encode(node)),
                entries::standing.eq(standing as i32),
            ),
            (
                entries::stamp.eq(stamp.cast_signed()),
                entries::is_settled.eq(is_settled),
                entries::bytes.eq(bytes.cast_signed()),
            ),
        );
        Ok(diesel::replace_into(entries::table).values(row).execute(&mut self.db).map(drop)?)
    }
}
