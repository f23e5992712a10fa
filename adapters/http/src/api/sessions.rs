//! The routes for sessions and their messages.

use crush_domain::session::message::Role;
use crush_domain::session::{self, SessionId};
use crush_ports::protocol::{Command, SessionView};
use crush_ports::rest_api::SessionRevision;
use schemars::JsonSchema;
use serde::Deserialize;
use uuid::Uuid;

use crate::error::ApiResult;
use crate::payload::message::Message;
use crate::payload::session::{Session, Todo};
use crate::routing::{Json, RequestContext, RouteTable};
use crate::workspace::HostedWorkspace;

/// The most messages that `GET ~/messages/user` returns.
const MAX_USER_MESSAGES: usize = 10_000;

pub(super) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/sessions", "List the sessions, the latest first", list_sessions);
    table.add("POST ~/sessions", "Make an empty session", create_session);
    table.add("GET ~/sessions/{sid}", "Get a session", get_session);
    table.add("PUT ~/sessions/{sid}", "Set a session's title, cost or to-dos", update_session);
    table.add("DELETE ~/sessions/{sid}", "Delete an idle session", delete_session);
    table.add("GET ~/sessions/{sid}/messages", "List a session's messages, the oldest first", list_messages);
    table.add(
        "GET ~/sessions/{sid}/messages/user",
        "List the user's messages in a session, the latest first",
        list_prompts,
    );
    table.add("GET ~/messages/user", "List the user's messages in every session, the latest first", list_all_prompts);
}

/// Loads a session, and adds whether it is busy and how many clients show it.
async fn describe(workspace: &HostedWorkspace, session: SessionId) -> ApiResult<Json<Session>> {
    let view = workspace.engine.session(session).await?;
    let is_busy = view.activity.is_some() || !workspace.runs.waiting_prompts(&view.session.id).is_empty();
    Ok(Json(Session { is_busy, attached_clients: view.viewers, ..view.session.into() }))
}

async fn list_sessions(context: RequestContext, _: ()) -> ApiResult<Json<Vec<Session>>> {
    let list = context.engine()?.connection().sessions().await?;
    let mut sessions = Vec::with_capacity(list.sessions.len());
    for session in list.sessions {
        let is_busy = list.busy.contains(&session.id);
        let attached_clients = list.viewers.get(&session.id).copied().unwrap_or(0);
        sessions.push(Session { is_busy, attached_clients, ..session.into() });
    }
    Ok(Json(sessions))
}

#[derive(Deserialize, JsonSchema)]
struct NewSession {
    /// Without one, its first prompt names it.
    #[serde(default)]
    title: String,
}

async fn create_session(context: RequestContext, Json(body): Json<NewSession>) -> ApiResult<Json<Session>> {
    let workspace = context.workspace()?;
    let session = SessionId(Uuid::new_v4().to_string());
    workspace.engine.command(Command::CreateSession { session: session.clone(), title: body.title }).await?;
    describe(&workspace, session).await
}

pub(super) async fn get_session(context: RequestContext, _: ()) -> ApiResult<Json<Session>> {
    let workspace = context.workspace()?;
    describe(&workspace, context.session_id()?).await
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

async fn update_session(context: RequestContext, Json(body): Json<Revision>) -> ApiResult<Json<Session>> {
    let workspace = context.workspace()?;
    let session_in_path = context.session_id()?;
    let session = match body.id {
        Some(id) if !id.is_empty() => SessionId(id),
        _ => session_in_path,
    };
    let todos = body.todos.map(|todos| todos.into_iter().map(session::Todo::from).collect());
    let revision = SessionRevision { title: body.title, cost: body.cost, todos };
    workspace.engine.rest_api().revise_session(&session, revision).await?;
    describe(&workspace, session).await
}

async fn delete_session(context: RequestContext, _: ()) -> ApiResult<()> {
    let session = context.session().await?.session.id;
    Ok(context.engine()?.command(Command::DeleteSession { session }).await?)
}

async fn list_messages(context: RequestContext, _: ()) -> ApiResult<Json<Vec<Message>>> {
    let SessionView { session, messages, .. } = context.session().await?;
    Ok(Json(messages.iter().map(|message| Message::new(&session.id, message)).collect()))
}

async fn list_prompts(context: RequestContext, _: ()) -> ApiResult<Json<Vec<Message>>> {
    let SessionView { session, messages, .. } = context.session().await?;
    let prompts = messages.iter().rev().filter(|message| message.role == Role::User);
    Ok(Json(prompts.map(|message| Message::new(&session.id, message)).collect()))
}

async fn list_all_prompts(context: RequestContext, _: ()) -> ApiResult<Json<Vec<Message>>> {
    let prompts = context.engine()?.rest_api().user_messages(MAX_USER_MESSAGES).await?;
    Ok(Json(prompts.iter().map(|(session, message)| Message::new(session, message)).collect()))
}
