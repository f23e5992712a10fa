//! The routes for the files that a session has changed or read.

use std::path::PathBuf;

use crush_domain::session::SessionId;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{ApiError, ApiResult};
use crate::payload::go::format_time;
use crate::payload::session::File;
use crate::routing::{Json, RequestContext, RouteTable};

pub(super) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/sessions/{sid}/history", "List the versions of the files that a session changed", list_versions);
    table.add("GET ~/sessions/{sid}/filetracker/files", "List the files that a session has read", list_read_files);
    table.add("POST ~/filetracker/read", "Count a file as read", mark_read);
    table.add("GET ~/filetracker/lastread?session_id&path", "Get when a file was last read", get_last_read);
}

async fn list_versions(context: RequestContext, _: ()) -> ApiResult<Json<Vec<File>>> {
    let session = context.session().await?.session.id;
    let versions = context.engine()?.rest_api().file_versions(&session, None).await?;
    Ok(Json(versions.into_iter().map(|version| File::new(&session, version)).collect()))
}

async fn list_read_files(context: RequestContext, _: ()) -> ApiResult<Json<Vec<String>>> {
    let engine = context.engine()?;
    let session = context.session().await?.session.id;
    let reads = engine.rest_api().reads(&session).await?;
    Ok(Json(reads.into_iter().map(|(path, _)| path.to_string_lossy().into()).collect()))
}

#[derive(Deserialize, JsonSchema)]
struct FileRead {
    session_id: String,
    path: PathBuf,
}

async fn mark_read(context: RequestContext, Json(body): Json<FileRead>) -> ApiResult<()> {
    let engine = context.engine()?;
    if body.session_id.is_empty() {
        return Err(ApiError::required("session_id"));
    }
    Ok(engine.rest_api().mark_read(&SessionId(body.session_id), &body.path).await?)
}

async fn get_last_read(context: RequestContext, _: ()) -> ApiResult<Json<String>> {
    let workspace = context.workspace()?;
    let path = workspace.path.join(context.parameter("path")?);
    let path = crush_files::resolve(&path).unwrap_or(path);
    // The session is loaded so that an unknown id is an error, and not a session that has read nothing.
    let view = workspace.engine.session(SessionId(context.parameter("session_id")?)).await?;
    let reads = workspace.engine.rest_api().reads(&view.session.id).await?;
    let last_read = reads.into_iter().find(|(read_path, _)| *read_path == path).map(|(_, time)| time);
    Ok(Json(format_time(last_read)))
}
