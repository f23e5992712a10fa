//! Bringing the index up to date with the shelves.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::{Duration, Instant};

use crush_domain::recall::{self, Kind, Source};
use crush_domain::session::SessionId;
use diesel::connection::SimpleConnection;
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::BigInt;

use super::registry::SourceList;
use super::tables::{self, PassageRow, SessionRow, passages, sessions, shelves, words};
use crate::session_source::{SessionOutline, SessionSource};

/// More messages than this take long enough to notice.
const BACKLOG: usize = 1000;
/// Other processes get their turn this often, and an exit loses no more.
const BATCH: Duration = Duration::from_millis(200);
const PAUSE: Duration = Duration::from_millis(5);
/// A job of this many messages leaves so many segments that queries slow down.
const MERGED_FROM: usize = 100_000;
const MERGED_PAGES: i32 = 500;

pub(super) struct Indexer<'a> {
    pub folder: &'a Path,
    /// Takes credentials out.
    pub clean: &'a dyn Fn(&str) -> String,
    /// Called before a long job.
    pub announce_backlog: &'a dyn Fn(),
    pub should_stop: &'a dyn Fn() -> bool,
}

impl Indexer<'_> {
    /// Returns what could not be read.
    pub(super) fn catch_up(&self, db: &mut SqliteConnection, survey: &SourceList) -> QueryResult<Vec<String>> {
        if let Some(known) = &survey.known {
            drop_missing_sources(db, self.folder, survey, known)?;
        }
        let (mut warnings, mut due, mut stamps, mut load) = (Vec::new(), Vec::new(), HashMap::new(), 0);
        for shelf in &survey.shelves {
            let (key, stamp) = (shelf.key(), shelf.stamp());
            if stamp.is_some() && stamp == shelves::table.find(&key).select(shelves::stamp).first(db).optional()? {
                continue;
            }
            let Ok(outlines) = shelf.outlines().map_err(|failure| warnings.push(failure.message)) else { continue };
            let columns = (sessions::locator, (sessions::id, sessions::stamp, sessions::length));
            let known = sessions::table.filter(sessions::shelf.eq(&key)).select(columns).load(db)?;
            let mut known: HashMap<String, (i64, Option<String>, i64)> = known.into_iter().collect();
            for outline in outlines {
                let (_, stamp, length) = known.remove(&outline.locator).unwrap_or_default();
                if stamp.is_none() || stamp != outline.stamp {
                    load += outline.messages.abs_diff(length as usize) + 1;
                    due.push((&**shelf, outline));
                }
            }
            drop_sessions(db, self.folder, known.into_values().map(|(id, ..)| id).collect())?;
            stamps.extend(stamp.map(|stamp| (key, stamp)));
        }
        (load > BACKLOG).then(self.announce_backlog);
        due.sort_by_key(|(_, outline)| std::cmp::Reverse(outline.updated_at));
        while !due.is_empty() {
            if (self.should_stop)() {
                return Ok(warnings);
            }
            tables::write(db, self.folder, |db| {
                let started = Instant::now();
                while let Some((shelf, outline)) = due.pop_if(|_| started.elapsed() < BATCH) {
                    if let Some(warning) = self.ingest(db, shelf, outline)? {
                        stamps.remove(&shelf.key());
                        warnings.push(warning);
                    }
                }
                Ok(())
            })?;
            if !due.is_empty() {
                std::thread::sleep(PAUSE);
            }
        }
        for (key, stamp) in stamps {
            let row = (shelves::key.eq(key), shelves::stamp.eq(stamp));
            tables::write(db, self.folder, |db| diesel::replace_into(shelves::table).values(row).execute(db))?;
        }
        if load > MERGED_FROM {
            self.merge(db)?;
        }
        warnings.dedup();
        Ok(warnings)
    }

    /// Joins the segments, a batch at a time. A negative number of pages starts that, and a positive one goes on.
    fn merge(&self, db: &mut SqliteConnection) -> QueryResult<()> {
        let changes =
            |db: &mut SqliteConnection| diesel::select(sql::<BigInt>("total_changes()")).get_result::<i64>(db);
        for pages in [-MERGED_PAGES].into_iter().chain(std::iter::repeat(MERGED_PAGES)) {
            let before = changes(db)?;
            tables::write(db, self.folder, |db| {
                db.batch_execute(&format!("INSERT INTO words (words, rank) VALUES ('merge', {pages})"))
            })?;
            if changes(db)? - before < 2 || (self.should_stop)() {
                break;
            }
            std::thread::sleep(PAUSE);
        }
        Ok(())
    }

    /// Reads only what has been added, unless earlier messages have gone. Returns why it cannot be read.
    fn ingest(
        &self,
        db: &mut SqliteConnection,
        shelf: &dyn SessionSource,
        outline: SessionOutline,
    ) -> QueryResult<Option<String>> {
        let own = sessions::table.filter(sessions::shelf.eq(shelf.key()).and(sessions::locator.eq(&outline.locator)));
        let old: Option<SessionRow> = own.first(db).optional()?;
        let resumed = old.as_ref().filter(|old| old.length >= 2).and_then(|old| {
            let first = old.length as usize - 2;
            let reading = shelf.read(&outline.locator, first).ok()?;
            let is_same = reading.messages.first()?.id.0 == old.anchor && tables::tag(&reading.place) == old.place;
            is_same.then_some((reading, first, first + 1))
        });
        let (reading, first, kept) =
            match resumed.map_or_else(|| shelf.read(&outline.locator, 0).map(|all| (all, 0, 0)), Ok) {
                Ok(read) => read,
                Err(failure) => return Ok(Some(failure.message)),
            };
        let id = match &old {
            Some(old) => old.id,
            None => {
                sessions::table.select(diesel::dsl::max(sessions::id)).get_result::<Option<i64>>(db)?.unwrap_or(0) + 1
            }
        };
        let (span, length) = (tables::span(id), first + reading.messages.len());
        let session = SessionRow {
            id,
            shelf: shelf.key(),
            locator: outline.locator,
            stamp: outline.stamp,
            source: reading.source as i32,
            handle: if reading.source == Source::Crush {
                SessionId(reading.id.clone()).hash()
            } else {
                reading.id.clone()
            },
            uuid: reading.id,
            title: (self.clean)(recall::whole_words(&reading.title)),
            project: reading.project,
            place: tables::tag(&reading.place),
            length: length as i64,
            anchor: reading.messages.iter().nth_back(1).map(|message| message.id.0.clone()).unwrap_or_default(),
        };
        let within = passages::table.filter(passages::id.between(span.start() + 1, span.end()));
        let last_kept =
            within.filter(passages::message.lt(kept as i64)).order(passages::id.desc()).select(passages::id);
        let mut next = last_kept.first::<i64>(db).optional()?.unwrap_or(*span.start()) + 1;
        let is_retitled = old.as_ref().is_none_or(|old| old.title != session.title || kept == 0);
        if let Some(old) = &old {
            if is_retitled {
                drop_passages(db, old, *span.start()..=*span.start())?;
            }
            drop_passages(db, old, next..=*span.end())?;
        }
        if is_retitled && length > 0 {
            let (kind, text) = (Kind::Title as i32, session.title.clone());
            add(
                db,
                &session,
                &PassageRow { id: *span.start(), message: 0, kind, at: outline.updated_at, failure: None, text },
            )?;
        }
        for (position, message) in (first..).zip(&reading.messages).skip(kept - first) {
            for passage in recall::passages(message, self.clean) {
                let (kind, failure) = (passage.kind as i32, passage.failure.map(u64::cast_signed));
                next += i64::from(tables::is_conversation(next) != matches!(passage.kind, Kind::Prompt | Kind::Answer));
                let row = PassageRow {
                    id: next,
                    message: position as i64,
                    kind,
                    at: message.created_at,
                    failure,
                    text: passage.text,
                };
                if span.contains(&next) {
                    add(db, &session, &row)?;
                }
                next += 1;
            }
        }
        diesel::replace_into(sessions::table).values(&session).execute(db).map(|_| None)
    }
}

