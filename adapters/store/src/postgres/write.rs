//! Applies a session's changes to its rows. The caller holds the transaction.

use crush_domain::session::message::Message;
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_ports::store::{Change, FileChange};
use diesel::dsl::sql;
use diesel::prelude::{ExpressionMethods, OptionalExtension, QueryDsl, QueryResult, Queryable, SelectableHelper};
use diesel::sql_types::{BigInt, Text};
use diesel_async::RunQueryDsl;

use super::database::{Database, Error};
use super::insert::{self, Upsert};
use super::rows::{SessionRow, without_nul};
use super::schema::{files, messages, queue, sessions};
use super::{claims, undo};
use crate::file_history::{self, LastVersion};
use crate::record::{MessageRecord, QueuedRecord, ReadRecord, SeenRecord};
use crate::{failures, read_paths, requests, values};

/// Changes to one session, which take effect once however often they are tried.
///
/// If the connection is lost during `COMMIT`, we cannot tell whether the transaction succeeded. So the session's row
/// keeps the id of its last commit in `last_write`, and a retry that finds its own id there does nothing.
pub(super) struct Commit {
    id: i64,
    session: SessionId,
    changes: Vec<Change>,
}

impl Commit {
    pub(super) fn new(session: &SessionId, changes: Vec<Change>) -> Self {
        Self { id: uuid::Uuid::new_v4().as_u64_pair().1.cast_signed(), session: session.clone(), changes }
    }
}

pub(super) async fn create(db: &mut Database, session: &Session, first_commit: &Commit) -> Result<(), Error> {
    let row = SessionRow::from(&Session { message_count: 0, ..session.clone() });
    // A commit without changes is marked as done already, so that the session keeps the date that it was given.
    let last_write = if first_commit.changes.is_empty() { first_commit.id } else { 0 };
    let inserted = diesel::insert_into(sessions::table)
        .values((row, sessions::project.eq(db.project), sessions::last_write.eq(last_write)))
        .on_conflict_do_nothing()
        .execute(&mut db.connection)
        .await?;
    if inserted == 1 {
        return commit(db, first_commit).await;
    }
    let is_retry: bool = sessions::table
        .filter(sessions::project.eq(db.project))
        .filter(sessions::id.eq(without_nul(&session.id.0)))
        .select(sessions::last_write.eq(first_commit.id))
        .first(&mut db.connection)
        .await?;
    if is_retry { Ok(()) } else { Err(failures::session_exists(&session.id).into()) }
}

pub(super) async fn commit(db: &mut Database, commit: &Commit) -> Result<(), Error> {
    let locked = lock_session(db, &commit.session).await?;
    if locked.last_write == commit.id {
        return Ok(());
    }
    claims::confirm(db, &commit.session).await?;
    let mut update = SessionUpdate::new(locked);
    for change in &commit.changes {
        update.apply(db, change).await?;
    }
    update.save(db, commit.id).await?;
    Ok(())
}

/// Deletes a session and its sub-agents' sessions. Foreign keys delete the rows that belong to them.
pub(super) async fn delete(db: &mut Database, session: &SessionId) -> Result<(), Error> {
    let sql = "DELETE FROM crush_sessions WHERE project = $1 AND id IN (
        WITH RECURSIVE family (id) AS (
            SELECT $2 UNION
            SELECT child.id FROM crush_sessions child JOIN family ON child.project = $1 AND child.parent_id = family.id)
        SELECT id FROM family)";
    let query = diesel::sql_query(sql).bind::<BigInt, _>(db.project).bind::<Text, _>(without_nul(&session.0));
    query.execute(&mut db.connection).await?;
    Ok(())
}

/// A session's row, which no other transaction can change until ours ends.
#[derive(Queryable)]
struct LockedSession {
    key: i64,
    last_write: i64,
    last_message_at: Option<Timestamp>,
    row: SessionRow,
}

async fn lock_session(db: &mut Database, id: &SessionId) -> Result<LockedSession, Error> {
    let query = sessions::table
        .filter(sessions::project.eq(db.project))
        .filter(sessions::id.eq(without_nul(&id.0)))
        .select((sessions::key, sessions::last_write, sessions::last_message_at, SessionRow::as_select()))
        .for_update();
    let found = query.get_result(&mut db.connection).await.optional()?;
    found.ok_or_else(|| failures::no_such_session(id).into())
}

