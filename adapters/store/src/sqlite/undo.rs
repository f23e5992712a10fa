//! Moving rows out of a conversation and back. The caller holds the transaction.

use crush_domain::project::undo::Undo;
use diesel::prelude::*;

use super::schema::{messages, undone};
use super::{Error, read, write};
use crate::record::{self, UndoRecord};

pub(super) fn rewind(db: &mut SqliteConnection, session: &str, undo: &Undo) -> Result<(), Error> {
    let (rowids, records): (Vec<_>, Vec<_>) = read::records(db, session)?.into_iter().unzip();
    let length = record::cut(undo, records.iter().map(|record| &*record.id)).map_err(Error::Explained)?;
    for rowid in &rowids[length..] {
        diesel::delete(messages::table.filter(messages::rowid.eq(rowid))).execute(db)?;
    }
    Ok(add(db, session, &UndoRecord::new(undo, &records[length..]))?)
}

pub(super) fn redo(db: &mut SqliteConnection, session: &str, id: &str) -> Result<(), Error> {
    let row = undone::table.filter(undone::session_id.eq(session).and(undone::id.eq(id)));
    let found = row.select((undone::id, undone::details, undone::messages)).first::<UndoRecord>(db).optional()?;
    let messages = found
        .ok_or_else(record::changed_by_another_program)
        .and_then(|undone| undone.messages())
        .map_err(Error::Explained)?;
    diesel::delete(row).execute(db)?;
    Ok(write::add_messages(db, session, &messages)?)
}

pub(super) fn add(db: &mut SqliteConnection, session: &str, it: &UndoRecord) -> QueryResult<()> {
    let content = (undone::details.eq(&it.details), undone::messages.eq(&it.messages));
    let row = (undone::session_id.eq(session), undone::id.eq(&it.id), content);
    diesel::insert_into(undone::table).values(row).execute(db).map(drop)
}

pub(super) fn all(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<UndoRecord>> {
    let rows = undone::table.filter(undone::session_id.eq(session)).order(undone::position);
    rows.select((undone::id, undone::details, undone::messages)).load(db)
}

pub(super) fn undos(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<Undo>> {
    let rows = undone::table.filter(undone::session_id.eq(session)).order(undone::position);
    Ok(record::undos(&rows.select(undone::details).load(db)?))
}
