//! Whole sessions out of the database and into it.

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_domain::session::transfer::SyncStatus;
use diesel::connection::SimpleConnection;
use diesel::prelude::*;

use super::schema::{queue, read_files, recency, seen, sessions};
use super::{Error, SqliteStore, read, undo, write};
use crate::archive::RecordStore;
use crate::record::SessionRecord;

#[async_trait]
impl RecordStore for SqliteStore {
    async fn ids(&self) -> Result<Vec<SessionId>, Failure> {
        self.call("read", |database| Ok(ids(&mut database.connection)?)).await
    }

    async fn export(&self, session: &SessionId) -> Result<Option<SessionRecord>, Failure> {
        let id = session.0.clone();
        self.call("read", move |database| Ok(database.connection.transaction(|db| export(db, &id))?)).await
    }

    async fn import(&self, record: SessionRecord) -> Result<(), Failure> {
        self.call("write to", move |database| database.connection.immediate_transaction(|db| import(db, &record))).await
    }
}

fn ids(db: &mut SqliteConnection) -> QueryResult<Vec<SessionId>> {
    let ids = sessions::table
        .left_join(recency::table.on(recency::session_id.eq(sessions::id)))
        .order((sessions::updated_at, recency::position, sessions::rowid))
        .select(sessions::id)
        .load::<Option<String>>(db)?;
    Ok(ids.into_iter().flatten().map(SessionId).collect())
}

/// Copies to `target` the sessions that it lacks or has less of. Returns false if one has gone on in both.
pub(super) fn merge(source: &mut SqliteConnection, target: &mut SqliteConnection) -> Result<bool, Error> {
    let mut is_complete = true;
    for SessionId(id) in ids(source)? {
        let Some(record) = source.transaction(|db| export(db, &id))? else { continue };
        target.immediate_transaction(|db| {
            let status = match export(db, &id)? {
                None => SyncStatus::Behind,
                Some(theirs) if theirs == record => return Ok(()),
                Some(theirs) => theirs.version().against(&record.version()),
            };
            is_complete &= status != SyncStatus::Diverged;
            if status == SyncStatus::Behind { import(db, &record) } else { Ok(()) }
        })?;
    }
    Ok(is_complete)
}

fn export(db: &mut SqliteConnection, id: &str) -> QueryResult<Option<SessionRecord>> {
    let Some(mut session) = read::session(db, id)? else { return Ok(None) };
    let messages: Vec<_> = read::records(db, id)?.into_iter().map(|(_, record)| record).collect();
    session.message_count = messages.len() as u64;
    Ok(Some(SessionRecord {
        session,
        messages,
        queued: read::queued(db, id)?,
        seen: read::seen(db, id)?,
        reads: read::reads(db, id)?,
        files: read::file_versions(db, id, None)?,
        undone: undo::all(db, id)?,
    }))
}

/// The session's row goes in last. Otherwise the triggers on its messages would date it now.
fn import(db: &mut SqliteConnection, record: &SessionRecord) -> Result<(), Error> {
    let id = &record.session.id.0;
    diesel::delete(sessions::table.filter(sessions::id.eq(id))).execute(db)?;
    db.batch_execute("PRAGMA defer_foreign_keys = ON")?;
    write::add_messages(db, id, &record.messages)?;
    record.undone.iter().try_for_each(|it| undo::add(db, id, it))?;
    for (prompt, parts, at) in &record.queued {
        let row = (queue::session_id.eq(id), queue::id.eq(prompt), queue::parts.eq(parts), queue::created_at.eq(at));
        diesel::insert_into(queue::table).values(row).execute(db)?;
    }
    for (path, digest) in &record.seen {
        let row = (seen::session_id.eq(id), seen::path.eq(path), seen::digest.eq(digest));
        diesel::insert_into(seen::table).values(row).execute(db)?;
    }
    for (path, at) in &record.reads {
        let row = (read_files::session_id.eq(id), read_files::path.eq(path), read_files::read_at.eq(at));
        diesel::insert_into(read_files::table).values(row).execute(db)?;
    }
    write::add_versions(db, id, &record.files)?;
    write::add_session(db, &record.session, record.messages.len())?;
    write::mark_latest(db, id)
}
