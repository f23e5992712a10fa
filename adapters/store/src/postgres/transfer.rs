//! Exports and imports whole sessions. The caller holds the transaction.

use crush_domain::session::SessionId;
use diesel::prelude::{ExpressionMethods, QueryDsl, QueryResult};
use diesel_async::RunQueryDsl;

use super::database::{Database, Error};
use super::rows::{SessionRow, without_nul};
use super::schema::sessions;
use super::{claims, insert, read, undo};
use crate::record::SessionRecord;

/// Lists every session of the project, the least recently changed first.
pub(super) async fn ids(db: &mut Database) -> Result<Vec<SessionId>, Error> {
    let ids: Vec<String> = sessions::table
        .filter(sessions::project.eq(db.project))
        .order((sessions::updated_at, sessions::recency))
        .select(sessions::id)
        .load(&mut db.connection)
        .await?;
    Ok(ids.into_iter().map(SessionId).collect())
}

pub(super) async fn export(db: &mut Database, id: &SessionId) -> Result<Option<SessionRecord>, Error> {
    let Some((key, session)) = read::session(db, id).await? else { return Ok(None) };
    Ok(Some(SessionRecord {
        session,
        messages: read::conversation(db, key).await?,
        queued: read::queued(db, key).await?,
        seen: read::seen(db, key).await?,
        reads: read::reads(db, key).await?,
        files: read::file_versions(db, id, None).await?,
        undone: undo::records(db, key).await?,
        requests: read::requests(db, key).await?,
    }))
}

/// Writes a session in place of any that has its id.
pub(super) async fn import(db: &mut Database, record: &SessionRecord) -> Result<(), Error> {
    claims::confirm(db, &record.session.id).await?;
    let key = replace_session_row(db, record).await?;
    insert::messages(db, key, &record.messages).await?;
    insert::requests(db, key, &record.requests).await?;
    for undone in &record.undone {
        undo::add(db, key, undone).await?;
    }
    for prompt in &record.queued {
        insert::upsert_queued(db, key, prompt).await?;
    }
    for file in &record.seen {
        insert::upsert_seen(db, key, file).await?;
    }
    for read in &record.reads {
        insert::upsert_read(db, key, read).await?;
    }
    insert::file_versions(db, key, &record.files).await?;
    Ok(())
}

/// Deletes any session with the record's id, with all its rows. Then inserts the record's own row and returns its key.
async fn replace_session_row(db: &mut Database, record: &SessionRecord) -> QueryResult<i64> {
    let id = without_nul(&record.session.id.0);
    let existing = sessions::table.filter(sessions::project.eq(db.project)).filter(sessions::id.eq(id));
    diesel::delete(existing).execute(&mut db.connection).await?;
    let row = (
        SessionRow::from(&record.session),
        sessions::project.eq(db.project),
        sessions::last_write.eq(0),
        sessions::last_message_at.eq(record.messages.last().map(|last| last.created_at)),
    );
    diesel::insert_into(sessions::table).values(row).returning(sessions::key).get_result(&mut db.connection).await
}
