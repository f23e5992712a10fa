//! A project's `crush.db` as a source for the recall index. The database is never written or migrated, so it may have
//! any version of the schema.

use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::recall::Source;
use crush_domain::session::Timestamp;
use crush_domain::session::message::Message;
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::{BigInt, Bool, Nullable, Text};

use super::connect;
use super::rows::{AnyText, MessageRow};
use super::schema::{messages, sessions};
use crate::session_source::{SessionContent, SessionOutline, SessionSource, file_stamp};
use crate::values::{self, from_column, to_column};

/// The sessions in one database file.
pub(crate) struct SqliteSource {
    file: PathBuf,
    project: PathBuf,
}

impl SqliteSource {
    pub(crate) fn new(file: PathBuf, project: PathBuf) -> Self {
        Self { file, project }
    }

    /// Returns the key of the source for `file`, which is also the place of its sessions.
    pub(crate) fn key_for(file: &Path) -> String {
        format!("sqlite {}", file.display())
    }
}

impl SessionSource for SqliteSource {
    fn key(&self) -> String {
        Self::key_for(&self.file)
    }

    /// The stamp covers the write-ahead log too, since recent commits are only there.
    fn stamp(&self) -> Option<String> {
        let mut stamp = file_stamp(&self.file.metadata().ok()?)?;
        if let Ok(log) = self.file.with_extension("db-wal").metadata() {
            stamp += &file_stamp(&log)?;
        }
        Some(stamp)
    }

    fn outlines(&self) -> Result<Vec<SessionOutline>, Failure> {
        let top_level = sessions::table
            .filter(sessions::parent_session_id.is_null().or(sessions::parent_session_id.eq("")))
            .select((sessions::id, sessions::updated_at, sessions::message_count));
        let rows: Vec<OutlineRow> = connect::read_snapshot(&self.file, |db| top_level.load(db))?;
        let now = values::now();
        Ok(rows.into_iter().map(|row| row.into_outline(now)).collect())
    }

    fn read(&self, id: &str, first: usize) -> Result<SessionContent, Failure> {
        let (title, rows) =
            connect::read_snapshot(&self.file, |db| Ok((read_title(db, id)?, read_messages(db, id, first)?)))?;
        Ok(SessionContent {
            source: Source::Crush,
            id: id.to_owned(),
            title,
            project: self.project.to_string_lossy().into_owned(),
            place: self.key(),
            messages: rows.into_iter().map(Message::from).collect(),
        })
    }
}

/// The columns of a session that show whether it has changed.
#[derive(Queryable)]
struct OutlineRow {
    id: AnyText,
    updated_at: Option<i64>,
    message_count: Option<i64>,
}

impl OutlineRow {
    fn into_outline(self, now: Timestamp) -> SessionOutline {
        let updated_at = self.updated_at.unwrap_or(0);
        let count = self.message_count.unwrap_or(0);
        // A session that has just changed gets no stamp, because it could change again within the same second.
        let is_recent = now.abs_diff(updated_at) <= 1;
        let stamp = if is_recent { None } else { Some(format!("{updated_at} {count}")) };
        SessionOutline { locator: self.id.0, stamp, updated_at, message_count: from_column(count) }
    }
}

fn read_title(db: &mut SqliteConnection, id: &str) -> QueryResult<String> {
    let title = sessions::table.filter(sessions::id.eq(id)).select(sessions::title).first::<AnyText>(db).optional()?;
    Ok(title.map(|title| title.0).unwrap_or_default())
}

/// Selects only the columns that the index needs, with `NULL` in place of the others.
fn read_messages(db: &mut SqliteConnection, id: &str, first: usize) -> QueryResult<Vec<MessageRow>> {
    let column_exists = "EXISTS (SELECT 1 FROM pragma_table_info('messages') WHERE name = 'is_summary_message')";
    let has_summaries: bool = diesel::select(sql::<Bool>(column_exists)).get_result(db)?;
    let columns = (
        messages::id,
        messages::rowid,
        messages::role,
        messages::parts,
        sql::<Nullable<Text>>("NULL"), // model
        sql::<Nullable<Text>>("NULL"), // provider
        messages::created_at,
        sql::<Nullable<Bool>>(if has_summaries { "is_summary_message" } else { "NULL" }),
        sql::<Nullable<BigInt>>("NULL"), // updated_at
        sql::<Nullable<BigInt>>("NULL"), // finished_at
    );
    messages::table
        .filter(messages::session_id.eq(id))
        .order(messages::rowid)
        .offset(to_column(first))
        .select(columns)
        .load(db)
}
