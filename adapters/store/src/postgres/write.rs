//! Changes into rows. The caller holds the transaction.

use crush_domain::session::{Session, SessionId, Timestamp};
use crush_ports::store::{Change, FileChange, FileVersion};
use diesel::dsl::sql;
use diesel::prelude::{ExpressionMethods, OptionalExtension, QueryDsl, QueryResult, SelectableHelper};
use diesel::sql_types::{BigInt, Bool, Text};
use diesel_async::RunQueryDsl;

use super::read::SessionRow;
use super::schema::{files, messages, queue, reads, seen, sessions};
use super::worker::{Database, Error};
use super::{claims, text, undo};
use crate::codec;
use crate::record::{self, MessageRecord, QueuedRecord, Seen};

/// Messages to a statement, so that a long session does not take a round trip for each.
const BATCH: usize = 200;

/// Changes that take effect once, however often they are tried.
pub(super) struct Write {
    id: i64,
    session: SessionId,
    changes: Vec<Change>,
}

impl Write {
    pub(super) fn new(session: &SessionId, changes: Vec<Change>) -> Self {
        Self { id: uuid::Uuid::new_v4().as_u64_pair().1.cast_signed(), session: session.clone(), changes }
    }
}

pub(super) async fn create(db: &mut Database, session: &Session, write: &Write) -> Result<(), Error> {
    let row = SessionRow::from(&Session { message_count: 0, ..session.clone() });
    let last_write = if write.changes.is_empty() { write.id } else { 0 };
    let row = (row, sessions::project.eq(db.project), sessions::last_write.eq(last_write));
    if diesel::insert_into(sessions::table).values(row).on_conflict_do_nothing().execute(&mut db.connection).await? == 1
    {
        return commit(db, write).await;
    }
    let existing =
        sessions::table.filter(sessions::project.eq(db.project)).filter(sessions::id.eq(text(&session.id.0)));
    let is_ours = existing.select(sessions::last_write.eq(write.id)).first(&mut db.connection).await?;
    if is_ours { Ok(()) } else { Err(Error::Explained(crate::session_exists(&session.id))) }
}

pub(super) async fn commit(db: &mut Database, write: &Write) -> Result<(), Error> {
    let found = sessions::table
        .filter(sessions::project.eq(db.project))
        .filter(sessions::id.eq(text(&write.session.0)))
        .select((sessions::key, sessions::last_write, sessions::last_message_at, SessionRow::as_select()))
        .for_update();
    let (key, last_write, mut last_message_at, row): (i64, i64, Option<Timestamp>, SessionRow) = found
        .get_result(&mut db.connection)
        .await
        .optional()?
        .ok_or_else(|| Error::Explained(crate::no_such_session(&write.session)))?;
    if last_write == write.id {
        return Ok(());
    }
    claims::confirm(db, &write.session).await?;
    let mut session = Session { updated_at: crate::now(), ..row.into() };
    for change in &write.changes {
        change.apply_to(&mut session);
        match change {
            Change::Message(message) => {
                // A message is never dated before the one that it follows.
                let created_at = message.created_at.max(last_message_at.unwrap_or(Timestamp::MIN));
                if put_message(db, key, &MessageRecord { created_at, ..(&**message).into() }).await? {
                    (session.message_count, last_message_at) = (session.message_count + 1, Some(created_at));
                }
            }
            Change::Enqueue(prompt) => {
                enqueue(db, key, &(prompt.id.0.clone(), codec::encode_parts(prompt), prompt.created_at)).await?;
            }
            Change::Dequeue(id) => {
                diesel::delete(queue::table.find((key, text(&id.0)))).execute(&mut db.connection).await?;
            }
            Change::Seen { path, digest, at } => {
                put_seen(db, key, &(path.as_os_str().as_encoded_bytes().to_vec(), digest.0.cast_signed())).await?;
                put_read(db, key, &(record::relative(path, &db.workspace), *at)).await?;
            }
            Change::Edited { change, at } => record_edit(db, key, change, *at).await?,
            Change::Rewind(undo) => undo::rewind(db, key, undo).await?,
            Change::Redo(id) => undo::redo(db, key, id).await?,
            _ => {}
        }
        if matches!(change, Change::Rewind(_) | Change::Redo(_)) {
            (session.message_count, last_message_at) = undo::extent(db, key).await?;
        }
    }
    let marks = (
        sessions::last_write.eq(write.id),
        sessions::last_message_at.eq(last_message_at),
        sessions::recency.eq(sql::<BigInt>("nextval('crush_recency')")),
    );
    diesel::update(sessions::table.find(key))
        .set((SessionRow::from(&session), marks))
        .execute(&mut db.connection)
        .await?;
    Ok(())
}

