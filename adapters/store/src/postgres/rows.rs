//! The rows of the tables, and how they become our types and back.

use std::borrow::Cow;

use crush_domain::model::cost::billable;
use crush_domain::session::message::MessageId;
use crush_domain::session::{Session, SessionId};
use crush_ports::store::FileVersion;
use diesel::prelude::{AsChangeset, Insertable, Queryable, Selectable};

use super::schema::{files, sessions};
use crate::codec;
use crate::values::{from_column, to_column};

/// Replaces NUL, which PostgreSQL's text cannot hold, with its symbol.
///
/// Messages and files lose nothing by this, since JSON escapes NUL and the content of a file is stored as bytes.
pub(super) fn without_nul(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "␀").into() } else { text.into() }
}

/// The columns of `crush_sessions` that hold a [`Session`].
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
            id: without_nul(&session.id.0).into(),
            parent_id: session.parent.as_ref().map(|parent| without_nul(&parent.0).into()),
            title: without_nul(&session.title).into(),
            message_count: to_column(session.message_count),
            prompt_tokens: to_column(session.prompt_tokens),
            completion_tokens: to_column(session.completion_tokens),
            cost: billable(session.cost),
            summary_message_id: session.summary.as_ref().map(|summary| without_nul(&summary.0).into()),
            todos: codec::encode_todos(&session.todos),
            created_at: session.created_at,
            updated_at: session.updated_at,
        }
    }
}

impl From<SessionRow> for Session {
    fn from(row: SessionRow) -> Self {
        Self {
            parent: row.parent_id.map(SessionId),
            message_count: from_column(row.message_count),
            prompt_tokens: from_column(row.prompt_tokens),
            completion_tokens: from_column(row.completion_tokens),
            cost: row.cost,
            summary: row.summary_message_id.map(MessageId),
            todos: codec::decode_todos(&row.todos.unwrap_or_default()),
            updated_at: row.updated_at,
            ..Self::new(SessionId(row.id), row.title, row.created_at)
        }
    }
}

/// A row of `crush_files`, which is one version of an edited file.
#[derive(Queryable, Selectable)]
#[diesel(table_name = files)]
pub(super) struct FileRow {
    id: String,
    path: String,
    content: Vec<u8>,
    version: i64,
    created_at: i64,
    updated_at: i64,
}

impl From<FileRow> for FileVersion {
    fn from(row: FileRow) -> Self {
        Self {
            id: row.id,
            path: row.path,
            content: String::from_utf8_lossy(&row.content).into_owned(),
            version: row.version,
            created_at: row.created_at,
            updated_at: row.updated_at,
        }
    }
}
