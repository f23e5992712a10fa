//! Undo and redo, which move messages out of a conversation and back. The caller holds the transaction.

use crush_domain::project::undo::Undo;
use crush_domain::session::SessionId;
use diesel::prelude::{ExpressionMethods, OptionalExtension, QueryDsl, QueryResult};
use diesel_async::RunQueryDsl;

use super::database::{Database, Error};
use super::rows::without_nul;
use super::schema::{messages, undone};
use super::{insert, read};
use crate::failures;
use crate::record::{self, UndoRecord};

/// Deletes the messages that `undo` takes back, and keeps them in its row.
pub(super) async fn rewind(db: &mut Database, key: i64, undo: &Undo) -> Result<(), Error> {
    let conversation = read::conversation(db, key).await?;
    let first = record::first_undone_position(undo, &conversation)?;
    let removed = &conversation[first..];
    let ids: Vec<_> = removed.iter().map(|message| message.id.clone()).collect();
    let rows = messages::table.filter(messages::session.eq(key)).filter(messages::id.eq_any(ids));
    diesel::delete(rows).execute(&mut db.connection).await?;
    add(db, key, &UndoRecord::new(undo, removed)).await?;
    Ok(())
}

/// Deletes the row of the undo with this id, and appends its messages to the conversation again.
pub(super) async fn redo(db: &mut Database, key: i64, id: &str) -> Result<(), Error> {
    let deleted = diesel::delete(undone::table.find((key, without_nul(id))))
        .returning((undone::id, undone::details, undone::messages))
        .get_result::<UndoRecord>(&mut db.connection)
        .await
        .optional()?;
    let Some(record) = deleted else { return Err(failures::changed_by_another_program().into()) };
    let messages = record.decode_messages()?;
    insert::messages(db, key, &messages).await?;
    Ok(())
}

pub(super) async fn add(db: &mut Database, key: i64, record: &UndoRecord) -> QueryResult<()> {
    let row = (
        undone::session.eq(key),
        undone::id.eq(without_nul(&record.id)),
        undone::details.eq(&record.details),
        undone::messages.eq(&record.messages),
    );
    diesel::insert_into(undone::table).values(row).execute(&mut db.connection).await?;
    Ok(())
}

/// Reads the session's undos with their messages, the oldest first.
pub(super) async fn records(db: &mut Database, key: i64) -> QueryResult<Vec<UndoRecord>> {
    let rows = undone::table.filter(undone::session.eq(key)).order(undone::position);
    rows.select((undone::id, undone::details, undone::messages)).load(&mut db.connection).await
}

/// Reads the session's undos without their messages, the oldest first.
pub(super) async fn list(db: &mut Database, id: &SessionId) -> Result<Vec<Undo>, Error> {
    let Some((key, _)) = read::session(db, id).await? else { return Ok(Vec::new()) };
    let rows = undone::table.filter(undone::session.eq(key)).order(undone::position);
    let details = rows.select(undone::details).load(&mut db.connection).await?;
    Ok(record::decode_undos(&details))
}
