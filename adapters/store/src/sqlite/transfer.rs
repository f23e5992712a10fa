//! Exports and imports whole sessions, and merges one database into another.

use crush_domain::session::SessionId;
use crush_domain::session::transfer::SyncStatus;
use diesel::connection::SimpleConnection;
use diesel::prelude::*;

use super::error::Error;
use super::schema::{queue, read_files, recency, seen, sessions};
use super::{insert, read, undo, write};
use crate::record::SessionRecord;

/// Lists every session, the least recently changed first.
pub(super) fn ids(db: &mut SqliteConnection) -> QueryResult<Vec<SessionId>> {
    let ids = sessions::table
        .left_join(recency::table.on(recency::session_id.eq(sessions::id)))
        .order((sessions::updated_at, recency::position, sessions::rowid))
        .select(sessions::id)
        .load::<Option<String>>(db)?;
    Ok(ids.into_iter().flatten().map(SessionId).collect())
}

/// Reads everything about a session. The caller holds the transaction.
pub(super) fn export(db: &mut SqliteConnection, id: &str) -> QueryResult<Option<SessionRecord>> {
    let Some(mut session) = read::session(db, id)? else { return Ok(None) };
    let messages: Vec<_> = read::message_records(db, id)?.into_iter().map(|(_, record)| record).collect();
    session.message_count = messages.len() as u64;
    Ok(Some(SessionRecord {
        session,
        messages,
        queued: read::queued(db, id)?,
        seen: read::seen(db, id)?,
        reads: read::reads(db, id)?,
        files: read::file_versions(db, id, None)?,
        undone: undo::records(db, id)?,
        requests: read::requests(db, id)?,
    }))
}

/// Writes a session in place of any that has its id. The caller holds the transaction.
pub(super) fn import(db: &mut SqliteConnection, record: &SessionRecord) -> Result<(), Error> {
    let id = &record.session.id.0;
    diesel::delete(sessions::table.filter(sessions::id.eq(id))).execute(db)?;
    // The session's own row goes in last, because the triggers on its messages would otherwise date it now.
    db.batch_execute("PRAGMA defer_foreign_keys = ON")?;
    insert::messages(db, id, &record.messages)?;
    for undone in &record.undone {
        undo::add(db, id, undone)?;
    }
    for request in &record.requests {
        insert::request(db, id, request)?;
    }
    for prompt in &record.queued {
        let row = (
            queue::session_id.eq(id),
            queue::id.eq(&prompt.id),
            queue::parts.eq(&prompt.parts),
            queue::created_at.eq(prompt.created_at),
        );
        diesel::insert_into(queue::table).values(row).execute(db)?;
    }
    for file in &record.seen {
        let row = (seen::session_id.eq(id), seen::path.eq(&file.path), seen::digest.eq(file.digest));
        diesel::insert_into(seen::table).values(row).execute(db)?;
    }
    for read in &record.reads {
        let row =
            (read_files::session_id.eq(id), read_files::path.eq(&read.path), read_files::read_at.eq(read.read_at));
        diesel::insert_into(read_files::table).values(row).execute(db)?;
    }
    insert::file_versions(db, id, &record.files)?;
    insert::session(db, &record.session, record.messages.len())?;
    write::mark_latest(db, id)
}

/// Whether a merge left anything behind in its source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MergeOutcome {
    /// The target has everything that the source has.
    Complete,
    /// A session was continued in both databases, so the target's copy was left as it is.
    Diverged,
}

/// Copies to `target` the sessions that it lacks or has less of.
pub(super) fn merge(source: &mut SqliteConnection, target: &mut SqliteConnection) -> Result<MergeOutcome, Error> {
    let mut outcome = MergeOutcome::Complete;
    for SessionId(id) in ids(source)? {
        let Some(record) = source.transaction(|db| export(db, &id))? else { continue };
        let merged = target.immediate_transaction(|db| merge_session(db, &id, &record))?;
        if merged == MergeOutcome::Diverged {
            outcome = MergeOutcome::Diverged;
        }
    }
    Ok(outcome)
}

fn merge_session(target: &mut SqliteConnection, id: &str, record: &SessionRecord) -> Result<MergeOutcome, Error> {
    let status = match export(target, id)? {
        None => SyncStatus::Behind,
        Some(existing) if existing == *record => return Ok(MergeOutcome::Complete),
        Some(existing) => existing.version().against(&record.version()),
    };
    match status {
        SyncStatus::Behind => {
            import(target, record)?;
            Ok(MergeOutcome::Complete)
        }
        SyncStatus::Ahead => Ok(MergeOutcome::Complete),
        SyncStatus::Diverged => Ok(MergeOutcome::Diverged),
    }
}
