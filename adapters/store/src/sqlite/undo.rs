//! Undo and redo, which move messages out of a conversation and back. The caller holds the transaction.

use crush_domain::project::undo::Undo;
use diesel::prelude::*;

use super::error::Error;
use super::schema::{messages, undone};
use super::{insert, read};
use crate::failures;
use crate::record::{self, UndoRecord};

/// Deletes the messages that `undo` takes back, and keeps them in its row.
pub(super) fn rewind(db: &mut SqliteConnection, session: &str, undo: &Undo) -> Result<(), Error> {
    let (rowids, records): (Vec<_>, Vec<_>) = read::message_records(db, session)?.into_iter().unzip();
    let first = record::first_undone_position(undo, &records)?;
    for rowid in &rowids[first..] {
        diesel::delete(messages::table.filter(messages::rowid.eq(rowid))).execute(db)?;
    }
    add(db, session, &UndoRecord::new(undo, &records[first..]))?;
    Ok(())
}

/// Deletes the row of the undo with this id, and appends its messages to the conversation again.
pub(super) fn redo(db: &mut SqliteConnection, session: &str, id: &str) -> Result<(), Error> {
    let row = undone::table.filter(undone::session_id.eq(session).and(undone::id.eq(id)));
    let found = row.select((undone::id, undone::details, undone::messages)).first::<UndoRecord>(db).optional()?;
    let Some(record) = found else { return Err(failures::changed_by_another_program().into()) };
    let messages = record.decode_messages()?;
    diesel::delete(row).execute(db)?;
    insert::messages(db, session, &messages)?;
    Ok(())
}

pub(super) fn add(db: &mut SqliteConnection, session: &str, record: &UndoRecord) -> QueryResult<()> {
    let row = (
        undone::session_id.eq(session),
        undone::id.eq(&record.id),
        undone::details.eq(&record.details),
        undone::messages.eq(&record.messages),
    );
    diesel::insert_into(undone::table).values(row).execute(db)?;
    Ok(())
}

/// Reads the session's undos with their messages, the oldest first.
pub(super) fn records(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<UndoRecord>> {
    let rows = undone::table.filter(undone::session_id.eq(session)).order(undone::position);
    rows.select((undone::id, undone::details, undone::messages)).load(db)
}

/// Reads the session's undos without their messages, the oldest first.
pub(super) fn list(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<Undo>> {
    let rows = undone::table.filter(undone::session_id.eq(session)).order(undone::position);
    let details = rows.select(undone::details).load(db)?;
    Ok(record::decode_undos(&details))
}
