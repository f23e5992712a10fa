//! Inserts rows exactly as they are given, dates included. The caller holds the transaction.

use crush_domain::model::cost::billable;
use crush_domain::session::Session;
use crush_ports::store::FileVersion;
use diesel::prelude::*;

use super::error::Error;
use super::schema::{files, messages, requests, sessions};
use crate::record::MessageRecord;
use crate::values::to_column;
use crate::{codec, failures};

/// Inserts the session's own row. This fails if the session exists.
pub(super) fn session(db: &mut SqliteConnection, session: &Session, message_count: usize) -> Result<(), Error> {
    let row = (
        sessions::id.eq(&session.id.0),
        sessions::message_count.eq(to_column(message_count)),
        sessions::parent_session_id.eq(session.parent.as_ref().map(|parent| &parent.0)),
        sessions::title.eq(&session.title),
        sessions::prompt_tokens.eq(to_column(session.prompt_tokens)),
        sessions::completion_tokens.eq(to_column(session.completion_tokens)),
        sessions::cost.eq(billable(session.cost)),
        sessions::updated_at.eq(session.updated_at),
        sessions::created_at.eq(session.created_at),
        sessions::summary_message_id.eq(session.summary.as_ref().map(|summary| &summary.0)),
        sessions::todos.eq(codec::encode_todos(&session.todos)),
    );
    let inserted = diesel::insert_or_ignore_into(sessions::table).values(row).execute(db)?;
    if inserted == 0 {
        return Err(failures::session_exists(&session.id).into());
    }
    Ok(())
}

pub(super) fn messages(db: &mut SqliteConnection, session: &str, records: &[MessageRecord]) -> QueryResult<()> {
    for message in records {
        let row = (
            messages::id.eq(&message.id),
            messages::session_id.eq(session),
            messages::role.eq(&message.role),
            messages::parts.eq(&message.parts),
            messages::is_summary_message.eq(message.is_summary),
            messages::model.eq(&message.model),
            messages::provider.eq(&message.provider),
            messages::created_at.eq(message.created_at),
            messages::updated_at.eq(message.updated_at),
            messages::finished_at.eq(message.finished_at),
        );
        diesel::insert_into(messages::table).values(row).execute(db)?;
    }
    Ok(())
}

pub(super) fn file_versions(db: &mut SqliteConnection, session: &str, versions: &[FileVersion]) -> QueryResult<()> {
    for file in versions {
        let row = (
            files::id.eq(&file.id),
            files::session_id.eq(session),
            files::path.eq(&file.path),
            files::content.eq(&file.content),
            files::version.eq(file.version),
            files::created_at.eq(file.created_at),
            files::updated_at.eq(file.updated_at),
        );
        diesel::insert_into(files::table).values(row).execute(db)?;
    }
    Ok(())
}

/// Appends the record of a request, which is given as JSON.
pub(super) fn request(db: &mut SqliteConnection, session: &str, record: &str) -> QueryResult<()> {
    let row = (requests::session_id.eq(session), requests::record.eq(record));
    diesel::insert_into(requests::table).values(row).execute(db)?;
    Ok(())
}
