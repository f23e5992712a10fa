//! The queries that read sessions.
//!
//! A conversation is ordered by time, and then by rowid. The index gives rowid order at no cost, whereas SQLite would
//! copy every row to sort by time. So the queries order by rowid, and a stable sort by time follows here.

use std::sync::Arc;

use crush_domain::session::message::{Message, MessageId};
use crush_domain::session::{Session, SessionId};
use crush_ports::store::{FileVersion, SessionTail, StoredSession};
use diesel::connection::DefaultLoadingMode;
use diesel::prelude::*;

use super::rows::{AnyText, FileRow, MessageRow, SessionRow};
use super::schema::{files, messages, queue, read_files, recency, requests, seen, sessions};
use crate::record::{self, MessageRecord, QueuedRecord, ReadRecord, SeenRecord};
use crate::values::to_column;

/// Lists at most `limit` top-level sessions, the most recently changed first.
pub(super) fn list(db: &mut SqliteConnection, limit: i64) -> QueryResult<Vec<Session>> {
    let rows = sessions::table
        .left_join(recency::table.on(recency::session_id.eq(sessions::id)))
        .filter(sessions::parent_session_id.is_null().and(sessions::id.is_not_null()))
        .order((sessions::updated_at.desc(), recency::position.desc(), sessions::rowid.desc()))
        .limit(limit)
        .select(SessionRow::as_select())
        .load(db)?;
    Ok(rows.into_iter().map(Session::from).collect())
}

pub(super) fn load(db: &mut SqliteConnection, id: &str) -> QueryResult<Option<StoredSession>> {
    let Some(mut session) = session(db, id)? else { return Ok(None) };
    let messages = conversation(db, id)?;
    session.message_count = messages.len() as u64;
    let queued = record::decode_messages(queued(db, id)?);
    let seen = record::decode_seen_files(seen(db, id)?);
    Ok(Some(StoredSession { session, messages, queued, seen }))
}

pub(super) fn session_tail(db: &mut SqliteConnection, id: &str, count: usize) -> QueryResult<Option<SessionTail>> {
    let newest_first = messages::table
        .filter(messages::session_id.eq(id))
        .order(messages::rowid.desc())
        .limit(to_column(count))
        .select(MessageRow::as_select())
        .load(db)?;
    let mut messages = record::decode_messages(newest_first.into_iter().rev());
    messages.sort_by_key(|message| message.created_at);
    Ok(session(db, id)?.map(|session| (session, messages)))
}

pub(super) fn session(db: &mut SqliteConnection, id: &str) -> QueryResult<Option<Session>> {
    let row = sessions::table.filter(sessions::id.eq(id)).select(SessionRow::as_select()).first(db).optional()?;
    Ok(row.map(Session::from))
}

pub(super) fn last_message(db: &mut SqliteConnection, session: &str) -> QueryResult<Option<MessageId>> {
    let id = messages::table
        .filter(messages::session_id.eq(session))
        .order(messages::rowid.desc())
        .select(messages::id)
        .first::<AnyText>(db)
        .optional()?;
    Ok(id.map(|id| MessageId(id.0)))
}

/// Decodes each row as it arrives, so that the JSON of a long session is never all in memory.
fn conversation(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<Arc<Message>>> {
    let rows = messages::table
        .filter(messages::session_id.eq(session))
        .order(messages::rowid)
        .select(MessageRow::as_select())
        .load_iter::<MessageRow, DefaultLoadingMode>(db)?;
    let mut messages = Vec::new();
    for row in rows {
        messages.push(Arc::new(Message::from(row?)));
    }
    messages.sort_by_key(|message| message.created_at);
    Ok(messages)
}

/// Reads a conversation without decoding it. Each record comes with its rowid.
pub(super) fn message_records(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<(i64, MessageRecord)>> {
    let rows = messages::table
        .filter(messages::session_id.eq(session))
        .order(messages::rowid)
        .select(MessageRow::as_select())
        .load(db)?;
    let mut records: Vec<_> = rows.into_iter().map(|row| (row.rowid, MessageRecord::from(row))).collect();
    records.sort_by_key(|(_, record)| record.created_at);
    Ok(records)
}

pub(super) fn recent_prompts(db: &mut SqliteConnection, count: usize) -> QueryResult<Vec<(SessionId, Arc<Message>)>> {
    let rows = messages::table
        .inner_join(sessions::table.on(sessions::id.eq(messages::session_id.nullable())))
        .filter(messages::role.eq("user").and(sessions::parent_session_id.is_null()))
        .order(messages::rowid.desc())
        .limit(to_column(count))
        .select((sessions::id, MessageRow::as_select()))
        .load::<(AnyText, MessageRow)>(db)?;
    Ok(rows.into_iter().map(|(session, row)| (SessionId(session.0), Arc::new(row.into()))).collect())
}

pub(super) fn queued(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<QueuedRecord>> {
    queue::table
        .filter(queue::session_id.eq(session))
        .order(queue::position)
        .select((queue::id, queue::parts, queue::created_at))
        .load(db)
}

/// Reads the JSON of the session's requests, oldest first.
pub(super) fn requests(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<String>> {
    requests::table.filter(requests::session_id.eq(session)).order(requests::position).select(requests::record).load(db)
}

pub(super) fn seen(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<SeenRecord>> {
    seen::table.filter(seen::session_id.eq(session)).order(seen::path).select((seen::path, seen::digest)).load(db)
}

pub(super) fn reads(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<ReadRecord>> {
    let rows: Vec<(AnyText, Option<i64>)> = read_files::table
        .filter(read_files::session_id.eq(session))
        .order(read_files::path)
        .select((read_files::path, read_files::read_at))
        .load(db)?;
    Ok(rows.into_iter().map(|(path, read_at)| ReadRecord { path: path.0, read_at: read_at.unwrap_or(0) }).collect())
}

/// Reads the session's history of one file, or of all files if `path` is `None`.
pub(super) fn file_versions(
    db: &mut SqliteConnection,
    session: &str,
    path: Option<&str>,
) -> QueryResult<Vec<FileVersion>> {
    let mut query = files::table.filter(files::session_id.eq(session)).order(files::rowid).into_boxed();
    if let Some(path) = path {
        query = query.filter(files::path.eq(path));
    }
    let rows = query.select(FileRow::as_select()).load(db)?;
    Ok(rows.into_iter().map(FileVersion::from).collect())
}
