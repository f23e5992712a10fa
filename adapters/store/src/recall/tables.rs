//! The tables that `schema.sql` creates, and their rows.
//!
//! A *passage* is a short piece of one message, and is what a search finds.

use crush_domain::recall::{Hit, Kind, Passage, Source};
use crush_domain::session::{SessionId, Timestamp};
use diesel::prelude::*;
use jiff::tz::TimeZone;

diesel::table! {
    /// The stamp that each source had when it was last indexed in full.
    #[sql_name = "shelves"]
    source_stamps (key) {
        key -> Text,
        stamp -> Text,
    }
}

diesel::table! {
    sessions {
        id -> BigInt,
        #[sql_name = "shelf"]
        source_key -> Text,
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
    /// The FTS5 table, whose rowids are the ids of passages.
    words (rowid) {
        rowid -> BigInt,
        /// FTS5 takes commands through a hidden column that has the table's name.
        #[sql_name = "words"]
        command -> Text,
        text -> Text,
    }
}

/// A session that has been indexed.
#[derive(Queryable, Insertable)]
#[diesel(table_name = sessions, treat_none_as_default_value = false)]
pub(super) struct SessionRow {
    pub id: i64,
    pub source_key: String,
    pub locator: String,
    pub stamp: Option<String>,
    /// This is the agent that wrote the session, as a position in [`Source::ALL`].
    pub source: i32,
    /// This is the session's id in its source.
    pub uuid: String,
    /// This is the id that search results show.
    pub handle: String,
    pub title: String,
    pub project: String,
    /// This is the tag of the session's place.
    pub place: String,
    /// This is the number of messages that have been indexed.
    pub length: i64,
    /// This is the id of the last message but one, by which the next update knows where to resume.
    pub anchor: String,
}

impl SessionRow {
    pub(super) fn source(&self) -> Source {
        Source::ALL.get(self.source as usize).copied().unwrap_or(Source::Crush)
    }

    /// Describes one of this session's passages as a search result.
    pub(super) fn hit(&self, passage: &PassageRow, snippet: String) -> Hit {
        Hit {
            source: self.source(),
            session: SessionId(self.uuid.clone()),
            title: self.title.clone(),
            project: self.project.clone(),
            at: passage.at,
            date: local_date(passage.at),
            message: passage.message as usize,
            kind: passage.kind(),
            snippet,
        }
    }
}

fn local_date(at: Timestamp) -> String {
    let time = jiff::Timestamp::from_second(at).unwrap_or_default();
    time.to_zoned(TimeZone::system()).date().to_string()
}

/// A passage that has been indexed.
#[derive(Queryable, Insertable)]
#[diesel(table_name = passages, treat_none_as_default_value = false)]
pub(super) struct PassageRow {
    /// The module `passage_id` says what the id encodes.
    pub id: i64,
    /// This is the position of the passage's message in its session.
    pub message: i64,
    /// This is a position in [`Kind::ALL`].
    pub kind: i32,
    pub at: i64,
    /// The output of a failed command has a signature, which is the same wherever that failure recurs.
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
