//! Applies a session's changes to its rows. The caller holds the transaction.

use std::path::Path;

use crush_domain::failure::Failure;
use crush_domain::model::cost::billable;
use crush_domain::project::undo::SessionSnapshot;
use crush_domain::session::message::Message;
use crush_domain::session::{Digest, Session, SessionId, Timestamp};
use crush_ports::store::{Change, FileChange};
use diesel::prelude::*;

use super::cached::Bind::{Blob, Integer, MaybeInteger, MaybeText, Real, Text};
use super::cached::execute;
use super::error::Error;
use super::schema::{files, queue};
use super::{insert, undo};
use crate::file_history::{self, LastVersion};
use crate::record::MessageRecord;
use crate::values::{self, to_column};
use crate::{codec, failures, read_paths, requests};

pub(super) fn create(
    db: &mut SqliteConnection,
    workspace: &Path,
    session: &Session,
    changes: &[Change],
) -> Result<(), Error> {
    insert::session(db, session, 0)?;
    // A commit would date the session now, so without changes it keeps the date that it was given.
    if changes.is_empty() { mark_latest(db, &session.id.0) } else { commit(db, workspace, &session.id, changes) }
}

pub(super) fn commit(
    db: &mut SqliteConnection,
    workspace: &Path,
    session: &SessionId,
    changes: &[Change],
) -> Result<(), Error> {
    let id = session.0.as_str();
    let sql = "UPDATE sessions SET updated_at = ?2 WHERE id = ?1";
    let updated = execute(db, sql, &[Text(id), Integer(values::now())])?;
    if updated == 0 {
        return Err(failures::no_such_session(session).into());
    }
    for change in changes {
        apply(db, workspace, id, change)?;
    }
    mark_latest(db, id)
}

/// Deletes a session and its sub-agents' sessions. Foreign keys delete the rows that belong to them.
pub(super) fn delete(db: &mut SqliteConnection, session: &SessionId) -> Result<(), Error> {
    let sql = "DELETE FROM sessions WHERE id IN (
        WITH RECURSIVE family (id) AS (
            VALUES (?1) UNION SELECT sessions.id FROM sessions JOIN family ON parent_session_id = family.id)
        SELECT id FROM family)";
    execute(db, sql, &[Text(&session.0)])?;
    Ok(())
}

/// Records that this session is the one that changed last. Nothing is written if it already was.
pub(super) fn mark_latest(db: &mut SqliteConnection, session: &str) -> Result<(), Error> {
    let sql = "REPLACE INTO crush_rs_recency (session_id)
        SELECT ?1 WHERE ?1 IS NOT (SELECT session_id FROM crush_rs_recency ORDER BY position DESC LIMIT 1)";
    execute(db, sql, &[Text(session)])?;
    Ok(())
}

fn apply(db: &mut SqliteConnection, workspace: &Path, session: &str, change: &Change) -> Result<(), Error> {
    let id = Text(session);
    match change {
        Change::Message(message) => put_message(db, session, message)?,
        Change::Enqueue(prompt) => {
            let sql = "INSERT INTO crush_rs_queue (session_id, id, parts, created_at) VALUES (?1, ?2, ?3, ?4)
                ON CONFLICT DO UPDATE SET parts = ?3, created_at = ?4";
            let parts = codec::encode_parts(prompt);
            execute(db, sql, &[id, Text(&prompt.id.0), Text(&parts), Integer(prompt.created_at)])?;
        }
        Change::Dequeue(prompt) => {
            let row = queue::table.filter(queue::session_id.eq(session).and(queue::id.eq(&prompt.0)));
            diesel::delete(row).execute(db)?;
        }
        Change::Title(title) => {
            execute(db, "UPDATE sessions SET title = ?2 WHERE id = ?1", &[id, Text(title)])?;
        }
        Change::Tokens { prompt, completion } => {
            let sql = "UPDATE sessions SET prompt_tokens = ?2, completion_tokens = ?3 WHERE id = ?1";
            execute(db, sql, &[id, Integer(to_column(*prompt)), Integer(to_column(*completion))])?;
        }
        Change::Request(request) => {
            execute(db, "UPDATE sessions SET cost = cost + ?2 WHERE id = ?1", &[id, Real(billable(request.cost))])?;
            insert::request(db, session, &requests::encode(request))?;
        }
        Change::TotalCost(cost) => {
            execute(db, "UPDATE sessions SET cost = ?2 WHERE id = ?1", &[id, Real(billable(*cost))])?;
        }
        Change::Todos(todos) => {
            let todos = codec::encode_todos(todos);
            execute(db, "UPDATE sessions SET todos = ?2 WHERE id = ?1", &[id, MaybeText(todos.as_deref())])?;
        }
        Change::Summary(summary) => {
            super::crush_one::forget_summary_cut(db, session, Some(&summary.0))?;
            execute(db, "UPDATE sessions SET summary_message_id = ?2 WHERE id = ?1", &[id, Text(&summary.0)])?;
        }
        Change::SessionSnapshot(snapshot) => restore_snapshot(db, session, snapshot)?,
        Change::Rewind(undo) => undo::rewind(db, session, undo)?,
        Change::Redo(undo_id) => undo::redo(db, session, undo_id)?,
        Change::Seen { path, digest, at } => {
            put_digest(db, session, path, *digest)?;
            put_read(db, session, &read_paths::to_relative(path, workspace), *at)?;
        }
        Change::Edited { change, at } => record_edit(db, session, change, *at)?,
    }
    Ok(())
}

