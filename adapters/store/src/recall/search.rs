//! Full-text search, whose work is bounded however many passages match.
//!
//! SQLite's own ranking would visit every match. Instead we take the latest matches, read a sample of them, and let the
//! domain score those.

use std::cmp::Ordering;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use crush_domain::recall::{Hit, Kind, Terms};
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::{Bool, Text};

use super::lookup::{MAX_MATCHES, SearchFilter};
use super::passage_id;
use super::tables::{PassageRow, SessionRow, passages, words};
use super::words::separate_characters;

/// A search reads and scores this many passages, unless the caller wants so many results that it needs more.
const SAMPLE_SIZE: usize = 400;
/// When there are more matches than the sample holds, it takes at most this many from each session.
const SAMPLE_PER_SESSION: usize = 3;

/// The sessions that a search has looked up, by their ids in the index. One that the caller may not see is `None`.
type SessionCache = HashMap<i64, Option<SessionRow>>;

/// A matching passage, with how well it matches.
struct ScoredPassage {
    score: f64,
    row: PassageRow,
}

impl ScoredPassage {
    fn session_id(&self) -> i64 {
        passage_id::session_of(self.row.id)
    }

    /// Orders by score and then by time, so that the best and latest passage comes first.
    fn best_first(&self, other: &Self) -> Ordering {
        other.score.total_cmp(&self.score).then(other.row.at.cmp(&self.row.at)).then(other.row.id.cmp(&self.row.id))
    }
}

/// Returns one hit for each of the `limit` sessions that match best, the best first.
pub(super) fn search(
    db: &mut SqliteConnection,
    terms: &Terms,
    filter: &SearchFilter,
    limit: usize,
) -> QueryResult<Vec<Hit>> {
    if filter.places.as_ref().is_some_and(Vec::is_empty) {
        return Ok(Vec::new());
    }
    let sample_size = SAMPLE_SIZE.max(limit.saturating_mul(SAMPLE_PER_SESSION));
    let mut sessions = SessionCache::new();
    let mut scored = Vec::new();
    for id in candidates(db, terms, filter)? {
        let session_id = passage_id::session_of(id);
        let session = match sessions.entry(session_id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(filter.load_session(db, session_id)?),
        };
        if session.is_none() {
            continue;
        }
        let Some(row) = passages::table.find(id).first::<PassageRow>(db).optional()? else { continue };
        scored.push(ScoredPassage { score: terms.score(row.kind(), &row.text), row });
        if scored.len() >= sample_size {
            break;
        }
    }
    scored.sort_by(ScoredPassage::best_first);
    Ok(one_hit_per_session(&scored, &sessions, terms, limit))
}

/// Returns the ids of the passages that are worth reading, the most promising first.
fn candidates(db: &mut SqliteConnection, terms: &Terms, filter: &SearchFilter) -> QueryResult<Vec<i64>> {
    let Some(query) = full_text_query(terms, filter) else {
        // Punctuation is not indexed, so a search for nothing else has to scan the passages.
        return passages::table
            .filter(sql::<Bool>("instr(text, ").bind::<Text, _>(terms.whole()).sql(") > 0"))
            .order(passages::id.desc())
            .limit(MAX_MATCHES)
            .select(passages::id)
            .load(db);
    };
    let matches: Vec<i64> = words::table
        .filter(sql::<Bool>("words MATCH ").bind::<Text, _>(query))
        .order(words::rowid.desc())
        .limit(MAX_MATCHES)
        .select(words::rowid)
        .load(db)?;
    Ok(if matches.len() > SAMPLE_SIZE { sample(matches) } else { matches })
}

/// Writes an FTS5 query for all of the words in any of the filter's places. Returns `None` if there is no word.
fn full_text_query(terms: &Terms, filter: &SearchFilter) -> Option<String> {
    let phrases: Vec<_> =
        terms.whole().split(' ').filter(|word| word.contains(char::is_alphanumeric)).map(quote).collect();
    if phrases.is_empty() {
        return None;
    }
    let query = phrases.join(" AND ");
    match &filter.places {
        Some(places) => Some(format!("{query} AND ({})", places.join(" OR "))),
        None => Some(query),
    }
}

/// Quotes a word, so that FTS5 takes nothing in it for an operator.
fn quote(word: &str) -> String {
    format!("\"{}\"", separate_characters(word).replace('"', " "))
}

/// Keeps a few matches of each session, and puts conversation before tools' calls and output.
fn sample(mut matches: Vec<i64>) -> Vec<i64> {
    matches.sort_by_key(|id| !passage_id::is_conversation(*id));
    let mut counts: HashMap<i64, usize> = HashMap::new();
    let mut sample = Vec::new();
    for id in matches {
        let count = counts.entry(passage_id::session_of(id)).or_default();
        if *count < SAMPLE_PER_SESSION {
            *count += 1;
            sample.push(id);
        }
    }
    sample
}

/// Turns the passages, which are sorted with the best first, into at most `limit` hits.
fn one_hit_per_session(scored: &[ScoredPassage], sessions: &SessionCache, terms: &Terms, limit: usize) -> Vec<Hit> {
    let mut hits = Vec::new();
    // A session that was copied to another store is in the index twice, so sessions are told apart by their own ids.
    let mut shown = HashSet::new();
    for best in scored {
        if hits.len() == limit {
            break;
        }
        let Some(Some(session)) = sessions.get(&best.session_id()) else { continue };
        if !shown.insert(&session.uuid) {
            continue;
        }
        // A hit shows the title anyway, so its snippet comes from the best other passage if there is one.
        let best_of_body =
            scored.iter().find(|other| other.session_id() == best.session_id() && other.row.kind() != Kind::Title);
        let passage = &best_of_body.unwrap_or(best).row;
        hits.push(session.hit(passage, terms.snippet(&passage.text)));
    }
    hits
}
