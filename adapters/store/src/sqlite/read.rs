//! Rows into sessions.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::sync::Arc;

use crush_domain::message::{Message, MessageId, Role};
use crush_domain::model::ModelRef;
use crush_domain::session::{Digest, Session, SessionId};
use crush_ports::store::{SeenFiles, StoredSession};
use diesel::connection::DefaultLoadingMode;
use diesel::deserialize::{self, FromSql, FromSqlRow};
use diesel::prelude::*;
use diesel::sql_types::{Nullable, Text};
use diesel::sqlite::{Sqlite, SqliteValue};

use super::schema::{messages, queue, recency, seen, sessions};
use crate::codec;

pub(super) fn list(db: &mut SqliteConnection) -> QueryResult<Vec<Session>> {
    let rows = sessions::table
        .left_join(recency::table.on(recency::session_id.eq(sessions::id)))
        .filter(sessions::parent_session_id.is_null().and(sessions::id.is_not_null()))
        .order((sessions::updated_at.desc(), recency::position.desc(), sessions::rowid.desc()))
        .select(SessionRow::as_select())
        .load(db)?;
    Ok(rows.into_iter().map(Session::from).collect())
}

pub(super) fn load(db: &mut SqliteConnection, SessionId(id): &SessionId) -> QueryResult<Option<StoredSession>> {
    let found = sessions::table.filter(sessions::id.eq(id)).select(SessionRow::as_select()).first(db).optional()?;
    let Some(row) = found else { return Ok(None) };
    let messages = conversation(db, id)?;
    let session = Session { message_count: messages.len() as u64, ..row.into() };
    Ok(Some(StoredSession { session, messages, queued: queued(db, id)?, seen: seen_files(db, id)? }))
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

pub(super) fn recent_prompts(db: &mut SqliteConnection, count: usize) -> QueryResult<Vec<Arc<Message>>> {
    let rows = messages::table
        .inner_join(sessions::table.on(sessions::id.eq(messages::session_id.nullable())))
        .filter(messages::role.eq("user").and(sessions::parent_session_id.is_null()))
        .order(messages::rowid.desc())
        .limit(count.try_into().unwrap_or(i64::MAX))
        .select(MessageRow::as_select())
        .load::<MessageRow>(db)?;
    Ok(rows.into_iter().map(|row| Arc::new(Message::from(row))).collect())
}

fn queued(db: &mut SqliteConnection, session: &str) -> QueryResult<Vec<Arc<Message>>> {
    let rows: Vec<(String, String, i64)> = queue::table
        .filter(queue::session_id.eq(session))
        .order(queue::position)
        .select((queue::id, queue::parts, queue::created_at))
        .load(db)?;
    let prompts = rows.into_iter().map(|(id, parts, created_at)| {
        let mut prompt = Message::new(MessageId(id), Role::User, Vec::new(), created_at);
        codec::decode_parts(&parts, &mut prompt);
        Arc::new(prompt)
    });
    Ok(prompts.collect())
}

fn seen_files(db: &mut SqliteConnection, session: &str) -> QueryResult<SeenFiles> {
    let rows: Vec<(Vec<u8>, i64)> =
        seen::table.filter(seen::session_id.eq(session)).select((seen::path, seen::digest)).load(db)?;
    Ok(rows.into_iter().map(|(path, bits)| (OsString::from_vec(path).into(), Digest(bits.cast_unsigned()))).collect())
}

/// A column as text, whatever it holds. `String` would refuse bytes that are not UTF-8.
#[derive(FromSqlRow)]
pub(super) struct AnyText(String);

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
            cost: row.cost.map_or(0.0, crate::billable),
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
}

impl From<MessageRow> for Message {
    fn from(row: MessageRow) -> Self {
        let mut message = Self {
            id: MessageId(row.id.non_empty().unwrap_or_else(|| format!("row-{}", row.rowid))),
            role: codec::decode_role(&row.role.0),
            parts: Vec::new(),
            model: row.model.non_empty().map(|model| ModelRef::new(row.provider.0, model)),
            finish: None,
            is_summary: row.is_summary_message.unwrap_or(false),
            created_at: row.created_at.unwrap_or(0),
        };
        codec::decode_parts(&row.parts.0, &mut message);
        message
    }
}
