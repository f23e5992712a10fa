//! The database's projects as sources for the recall index. The index calls them from a blocking thread, which waits
//! for the worker's answers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crush_domain::failure::Failure;
use crush_domain::recall::Source;
use crush_domain::session::message::Message;
use diesel::prelude::{ExpressionMethods, OptionalExtension, QueryDsl, Queryable};
use diesel_async::RunQueryDsl;
use futures_util::FutureExt;
use tokio::runtime::Handle;

use super::connection::{Access, Query};
use super::database::{Database, Error};
use super::read;
use super::schema::{checkouts, sessions};
use super::worker::WorkerHandle;
use crate::session_source::{SessionContent, SessionOutline, SessionSource};
use crate::values::from_column;

/// The sessions of one project in the database.
struct PostgresSource {
    worker: WorkerHandle,
    key: String,
    project: Project,
}

/// A project's id, with a folder in which it has been used.
struct Project {
    id: i64,
    folder: String,
}

/// Returns a source for the workspace's own project, and then one for each other project that has been used in any of
/// `folders`. Their keys start with the `description` of the database.
pub(super) fn list(
    worker: &WorkerHandle,
    description: &str,
    folders: &[PathBuf],
) -> Result<Vec<Box<dyn SessionSource>>, Failure> {
    let folders: Vec<String> = folders.iter().map(|folder| folder.to_string_lossy().into_owned()).collect();
    let projects = read_blocking(worker, folders, |db, folders| find_projects(db, folders).boxed())?;
    let mut sources: Vec<Box<dyn SessionSource>> = Vec::new();
    for project in projects {
        let key = format!("{description} {}", project.id);
        sources.push(Box::new(PostgresSource { worker: worker.clone(), key, project }));
    }
    Ok(sources)
}

impl SessionSource for PostgresSource {
    fn key(&self) -> String {
        self.key.clone()
    }

    fn outlines(&self) -> Result<Vec<SessionOutline>, Failure> {
        read_blocking(&self.worker, self.project.id, |db, project| read_outlines(db, *project).boxed())
    }

    fn read(&self, id: &str, first: usize) -> Result<SessionContent, Failure> {
        let request = ReadRequest { project: self.project.id, session: id.to_owned(), first };
        let (title, messages) = read_blocking(&self.worker, request, |db, request| read_session(db, request).boxed())?;
        Ok(SessionContent {
            source: Source::Crush,
            id: id.to_owned(),
            title,
            project: self.project.folder.clone(),
            place: self.key(),
            messages,
        })
    }
}

fn read_blocking<A: Send + Sync + 'static, T: Send + 'static>(
    worker: &WorkerHandle,
    arguments: A,
    query: Query<A, T>,
) -> Result<T, Failure> {
    Handle::current().block_on(worker.call(Access::Read, arguments, query))
}

async fn find_projects(db: &mut Database, folders: &[String]) -> Result<Vec<Project>, Error> {
    let rows: Vec<(i64, String)> = checkouts::table
        .filter(checkouts::path.eq_any(folders))
        .filter(checkouts::project.ne(db.project))
        .order(checkouts::path.desc())
        .select((checkouts::project, checkouts::path))
        .load(&mut db.connection)
        .await?;
    // The map keeps the last row of each project, which is the folder that sorts first.
    let others: BTreeMap<i64, String> = rows.into_iter().collect();
    let mut projects = vec![Project { id: db.project, folder: db.workspace.to_string_lossy().into_owned() }];
    for (id, folder) in others {
        projects.push(Project { id, folder });
    }
    Ok(projects)
}

/// The columns of a session that show whether it has changed.
#[derive(Queryable)]
struct OutlineRow {
    id: String,
    /// Every commit takes a new number from a sequence, so this serves as the session's stamp.
    recency: i64,
    updated_at: i64,
    message_count: i64,
}

impl From<OutlineRow> for SessionOutline {
    fn from(row: OutlineRow) -> Self {
        Self {
            locator: row.id,
            stamp: Some(row.recency.to_string()),
            updated_at: row.updated_at,
            message_count: from_column(row.message_count),
        }
    }
}

async fn read_outlines(db: &mut Database, project: i64) -> Result<Vec<SessionOutline>, Error> {
    let rows: Vec<OutlineRow> = sessions::table
        .filter(sessions::project.eq(project))
        .filter(sessions::parent_id.is_null())
        .select((sessions::id, sessions::recency, sessions::updated_at, sessions::message_count))
        .load(&mut db.connection)
        .await?;
    Ok(rows.into_iter().map(SessionOutline::from).collect())
}

/// Asks for a session's messages from position `first` on.
struct ReadRequest {
    project: i64,
    session: String,
    first: usize,
}

/// Returns the session's title and messages. Both are empty if it has been deleted.
async fn read_session(db: &mut Database, request: &ReadRequest) -> Result<(String, Vec<Message>), Error> {
    let found: Option<(i64, String)> = sessions::table
        .filter(sessions::project.eq(request.project))
        .filter(sessions::id.eq(&request.session))
        .select((sessions::key, sessions::title))
        .first(&mut db.connection)
        .await
        .optional()?;
    let Some((key, title)) = found else { return Ok((String::new(), Vec::new())) };
    let records = read::conversation_from(db, key, request.first).await?;
    Ok((title, records.into_iter().map(Message::from).collect()))
}
