//! Rows into sessions.

use std::sync::Arc;

use crush_domain::model::cost::billable;
use crush_domain::session::message::{Message, MessageId};
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_ports::store::{FileVersion, SessionTail, StoredSession};
use diesel::connection::DefaultLoadingMode;
use diesel::deserialize::{self, FromSql, FromSqlRow};
use diesel::prelude::*;
use diesel::sql_types::{Nullable, Text};
use diesel::sqlite::{Sqlite, SqliteValue};

use super::schema::{files, messages, queue, read_files, recency, seen, sessions};
use crate::codec;
use crate::record::{self, MessageRecord, QueuedRecord, Seen};

pub(super) fn list(db: &mut SqliteConnection, most: i64) -> QueryResult<Vec<Session>> {
    let rows = sessions::table
        .left_join(recency::table.on(recency::session_id.eq(sessions::id)))
        .filter(sessions::parent_session_id.is_null().and(sessions::id.is_not_null()))
        .order((sessions::updated_at.desc(), recency::position.desc(), sessions::rowid.desc()))
        .limit(most)
        .select(SessionRow::as_select())
        .load(db)?;
    Ok(rows.into_iter().map(Session::from).collect())
}

pub(super) fn load(db: &mut SqliteConnection, SessionId(id): &SessionId) -> QueryResult<Option<StoredSession>> {
    let Some(session) = session(db, id)? else { return Ok(None) };
    let messages = conversation(db, id)?;
    let session = Session { message_count: messages.len() as u64, ..session };
    let (queued, seen) = (record::prompts(queued(db, id)?), record::seen_files(seen(db, id)?));
    Ok(Some(StoredSession { session, messages, queued, seen }))
}

pub(super) fn session_tail(db: &mut SqliteConnection, id: &str, count: usize) -> QueryResult<Option<SessionTail>> {
    let rows = messages::table.filter(messages::session_id.eq(id)).order(messages::rowid.desc());
    let rows = rows.limit(count.try_into().unwrap_or(i64::MAX)).select(MessageRow::as_select()).load(db)?;
    let mut messages: Vec<_> = rows.into_iter().rev().map(|row| Arc::new(Message::from(row))).collect();
    messages.sort_by_key(|message| message.created_at);
    Ok(session(db, id)?.map(|session| (session, messages)))
}

pub(super) fn session(db: &mut SqliteConnection, id: &str) -> QueryResult<Option<Session>> {
    let found = sessions::table.filter(sessions::id.eq(id)).select(SessionRow::as_select()).first(db).optional()?;
    Ok(found.map(Session::from))
}

pub(super) fn last_message(db: &mut SqliteConnection, session: &str) -> QueryResult<Option<MessageId>> {
    let rows = messages::table.filter(messages::session_id.eq(session)).order(messages::rowid.desc());
    Ok(rows.select(messages::id).first::<AnyText>(db).optional()?.map(|id| MessageId(id.0)))
}

