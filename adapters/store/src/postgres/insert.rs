//! Writes records to the tables that belong to a session. The caller holds the transaction.

use crush_ports::store::FileVersion;
use diesel::dsl::sql;
use diesel::prelude::{ExpressionMethods, QueryResult};
use diesel::sql_types::Bool;
use diesel_async::RunQueryDsl;

use super::database::Database;
use super::rows::without_nul;
use super::schema::{files, messages, queue, reads, requests, seen};
use crate::record::{MessageRecord, QueuedRecord, ReadRecord, SeenRecord};

/// One statement inserts this many rows, so that a long session does not take a round trip for each.
const BATCH_SIZE: usize = 200;

/// What [`upsert_message`] did.
#[derive(PartialEq, Eq)]
pub(super) enum Upsert {
    Inserted,
    Replaced,
}

/// Appends a message, or replaces the one that has its id. A replaced message keeps its position and its first date.
pub(super) async fn upsert_message(db: &mut Database, key: i64, message: &MessageRecord) -> QueryResult<Upsert> {
    let identity = (messages::session.eq(key), messages::id.eq(without_nul(&message.id)));
    let content = (
        messages::role.eq(without_nul(&message.role)),
        messages::parts.eq(without_nul(&message.parts)),
        messages::model.eq(message.model.as_deref().map(without_nul)),
        messages::provider.eq(message.provider.as_deref().map(without_nul)),
        messages::is_summary.eq(message.is_summary),
        messages::updated_at.eq(message.updated_at),
        messages::finished_at.eq(message.finished_at),
    );
    // The system column `xmax` is zero in a row that the statement inserted, and not in one that it updated.
    let is_new: bool = diesel::insert_into(messages::table)
        .values((identity, messages::created_at.eq(message.created_at), content.clone()))
        .on_conflict((messages::session, messages::id))
        .do_update()
        .set(content)
        .returning(sql::<Bool>("xmax = 0"))
        .get_result(&mut db.connection)
        .await?;
    Ok(if is_new { Upsert::Inserted } else { Upsert::Replaced })
}

pub(super) async fn upsert_queued(db: &mut Database, key: i64, prompt: &QueuedRecord) -> QueryResult<()> {
    let content = (queue::parts.eq(&prompt.parts), queue::created_at.eq(prompt.created_at));
    diesel::insert_into(queue::table)
        .values((queue::session.eq(key), queue::id.eq(without_nul(&prompt.id)), content))
        .on_conflict((queue::session, queue::id))
        .do_update()
        .set(content)
        .execute(&mut db.connection)
        .await?;
    Ok(())
}

pub(super) async fn upsert_seen(db: &mut Database, key: i64, file: &SeenRecord) -> QueryResult<()> {
    let content = seen::digest.eq(file.digest);
    diesel::insert_into(seen::table)
        .values((seen::session.eq(key), seen::path.eq(&file.path), content))
        .on_conflict((seen::session, seen::path))
        .do_update()
        .set(content)
        .execute(&mut db.connection)
        .await?;
    Ok(())
}

pub(super) async fn upsert_read(db: &mut Database, key: i64, read: &ReadRecord) -> QueryResult<()> {
    let content = reads::read_at.eq(read.read_at);
    diesel::insert_into(reads::table)
        .values((reads::session.eq(key), reads::path.eq(without_nul(&read.path)), content))
        .on_conflict((reads::session, reads::path))
        .do_update()
        .set(content)
        .execute(&mut db.connection)
        .await?;
    Ok(())
}

pub(super) async fn file_versions(db: &mut Database, key: i64, versions: &[FileVersion]) -> QueryResult<()> {
    for file in versions {
        let row = (
            files::session.eq(key),
            files::id.eq(without_nul(&file.id)),
            files::path.eq(without_nul(&file.path)),
            files::content.eq(file.content.as_bytes()),
            files::version.eq(file.version),
            files::created_at.eq(file.created_at),
            files::updated_at.eq(file.updated_at),
        );
        diesel::insert_into(files::table).values(row).execute(&mut db.connection).await?;
    }
    Ok(())
}

/// Appends messages exactly as they are given, dates included.
pub(super) async fn messages(db: &mut Database, key: i64, records: &[MessageRecord]) -> QueryResult<()> {
    for batch in records.chunks(BATCH_SIZE) {
        let mut rows = Vec::new();
        for message in batch {
            rows.push((
                messages::session.eq(key),
                messages::id.eq(without_nul(&message.id)),
                messages::role.eq(without_nul(&message.role)),
                messages::parts.eq(without_nul(&message.parts)),
                messages::is_summary.eq(message.is_summary),
                messages::model.eq(message.model.as_deref().map(without_nul)),
                messages::provider.eq(message.provider.as_deref().map(without_nul)),
                messages::created_at.eq(message.created_at),
                messages::updated_at.eq(message.updated_at),
                messages::finished_at.eq(message.finished_at),
            ));
        }
        diesel::insert_into(messages::table).values(rows).execute(&mut db.connection).await?;
    }
    Ok(())
}

/// Appends the records of requests, each of which is given as JSON.
pub(super) async fn requests(db: &mut Database, key: i64, records: &[String]) -> QueryResult<()> {
    for batch in records.chunks(BATCH_SIZE) {
        let mut rows = Vec::new();
        for record in batch {
            rows.push((requests::session.eq(key), requests::record.eq(without_nul(record))));
        }
        diesel::insert_into(requests::table).values(rows).execute(&mut db.connection).await?;
    }
    Ok(())
}
