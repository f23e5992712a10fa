//! The queries that read sessions.
//!
//! A session's id is unique only within its project. Its other rows refer to it by its *key*, which is a number that
//! is unique in the database.

use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::session::message::Message;
use crush_domain::session::request::RequestRecord;
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_ports::store::{FileVersion, SessionTail, StoredSession};
use diesel::prelude::{ExpressionMethods, OptionalExtension, QueryDsl, QueryResult, SelectableHelper};
use diesel_async::RunQueryDsl;

use super::database::{Database, Error};
use super::rows::{FileRow, SessionRow, without_nul};
use super::schema::{files, messages, queue, reads, requests, seen, sessions};
use crate::read_paths;
use crate::record::{self, MessageRecord, QueuedRecord, ReadRecord, SeenRecord};
use crate::values::to_column;

/// Expands to the columns of a [`MessageRecord`], in the order of its fields.
macro_rules! message_columns {
    () => {{
        use messages::*;
        (id, role, parts, model, provider, is_summary, created_at, updated_at, finished_at)
    }};
}

/// Finds a session of this project, and returns it with its key.
pub(super) async fn session(db: &mut Database, id: &SessionId) -> QueryResult<Option<(i64, Session)>> {
    let query = sessions::table
        .filter(sessions::project.eq(db.project))
        .filter(sessions::id.eq(without_nul(&id.0)))
        .select((sessions::key, SessionRow::as_select()));
    let found: Option<(i64, SessionRow)> = query.first(&mut db.connection).await.optional()?;
    Ok(found.map(|(key, row)| (key, row.into())))
}

/// Lists the project's top-level sessions, the most recently changed first.
pub(super) async fn list(db: &mut Database) -> Result<Vec<Session>, Error> {
    let query = sessions::table
        .filter(sessions::project.eq(db.project))
        .filter(sessions::parent_id.is_null())
        .order((sessions::updated_at.desc(), sessions::recency.desc()))
        .select(SessionRow::as_select());
    let rows = query.load(&mut db.connection).await?;
    Ok(rows.into_iter().map(Session::from).collect())
}

pub(super) async fn load(db: &mut Database, id: &SessionId) -> Result<Option<StoredSession>, Error> {
    let Some((key, session)) = session(db, id).await? else { return Ok(None) };
    Ok(Some(StoredSession {
        session,
        messages: record::decode_messages(conversation(db, key).await?),
        queued: record::decode_messages(queued(db, key).await?),
        seen: record::decode_seen_files(seen(db, key).await?),
    }))
}

pub(super) async fn session_tail(
    db: &mut Database,
    id: &SessionId,
    count: usize,
) -> Result<Option<SessionTail>, Error> {
    let Some((key, session)) = session(db, id).await? else { return Ok(None) };
    let query = messages::table
        .filter(messages::session.eq(key))
        .order(messages::position.desc())
        .limit(to_column(count))
        .select(message_columns!());
    let newest_first: Vec<MessageRecord> = query.load(&mut db.connection).await?;
    Ok(Some((session, record::decode_messages(newest_first.into_iter().rev()))))
}

pub(super) async fn recent_prompts(db: &mut Database, count: usize) -> Result<Vec<(SessionId, Arc<Message>)>, Error> {
    let query = messages::table
        .inner_join(sessions::table)
        .filter(sessions::project.eq(db.project))
        .filter(sessions::parent_id.is_null())
        .filter(messages::role.eq("user"))
        .order(messages::position.desc())
        .limit(to_column(count))
        .select((sessions::id, message_columns!()));
    let rows: Vec<(String, MessageRecord)> = query.load(&mut db.connection).await?;
    Ok(rows.into_iter().map(|(session, record)| (SessionId(session), Arc::new(record.into()))).collect())
}

pub(super) async fn conversation(db: &mut Database, key: i64) -> QueryResult<Vec<MessageRecord>> {
    conversation_from(db, key, 0).await
}

/// Reads a conversation from the message at position `first` on.
pub(super) async fn conversation_from(db: &mut Database, key: i64, first: usize) -> QueryResult<Vec<MessageRecord>> {
    let rows = messages::table.filter(messages::session.eq(key)).order(messages::position).offset(to_column(first));
    rows.select(message_columns!()).load(&mut db.connection).await
}

pub(super) async fn queued(db: &mut Database, key: i64) -> QueryResult<Vec<QueuedRecord>> {
    let rows = queue::table.filter(queue::session.eq(key)).order(queue::position);
    rows.select((queue::id, queue::parts, queue::created_at)).load(&mut db.connection).await
}

/// Reads the JSON of the session's requests, oldest first.
pub(super) async fn requests(db: &mut Database, key: i64) -> QueryResult<Vec<String>> {
    let rows = requests::table.filter(requests::session.eq(key)).order(requests::position);
    rows.select(requests::record).load(&mut db.connection).await
}

pub(super) async fn decoded_requests(db: &mut Database, id: &SessionId) -> Result<Vec<RequestRecord>, Error> {
    let Some((key, _)) = session(db, id).await? else { return Ok(Vec::new()) };
    Ok(crate::requests::decode_all(&requests(db, key).await?))
}

pub(super) async fn seen(db: &mut Database, key: i64) -> QueryResult<Vec<SeenRecord>> {
    let rows = seen::table.filter(seen::session.eq(key)).order(seen::path);
    rows.select((seen::path, seen::digest)).load(&mut db.connection).await
}

pub(super) async fn reads(db: &mut Database, key: i64) -> QueryResult<Vec<ReadRecord>> {
    let rows = reads::table.filter(reads::session.eq(key)).order(reads::path);
    rows.select((reads::path, reads::read_at)).load(&mut db.connection).await
}

/// Lists the files that the session has read, by their paths in this workspace.
pub(super) async fn absolute_reads(db: &mut Database, id: &SessionId) -> Result<Vec<(PathBuf, Timestamp)>, Error> {
    let Some((key, _)) = session(db, id).await? else { return Ok(Vec::new()) };
    let records = reads(db, key).await?;
    Ok(read_paths::resolve_all(&records, &db.workspace))
}

/// Reads the session's history of one file, or of all files if `path` is `None`.
pub(super) async fn file_versions(
    db: &mut Database,
    id: &SessionId,
    path: Option<&str>,
) -> Result<Vec<FileVersion>, Error> {
    let Some((key, _)) = session(db, id).await? else { return Ok(Vec::new()) };
    let mut query = files::table.filter(files::session.eq(key)).order(files::position).into_boxed();
    if let Some(path) = path {
        query = query.filter(files::path.eq(without_nul(path)));
    }
    let rows = query.select(FileRow::as_select()).load(&mut db.connection).await?;
    Ok(rows.into_iter().map(FileVersion::from).collect())
}
