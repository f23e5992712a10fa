//! Puts one session into the index. Only what has been added is read, unless earlier messages have gone.
//!
//! The last message that was indexed may still have been growing. So an update resumes at the one before it, which is
//! called the *anchor*. If the anchor is still in its place, the passages up to it are kept.

use crush_domain::failure::Failure;
use crush_domain::recall::{self, Kind, Source};
use crush_domain::session::message::Message;
use crush_domain::session::{SessionId, Timestamp};
use diesel::prelude::*;

use super::tables::{PassageRow, SessionRow, passages, sessions};
use super::{passage_id, words};
use crate::session_source::{SessionContent, SessionOutline, SessionSource};

/// What became of a session.
pub(super) enum IngestOutcome {
    Indexed,
    /// The source could not read the session, so the index is as it was.
    Unreadable(Failure),
}

/// The part of a session that has to be indexed.
struct NewContent {
    /// The content holds only the messages that follow those that are kept.
    content: SessionContent,
    /// The passages of this many messages, from the start of the session, stay in the index.
    kept: usize,
    /// This is the id of the session's last message but one, or empty if there is none.
    anchor: String,
}

/// Indexes the session that `outline` describes. The caller holds the transaction.
pub(super) fn ingest(
    db: &mut SqliteConnection,
    source: &dyn SessionSource,
    outline: SessionOutline,
    redact: &dyn Fn(&str) -> String,
) -> QueryResult<IngestOutcome> {
    let old: Option<SessionRow> = sessions::table
        .filter(sessions::source_key.eq(source.key()).and(sessions::locator.eq(&outline.locator)))
        .first(db)
        .optional()?;
    let NewContent { content, kept, anchor } = match read_new_content(source, &outline.locator, old.as_ref()) {
        Ok(new_content) => new_content,
        Err(failure) => return Ok(IngestOutcome::Unreadable(failure)),
    };
    let id = match &old {
        Some(old) => old.id,
        None => next_session_id(db)?,
    };
    let session = SessionRow {
        id,
        source_key: source.key(),
        locator: outline.locator,
        stamp: outline.stamp,
        source: content.source as i32,
        handle: displayed_id(&content),
        uuid: content.id,
        title: redact(recall::without_cut_word(&content.title)),
        project: content.project,
        place: words::place_tag(&content.place),
        length: (kept + content.messages.len()) as i64,
        anchor,
    };

    let title_id = passage_id::title(id);
    let last_kept_id = last_kept_passage(db, id, kept)?.unwrap_or(title_id);
    let needs_new_title = kept == 0 || old.as_ref().is_none_or(|old| old.title != session.title);
    if let Some(old) = &old {
        if needs_new_title {
            words::remove_passages(db, old, title_id..=title_id)?;
        }
        words::remove_passages(db, old, last_kept_id + 1..=passage_id::last(id))?;
    }
    if needs_new_title && session.length > 0 {
        add_title(db, &session, outline.updated_at)?;
    }
    add_messages(db, &session, &content.messages, last_kept_id, redact)?;
    diesel::replace_into(sessions::table).values(&session).execute(db)?;
    Ok(IngestOutcome::Indexed)
}

/// Reads what follows the anchor if that is possible, and the whole session otherwise.
fn read_new_content(
    source: &dyn SessionSource,
    locator: &str,
    old: Option<&SessionRow>,
) -> Result<NewContent, Failure> {
    if let Some(old) = old
        && let Some(resumed) = read_after_anchor(source, locator, old)
    {
        return Ok(resumed);
    }
    let content = source.read(locator, 0)?;
    Ok(NewContent { anchor: find_anchor(&content.messages), content, kept: 0 })
}

/// Returns `None` if the session has no anchor, cannot be read, has been rewound, or has moved to another place.
fn read_after_anchor(source: &dyn SessionSource, locator: &str, old: &SessionRow) -> Option<NewContent> {
    if old.length < 2 {
        return None;
    }
    let anchor_position = old.length as usize - 2;
    let mut content = source.read(locator, anchor_position).ok()?;
    if content.messages.first()?.id.0 != old.anchor || words::place_tag(&content.place) != old.place {
        return None;
    }
    let anchor = find_anchor(&content.messages);
    // The old anchor was read only to be recognised.
    content.messages.remove(0);
    Some(NewContent { content, kept: anchor_position + 1, anchor })
}

fn find_anchor(messages: &[Message]) -> String {
    match messages {
        [.., last_but_one, _] => last_but_one.id.0.clone(),
        _ => String::new(),
    }
}

/// Our own sessions are shown by their hash, and other agents' sessions by the id that those agents use.
fn displayed_id(content: &SessionContent) -> String {
    if content.source == Source::Crush { SessionId(content.id.clone()).hash() } else { content.id.clone() }
}

fn next_session_id(db: &mut SqliteConnection) -> QueryResult<i64> {
    let highest: Option<i64> = sessions::table.select(diesel::dsl::max(sessions::id)).get_result(db)?;
    Ok(highest.unwrap_or(0) + 1)
}

/// Returns the id of the last passage of a session's first `kept` messages.
fn last_kept_passage(db: &mut SqliteConnection, session: i64, kept: usize) -> QueryResult<Option<i64>> {
    passages::table
        .filter(passages::id.between(passage_id::title(session) + 1, passage_id::last(session)))
        .filter(passages::message.lt(kept as i64))
        .order(passages::id.desc())
        .select(passages::id)
        .first(db)
        .optional()
}

fn add_title(db: &mut SqliteConnection, session: &SessionRow, at: Timestamp) -> QueryResult<()> {
    let row = PassageRow {
        id: passage_id::title(session.id),
        message: 0,
        kind: Kind::Title as i32,
        at,
        failure: None,
        text: session.title.clone(),
    };
    words::add_passage(db, session, &row)
}

/// Adds the passages of `messages`, which are the last of the session, with ids that follow `previous_id`.
fn add_messages(
    db: &mut SqliteConnection,
    session: &SessionRow,
    messages: &[Message],
    previous_id: i64,
    redact: &dyn Fn(&str) -> String,
) -> QueryResult<()> {
    let first_position = session.length - messages.len() as i64;
    let mut id = previous_id;
    for (position, message) in (first_position..).zip(messages) {
        for passage in recall::passages(message, redact) {
            id = passage_id::next(id, passage.kind);
            // The rest of a session that has used up its ids is left out.
            if id > passage_id::last(session.id) {
                return Ok(());
            }
            let row = PassageRow {
                id,
                message: position,
                kind: passage.kind as i32,
                at: message.created_at,
                failure: passage.failure.map(u64::cast_signed),
                text: passage.text,
            };
            words::add_passage(db, session, &row)?;
        }
    }
    Ok(())
}