/// A session while a commit changes it. Other tables are written at once, and its own row once at the end.
struct SessionUpdate {
    key: i64,
    session: Session,
    last_message_at: Option<Timestamp>,
}

impl SessionUpdate {
    fn new(locked: LockedSession) -> Self {
        let session = Session { updated_at: values::now(), ..locked.row.into() };
        Self { key: locked.key, session, last_message_at: locked.last_message_at }
    }

    async fn apply(&mut self, db: &mut Database, change: &Change) -> Result<(), Error> {
        change.apply_to(&mut self.session);
        let key = self.key;
        match change {
            Change::Message(message) => self.put_message(db, message).await?,
            Change::Enqueue(prompt) => insert::upsert_queued(db, key, &QueuedRecord::from(prompt.as_ref())).await?,
            Change::Dequeue(id) => {
                diesel::delete(queue::table.find((key, without_nul(&id.0)))).execute(&mut db.connection).await?;
            }
            Change::Seen { path, digest, at } => {
                let path_bytes = path.as_os_str().as_encoded_bytes().to_vec();
                let seen = SeenRecord { path: path_bytes, digest: digest.0.cast_signed() };
                insert::upsert_seen(db, key, &seen).await?;
                let read = ReadRecord { path: read_paths::to_relative(path, &db.workspace), read_at: *at };
                insert::upsert_read(db, key, &read).await?;
            }
            Change::Edited { change, at } => record_edit(db, key, change, *at).await?,
            Change::Request(request) => insert::requests(db, key, &[requests::encode(request)]).await?,
            Change::Rewind(undo) => {
                undo::rewind(db, key, undo).await?;
                self.recount_messages(db).await?;
            }
            Change::Redo(id) => {
                undo::redo(db, key, id).await?;
                self.recount_messages(db).await?;
            }
            // The other changes are to the session's own fields, which `apply_to` has set.
            _ => {}
        }
        Ok(())
    }

    async fn put_message(&mut self, db: &mut Database, message: &Message) -> QueryResult<()> {
        // A message is never dated before the one that it follows.
        let created_at = message.created_at.max(self.last_message_at.unwrap_or(Timestamp::MIN));
        let record = MessageRecord { created_at, ..message.into() };
        let outcome = insert::upsert_message(db, self.key, &record).await?;
        if outcome == Upsert::Inserted {
            self.session.message_count += 1;
            self.last_message_at = Some(created_at);
        }
        Ok(())
    }

    /// Reads the number of messages and the date of the latest again, after an undo or a redo.
    async fn recount_messages(&mut self, db: &mut Database) -> QueryResult<()> {
        let (count, latest): (i64, Option<Timestamp>) = messages::table
            .filter(messages::session.eq(self.key))
            .select((diesel::dsl::count_star(), diesel::dsl::max(messages::created_at)))
            .get_result(&mut db.connection)
            .await?;
        self.session.message_count = count.cast_unsigned();
        self.last_message_at = latest;
        Ok(())
    }

    async fn save(self, db: &mut Database, commit_id: i64) -> QueryResult<()> {
        let bookkeeping = (
            sessions::last_write.eq(commit_id),
            sessions::last_message_at.eq(self.last_message_at),
            sessions::recency.eq(sql::<BigInt>("nextval('crush_recency')")),
        );
        diesel::update(sessions::table.find(self.key))
            .set((SessionRow::from(&self.session), bookkeeping))
            .execute(&mut db.connection)
            .await?;
        Ok(())
    }
}

/// Adds an edit to the session's history of the file.
async fn record_edit(db: &mut Database, key: i64, change: &FileChange, at: Timestamp) -> QueryResult<()> {
    let path = change.path.to_string_lossy();
    let highest: Option<i64> = files::table
        .filter(files::path.eq(without_nul(&path)))
        .inner_join(sessions::table)
        .filter(sessions::project.eq(db.project))
        .select(diesel::dsl::max(files::version))
        .get_result(&mut db.connection)
        .await?;
    let comparison: Option<bool> = files::table
        .filter(files::path.eq(without_nul(&path)))
        .filter(files::session.eq(key))
        .order(files::position.desc())
        .select(files::content.eq(change.before.as_bytes()))
        .first(&mut db.connection)
        .await
        .optional()?;
    let versions =
        file_history::new_versions(change, at, highest.unwrap_or(0), LastVersion::from_comparison(comparison));
    insert::file_versions(db, key, &versions).await
}
