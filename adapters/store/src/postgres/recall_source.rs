//! The database's projects, as recall reads them from a thread that may block.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crush_domain::failure::Failure;
use crush_domain::recall::Source;
use crush_domain::session::message::Message;
use diesel::prelude::{ExpressionMethods, OptionalExtension, QueryDsl};
use diesel_async::RunQueryDsl;
use futures_util::FutureExt;
use tokio::runtime::Handle;

use super::schema::{checkouts, sessions};
use super::worker::{Access, Database, Error, WorkerHandle};
use super::{PostgresStore, read};
use crate::session_source::{SessionContent, SessionOutline, SessionSource};

struct Project {
    worker: WorkerHandle,
    key: String,
    id: i64,
    path: String,
}

impl PostgresStore {
    /// The workspace's own project, and then those that have been used in any of `folders`.
    pub(crate) fn shelves(&self, folders: &[PathBuf]) -> Result<Vec<Box<dyn SessionSource>>, Failure> {
        let folders = folders.iter().map(|folder| folder.to_string_lossy().into_owned()).collect();
        let found = self.worker.call(Access::Read, folders, |db, folders| projects(db, folders).boxed());
        let shelf = |(id, path)| {
            Box::new(Project { worker: self.worker.clone(), key: format!("{} {id}", self.place), id, path }) as _
        };
        Ok(Handle::current().block_on(found)?.into_iter().map(shelf).collect())
    }
}

async fn projects(db: &mut Database, folders: &Vec<String>) -> Result<Vec<(i64, String)>, Error> {
    let used = checkouts::table.filter(checkouts::path.eq_any(folders)).filter(checkouts::project.ne(db.project));
    let used = used.order(checkouts::path.desc()).select((checkouts::project, checkouts::path));
    let others: BTreeMap<i64, String> = used.load(&mut db.connection).await?.into_iter().collect();
    Ok([(db.project, db.workspace.to_string_lossy().into_owned())].into_iter().chain(others).collect())
}

impl SessionSource for Project {
    fn key(&self) -> String {
        self.key.clone()
    }

    fn outlines(&self) -> Result<Vec<SessionOutline>, Failure> {
        Handle::current()
            .block_on(self.worker.call(Access::Read, self.id, |db, project| outlines(db, *project).boxed()))
    }

    fn read(&self, id: &str, first: usize) -> Result<SessionContent, Failure> {
        let wanted = (self.id, id.to_owned(), first);
        let found = self
            .worker
            .call(Access::Read, wanted, |db, (project, id, first)| session(db, *project, id, *first).boxed());
        let (title, messages) = Handle::current().block_on(found)?;
        Ok(SessionContent {
            source: Source::Crush,
            id: id.to_owned(),
            title,
            project: self.path.clone(),
            place: self.key(),
            messages,
        })
    }
}

async fn outlines(db: &mut Database, project: i64) -> Result<Vec<SessionOutline>, Error> {
    let top_level = sessions::table.filter(sessions::project.eq(project)).filter(sessions::parent_id.is_null());
    let columns = (sessions::id, sessions::recency, sessions::updated_at, sessions::message_count);
    let outline = |(locator, recency, updated_at, count): (_, i64, _, i64)| SessionOutline {
        locator,
        stamp: Some(recency.to_string()),
        updated_at,
        messages: count.try_into().unwrap_or(0),
    };
    Ok(top_level.select(columns).load(&mut db.connection).await?.into_iter().map(outline).collect())
}

async fn session(db: &mut Database, project: i64, id: &str, first: usize) -> Result<(String, Vec<Message>), Error> {
    let row = sessions::table.filter(sessions::project.eq(project)).filter(sessions::id.eq(id));
    let Some((key, title)) = row.select((sessions::key, sessions::title)).first(&mut db.connection).await.optional()?
    else {
        return Ok(Default::default());
    };
    Ok((title, read::conversation_from(db, key, first).await?.into_iter().map(Message::from).collect()))
}
