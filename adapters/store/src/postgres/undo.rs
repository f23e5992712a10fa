//! Moving rows out of a conversation and back. The caller holds the transaction.

use crush_domain::project::undo::Undo;
use crush_domain::session::{SessionId, Timestamp};
use diesel::prelude::{ExpressionMethods, OptionalExtension, QueryDsl, QueryResult};
use diesel_async::RunQueryDsl;

use super::schema::{messages, undone};
use super::worker::{Database, Error};
use super::{read, text, write};
use crate::record::{self, UndoRecord};

pub(super) async fn rewind(db: &mut Database, key: i64, undo: &Undo) -> Result<(), Error> {
    let records = read::conversation(db, key).await?;
    let gone = &records[record::cut(undo, records.iter().map(|record| &*record.id)).map_err(Error::Explained)?..];
    let ids: Vec<_> = gone.iter().map(|record| record.id.clone()).collect();
    let rows = messages::table.filter(messages::session.eq(key)).filter(messages::id.eq_any(ids));
    diesel::delete(rows).execute(&mut db.connection).await?;
    Ok(add(db, key, &UndoRecord::new(undo, gone)).await?)
}

pub(super) async fn redo(db: &mut Database, key: i64, id: &str) -> Result<(), Error> {
    let taken =
        diesel::delete(undone::table.find((key, text(id)))).returning((undone::id, undone::details, undone::messages));
    let found = taken.get_result::<UndoRecord>(&mut db.connection).await.optional()?;
    let messages = found
        .ok_or_else(record::changed_by_another_program)
        .and_then(|undone| undone.messages())
        .map_err(Error::Explained)?;
    Ok(write::add_messages(db, key, &messages).await?)
}

/// The number of messages, and the time of the latest.
pub(super) async fn extent(db: &mut Database, key: i64) -> QueryResult<(u64, Option<Timestamp>)> {
    let totals = (diesel::dsl::count_star(), diesel::dsl::max(messages::created_at));
    let (count, latest): (i64, _) =
        messages::table.filter(messages::session.eq(key)).select(totals).get_result(&mut db.connection).await?;
    Ok((count.cast_unsigned(), latest))
}

pub(super) async fn add(db: &mut Database, key: i64, it: &UndoRecord) -> QueryResult<()> {
    let content = (undone::details.eq(&it.details), undone::messages.eq(&it.messages));
    let row = (undone::session.eq(key), undone::id.eq(text(&it.id)), content);
    diesel::insert_into(undone::table).values(row).execute(&mut db.connection).await.map(drop)
}

pub(super) async fn all(db: &mut Database, key: i64) -> QueryResult<Vec<UndoRecord>> {
    let rows = undone::table.filter(undone::session.eq(key)).order(undone::position);
    rows.select((undone::id, undone::details, undone::messages)).load(&mut db.connection).await
}

pub(super) async fn undos(db: &mut Database, id: &SessionId) -> Result<Vec<Undo>, Error> {
    let Some((key, _)) = read::session(db, id).await? else { return Ok(Vec::new()) };
    let rows = undone::table.filter(undone::session.eq(key)).order(undone::position);
    Ok(record::undos(&rows.select(undone::details).load(&mut db.connection).await?))
}
