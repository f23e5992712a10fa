//! Questions to the index that need no full-text search: reading one message, and finding earlier failures.

use crush_domain::recall::precedent::Precedent;
use crush_domain::recall::{self, Kind, Source};
use crush_domain::session::SessionId;
use diesel::prelude::*;

use super::passage_id;
use super::tables::{PassageRow, SessionRow, passages, sessions};
use crate::values::to_column;

/// A query looks at no more than this many of the latest matches, so its work is bounded however many there are.
pub(super) const MAX_MATCHES: i64 = 4000;
const MAX_PRECEDENTS: usize = 5;
/// A precedent comes with this many of the passages that followed the failure, since they may show its fix.
const MAX_FOLLOWING_PASSAGES: i64 = 60;

/// Decides which sessions a caller may see.
pub(super) struct SearchFilter {
    /// These are the tags of the places to search. `None` allows every place.
    pub places: Option<Vec<String>>,
    pub sources: Vec<Source>,
}

impl SearchFilter {
    /// Loads the session that has this id in the index, if the caller may see it.
    pub(super) fn load_session(&self, db: &mut SqliteConnection, id: i64) -> QueryResult<Option<SessionRow>> {
        let session = sessions::table.find(id).first(db).optional()?;
        Ok(session.filter(|session| self.allows(session)))
    }

    fn allows(&self, session: &SessionRow) -> bool {
        self.sources.contains(&session.source())
            && self.places.as_ref().is_none_or(|places| places.contains(&session.place))
    }
}

/// Returns the text of the message at `position`. The session is named by its displayed id or by its full id.
pub(super) fn read_message(
    db: &mut SqliteConnection,
    session: &str,
    position: usize,
    filter: &SearchFilter,
) -> QueryResult<Option<String>> {
    let copies: Vec<SessionRow> =
        sessions::table.filter(sessions::handle.eq(session).or(sessions::uuid.eq(session))).load(db)?;
    let Some(session) = copies.iter().find(|session| filter.allows(session)) else { return Ok(None) };
    let rows: Vec<PassageRow> = passages::table
        .filter(passages::id.between(passage_id::title(session.id) + 1, passage_id::last(session.id)))
        .filter(passages::message.eq(to_column(position)))
        .order(passages::id)
        .load(db)?;
    if rows.is_empty() {
        return Ok(None);
    }
    let passages: Vec<_> = rows.into_iter().map(PassageRow::into_passage).collect();
    Ok(Some(recall::joined(&passages)))
}

/// Finds the latest sessions, other than `except`, in which a command failed with this signature.
pub(super) fn precedents(
    db: &mut SqliteConnection,
    signature: u64,
    filter: &SearchFilter,
    except: &SessionId,
) -> QueryResult<Vec<Precedent>> {
    let mut failures: Vec<i64> = passages::table
        .filter(passages::failure.eq(signature.cast_signed()))
        .order(passages::id.desc())
        .limit(MAX_MATCHES)
        .select(passages::id)
        .load(db)?;
    // Only a session's last such failure is kept, because what follows that one is what fixed it.
    failures.dedup_by_key(|id| passage_id::session_of(*id));
    let mut precedents = Vec::new();
    for id in failures {
        let Some(session) = filter.load_session(db, passage_id::session_of(id))? else { continue };
        if session.uuid == except.0 {
            continue;
        }
        precedents.push(load_precedent(db, &session, id)?);
        if precedents.len() == MAX_PRECEDENTS {
            break;
        }
    }
    Ok(precedents)
}

/// Loads a failure with the tool call that came before it and the passages that follow it.
fn load_precedent(db: &mut SqliteConnection, session: &SessionRow, failure_id: i64) -> QueryResult<Precedent> {
    let failure: PassageRow = passages::table.find(failure_id).first(db)?;
    let call: Option<String> = passages::table
        .filter(passages::id.between(passage_id::title(session.id), failure_id))
        .filter(passages::kind.eq(Kind::Call as i32))
        .order(passages::id.desc())
        .select(passages::text)
        .first(db)
        .optional()?;
    let following: Vec<PassageRow> = passages::table
        .filter(passages::id.between(failure_id + 1, passage_id::last(session.id)))
        .order(passages::id)
        .limit(MAX_FOLLOWING_PASSAGES)
        .load(db)?;
    Ok(Precedent {
        hit: session.hit(&failure, String::new()),
        call: call.unwrap_or_default(),
        following: following.into_iter().map(PassageRow::into_passage).collect(),
    })
}
