//! Rows into sessions.

use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::session::message::{Message, MessageId};
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_ports::store::{FileVersion, SessionTail, StoredSession};
use diesel::prelude::{
    AsChangeset, ExpressionMethods, Insertable, OptionalExtension, QueryDsl, QueryResult, Queryable, Selectable,
    SelectableHelper,
};
use diesel_async::RunQueryDsl;

use super::schema::{files, messages, queue, reads, seen, sessions};
use super::text;
use super::worker::{Database, Error};
use crate::record::{self, MessageRecord, QueuedRecord, Seen};
use crate::{codec, count};

#[derive(Queryable, Selectable, Insertable, AsChangeset)]
#[diesel(table_name = sessions, treat_none_as_null = true, treat_none_as_default_value = false)]
pub(super) struct SessionRow {
    id: String,
    parent_id: Option<String>,
    title: String,
    message_count: i64,
    prompt_tokens: i64,
    completion_tokens: i64,
    cost: f64,
    summary_message_id: Option<String>,
    todos: Option<String>,
    created_at: i64,
    updated_at: i64,
}

impl From<&Session> for SessionRow {
    fn from(session: &Session) -> Self {
        Self {
            id: text(&session.id.0).into(),
            parent_id: session.parent.as_ref().map(|parent| text(&parent.0).into()),
            title: text(&session.title).into(),
            message_count: count(session.message_count),
            prompt_tokens: count(session.prompt_tokens),
            completion_tokens: count(session.completion_tokens),
            cost: crush_domain::model::cost::billable(session.cost),
            summary_message_id: session.summary.as_ref().map(|summary| text(&summary.0).into()),
            todos: codec::encode_todos(&session.todos),
            created_at: session.created_at,
            updated_at: session.updated_at,
        }
    }
}

impl From<SessionRow> for Session {
    fn from(row: SessionRow) -> Self {
        let count = |stored: i64| stored.try_into().unwrap_or(0);
        Self {
            parent: row.parent_id.map(SessionId),
            message_count: count(row.message_count),
            prompt_tokens: count(row.prompt_tokens),
            completion_tokens: count(row.completion_tokens),
            cost: row.cost,
            summary: row.summary_message_id.map(MessageId),
            todos: codec::decode_todos(&row.todos.unwrap_or_default()),
            updated_at: row.updated_at,
            ..Self::new(SessionId(row.id), row.title, row.created_at)
        }
    }
}

macro_rules! message_columns {
    () => {{
        use messages::*;
        (id, role, parts, model, provider, is_summary, created_at, updated_at, finished_at)
    }};
}

/// A session, with the key by which its rows know it.
pub(super) async fn session(db: &mut Database, id: &SessionId) -> QueryResult<Option<(i64, Session)>> {
    let found = sessions::table.filter(sessions::project.eq(db.project)).filter(sessions::id.eq(text(&id.0)));
    let row = found.select((sessions::key, SessionRow::as_select())).first(&mut db.connection).await.optional()?;
    Ok(row.map(|(key, row): (i64, SessionRow)| (key, row.into())))
}

pub(super) async fn list(db: &mut Database) -> Result<Vec<Session>, Error> {
    let rows = sessions::table
        .filter(sessions::project.eq(db.project))
        .filter(sessions::parent_id.is_null())
        .order((sessions::updated_at.desc(), sessions::recency.desc()))
        .select(SessionRow::as_select());
    Ok(rows.load(&mut db.connection).await?.into_iter().map(Session::from).collect())
}

pub(super) async fn load(db: &mut Database, id: &SessionId) -> Result<Option<StoredSession>, Error> {
    let Some((key, session)) = session(db, id).await? else { return Ok(None) };
    Ok(Some(StoredSession {
        session,
        messages: conversation(db, key).await?.into_iter().map(|record| Arc::new(record.into())).collect(),
        queued: record::prompts(queued(db, key).await?),
        seen: record::seen_files(seen(db, key).await?),
    }))
}

