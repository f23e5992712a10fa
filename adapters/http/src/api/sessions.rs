//! Sessions, their messages, and the files that they have read and changed.

use std::path::PathBuf;

use crush_domain::session::message::Role;
use crush_domain::session::{self, SessionId, Timestamp, TodoStatus};
use crush_ports::protocol::{Command, SessionView};
use crush_ports::store::FileVersion;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::messages::Message;
use super::{required, rfc_3339};
use crate::new_id;
use crate::routing::{ApiResult, Json, RequestContext, RouteTable};
use crate::workspace::hosted::HostedWorkspace;

const MAX_USER_MESSAGES: usize = 10_000;

pub(crate) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/sessions", "List the sessions, the latest first", list);
    table.add("POST ~/sessions", "Make an empty session", create);
    table.add("GET ~/sessions/{sid}", "Get a session", get);
    table.add("PUT ~/sessions/{sid}", "Set a session's title, cost or to-dos", revise);
    table.add("DELETE ~/sessions/{sid}", "Delete an idle session", delete);
    table.add("GET ~/sessions/{sid}/messages", "List a session's messages, the oldest first", messages);
    table.add("GET ~/sessions/{sid}/messages/user", "List the user's messages in a session, the latest first", prompts);
    table.add("GET ~/messages/user", "List the user's messages in every session, the latest first", all_prompts);
    table.add("GET ~/sessions/{sid}/history", "List the versions of the files that a session changed", history);
    table.add("GET ~/sessions/{sid}/filetracker/files", "List the files that a session has read", read_files);
    table.add("POST ~/filetracker/read", "Count a file as read", mark_read);
    table.add("GET ~/filetracker/lastread?session_id&path", "Get when a file was last read", last_read);
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Session {
    id: String,
    parent_session_id: String,
    title: String,
    message_count: u64,
    prompt_tokens: u64,
    completion_tokens: u64,
    summary_message_id: String,
    cost: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    todos: Vec<Todo>,
    created_at: i64,
    updated_at: i64,
    /// Whether it has a turn. Always false in an event.
    is_busy: bool,
    /// How many clients show it. Always 0 in an event.
    attached_clients: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Todo {
    content: String,
    /// `pending`, `in_progress` or `completed`.
    #[schemars(with = "String")]
    status: TodoStatus,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    active_form: String,
}

impl From<session::Session> for Session {
    fn from(it: session::Session) -> Self {
        let todo = |session::Todo { content, status, active_form }| Todo { content, status, active_form };
        Self {
            id: it.id.0,
            parent_session_id: it.parent.map(|parent| parent.0).unwrap_or_default(),
            title: it.title,
            message_count: it.message_count,
            prompt_tokens: it.prompt_tokens,
            completion_tokens: it.completion_tokens,
            summary_message_id: it.summary.map(|summary| summary.0).unwrap_or_default(),
            cost: it.cost,
            todos: it.todos.into_iter().map(todo).collect(),
            created_at: it.created_at,
            updated_at: it.updated_at,
            is_busy: false,
            attached_clients: 0,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct File {
    id: String,
    session_id: String,
    path: String,
    content: String,
    version: i64,
    created_at: i64,
    updated_at: i64,
}

impl File {
    pub(crate) fn of(session: &SessionId, it: FileVersion) -> Self {
        let FileVersion { id, path, content, version, created_at, updated_at } = it;
        Self { id, session_id: session.0.clone(), path, content, version, created_at, updated_at }
    }
}

/// The session that the path names.
pub(crate) async fn named(call: &RequestContext) -> ApiResult<SessionView> {
    Ok(call.space()?.session(SessionId(call.parameter("sid")?)).await?)
}

fn shown(space: &HostedWorkspace, view: SessionView) -> Json<Session> {
    let is_busy = view.activity.is_some() || !space.runs.waiting(&view.session.id).is_empty();
    Json(Session { is_busy, attached_clients: view.viewers, ..view.session.into() })
}

async fn list(call: RequestContext, (): ()) -> ApiResult<Json<Vec<Session>>> {
    let crush_ports::protocol::SessionList { sessions, busy, viewers } = call.space()?.connection().sessions().await?;
    let shown = |session: session::Session| {
        let (is_busy, attached_clients) = (busy.contains(&session.id), viewers.get(&session.id).copied().unwrap_or(0));
        Session { is_busy, attached_clients, ..session.into() }
    };
    Ok(Json(sessions.into_iter().map(shown).collect()))
}

#[derive(Deserialize, JsonSchema)]
struct NewSession {
    /// Without one, its first prompt names it.
    #[serde(default)]
    title: String,
}

async fn create(call: RequestContext, Json(NewSession { title }): Json<NewSession>) -> ApiResult<Json<Session>> {
    let (space, session) = (call.space()?, SessionId(new_id()));
    space.command(Command::CreateSession { session: session.clone(), title }).await?;
    Ok(shown(&space, space.session(session).await?))
}

pub(crate) async fn get(call: RequestContext, (): ()) -> ApiResult<Json<Session>> {
    Ok(shown(&*call.space()?, named(&call).await?))
}

/// What is not given stays as it is.
#[derive(Deserialize, JsonSchema)]
struct Revision {
    /// It outranks the one in the path.
    id: Option<String>,
    title: Option<String>,
    cost: Option<f64>,
    todos: Option<Vec<Todo>>,
}

async fn revise(
    call: RequestContext,
    Json(Revision { id, title, cost, todos }): Json<Revision>,
) -> ApiResult<Json<Session>> {
    let (space, session) = (call.space()?, SessionId(id.filter(|id| !id.is_empty()).unwrap_or(call.parameter("sid")?)));
    let todo = |Todo { content, status, active_form }| session::Todo { content, status, active_form };
    let todos = todos.map(|todos| todos.into_iter().map(todo).collect());
    space.api().revise_session(&session, crush_ports::rest_api::SessionRevision { title, cost, todos }).await?;
    Ok(shown(&space, space.session(session).await?))
}

async fn delete(call: RequestContext, (): ()) -> ApiResult<()> {
    let session = named(&call).await?.session.id;
    Ok(call.space()?.command(Command::DeleteSession { session }).await?)
}

async fn messages(call: RequestContext, (): ()) -> ApiResult<Json<Vec<Message>>> {
    let SessionView { session, messages, .. } = named(&call).await?;
    Ok(Json(messages.iter().map(|message| Message::of(&session.id, message)).collect()))
}

async fn prompts(call: RequestContext, (): ()) -> ApiResult<Json<Vec<Message>>> {
    let SessionView { session, messages, .. } = named(&call).await?;
    let prompts = messages.iter().rev().filter(|message| message.role == Role::User);
    Ok(Json(prompts.map(|message| Message::of(&session.id, message)).collect()))
}

async fn all_prompts(call: RequestContext, (): ()) -> ApiResult<Json<Vec<Message>>> {
    let messages = call.space()?.api().user_messages(MAX_USER_MESSAGES).await?;
    Ok(Json(messages.iter().map(|(session, message)| Message::of(session, message)).collect()))
}

async fn history(call: RequestContext, (): ()) -> ApiResult<Json<Vec<File>>> {
    let session = named(&call).await?.session.id;
    let versions = call.space()?.api().file_versions(&session, None).await?;
    Ok(Json(versions.into_iter().map(|version| File::of(&session, version)).collect()))
}

async fn reads(space: &HostedWorkspace, session: String) -> ApiResult<Vec<(PathBuf, Timestamp)>> {
    let session = space.session(SessionId(session)).await?.session.id;
    Ok(space.api().reads(&session).await?)
}

async fn read_files(call: RequestContext, (): ()) -> ApiResult<Json<Vec<String>>> {
    let reads = reads(&*call.space()?, call.parameter("sid")?).await?;
    Ok(Json(reads.into_iter().map(|(path, _)| path.to_string_lossy().into()).collect()))
}

#[derive(Deserialize, JsonSchema)]
struct FileRead {
    session_id: String,
    path: PathBuf,
}

async fn mark_read(call: RequestContext, Json(FileRead { session_id, path }): Json<FileRead>) -> ApiResult<()> {
    Ok(call.space()?.api().mark_read(&SessionId(required("session_id", session_id)?), &path).await?)
}

async fn last_read(call: RequestContext, (): ()) -> ApiResult<Json<String>> {
    let space = call.space()?;
    let named = space.path.join(call.parameter("path")?);
    let wanted = crush_files::resolve(&named).unwrap_or(named);
    let reads = reads(&space, call.parameter("session_id")?).await?;
    Ok(Json(rfc_3339(reads.into_iter().find(|(path, _)| *path == wanted).map(|(_, at)| at))))
}
