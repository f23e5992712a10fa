//! Changes into rows. The caller holds the transaction.

use std::path::Path;

use crush_domain::failure::Failure;
use crush_domain::model::cost::billable;
use crush_domain::session::message::Message;
use crush_domain::session::{Digest, Session, SessionId, Timestamp};
use crush_ports::store::{Change, FileChange, FileVersion};
use diesel::prelude::*;

use super::cached::Bind::{Blob, Integer, MaybeInteger, MaybeText, Real, Text};
use super::cached::execute;
use super::schema::{files, messages, queue, sessions};
use super::{Error, undo};
use crate::record::{self, MessageRecord};
use crate::{codec, count};

pub(super) fn create(
    db: &mut SqliteConnection,
    workspace: &Path,
    session: &Session,
    changes: &[Change],
) -> Result<(), Error> {
    add_session(db, session, 0)?;
    if changes.is_empty() { mark_latest(db, &session.id.0) } else { commit(db, workspace, &session.id, changes) }
}

pub(super) fn add_session(db: &mut SqliteConnection, session: &Session, messages: usize) -> Result<(), Error> {
    let row = (
        sessions::id.eq(&session.id.0),
        sessions::message_count.eq(count(messages as u64)),
        sessions::parent_session_id.eq(session.parent.as_ref().map(|parent| &parent.0)),
        sessions::title.eq(&session.title),
        sessions::prompt_tokens.eq(count(session.prompt_tokens)),
        sessions::completion_tokens.eq(count(session.completion_tokens)),
        sessions::cost.eq(billable(session.cost)),
        sessions::updated_at.eq(session.updated_at),
        sessions::created_at.eq(session.created_at),
        sessions::summary_message_id.eq(session.summary.as_ref().map(|summary| &summary.0)),
        sessions::todos.eq(codec::encode_todos(&session.todos)),
    );
    if diesel::insert_or_ignore_into(sessions::table).values(row).execute(db)? == 0 {
        return Err(Error::Explained(crate::session_exists(&session.id)));
    }
    Ok(())
}

pub(super) fn commit(
    db: &mut SqliteConnection,
    workspace: &Path,
    session: &SessionId,
    changes: &[Change],
) -> Result<(), Error> {
    let id = session.0.as_str();
    if execute(db, "UPDATE sessions SET updated_at = ?2 WHERE id = ?1", &[Text(id), Integer(crate::now())])? == 0 {
        return Err(Error::Explained(crate::no_such_session(session)));
    }
    changes.iter().try_for_each(|change| apply(db, workspace, id, change))?;
    mark_latest(db, id)
}

/// All else that belongs to a session goes with it, by its foreign key.
pub(super) fn delete(db: &mut SqliteConnection, session: &SessionId) -> Result<(), Error> {
    let sql = "DELETE FROM sessions WHERE id IN (
        WITH RECURSIVE family (id) AS (
            VALUES (?1) UNION SELECT sessions.id FROM sessions JOIN family ON parent_session_id = family.id)
        SELECT id FROM family)";
    execute(db, sql, &[Text(&session.0)])?;
    Ok(())
}

/// Writes nothing while one session goes on changing.
pub(super) fn mark_latest(db: &mut SqliteConnection, session: &str) -> Result<(), Error> {
    let sql = "REPLACE INTO crush_rs_recency (session_id)
        SELECT ?1 WHERE ?1 IS NOT (SELECT session_id FROM crush_rs_recency ORDER BY position DESC LIMIT 1)";
    execute(db, sql, &[Text(session)])?;
    Ok(())
}

fn apply(db: &mut SqliteConnection, workspace: &Path, session: &str, change: &Change) -> Result<(), Error> {
    let id = Text(session);
    match change {
        Change::Message(message) => return put_message(db, session, message),
        Change::Enqueue(prompt) => execute(
            db,
            "INSERT INTO crush_rs_queue (session_id, id, parts, created_at) VALUES (?1, ?2, ?3, ?4)
                ON CONFLICT DO UPDATE SET parts = ?3, created_at = ?4",
            &[id, Text(&prompt.id.0), Text(&codec::encode_parts(prompt)), Integer(prompt.created_at)],
        ),
        Change::Dequeue(prompt) => {
            diesel::delete(queue::table.filter(queue::session_id.eq(session).and(queue::id.eq(&prompt.0)))).execute(db)
        }
        Change::Title(title) => execute(db, "UPDATE sessions SET title = ?2 WHERE id = ?1", &[id, Text(title)]),
        Change::Tokens { prompt, completion } => execute(
            db,
            "UPDATE sessions SET prompt_tokens = ?2, completion_tokens = ?3 WHERE id = ?1",
            &[id, Integer(count(*prompt)), Integer(count(*completion))],
        ),
        Change::Cost(cost) => {
            execute(db, "UPDATE sessions SET cost = cost + ?2 WHERE id = ?1", &[id, Real(billable(*cost))])
        }
        Change::TotalCost(cost) => {
            execute(db, "UPDATE sessions SET cost = ?2 WHERE id = ?1", &[id, Real(billable(*cost))])
        }
        Change::Todos(todos) => {
            let todos = codec::encode_todos(todos);
            execute(db, "UPDATE sessions SET todos = ?2 WHERE id = ?1", &[id, MaybeText(todos.as_deref())])
        }
        Change::Summary(summary) => {
            execute(db, "UPDATE sessions SET summary_message_id = ?2 WHERE id = ?1", &[id, Text(&summary.0)])
        }
        Change::SessionSnapshot(snapshot) => execute(
            db,
            "UPDATE sessions SET summary_message_id = ?2, todos = ?3, prompt_tokens = ?4, completion_tokens = ?5
             WHERE id = ?1",
            &[
                id,
                MaybeText(snapshot.summary.as_ref().map(|summary| &*summary.0)),
                MaybeText(codec::encode_todos(&snapshot.todos).as_deref()),
                Integer(count(snapshot.prompt_tokens)),
                Integer(count(snapshot.completion_tokens)),
            ],
        ),
        Change::Rewind(undo) => return undo::rewind(db, session, undo),
        Change::Redo(undo) => return undo::redo(db, session, undo),
        Change::Seen { path, digest, at } => record_read(db, workspace, session, path, *digest, *at),
        Change::Edited { change, at } => record_edit(db, session, change, *at),
    }?;
    Ok(())
}

