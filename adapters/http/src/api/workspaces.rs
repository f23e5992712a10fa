//! The routes by which a client opens a workspace, follows its events, and leaves it.

use std::path::PathBuf;

use crush_domain::failure::{Failure, Kind};
use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::config::effective_config;
use crate::error::ApiResult;
use crate::payload::go::is_zero;
use crate::payload::skill::{SkillState, skill_states};
use crate::routing::{EventsResponse, Json, RequestContext, RouteTable, parse_client_id};
use crate::wire::{Build, JoinRequest};
use crate::workspace::{HostedWorkspace, JoinResult};

pub(super) fn add_routes(table: &mut RouteTable) {
    table.add("GET /v1/workspaces", "List the workspaces", list_workspaces);
    table.add("POST /v1/workspaces", "Open a folder's workspace, or join it", join_workspace);
    table.add("GET ~", "Get a workspace", get_workspace);
    table.add("DELETE ~?client_id", "End a client's claim on a workspace", release_workspace);
    table.add("GET ~/events?client_id", "Follow a workspace, and so keep it open", stream_events);
    table.add("POST ~/current-session?client_id", "Say which session a client shows", set_current_session);
}

/// Its environment is never shown.
#[derive(Serialize, JsonSchema)]
struct Workspace {
    id: String,
    path: String,
    /// As it was created. `/permissions/skip` has the state now.
    #[serde(skip_serializing_if = "is_zero")]
    yolo: bool,
    #[serde(skip_serializing_if = "is_zero")]
    debug: bool,
    data_dir: String,
    version: String,
    config: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    channels: Vec<String>,
    skills: Vec<SkillState>,
}

async fn describe(workspace: &HostedWorkspace, build: &Build) -> ApiResult<Workspace> {
    Ok(Workspace {
        id: workspace.id.clone(),
        path: workspace.path.to_string_lossy().into(),
        yolo: workspace.options.mode.yolo,
        debug: workspace.options.debug,
        data_dir: workspace.engine.data_dir().to_string_lossy().into(),
        version: build.version.clone(),
        config: effective_config(&workspace.engine).await?,
        channels: workspace.channels.clone(),
        skills: skill_states(workspace.engine.rest_api().skills()),
    })
}

async fn list_workspaces(context: RequestContext, _: ()) -> ApiResult<Json<Vec<Workspace>>> {
    let mut workspaces = Vec::new();
    for workspace in context.registry().shared() {
        workspaces.push(describe(&workspace, context.build()).await?);
    }
    Ok(Json(workspaces))
}

async fn get_workspace(context: RequestContext, _: ()) -> ApiResult<Json<Workspace>> {
    let workspace = context.workspace()?;
    Ok(Json(describe(&workspace, context.build()).await?))
}

/// All but the first two count only for a workspace's first client.
#[derive(Deserialize, JsonSchema)]
struct NewWorkspace {
    path: PathBuf,
    /// A UUID that the client makes up.
    client_id: String,
    #[serde(default)]
    yolo: bool,
    #[serde(default)]
    debug: bool,
    #[serde(default)]
    data_dir: String,
    /// As `NAME=value`. With `HOME` among them they are the whole environment, and without they add to the server's.
    #[serde(default)]
    env: Vec<String>,
    /// Every client must give the same.
    #[serde(default)]
    channels: Vec<String>,
}

async fn join_workspace(context: RequestContext, Json(body): Json<NewWorkspace>) -> ApiResult<Json<Workspace>> {
    let client = parse_client_id(&body.client_id)?;
    let request = JoinRequest {
        path: body.path,
        env: body.env,
        mode: Mode { yolo: body.yolo, ..Mode::default() },
        debug: body.debug,
        data_dir: if body.data_dir.is_empty() { None } else { Some(body.data_dir.into()) },
        ..JoinRequest::default()
    };
    let mut channels = body.channels;
    channels.sort();
    channels.dedup();
    match context.registry().join(&client, request, channels).await? {
        JoinResult::Joined(workspace) => Ok(Json(describe(&workspace, context.build()).await?)),
        // The REST API cannot ask the user, so the error says how to trust the project beforehand.
        JoinResult::NeedsTrust(request) => Err(Failure::from(&request).of(Kind::Conflict).into()),
    }
}

/// Releasing a workspace that has already closed is not an error.
async fn release_workspace(context: RequestContext, _: ()) -> ApiResult<()> {
    let client = context.client_id()?;
    if let Ok(workspace) = context.workspace() {
        workspace.claims.release(&client);
        context.registry().close_if_unclaimed(&workspace).await;
    }
    Ok(())
}

async fn stream_events(context: RequestContext, _: ()) -> ApiResult<EventsResponse> {
    let client = context.client_id()?;
    let workspace = context.workspace()?;
    context.registry().check_client(&client)?;
    let stream = workspace.claims.attach(&client, None).await?;
    workspace.broadcaster.subscribe(stream.clone());
    Ok(EventsResponse(stream))
}

#[derive(Deserialize, JsonSchema)]
struct CurrentSession {
    /// Empty for none.
    #[serde(default)]
    session_id: String,
}

async fn set_current_session(context: RequestContext, Json(body): Json<CurrentSession>) -> ApiResult<()> {
    let workspace = context.workspace()?;
    let client = context.client_id()?;
    let session = if body.session_id.is_empty() { None } else { Some(SessionId(body.session_id)) };
    workspace.claims.set_current_session(&client, session).await
}
