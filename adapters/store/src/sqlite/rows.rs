//! The rows of the tables that we share with other programs, and how they become our types. Any column may be null or
//! hold a value of the wrong type, which is read as empty or as zero.

use crush_domain::model::cost::billable;
use crush_domain::session::message::{Message, MessageId};
use crush_domain::session::{Session, SessionId};
use crush_ports::store::FileVersion;
use diesel::deserialize::{self, FromSql, FromSqlRow};
use diesel::prelude::*;
use diesel::sql_types::{Nullable, Text};
use diesel::sqlite::{Sqlite, SqliteValue};

use super::schema::{files, messages, sessions};
use crate::codec;
use crate::record::MessageRecord;
use crate::values::from_column;

/// A column that is read as text, whatever it holds. A `String` would refuse bytes that are not UTF-8.
#[derive(FromSqlRow)]
pub(super) struct AnyText(pub String);

impl FromSql<Nullable<Text>, Sqlite> for AnyText {
    fn from_sql(mut value: SqliteValue<'_, '_, '_>) -> deserialize::Result<Self> {
        Ok(Self(value.read_text().to_owned()))
    }

    fn from_nullable_sql(value: Option<SqliteValue<'_, '_, '_>>) -> deserialize::Result<Self> {
        match value {
            Some(value) => Self::from_sql(value),
            None => Ok(Self(String::new())),
        }
    }
}

impl AnyText {
    fn non_empty(self) -> Option<String> {
        if self.0.is_empty() { None } else { Some(self.0) }
    }
}

/// A row of `sessions`. The module `scan` selects its columns by hand, so it depends on the order of the fields.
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
        Self {
            id: SessionId(row.id.0),
            parent: row.parent_session_id.non_empty().map(SessionId),
            title: row.title.0,
            message_count: row.message_count.map_or(0, from_column),
            prompt_tokens: row.prompt_tokens.map_or(0, from_column),
            completion_tokens: row.completion_tokens.map_or(0, from_column),
            cost: row.cost.map_or(0.0, billable),
            summary: row.summary_message_id.non_empty().map(MessageId),
            todos: codec::decode_todos(&row.todos.0),
            created_at: row.created_at.unwrap_or(0),
            updated_at: row.updated_at.unwrap_or(0),
        }
    }
}

/// A row of `messages`. The modules `scan` and `recall_source` depend on the order of the fields.
#[derive(Queryable, Selectable)]
#[diesel(table_name = messages)]
pub(super) struct MessageRow {
    id: AnyText,
    pub rowid: i64,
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

/// A row of `files`, which is one version of an edited file.
#[derive(Queryable, Selectable)]
#[diesel(table_name = files)]
pub(super) struct FileRow {
    id: AnyText,
    path: AnyText,
    content: AnyText,
    version: Option<i64>,
    created_at: Option<i64>,
    updated_at: Option<i64>,
}

impl From<FileRow> for FileVersion {
    fn from(row: FileRow) -> Self {
        Self {
            id: row.id.0,
            path: row.path.0,
            content: row.content.0,
            version: row.version.unwrap_or(0),
            created_at: row.created_at.unwrap_or(0),
            updated_at: row.updated_at.unwrap_or(0),
        }
    }
}