fn conversation(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<Arc<Message>>> {
    // The index gives rowid order for nothing, whereas SQLite would copy every row to sort by time.
    let mut messages = messages::table
        .filter(messages::session_id.eq(session))
        .order(messages::rowid)
        .select(MessageRow::as_select())
        .load_iter::<MessageRow, DefaultLoadingMode>(db)?
        .map(|row| Ok(Arc::new(Message::from(row?))))
        .collect::<QueryResult<Vec<_>>>()?;
    messages.sort_by_key(|message| message.created_at);
    Ok(messages)
}

/// In the same order, each with its rowid.
pub(super) fn records(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<(i64, MessageRecord)>> {
    let rows = messages::table.filter(messages::session_id.eq(session)).order(messages::rowid);
    let rows = rows.select(MessageRow::as_select()).load(db)?;
    let mut records: Vec<_> = rows.into_iter().map(|row| (row.rowid, MessageRecord::from(row))).collect();
    records.sort_by_key(|(_, record)| record.created_at);
    Ok(records)
}

pub(super) fn recent_prompts(db: &mut SqliteConnection, count: usize) -> QueryResult<Vec<(SessionId, Arc<Message>)>> {
    let rows = messages::table
        .inner_join(sessions::table.on(sessions::id.eq(messages::session_id.nullable())))
        .filter(messages::role.eq("user").and(sessions::parent_session_id.is_null()))
        .order(messages::rowid.desc())
        .limit(count.try_into().unwrap_or(i64::MAX))
        .select((sessions::id, MessageRow::as_select()))
        .load::<(AnyText, MessageRow)>(db)?;
    Ok(rows.into_iter().map(|(session, row)| (SessionId(session.0), Arc::new(row.into()))).collect())
}

pub(super) fn queued(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<QueuedRecord>> {
    let rows = queue::table.filter(queue::session_id.eq(session)).order(queue::position);
    rows.select((queue::id, queue::parts, queue::created_at)).load(db)
}

pub(super) fn seen(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<Seen>> {
    seen::table.filter(seen::session_id.eq(session)).order(seen::path).select((seen::path, seen::digest)).load(db)
}

pub(super) fn reads(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<(String, Timestamp)>> {
    let rows = read_files::table.filter(read_files::session_id.eq(session)).order(read_files::path);
    let rows: Vec<(AnyText, Option<i64>)> = rows.select((read_files::path, read_files::read_at)).load(db)?;
    Ok(rows.into_iter().map(|(path, at)| (path.0, at.unwrap_or(0))).collect())
}

pub(super) fn file_versions(
    db: &mut SqliteConnection,
    session: &str,
    path: Option<&str>,
) -> QueryResult<Vec<FileVersion>> {
    let mut rows = files::table.filter(files::session_id.eq(session)).order(files::rowid).into_boxed();
    if let Some(path) = path {
        rows = rows.filter(files::path.eq(path));
    }
    let columns = (files::id, files::path, files::content, files::version, files::created_at, files::updated_at);
    let version = |(id, path, content, version, created_at, updated_at): (AnyText, AnyText, AnyText, _, _, _)| {
        let [version, created_at, updated_at] = [version, created_at, updated_at].map(Option::unwrap_or_default);
        FileVersion { id: id.0, path: path.0, content: content.0, version, created_at, updated_at }
    };
    Ok(rows.select(columns).load(db)?.into_iter().map(version).collect())
}

/// A column as text, whatever it holds. `String` would refuse bytes that are not UTF-8.
#[derive(FromSqlRow)]
pub(super) struct AnyText(pub String);

impl FromSql<Nullable<Text>, Sqlite> for AnyText {
    fn from_sql(mut value: SqliteValue<'_, '_, '_>) -> deserialize::Result<Self> {
        Ok(Self(value.read_text().to_owned()))
    }

    fn from_nullable_sql(value: Option<SqliteValue<'_, '_, '_>>) -> deserialize::Result<Self> {
        value.map_or(Ok(Self(String::new())), Self::from_sql)
    }
}

impl AnyText {
    fn non_empty(self) -> Option<String> {
        Some(self.0).filter(|text| !text.is_empty())
    }
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = sessions)]
pub(super) struct SessionRow {
    id: AnyText,
    parent_session_id: AnyText,
    title: AnyText,
    message_count: Option<i64>,
    prompt_tokens: Option<i64>,
    completion_tokens: Option<i64>,
    cost: Option<f64>,
    updated_at: Option<i64>,
    created_at: Option<i64>,
    summary_message_id: AnyText,
    todos: AnyText,
}

impl From<SessionRow> for Session {
    fn from(row: SessionRow) -> Self {
        let count = |stored: Option<i64>| stored.unwrap_or(0).try_into().unwrap_or(0);
        Self {
            id: SessionId(row.id.0),
            parent: row.parent_session_id.non_empty().map(SessionId),
            title: row.title.0,
            message_count: count(row.message_count),
            prompt_tokens: count(row.prompt_tokens),
            completion_tokens: count(row.completion_tokens),
            cost: row.cost.map_or(0.0, billable),
            summary: row.summary_message_id.non_empty().map(MessageId),
            todos: codec::decode_todos(&row.todos.0),
            created_at: row.created_at.unwrap_or(0),
            updated_at: row.updated_at.unwrap_or(0),
        }
    }
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = messages)]
pub(super) struct MessageRow {
    id: AnyText,
    rowid: i64,
    role: AnyText,
    parts: AnyText,
    model: AnyText,
    provider: AnyText,
    created_at: Option<i64>,
    is_summary_message: Option<bool>,
    updated_at: Option<i64>,
    finished_at: Option<i64>,
}

impl From<MessageRow> for MessageRecord {
    fn from(row: MessageRow) -> Self {
        Self {
            id: row.id.non_empty().unwrap_or_else(|| format!("row-{}", row.rowid)),
            role: row.role.0,
            parts: row.parts.0,
            model: Some(row.model.0),
            provider: row.provider.non_empty(),
            is_summary: row.is_summary_message.unwrap_or(false),
            created_at: row.created_at.unwrap_or(0),
            updated_at: row.updated_at.unwrap_or(0),
            finished_at: row.finished_at,
        }
    }
}

impl From<MessageRow> for Message {
    fn from(row: MessageRow) -> Self {
        MessageRecord::from(row).into()
    }
}
