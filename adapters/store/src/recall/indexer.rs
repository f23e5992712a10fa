//! Brings the index up to date with its sources: it finds the sessions that have changed, and ingests them in batches.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crush_ports::tool::CancellationToken;
use diesel::connection::SimpleConnection;
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::BigInt;
use tokio::sync::watch;

use super::database::IndexFile;
use super::ingest::{self, IngestOutcome};
use super::registry::SourceList;
use super::removal;
use super::tables::{sessions, source_stamps};
use crate::session_source::{SessionOutline, SessionSource};

/// A job of more messages than this takes long enough for the user to notice.
const BACKLOG_THRESHOLD: usize = 1000;
/// A transaction ends after this long. Other processes can then write, and an exit loses no more work than this.
const BATCH_DURATION: Duration = Duration::from_millis(200);
const PAUSE_BETWEEN_BATCHES: Duration = Duration::from_millis(5);
/// A job of more messages than this leaves the full-text table in so many segments that queries slow down.
const MERGE_THRESHOLD: usize = 100_000;
const PAGES_PER_MERGE: i32 = 500;

/// Does one update of the index.
pub(super) struct Indexer<'a> {
    pub file: &'a IndexFile,
    /// This function takes credentials out of a text.
    pub redact: &'a dyn Fn(&str) -> String,
    /// The indexer sets this before it starts a long job.
    pub has_backlog: &'a watch::Sender<bool>,
    pub stopped: &'a CancellationToken,
}

/// The work that an update has yet to do.
#[derive(Default)]
struct Job<'a> {
    changed: Vec<ChangedSession<'a>>,
    /// This estimates how many messages the changed sessions add.
    size: usize,
    /// These are the sources' new stamps by key, which are stored once all their sessions have been ingested.
    stamps: HashMap<String, String>,
    warnings: Vec<String>,
}

/// A session that is new, or that has changed since it was indexed.
struct ChangedSession<'a> {
    source: &'a dyn SessionSource,
    outline: SessionOutline,
}

/// What the index knows of a session, to compare with its outline.
#[derive(Default, Queryable)]
struct IndexedSession {
    id: i64,
    stamp: Option<String>,
    length: i64,
}

impl Indexer<'_> {
    /// Indexes everything that has changed, and returns a warning for whatever could not be read.
    pub(super) fn catch_up(&self, db: &mut SqliteConnection, list: &SourceList) -> QueryResult<Vec<String>> {
        if list.is_complete {
            removal::remove_missing_sources(db, self.file, list)?;
        }
        let mut job = Job::default();
        for source in &list.sources {
            self.compare_source(db, source.as_ref(), &mut job)?;
        }
        if job.size > BACKLOG_THRESHOLD {
            self.has_backlog.send_replace(true);
        }

        // Sessions are taken from the end. So the oldest go in first, and ids in the index grow with time.
        job.changed.sort_by_key(|session| std::cmp::Reverse(session.outline.updated_at));
        while !job.changed.is_empty() {
            if self.stopped.is_cancelled() {
                return Ok(job.warnings);
            }
            self.file.write(db, |db| self.ingest_batch(db, &mut job))?;
            if !job.changed.is_empty() {
                std::thread::sleep(PAUSE_BETWEEN_BATCHES);
            }
        }

        for (key, stamp) in job.stamps {
            let row = (source_stamps::key.eq(key), source_stamps::stamp.eq(stamp));
            self.file.write(db, |db| diesel::replace_into(source_stamps::table).values(row).execute(db))?;
        }
        if job.size > MERGE_THRESHOLD {
            self.merge_segments(db)?;
        }
        job.warnings.dedup();
        Ok(job.warnings)
    }

    /// Adds a source's changed sessions to the job, and removes from the index those that it no longer has.
    fn compare_source<'a>(
        &self,
        db: &mut SqliteConnection,
        source: &'a dyn SessionSource,
        job: &mut Job<'a>,
    ) -> QueryResult<()> {
        let key = source.key();
        let stamp = source.stamp();
        if stamp.is_some() && stamp == stored_stamp(db, &key)? {
            return Ok(());
        }
        let outlines = match source.outlines() {
            Ok(outlines) => outlines,
            Err(failure) => {
                job.warnings.push(failure.message);
                return Ok(());
            }
        };
        let mut unmatched = indexed_sessions(db, &key)?;
        for outline in outlines {
            let indexed = unmatched.remove(&outline.locator).unwrap_or_default();
            if indexed.stamp.is_none() || indexed.stamp != outline.stamp {
                job.size += outline.message_count.abs_diff(indexed.length as usize) + 1;
                job.changed.push(ChangedSession { source, outline });
            }
        }
        let deleted: Vec<i64> = unmatched.into_values().map(|session| session.id).collect();
        removal::remove_sessions(db, self.file, &deleted)?;
        if let Some(stamp) = stamp {
            job.stamps.insert(key, stamp);
        }
        Ok(())
    }

    /// Ingests sessions until there are none left or the batch's time is up. The caller holds the transaction.
    fn ingest_batch(&self, db: &mut SqliteConnection, job: &mut Job<'_>) -> QueryResult<()> {
        let started = Instant::now();
        while started.elapsed() < BATCH_DURATION {
            let Some(ChangedSession { source, outline }) = job.changed.pop() else { break };
            let outcome = ingest::ingest(db, source, outline, self.redact)?;
            if let IngestOutcome::Unreadable(failure) = outcome {
                // The source's stamp is not stored, so that the next update tries this session again.
                job.stamps.remove(&source.key());
                job.warnings.push(failure.message);
            }
        }
        Ok(())
    }

    /// Merges the segments of the full-text table, a batch at a time.
    fn merge_segments(&self, db: &mut SqliteConnection) -> QueryResult<()> {
        // To FTS5, a negative number of pages starts a merge of all segments, and a positive one continues it.
        let mut pages = -PAGES_PER_MERGE;
        loop {
            let changes_before = total_changes(db)?;
            let command = format!("INSERT INTO words (words, rank) VALUES ('merge', {pages})");
            self.file.write(db, |db| db.batch_execute(&command))?;
            // A merge that found nothing to do changes fewer than two rows.
            let is_finished = total_changes(db)? - changes_before < 2;
            if is_finished || self.stopped.is_cancelled() {
                return Ok(());
            }
            std::thread::sleep(PAUSE_BETWEEN_BATCHES);
            pages = PAGES_PER_MERGE;
        }
    }
}

fn stored_stamp(db: &mut SqliteConnection, source_key: &str) -> QueryResult<Option<String>> {
    source_stamps::table.find(source_key).select(source_stamps::stamp).first(db).optional()
}

/// Returns the sessions that have been indexed from one source, by locator.
fn indexed_sessions(db: &mut SqliteConnection, source_key: &str) -> QueryResult<HashMap<String, IndexedSession>> {
    let rows: Vec<(String, IndexedSession)> = sessions::table
        .filter(sessions::source_key.eq(source_key))
        .select((sessions::locator, (sessions::id, sessions::stamp, sessions::length)))
        .load(db)?;
    Ok(rows.into_iter().collect())
}

fn total_changes(db: &mut SqliteConnection) -> QueryResult<i64> {
    diesel::select(sql::<BigInt>("total_changes()")).get_result(db)
}