fn indexed(session: &SessionRow, passage: &PassageRow) -> String {
    format!("{} {}", tables::spaced(&passage.text), session.place)
}

fn add(db: &mut SqliteConnection, session: &SessionRow, passage: &PassageRow) -> QueryResult<()> {
    diesel::insert_into(passages::table).values(passage).execute(db)?;
    let row = (words::rowid.eq(passage.id), words::text.eq(indexed(session, passage)));
    diesel::insert_into(words::table).values(row).execute(db).map(drop)
}

/// The table of words keeps no text, so it must be told again what it was given.
fn drop_passages(db: &mut SqliteConnection, session: &SessionRow, ids: RangeInclusive<i64>) -> QueryResult<()> {
    let doomed = passages::table.filter(passages::id.between(ids.start(), ids.end()));
    for passage in doomed.load::<PassageRow>(db)? {
        let given = words::text.eq(indexed(session, &passage));
        diesel::insert_into(words::table)
            .values((words::command.eq("delete"), words::rowid.eq(passage.id), given))
            .execute(db)?;
    }
    diesel::delete(doomed).execute(db).map(drop)
}

fn drop_sessions(db: &mut SqliteConnection, folder: &Path, ids: Vec<i64>) -> QueryResult<()> {
    for &id in &ids {
        tables::write(db, folder, |db| {
            let Some(session) = sessions::table.find(id).first::<SessionRow>(db).optional()? else { return Ok(0) };
            drop_passages(db, &session, tables::span(id))?;
            diesel::delete(shelves::table.find(&session.shelf)).execute(db)?;
            diesel::delete(sessions::table.find(id)).execute(db)
        })?;
    }
    // The log still holds their text. If another process is using it, that one's closing empties it.
    if ids.is_empty() {
        Ok(())
    } else {
        db.batch_execute("PRAGMA busy_timeout = 200; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 30000")
    }
}

pub(super) fn forget(db: &mut SqliteConnection, folder: &Path, session: &SessionId) -> QueryResult<()> {
    let ids = sessions::table.filter(sessions::uuid.eq(&session.0)).select(sessions::id).load(db)?;
    drop_sessions(db, folder, ids)
}

/// Only a workspace that uses a PostgreSQL database can reach it, so its sessions stay while their project is known.
fn drop_missing_sources(
    db: &mut SqliteConnection,
    folder: &Path,
    survey: &SourceList,
    known: &[String],
) -> QueryResult<()> {
    let present: HashSet<_> = survey.shelves.iter().map(|shelf| shelf.key()).collect();
    let keys: Vec<String> = sessions::table.select(sessions::shelf).distinct().load(db)?;
    for key in keys.iter().filter(|key| !present.contains(*key)) {
        let rows: Vec<(i64, String)> =
            sessions::table.filter(sessions::shelf.eq(key)).select((sessions::id, sessions::project)).load(db)?;
        let is_gone = |(_, project): &(i64, String)| !(key.starts_with("PostgreSQL") && known.contains(project));
        drop_sessions(db, folder, rows.into_iter().filter(is_gone).map(|(id, _)| id).collect())?;
    }
    Ok(())
}