/// All else that belongs to a session goes with it, by its foreign key.
pub(super) async fn delete(db: &mut Database, session: &SessionId) -> Result<(), Error> {
    let sql = "DELETE FROM crush_sessions WHERE project = $1 AND id IN (
        WITH RECURSIVE family (id) AS (
            SELECT $2 UNION
            SELECT child.id FROM crush_sessions child JOIN family ON child.project = $1 AND child.parent_id = family.id)
        SELECT id FROM family)";
    let query = diesel::sql_query(sql).bind::<BigInt, _>(db.project).bind::<Text, _>(text(&session.0));
    query.execute(&mut db.connection).await?;
    Ok(())
}

/// Says whether it is new. One that is replaced keeps its place and its first date.
async fn put_message(db: &mut Database, key: i64, message: &MessageRecord) -> QueryResult<bool> {
    let content = || {
        (
            (messages::role.eq(text(&message.role)), messages::parts.eq(text(&message.parts))),
            messages::model.eq(message.model.as_deref().map(text)),
            messages::provider.eq(message.provider.as_deref().map(text)),
            (messages::is_summary.eq(message.is_summary), messages::updated_at.eq(message.updated_at)),
            messages::finished_at.eq(message.finished_at),
        )
    };
    let identity = (messages::session.eq(key), messages::id.eq(text(&message.id)));
    diesel::insert_into(messages::table)
        .values((identity, messages::created_at.eq(message.created_at), content()))
        .on_conflict((messages::session, messages::id))
        .do_update()
        .set(content())
        .returning(sql::<Bool>("xmax = 0"))
        .get_result(&mut db.connection)
        .await
}

pub(super) async fn enqueue(db: &mut Database, key: i64, (id, parts, at): &QueuedRecord) -> QueryResult<usize> {
    let content = (queue::parts.eq(parts), queue::created_at.eq(at));
    let insert = diesel::insert_into(queue::table).values((queue::session.eq(key), queue::id.eq(text(id)), content));
    insert.on_conflict((queue::session, queue::id)).do_update().set(content).execute(&mut db.connection).await
}

pub(super) async fn put_seen(db: &mut Database, key: i64, (path, digest): &Seen) -> QueryResult<usize> {
    let content = seen::digest.eq(digest);
    let insert = diesel::insert_into(seen::table).values((seen::session.eq(key), seen::path.eq(path), content));
    insert.on_conflict((seen::session, seen::path)).do_update().set(content).execute(&mut db.connection).await
}

pub(super) async fn put_read(db: &mut Database, key: i64, (path, at): &(String, Timestamp)) -> QueryResult<usize> {
    let content = reads::read_at.eq(at);
    let insert =
        diesel::insert_into(reads::table).values((reads::session.eq(key), reads::path.eq(text(path)), content));
    insert.on_conflict((reads::session, reads::path)).do_update().set(content).execute(&mut db.connection).await
}

async fn record_edit(db: &mut Database, key: i64, change: &FileChange, at: Timestamp) -> QueryResult<()> {
    let path = change.path.to_string_lossy();
    let versions = || files::table.filter(files::path.eq(text(&path)));
    let in_project = versions().inner_join(sessions::table).filter(sessions::project.eq(db.project));
    let highest: Option<i64> =
        in_project.select(diesel::dsl::max(files::version)).get_result(&mut db.connection).await?;
    let latest = versions().filter(files::session.eq(key)).order(files::position.desc());
    let is_current =
        latest.select(files::content.eq(change.before.as_bytes())).first(&mut db.connection).await.optional()?;
    add_versions(db, key, &record::versions(change, at, highest.unwrap_or(0), is_current)).await
}

pub(super) async fn add_versions(db: &mut Database, key: i64, versions: &[FileVersion]) -> QueryResult<()> {
    for file in versions {
        let row = (
            (files::session.eq(key), files::id.eq(text(&file.id)), files::path.eq(text(&file.path))),
            (files::content.eq(file.content.as_bytes()), files::version.eq(file.version)),
            (files::created_at.eq(file.created_at), files::updated_at.eq(file.updated_at)),
        );
        diesel::insert_into(files::table).values(row).execute(&mut db.connection).await?;
    }
    Ok(())
}

/// Exactly as they are.
pub(super) async fn add_messages(db: &mut Database, key: i64, records: &[MessageRecord]) -> QueryResult<()> {
    for batch in records.chunks(BATCH) {
        let mut rows = Vec::new();
        for it in batch {
            rows.push((
                (messages::session.eq(key), messages::id.eq(text(&it.id)), messages::role.eq(text(&it.role))),
                (messages::parts.eq(text(&it.parts)), messages::is_summary.eq(it.is_summary)),
                (
                    messages::model.eq(it.model.as_deref().map(text)),
                    messages::provider.eq(it.provider.as_deref().map(text)),
                ),
                (messages::created_at.eq(it.created_at), messages::updated_at.eq(it.updated_at)),
                messages::finished_at.eq(it.finished_at),
            ));
        }
        diesel::insert_into(messages::table).values(rows).execute(&mut db.connection).await?;
    }
    Ok(())
}