/// Appends a message, or replaces the one that has its id.
///
/// Readers sort by time and then by rowid. So a new row is never dated before the one that it follows, which a queued
/// prompt or a clock that was set back would cause. For the same reason, a replaced row keeps its date and its rowid.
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
    let written = execute(db, sql, &binds)?;
    if written == 0 {
        return Err(Failure::new(format!("message {} belongs to another session", message.id)).into());
    }
    Ok(())
}

fn restore_snapshot(db: &mut SqliteConnection, session: &str, snapshot: &SessionSnapshot) -> QueryResult<()> {
    super::crush_one::forget_summary_cut(db, session, snapshot.summary.as_ref().map(|summary| summary.0.as_str()))?;
    let sql = "UPDATE sessions SET summary_message_id = ?2, todos = ?3, prompt_tokens = ?4, completion_tokens = ?5
             WHERE id = ?1";
    let todos = codec::encode_todos(&snapshot.todos);
    let binds = [
        Text(session),
        MaybeText(snapshot.summary.as_ref().map(|summary| summary.0.as_str())),
        MaybeText(todos.as_deref()),
        Integer(to_column(snapshot.prompt_tokens)),
        Integer(to_column(snapshot.completion_tokens)),
    ];
    execute(db, sql, &binds)?;
    Ok(())
}

/// Records the content that the model saw in a file, so that a later edit can tell whether the file has changed.
fn put_digest(db: &mut SqliteConnection, session: &str, path: &Path, digest: Digest) -> QueryResult<()> {
    let sql = "REPLACE INTO crush_rs_seen (session_id, path, digest) VALUES (?1, ?2, ?3)";
    execute(db, sql, &[Text(session), Blob(path.as_os_str().as_encoded_bytes()), Integer(digest.0.cast_signed())])?;
    Ok(())
}

/// Records the time of a read, in the table that Go Crush uses too.
fn put_read(db: &mut SqliteConnection, session: &str, relative_path: &str, at: Timestamp) -> QueryResult<()> {
    let sql =
        "INSERT INTO read_files (session_id, path, read_at) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET read_at = ?3";
    execute(db, sql, &[Text(session), Text(relative_path), Integer(at)])?;
    Ok(())
}

/// Adds an edit to the session's history of the file.
fn record_edit(db: &mut SqliteConnection, session: &str, change: &FileChange, at: Timestamp) -> QueryResult<()> {
    let path = &*change.path.to_string_lossy();
    let all_versions = files::table.filter(files::path.eq(path));
    let highest: Option<i64> = all_versions.select(diesel::dsl::max(files::version)).get_result(db)?;
    let comparison: Option<Option<bool>> = all_versions
        .filter(files::session_id.eq(session))
        .order(files::version.desc())
        .select(files::content.eq(&change.before))
        .first(db)
        .optional()?;
    // Comparing with a null content gives null, which counts as different.
    let last = LastVersion::from_comparison(comparison.map(|is_equal| is_equal.unwrap_or(false)));
    let versions = file_history::new_versions(change, at, highest.unwrap_or(0), last);
    insert::file_versions(db, session, &versions)
}
