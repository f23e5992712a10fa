//! The index's database.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use crush_domain::recall::{Hit, Kind, Passage, Source};
use crush_domain::session::SessionId;
use diesel::connection::SimpleConnection;
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::BigInt;

use crate::sqlite::connect::uri;

/// A new layout gets a new name, so that releases do not rebuild each other's.
pub(super) const FILE: &str = "recall-1.db";
const COUNT_BITS: u32 = 24;

diesel::table! {
    shelves (key) {
        key -> Text,
        stamp -> Text,
    }
}

diesel::table! {
    sessions {
        id -> BigInt,
        shelf -> Text,
        locator -> Text,
        stamp -> Nullable<Text>,
        source -> Integer,
        uuid -> Text,
        handle -> Text,
        title -> Text,
        project -> Text,
        place -> Text,
        length -> BigInt,
        anchor -> Text,
    }
}

diesel::table! {
    passages {
        id -> BigInt,
        message -> BigInt,
        kind -> Integer,
        at -> BigInt,
        failure -> Nullable<BigInt>,
        text -> Text,
    }
}

diesel::table! {
    words (rowid) {
        rowid -> BigInt,
        /// The column that takes commands and queries.
        #[sql_name = "words"]
        command -> Text,
        text -> Text,

    }
}

#[derive(Queryable, Insertable)]
#[diesel(table_name = sessions, treat_none_as_default_value = false)]
pub(super) struct SessionRow {
    pub id: i64,
    pub shelf: String,
    pub locator: String,
    pub stamp: Option<String>,
    pub source: i32,
    pub uuid: String,
    pub handle: String,
    pub title: String,
    pub project: String,
    /// As [`tag`] gives it.
    pub place: String,
    pub length: i64,
    pub anchor: String,
}

#[derive(Queryable, Insertable)]
#[diesel(table_name = passages, treat_none_as_default_value = false)]
pub(super) struct PassageRow {
    pub id: i64,
    pub message: i64,
    pub kind: i32,
    pub at: i64,
    pub failure: Option<i64>,
    pub text: String,
}

impl PassageRow {
    pub(super) fn kind(&self) -> Kind {
        Kind::ALL.get(self.kind as usize).copied().unwrap_or(Kind::Output)
    }

    pub(super) fn into_passage(self) -> Passage {
        Passage { kind: self.kind(), failure: self.failure.map(i64::cast_unsigned), text: self.text }
    }
}

impl SessionRow {
    pub(super) fn source(&self) -> Source {
        Source::ALL.get(self.source as usize).copied().unwrap_or(Source::Crush)
    }

    pub(super) fn hit(&self, passage: &PassageRow, snippet: String) -> Hit {
        Hit {
            source: self.source(),
            session: SessionId(self.uuid.clone()),
            title: self.title.clone(),
            project: self.project.clone(),
            at: passage.at,
            date: jiff::Timestamp::from_second(passage.at)
                .unwrap_or_default()
                .to_zoned(jiff::tz::TimeZone::system())
                .date()
                .to_string(),
            message: passage.message as usize,
            kind: passage.kind(),
            snippet,
        }
    }
}

/// The ids that a session's passages may have.
pub(super) fn span(session: i64) -> RangeInclusive<i64> {
    session << COUNT_BITS..=((session + 1) << COUNT_BITS) - 1
}

pub(super) fn session_of(passage: i64) -> i64 {
    passage >> COUNT_BITS
}

/// Whether a person or a model said it, as opposed to a tool's call or output.
pub(super) fn is_conversation(passage: i64) -> bool {
    passage % 2 == 0
}

/// A place as one more word of its passages, which the stemmer leaves alone and nobody types. A column of its own
/// would slow every query.
pub(super) fn tag(place: &str) -> String {
    format!("\u{e000}{:016x}0", xxhash_rust::xxh3::xxh3_64(place.as_bytes()))
}

/// Sets apart the characters of scripts that are written without spaces, so that any run of them is a phrase.
pub(super) fn spaced(text: &str) -> Cow<'_, str> {
    let is_unspaced = |c: char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}');
    if text.is_ascii() {
        return text.into();
    }
    text.chars()
        .flat_map(|c| [is_unspaced(c).then_some(' '), Some(c), is_unspaced(c).then_some(' ')])
        .flatten()
        .collect()
}

fn other(error: impl ToString) -> diesel::result::Error {
    diesel::result::Error::QueryBuilderError(error.to_string().into())
}

/// SQLite looks for its lock too seldom to find the gap between another process's batches.
pub(super) fn write<T>(
    db: &mut SqliteConnection,
    folder: &Path,
    work: impl FnOnce(&mut SqliteConnection) -> QueryResult<T>,
) -> QueryResult<T> {
    let _turn = crush_files::lock_within(&folder.join(FILE).with_extension("writer"), Duration::from_secs(120))
        .map_err(other)?;
    db.immediate_transaction(work)
}

pub(super) fn open(folder: &Path) -> QueryResult<SqliteConnection> {
    let file = folder.join(FILE);
    crush_files::create_private_dir(folder).map_err(other)?;
    // Switching to a write-ahead log fails at once if another process is doing the same.
    let _lock = crush_files::lock(&file).map_err(other)?;
    if !file.exists() {
        crush_files::replace(&file, &[], crush_files::Visibility::OwnerOnly).map_err(other)?;
    }
    let mut db = SqliteConnection::establish(&uri(&file)).map_err(other)?;
    // It can be rebuilt, so nothing waits for the disk.
    db.batch_execute("PRAGMA busy_timeout = 30000; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")?;
    if diesel::select(sql::<BigInt>("user_version FROM pragma_user_version")).get_result::<i64>(&mut db)? == 0 {
        db.batch_execute("PRAGMA journal_mode = WAL")?;
        db.immediate_transaction(|db| db.batch_execute(include_str!("schema.sql")))?;
    }
    Ok(db)
}

pub(super) fn is_damage(error: &diesel::result::Error) -> bool {
    let words = error.to_string();
    ["not a database", "malformed", "corrupt", "no such ", "vtable", "fts5", "unsupported file"]
        .iter()
        .any(|it| words.contains(it))
        || matches!(error, diesel::result::Error::DeserializationError(_))
}

pub(super) fn remove(folder: &Path) {
    for ending in ["", "-wal", "-shm"] {
        // If it stays, the next use says why it fails.
        let _ = std::fs::remove_file(folder.join(format!("{FILE}{ending}")));
    }
}
