//! One pass over all rows of a database, for statistics. The database is never written, migrated or created, so it may
//! have any version of the schema.

use std::path::Path;

use crush_domain::failure::Failure;
use crush_domain::session::Session;
use crush_domain::session::message::Message;
use diesel::connection::DefaultLoadingMode;
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::{BigInt, Bool, Nullable, Text};

use super::connect;
use super::location::database_file;
use super::rows::{MessageRow, SessionRow};
use super::schema::{messages, sessions};

/// One row that a scan has found.
pub enum ScannedRow {
    /// A session may come without its to-dos and its summary.
    Session(Session),
    /// Only a reply is sure to have its parts, because [`scan`] never loads attachments or tool results.
    Message(Message),
}

/// Visits every session and then every message of the database in `data_dir`, one at a time. This function blocks.
pub fn scan(data_dir: &Path, visit: &mut dyn FnMut(ScannedRow)) -> Result<(), Failure> {
    connect::read_snapshot(&database_file(data_dir), |db| {
        visit_sessions(db, visit)?;
        visit_messages(db, visit)
    })
}

/// Selects only the columns of the first schema, with `NULL` in place of the later ones.
fn visit_sessions(db: &mut SqliteConnection, visit: &mut dyn FnMut(ScannedRow)) -> QueryResult<()> {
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
        sql::<Nullable<Text>>("NULL"), // summary_message_id
        sql::<Nullable<Text>>("NULL"), // todos
    );
    for row in sessions::table.select(columns).load_iter::<SessionRow, DefaultLoadingMode>(db)? {
        visit(ScannedRow::Session(row?.into()));
    }
    Ok(())
}

/// Selects only columns of the first schema, and `provider` if a later migration has added it.
fn visit_messages(db: &mut SqliteConnection, visit: &mut dyn FnMut(ScannedRow)) -> QueryResult<()> {
    let column_exists = sql::<Bool>("EXISTS (SELECT 1 FROM pragma_table_info('messages') WHERE name = 'provider')");
    let has_provider: bool = diesel::select(column_exists).get_result(db)?;
    let columns = (
        messages::id,
        messages::rowid,
        messages::role,
        sql::<Nullable<Text>>("CASE role WHEN 'assistant' THEN parts ELSE '[]' END"),
        messages::model,
        sql::<Nullable<Text>>(if has_provider { "provider" } else { "NULL" }),
        messages::created_at,
        sql::<Nullable<Bool>>("NULL"),   // is_summary_message
        sql::<Nullable<BigInt>>("NULL"), // updated_at
        sql::<Nullable<BigInt>>("NULL"), // finished_at
    );
    for row in messages::table.select(columns).load_iter::<MessageRow, DefaultLoadingMode>(db)? {
        visit(ScannedRow::Message(row?.into()));
    }
    Ok(())
}
