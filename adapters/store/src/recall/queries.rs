//! Asking the index. The work is bounded, however many passages match.

use std::collections::{HashMap, HashSet};

use crush_domain::recall::precedent::Precedent;
use crush_domain::recall::{Hit, Kind, Source, Terms};
use crush_domain::session::SessionId;
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::{Bool, Text};

use super::tables::{self, PassageRow, SessionRow, passages, sessions, words};

/// SQLite's own ranking visits every match. We take the latest of them, and read a sample of those.
const MAX_MATCHES: usize = 4000;
const MAX_READ: usize = 400;
const READ_PER_SESSION: usize = 3;
const MAX_PRECEDENTS: usize = 5;
const FOLLOWING: i64 = 60;

/// What a caller may see.
pub(super) struct SearchFilter<'a> {
    /// As tags. `None` for every place.
    pub places: Option<Vec<String>>,
    pub sources: &'a [Source],
}

impl SearchFilter<'_> {
    fn session(&self, db: &mut SqliteConnection, id: i64) -> QueryResult<Option<SessionRow>> {
        Ok(sessions::table.find(id).first(db).optional()?.filter(|session| self.covers(session)))
    }

    fn covers(&self, session: &SessionRow) -> bool {
        self.sources.contains(&session.source())
            && self.places.as_ref().is_none_or(|places| places.contains(&session.place))
    }
}

/// Within quotes, nothing is an operator.
fn quoted(text: &str) -> String {
    format!("\"{}\"", tables::spaced(text).replace('"', " "))
}

/// The passages that are worth reading, the most promising first.
fn candidates(db: &mut SqliteConnection, terms: &Terms, view: &SearchFilter<'_>) -> QueryResult<Vec<i64>> {
    let each: Vec<_> =
        terms.whole().split(' ').filter(|word| word.contains(char::is_alphanumeric)).map(quoted).collect();
    if each.is_empty() {
        // Signs are not indexed.
        let holds_it = sql::<Bool>("instr(text, ").bind::<Text, _>(terms.whole()).sql(") > 0");
        return passages::table
            .filter(holds_it)
            .order(passages::id.desc())
            .limit(MAX_MATCHES as i64)
            .select(passages::id)
            .load(db);
    }
    let place = view.places.as_ref().map_or(String::new(), |places| format!(" AND ({})", places.join(" OR ")));
    let matches = words::table.filter(sql::<Bool>("words MATCH ").bind::<Text, _>(each.join(" AND ") + &place));
    let mut all: Vec<i64> =
        matches.order(words::rowid.desc()).limit(MAX_MATCHES as i64).select(words::rowid).load(db)?;
    if all.len() > MAX_READ {
        all.sort_by_key(|id| !tables::is_conversation(*id));
        let mut counts = HashMap::new();
        all.retain(|id| {
            *counts.entry(tables::session_of(*id)).and_modify(|count| *count += 1).or_insert(1) <= READ_PER_SESSION
        });
    }
    Ok(all)
}

pub(super) fn search(
    db: &mut SqliteConnection,
    terms: &Terms,
    view: &SearchFilter<'_>,
    limit: usize,
) -> QueryResult<Vec<Hit>> {
    if view.places.as_ref().is_some_and(Vec::is_empty) {
        return Ok(Vec::new());
    }
    let (mut known, mut scored) = (HashMap::new(), Vec::new());
    for id in candidates(db, terms, view)? {
        let session = tables::session_of(id);
        if let std::collections::hash_map::Entry::Vacant(unknown) = known.entry(session) {
            unknown.insert(view.session(db, session)?);
        }
        if known[&session].is_some() {
            let passage: Option<PassageRow> = passages::table.find(id).first(db).optional()?;
            scored.extend(passage.map(|passage| (terms.score(passage.kind(), &passage.text), passage)));
        }
        if scored.len() >= MAX_READ.max(limit.saturating_mul(READ_PER_SESSION)) {
            break;
        }
    }
    scored.sort_by(|(a, one), (b, other)| b.total_cmp(a).then((other.at, other.id).cmp(&(one.at, one.id))));
    // A session that was copied is on two shelves.
    let mut shown = HashSet::new();
    let found =
        scored.iter().filter_map(|(_, passage)| Some((known.get(&tables::session_of(passage.id))?.as_ref()?, passage)));
    let best = found.filter(|(session, _)| shown.insert(&session.uuid)).take(limit);
    // The title is shown anyway.
    let telling = |best: &PassageRow| {
        scored
            .iter()
            .map(|(_, it)| it)
            .find(|it| tables::session_of(it.id) == tables::session_of(best.id) && it.kind() != Kind::Title)
    };
    let hit = |(session, best): (&SessionRow, _)| {
        let passage = telling(best).unwrap_or(best);
        session.hit(passage, terms.snippet(&passage.text))
    };
    Ok(best.map(hit).collect())
}

pub(super) fn read(
    db: &mut SqliteConnection,
    handle: &str,
    message: usize,
    view: &SearchFilter<'_>,
) -> QueryResult<Option<String>> {
    let named =
        sessions::table.filter(sessions::handle.eq(handle).or(sessions::uuid.eq(handle))).load::<SessionRow>(db)?;
    let Some(session) = named.iter().find(|session| view.covers(session)) else { return Ok(None) };
    let span = tables::span(session.id);
    let within = passages::table.filter(passages::id.between(span.start() + 1, span.end()));
    let pieces: Vec<PassageRow> =
        within.filter(passages::message.eq(crate::count(message as u64))).order(passages::id).load(db)?;
    let pieces: Vec<_> = pieces.into_iter().map(PassageRow::into_passage).collect();
    Ok((!pieces.is_empty()).then(|| crush_domain::recall::joined(&pieces)))
}

pub(super) fn precedents(
    db: &mut SqliteConnection,
    signature: u64,
    view: &SearchFilter<'_>,
    except: &SessionId,
) -> QueryResult<Vec<Precedent>> {
    let failures = passages::table.filter(passages::failure.eq(signature.cast_signed())).order(passages::id.desc());
    let mut ids: Vec<i64> = failures.limit(MAX_MATCHES as i64).select(passages::id).load(db)?;
    // What follows a session's last such failure is what ended them.
    ids.dedup_by_key(|id| tables::session_of(*id));
    let mut found = Vec::new();
    for id in ids {
        let Some(session) = view.session(db, tables::session_of(id))?.filter(|session| session.uuid != except.0) else {
            continue;
        };
        let (span, failure) = (tables::span(session.id), passages::table.find(id).first::<PassageRow>(db)?);
        let calls =
            passages::table.filter(passages::id.between(span.start(), id)).filter(passages::kind.eq(Kind::Call as i32));
        let following =
            passages::table.filter(passages::id.between(id + 1, span.end())).order(passages::id).limit(FOLLOWING);
        found.push(Precedent {
            hit: session.hit(&failure, String::new()),

            call: calls.order(passages::id.desc()).select(passages::text).first(db).optional()?.unwrap_or_default(),
            following: following.load::<PassageRow>(db)?.into_iter().map(PassageRow::into_passage).collect(),
        });
        if found.len() == MAX_PRECEDENTS {
            break;
        }
    }
    Ok(found)
}
