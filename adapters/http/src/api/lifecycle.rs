//! The server itself, its workspaces and their clients.

use std::path::PathBuf;

use crush_domain::failure::{Failure, Kind};
use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::extensions::{self, SkillState};
use super::{config, is_zero};
use crate::Request;
use crate::error::ApiError;
use crate::routing::{ApiResult, EventsResponse, Json, RequestContext, RouteTable, client_id};
use crate::workspace::hosted::HostedWorkspace;
use crate::workspace::registry::JoinResult;

pub(crate) fn add_routes(table: &mut RouteTable) {
    table.add("GET /v1/health", "See that the server is up", |_, ()| async { Ok(()) });
    table.add("GET /v1/version", "Get the server's version", version);
    table.add("GET /v1/config", "Get the server's own settings", server_config);
    table.add("POST /v1/control", "Stop the server, if it has no workspace", control);
    table.add("DELETE /v1/clients/{client_id}", "End all of a client's claims, for good", retire);
    table.add("GET /v1/workspaces", "List the workspaces", list);
    table.add("POST /v1/workspaces", "Open a folder's workspace, or join it", create);
    table.add("GET ~", "Get a workspace", get);
    table.add("DELETE ~?client_id", "End a client's claim on a workspace", release);
    table.add("GET ~/events?client_id", "Follow a workspace, and so keep it open", events);
    table.add("POST ~/current-session?client_id", "Say which session a client shows", current_session);
}

#[derive(Serialize, JsonSchema)]
struct Version {
    version: String,
    /// Always empty.
    commit: &'static str,
    build_id: String,
    /// Always empty.
    go_version: &'static str,
    /// As Go names it, such as `linux/amd64`.
    platform: String,
}

async fn version(call: RequestContext, (): ()) -> ApiResult<Json<Version>> {
    let as_in_go = |name| match name {
        "macos" => "darwin",
        "x86_64" => "amd64",
        "x86" => "386",
        "aarch64" => "arm64",
        name => name,
    };
    let platform = [std::env::consts::OS, std::env::consts::ARCH].map(as_in_go).join("/");
    let crate::Build { version, build_id } = call.registry.build.clone();
    Ok(Json(Version { version, commit: "", build_id, go_version: "", platform }))
}

/// All else is set for each workspace.
#[derive(Serialize, JsonSchema)]
struct ServerConfig {
    create_grace_seconds: f64,
    detach_grace_seconds: f64,
    idle_timeout_seconds: f64,
}

async fn server_config(call: RequestContext, (): ()) -> ApiResult<Json<ServerConfig>> {
    let lifetimes = call.registry.lifetimes;
    Ok(Json(ServerConfig {
        create_grace_seconds: lifetimes.create_grace.as_secs_f64(),
        detach_grace_seconds: lifetimes.detach_grace.as_secs_f64(),
        idle_timeout_seconds: lifetimes.idle.as_secs_f64(),
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "command", rename_all = "snake_case")]
enum Control {
    Shutdown,
    ShutdownIfIdle,
}

async fn control(call: RequestContext, _: Json<Control>) -> ApiResult<()> {
    if call.registry.stop_if_idle() {
        Ok(())
    } else {
        Err(ApiError::conflict("the server is not idle: it has a workspace open"))
    }
}

async fn retire(call: RequestContext, (): ()) -> ApiResult<()> {
    call.registry.retire(call.client()?).await;
    Ok(())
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

async fn describe(call: &RequestContext, space: &HostedWorkspace) -> ApiResult<Workspace> {
    Ok(Workspace {
        id: space.id.clone(),
        path: space.path.to_string_lossy().into(),
        yolo: space.first.mode.yolo,
        debug: space.first.debug,
        data_dir: space.hosted.data_dir().to_string_lossy().into(),
        version: call.registry.build.version.clone(),
        config: config::document(space).await?,
        channels: space.channels.clone(),
        skills: extensions::states(space).await?,
    })
}

async fn list(call: RequestContext, (): ()) -> ApiResult<Json<Vec<Workspace>>> {
    let mut all = Vec::new();
    for space in call.registry.all() {
        all.push(describe(&call, &space).await?);
    }
    Ok(Json(all))
}

async fn get(call: RequestContext, (): ()) -> ApiResult<Json<Workspace>> {
    describe(&call, &*call.space()?).await.map(Json)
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

async fn create(call: RequestContext, Json(new): Json<NewWorkspace>) -> ApiResult<Json<Workspace>> {
    let NewWorkspace { path, client_id: client, yolo, debug, data_dir, env, mut channels } = new;
    let (mode, data_dir) = (Mode { yolo, ..Mode::default() }, (!data_dir.is_empty()).then(|| data_dir.into()));
    channels.sort();
    channels.dedup();
    let request = Request { path, env, mode, debug, data_dir, ..Request::default() };
    match call.registry.join(&client_id(&client)?, request, channels).await? {
        JoinResult::Joined(space) => describe(&call, &space).await.map(Json),
        JoinResult::NeedsTrust(request) => Err(Failure::from(&request).of(Kind::Conflict).into()),
    }
}

async fn release(call: RequestContext, (): ()) -> ApiResult<()> {
    let client = call.client()?;
    if let Ok(space) = call.space() {
        space.release(&client);
        call.registry.tear_down_if_unclaimed(&space).await;
    }
    Ok(())
}

async fn events(call: RequestContext, (): ()) -> ApiResult<EventsResponse> {
    let (client, space) = (call.client()?, call.space()?);
    call.registry.check_client(&client)?;
    let outlet = space.attach(&client, None).await?;
    space.mirror.subscribe(&space, outlet.clone());
    Ok(EventsResponse(outlet))
}

#[derive(Deserialize, JsonSchema)]
struct CurrentSession {
    /// Empty for none.
    #[serde(default)]
    session_id: String,
}

async fn current_session(
    call: RequestContext,
    Json(CurrentSession { session_id }): Json<CurrentSession>,
) -> ApiResult<()> {
    call.space()?.show(&call.client()?, (!session_id.is_empty()).then_some(SessionId(session_id))).await
}
