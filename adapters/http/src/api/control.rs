//! The routes that concern the server as a whole: its health, version and settings, stopping it, and retiring a client.

use std::env::consts::{ARCH, OS};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{ApiError, ApiResult};
use crate::routing::{Json, RequestContext, RouteTable};

pub(super) fn add_routes(table: &mut RouteTable) {
    table.add("GET /v1/health", "See that the server is up", check_health);
    table.add("GET /v1/version", "Get the server's version", get_version);
    table.add("GET /v1/config", "Get the server's own settings", get_server_config);
    table.add("POST /v1/control", "Stop the server, if it has no workspace", stop_if_idle);
    add_client_routes(table);
}

pub(super) fn add_client_routes(table: &mut RouteTable) {
    table.add("DELETE /v1/clients/{client_id}", "End all of a client's claims, for good", retire_client);
}

async fn check_health(_: RequestContext, _: ()) -> ApiResult<()> {
    Ok(())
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

async fn get_version(context: RequestContext, _: ()) -> ApiResult<Json<Version>> {
    let build = context.build();
    Ok(Json(Version {
        version: build.version.clone(),
        commit: "",
        build_id: build.build_id.clone(),
        go_version: "",
        platform: format!("{}/{}", go_name(OS), go_name(ARCH)),
    }))
}

/// Go's name for an operating system or a processor architecture.
fn go_name(rust_name: &str) -> &str {
    match rust_name {
        "macos" => "darwin",
        "x86_64" => "amd64",
        "x86" => "386",
        "aarch64" => "arm64",
        same => same,
    }
}

/// All else is set for each workspace.
#[derive(Serialize, JsonSchema)]
struct ServerConfig {
    create_grace_seconds: f64,
    detach_grace_seconds: f64,
    idle_timeout_seconds: f64,
}

async fn get_server_config(context: RequestContext, _: ()) -> ApiResult<Json<ServerConfig>> {
    let lifetimes = context.registry().lifetimes();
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

/// Both commands do the same, so that no client can stop a server that others are using.
async fn stop_if_idle(context: RequestContext, _: Json<Control>) -> ApiResult<()> {
    let is_stopping = context.registry().stop_if_idle();
    if !is_stopping {
        return Err(ApiError::conflict("the server is not idle: it has a workspace open"));
    }
    Ok(())
}

async fn retire_client(context: RequestContext, _: ()) -> ApiResult<()> {
    context.registry().retire(context.client_id()?).await;
    Ok(())
}