pub(super) async fn session_tail(
    db: &mut Database,
    id: &SessionId,
    wanted: usize,
) -> Result<Option<SessionTail>, Error> {
    let Some((key, session)) = session(db, id).await? else { return Ok(None) };
    let rows = messages::table.filter(messages::session.eq(key)).order(messages::position.desc());
    let rows: Vec<MessageRecord> =
        rows.limit(count(wanted as u64)).select(message_columns!()).load(&mut db.connection).await?;
    Ok(Some((session, rows.into_iter().rev().map(|record| Arc::new(record.into())).collect())))
}

pub(super) async fn recent_prompts(db: &mut Database, wanted: usize) -> Result<Vec<(SessionId, Arc<Message>)>, Error> {
    let rows = messages::table
        .inner_join(sessions::table)
        .filter(sessions::project.eq(db.project))
        .filter(sessions::parent_id.is_null())
        .filter(messages::role.eq("user"))
        .order(messages::position.desc())
        .limit(count(wanted as u64))
        .select((sessions::id, message_columns!()));
    let rows: Vec<(String, MessageRecord)> = rows.load(&mut db.connection).await?;
    Ok(rows.into_iter().map(|(session, record)| (SessionId(session), Arc::new(record.into()))).collect())
}

pub(super) async fn conversation(db: &mut Database, key: i64) -> QueryResult<Vec<MessageRecord>> {
    conversation_from(db, key, 0).await
}

pub(super) async fn conversation_from(db: &mut Database, key: i64, first: usize) -> QueryResult<Vec<MessageRecord>> {
    let rows = messages::table.filter(messages::session.eq(key)).order(messages::position).offset(count(first as u64));
    rows.select(message_columns!()).load(&mut db.connection).await
}

pub(super) async fn queued(db: &mut Database, key: i64) -> QueryResult<Vec<QueuedRecord>> {
    let rows = queue::table.filter(queue::session.eq(key)).order(queue::position);
    rows.select((queue::id, queue::parts, queue::created_at)).load(&mut db.connection).await
}

pub(super) async fn seen(db: &mut Database, key: i64) -> QueryResult<Vec<Seen>> {
    let rows = seen::table.filter(seen::session.eq(key)).order(seen::path);
    rows.select((seen::path, seen::digest)).load(&mut db.connection).await
}

pub(super) async fn relative_reads(db: &mut Database, key: i64) -> QueryResult<Vec<(String, Timestamp)>> {
    let rows = reads::table.filter(reads::session.eq(key)).order(reads::path);
    rows.select((reads::path, reads::read_at)).load(&mut db.connection).await
}

pub(super) async fn reads(db: &mut Database, id: &SessionId) -> Result<Vec<(PathBuf, Timestamp)>, Error> {
    let Some((key, _)) = session(db, id).await? else { return Ok(Vec::new()) };
    Ok(record::absolute(relative_reads(db, key).await?, &db.workspace))
}

pub(super) async fn file_versions(
    db: &mut Database,
    id: &SessionId,
    path: Option<&str>,
) -> Result<Vec<FileVersion>, Error> {
    let Some((key, _)) = session(db, id).await? else { return Ok(Vec::new()) };
    let mut rows = files::table.filter(files::session.eq(key)).order(files::position).into_boxed();
    if let Some(path) = path {
        rows = rows.filter(files::path.eq(text(path)));
    }
    let columns = (files::id, files::path, files::content, files::version, files::created_at, files::updated_at);
    let version = |(id, path, content, version, created_at, updated_at): (_, _, Vec<u8>, _, _, _)| FileVersion {
        id,
        path,
        content: String::from_utf8_lossy(&content).into_owned(),
        version,
        created_at,
        updated_at,
    };
    Ok(rows.select(columns).load(&mut db.connection).await?.into_iter().map(version).collect())
}
