//! A project's `crush.db`, as recall reads it: of any age, and never written to.

use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::recall::Source;
use crush_domain::session::message::Message;
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::{BigInt, Bool, Nullable, Text};

use super::read::{AnyText, MessageRow};
use super::schema::{messages, sessions};
use super::{Error, scan};
use crate::session_source::{self, SessionContent, SessionOutline, SessionSource};

pub(crate) struct Database {
    pub file: PathBuf,
    pub project: PathBuf,
}

pub(crate) fn key(file: &Path) -> String {
    format!("sqlite {}", file.display())
}

impl Database {
    fn with<T>(&self, read: impl FnOnce(&mut SqliteConnection) -> QueryResult<T>) -> Result<T, Failure> {
        let outcome = scan::open(&self.file).and_then(|mut db| Ok(db.transaction(read)?));
        outcome.map_err(|error: Error| Failure::new(error.explain("read", &self.file).message))
    }
}

impl SessionSource for Database {
    fn key(&self) -> String {
        key(&self.file)
    }

    fn stamp(&self) -> Option<String> {
        let log = self.file.with_extension("db-wal");
        Some(
            session_source::stamp(&self.file.metadata().ok()?)?
                + &log.metadata().map_or(Some(String::new()), |log| session_source::stamp(&log))?,
        )
    }

    fn outlines(&self) -> Result<Vec<SessionOutline>, Failure> {
        let columns = (sessions::id, sessions::updated_at, sessions::message_count);
        let top_level =
            sessions::table.filter(sessions::parent_session_id.is_null().or(sessions::parent_session_id.eq("")));
        let rows: Vec<(AnyText, Option<i64>, Option<i64>)> = self.with(|db| top_level.select(columns).load(db))?;
        let now = crate::now();
        let outline = |(id, updated_at, count): (AnyText, Option<i64>, Option<i64>)| {
            let (updated_at, count) = (updated_at.unwrap_or(0), count.unwrap_or(0));
            // It could change again within the same second.
            let stamp = (now.abs_diff(updated_at) > 1).then(|| format!("{updated_at} {count}"));
            SessionOutline { locator: id.0, stamp, updated_at, messages: count.try_into().unwrap_or(0) }
        };
        Ok(rows.into_iter().map(outline).collect())
    }

    fn read(&self, id: &str, first: usize) -> Result<SessionContent, Failure> {
        let (title, rows): (Option<AnyText>, Vec<MessageRow>) = self.with(|db| {
            let has_summaries =
                "EXISTS (SELECT 1 FROM pragma_table_info('messages') WHERE name = 'is_summary_message')";
            let is_summary =
                if diesel::select(sql::<Bool>(has_summaries)).get_result(db)? { "is_summary_message" } else { "NULL" };
            let (no_text, no_time) = (|| sql::<Nullable<Text>>("NULL"), || sql::<Nullable<BigInt>>("NULL"));
            let columns = (
                messages::id,
                messages::rowid,
                messages::role,
                messages::parts,
                no_text(),
                no_text(),
                messages::created_at,
                sql::<Nullable<Bool>>(is_summary),
                no_time(),
                no_time(),
            );
            let rows = messages::table
                .filter(messages::session_id.eq(id))
                .order(messages::rowid)
                .offset(crate::count(first as u64));
            let title = sessions::table.filter(sessions::id.eq(id)).select(sessions::title).first(db).optional()?;
            Ok((title, rows.select(columns).load(db)?))
        })?;
        Ok(SessionContent {
            source: Source::Crush,
            id: id.to_owned(),
            title: title.map(|title| title.0).unwrap_or_default(),
            project: self.project.to_string_lossy().into_owned(),
            place: self.key(),
            messages: rows.into_iter().map(Message::from).collect(),
        })
    }
}
