//! Removes sessions from the index, and leaves none of their text in its files.

use std::collections::HashSet;

use crush_domain::session::SessionId;
use diesel::connection::SimpleConnection;
use diesel::prelude::*;

use super::database::IndexFile;
use super::registry::SourceList;
use super::tables::{SessionRow, sessions, source_stamps};
use super::{passage_id, words};

/// Removes a session, whichever sources it was indexed from.
pub(super) fn forget_session(db: &mut SqliteConnection, file: &IndexFile, session: &SessionId) -> QueryResult<()> {
    let ids = sessions::table.filter(sessions::uuid.eq(&session.0)).select(sessions::id).load(db)?;
    remove_sessions(db, file, &ids)
}

/// Removes the sessions of every source that is not in `list`, which must be complete.
pub(super) fn remove_missing_sources(
    db: &mut SqliteConnection,
    file: &IndexFile,
    list: &SourceList,
) -> QueryResult<()> {
    let present: HashSet<_> = list.sources.iter().map(|source| source.key()).collect();
    let indexed: Vec<String> = sessions::table.select(sessions::source_key).distinct().load(db)?;
    for key in indexed {
        if present.contains(&key) {
            continue;
        }
        let rows: Vec<(i64, String)> =
            sessions::table.filter(sessions::source_key.eq(&key)).select((sessions::id, sessions::project)).load(db)?;
        let mut gone = Vec::new();
        for (id, project) in rows {
            // Only a workspace that uses a PostgreSQL database can reach it. So its sessions stay for as long as their
            // project is known.
            let is_only_out_of_reach = key.starts_with("PostgreSQL")
                && list.projects.iter().any(|known| known.path.to_string_lossy() == project);
            if !is_only_out_of_reach {
                gone.push(id);
            }
        }
        remove_sessions(db, file, &gone)?;
    }
    Ok(())
}

/// Removes the sessions that have these ids in the index, each in a transaction of its own.
pub(super) fn remove_sessions(db: &mut SqliteConnection, file: &IndexFile, ids: &[i64]) -> QueryResult<()> {
    if ids.is_empty() {
        return Ok(());
    }
    for &id in ids {
        file.write(db, |db| remove_session(db, id))?;
    }
    // The write-ahead log still holds their text, so it is emptied. If another process is using the log, we give up
    // quickly, and the log is emptied when that process closes it.
    db.batch_execute("PRAGMA busy_timeout = 200; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 30000")
}

fn remove_session(db: &mut SqliteConnection, id: i64) -> QueryResult<()> {
    let Some(session) = sessions::table.find(id).first::<SessionRow>(db).optional()? else { return Ok(()) };
    words::remove_passages(db, &session, passage_id::range(id))?;
    // Without its stamp, the source is looked at again in the next update.
    diesel::delete(source_stamps::table.find(&session.source_key)).execute(db)?;
    diesel::delete(sessions::table.find(id)).execute(db)?;
    Ok(())
}
