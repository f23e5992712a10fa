//! Whole sessions out of the database and into it.

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use diesel::prelude::{ExpressionMethods, QueryDsl};
use diesel_async::RunQueryDsl;
use futures_util::FutureExt;

use super::read::SessionRow;
use super::schema::sessions;
use super::worker::{Access, Database, Error};
use super::{PostgresStore, claims, read, text, undo, write};
use crate::archive::RecordStore;
use crate::record::SessionRecord;

#[async_trait]
impl RecordStore for PostgresStore {
    async fn ids(&self) -> Result<Vec<SessionId>, Failure> {
        self.worker.call(Access::Read, (), |db, ()| ids(db).boxed()).await
    }

    async fn export(&self, session: &SessionId) -> Result<Option<SessionRecord>, Failure> {
        self.worker.call(Access::Read, session.clone(), |db, session| export(db, session).boxed()).await
    }

    async fn import(&self, record: SessionRecord) -> Result<(), Failure> {
        self.worker.call(Access::BulkWrite, record, |db, record| import(db, record).boxed()).await
    }
}

async fn ids(db: &mut Database) -> Result<Vec<SessionId>, Error> {
    let all = sessions::table.filter(sessions::project.eq(db.project)).order((sessions::updated_at, sessions::recency));
    Ok(all.select(sessions::id).load(&mut db.connection).await?.into_iter().map(SessionId).collect())
}

async fn export(db: &mut Database, id: &SessionId) -> Result<Option<SessionRecord>, Error> {
    let Some((key, session)) = read::session(db, id).await? else { return Ok(None) };
    Ok(Some(SessionRecord {
        session,
        messages: read::conversation(db, key).await?,
        queued: read::queued(db, key).await?,
        seen: read::seen(db, key).await?,
        reads: read::relative_reads(db, key).await?,
        files: read::file_versions(db, id, None).await?,
        undone: undo::all(db, key).await?,
    }))
}

async fn import(db: &mut Database, record: &SessionRecord) -> Result<(), Error> {
    claims::confirm(db, &record.session.id).await?;
    let id = text(&record.session.id.0);
    let earlier = sessions::table.filter(sessions::project.eq(db.project)).filter(sessions::id.eq(id));
    diesel::delete(earlier).execute(&mut db.connection).await?;
    let last_message_at = sessions::last_message_at.eq(record.messages.last().map(|last| last.created_at));
    let row = (
        SessionRow::from(&record.session),
        sessions::project.eq(db.project),
        sessions::last_write.eq(0),
        last_message_at,
    );
    let key: i64 = diesel::insert_into(sessions::table)
        .values(row)
        .returning(sessions::key)
        .get_result(&mut db.connection)
        .await?;
    write::add_messages(db, key, &record.messages).await?;
    for it in &record.undone {
        undo::add(db, key, it).await?;
    }
    for prompt in &record.queued {
        write::enqueue(db, key, prompt).await?;
    }
    for seen in &record.seen {
        write::put_seen(db, key, seen).await?;
    }
    for read in &record.reads {
        write::put_read(db, key, read).await?;
    }
    Ok(write::add_versions(db, key, &record.files).await?)
}
