//! One pass over a database that is only looked at: it is not written, migrated or created.

use std::path::Path;

use crush_domain::failure::Failure;
use crush_domain::session::Session;
use crush_domain::session::message::Message;
use diesel::connection::{DefaultLoadingMode, SimpleConnection};
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::{BigInt, Bool, Nullable, Text};

use super::read::{MessageRow, SessionRow};
use super::schema::{messages, sessions};
use super::{Error, connect, database_file};

pub enum Scanned {
    /// Without its to-dos or summary.
    Session(Session),
    /// Only a reply comes with its parts. Attachments and tool results are never loaded.
    Message(Message),
}

/// Visits every session and message of the database in `data_dir`, one at a time. This blocks.
pub fn scan(data_dir: &Path, visit: &mut dyn FnMut(Scanned)) -> Result<(), Failure> {
    let file = database_file(data_dir);
    let scanned = open(&file).and_then(|mut db| Ok(db.transaction(|db| visit_rows(db, visit))?));
    scanned.map_err(|error| Failure::new(error.explain("read", &file).message))
}

/// Even a reader makes a write-ahead log and leaves it behind, unless told that the file will not
/// change. With no journal beside it, nobody is writing and the file holds everything.
pub(super) fn open(file: &Path) -> Result<SqliteConnection, Error> {
    let file = crush_files::canonical(file).map_err(Error::Io)?;
    let has_journal = ["-wal", "-journal"].into_iter().any(|suffix| {
        let mut journal = file.clone().into_os_string();
        journal.push(suffix);
        Path::new(&journal).exists()
    });
    let uri = format!("{}?mode=ro&immutable={}", connect::uri(&file), !has_journal);
    let mut db = SqliteConnection::establish(&uri).map_err(|error| Error::Sqlite(error.to_string()))?;
    db.batch_execute("PRAGMA busy_timeout = 5000")?;
    Ok(db)
}

/// Names only columns of the first schema, and `provider` where a later one has added it.
fn visit_rows(db: &mut SqliteConnection, visit: &mut dyn FnMut(Scanned)) -> QueryResult<()> {
    let text = sql::<Nullable<Text>>;
    let columns = (
        sessions::id,
        sessions::parent_session_id,
        sessions::title,
        sessions::message_count,
        sessions::prompt_tokens,
        sessions::completion_tokens,
        sessions::cost,
        sessions::updated_at,
        sessions::created_at,
        text("NULL"),
        text("NULL"),
    );
    for row in sessions::table.select(columns).load_iter::<SessionRow, DefaultLoadingMode>(db)? {
        visit(Scanned::Session(row?.into()));
    }

    let has_provider = sql::<Bool>("EXISTS (SELECT 1 FROM pragma_table_info('messages') WHERE name = 'provider')");
    let columns = (
        messages::id,
        messages::rowid,
        messages::role,
        text("CASE role WHEN 'assistant' THEN parts ELSE '[]' END"),
        messages::model,
        text(if diesel::select(has_provider).get_result(db)? { "provider" } else { "NULL" }),
        messages::created_at,
        sql::<Nullable<Bool>>("NULL"),
        sql::<Nullable<BigInt>>("NULL"),
        sql::<Nullable<BigInt>>("NULL"),
    );
    for row in messages::table.select(columns).load_iter::<MessageRow, DefaultLoadingMode>(db)? {
        visit(Scanned::Message(row?.into()));
    }
    Ok(())
}