/// Readers sort by time and then by rowid. So a row is never dated before the one that it follows,
/// as a queued prompt or a clock that was set back would have it, and is updated where it stands.
fn put_message(db: &mut SqliteConnection, session: &str, message: &Message) -> Result<(), Error> {
    let sql = "INSERT INTO messages
            (id, session_id, role, parts, model, provider, is_summary_message, finished_at, updated_at, created_at)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, max(?10, coalesce(
            (SELECT CAST(created_at AS INTEGER) FROM messages WHERE session_id = ?2 ORDER BY rowid DESC LIMIT 1), ?10)))
        ON CONFLICT (id) DO UPDATE SET
            role = ?3, parts = ?4, model = ?5, provider = ?6, is_summary_message = ?7, finished_at = ?8, updated_at = ?9
        WHERE session_id = ?2";
    let message = MessageRecord::from(message);
    let binds = [
        Text(&message.id),
        Text(session),
        Text(&message.role),
        Text(&message.parts),
        MaybeText(message.model.as_deref()),
        MaybeText(message.provider.as_deref()),
        Integer(message.is_summary.into()),
        MaybeInteger(message.finished_at),
        Integer(message.updated_at),
        Integer(message.created_at),
    ];
    match execute(db, sql, &binds)? {
        0 => Err(Error::Explained(Failure::new(format!("message {} belongs to another session", message.id)))),
        _ => Ok(()),
    }
}

fn record_read(
    db: &mut SqliteConnection,
    workspace: &Path,
    session: &str,
    path: &Path,
    Digest(digest): Digest,
    at: Timestamp,
) -> QueryResult<usize> {
    execute(
        db,
        "REPLACE INTO crush_rs_seen (session_id, path, digest) VALUES (?1, ?2, ?3)",
        &[Text(session), Blob(path.as_os_str().as_encoded_bytes()), Integer(digest.cast_signed())],
    )?;
    execute(
        db,
        "INSERT INTO read_files (session_id, path, read_at) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET read_at = ?3",
        &[Text(session), Text(&record::relative(path, workspace)), Integer(at)],
    )
}

fn record_edit(db: &mut SqliteConnection, session: &str, change: &FileChange, at: Timestamp) -> QueryResult<usize> {
    let path = &*change.path.to_string_lossy();
    let versions = files::table.filter(files::path.eq(path));
    let highest = versions.select(diesel::dsl::max(files::version)).get_result::<Option<i64>>(db)?.unwrap_or(0);
    let is_current: Option<Option<bool>> = versions
        .filter(files::session_id.eq(session))
        .order(files::version.desc())
        .select(files::content.eq(&change.before))
        .first(db)
        .optional()?;
    add_versions(db, session, &record::versions(change, at, highest, is_current.map(|same| same == Some(true))))
}

pub(super) fn add_versions(db: &mut SqliteConnection, session: &str, versions: &[FileVersion]) -> QueryResult<usize> {
    let insert = |file: &FileVersion| {
        let row = (
            (files::id.eq(&file.id), files::session_id.eq(session), files::path.eq(&file.path)),
            (files::content.eq(&file.content), files::version.eq(file.version)),
            (files::created_at.eq(file.created_at), files::updated_at.eq(file.updated_at)),
        );
        diesel::insert_into(files::table).values(row).execute(db)
    };
    versions.iter().map(insert).sum()
}

/// Exactly as they are.
pub(super) fn add_messages(db: &mut SqliteConnection, session: &str, records: &[MessageRecord]) -> QueryResult<()> {
    for message in records {
        let row = (
            (messages::id.eq(&message.id), messages::session_id.eq(session), messages::role.eq(&message.role)),
            (messages::parts.eq(&message.parts), messages::is_summary_message.eq(message.is_summary)),
            (messages::model.eq(&message.model), messages::provider.eq(&message.provider)),
            (messages::created_at.eq(message.created_at), messages::updated_at.eq(message.updated_at)),
            messages::finished_at.eq(message.finished_at),
        );
        diesel::insert_into(messages::table).values(row).execute(db)?;
    }
    Ok(())
}
