//! What a handler knows besides the body: the server's state, and the parameters in the request's path and query.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Query, RawPathParams};
use axum::http::request::Parts;
use crush_domain::session::SessionId;
use crush_ports::protocol::SessionView;
use uuid::Uuid;

use super::operation::Operation;
use crate::error::{ApiError, ApiResult};
use crate::wire::Build;
use crate::workspace::{EngineHandle, HostedWorkspace, Registry};

/// The state that all requests share.
pub(super) struct ServerState {
    pub registry: Arc<Registry>,
    pub build: Build,
    pub operations: Vec<Operation>,
}

/// The first argument of every handler.
pub(crate) struct RequestContext {
    server: Arc<ServerState>,
    /// A parameter in the path replaces one of the same name in the query.
    parameters: HashMap<String, String>,
}

impl RequestContext {
    pub(super) async fn from_request(server: Arc<ServerState>, head: &mut Parts) -> ApiResult<Self> {
        let Query(mut parameters) = Query::<HashMap<String, String>>::try_from_uri(&head.uri)
            .map_err(|rejection| ApiError::bad_request(rejection.body_text()))?;
        let path_parameters = RawPathParams::from_request_parts(head, &())
            .await
            .map_err(|rejection| ApiError::bad_request(rejection.body_text()))?;
        for (name, value) in &path_parameters {
            parameters.insert(name.to_owned(), value.to_owned());
        }
        Ok(Self { server, parameters })
    }

    pub(crate) fn registry(&self) -> &Arc<Registry> {
        &self.server.registry
    }

    pub(crate) fn build(&self) -> &Build {
        &self.server.build
    }

    /// The routes of the REST API, for its description.
    pub(crate) fn operations(&self) -> &[Operation] {
        &self.server.operations
    }

    /// A parameter that must be there and must not be empty.
    pub(crate) fn parameter(&self, name: &str) -> ApiResult<String> {
        match self.parameters.get(name) {
            Some(value) if !value.is_empty() => Ok(value.clone()),
            _ => Err(ApiError::required(name)),
        }
    }

    pub(crate) fn client_id(&self) -> ApiResult<String> {
        parse_client_id(&self.parameter("client_id")?)
    }

    /// The workspace that `{id}` in the path names.
    pub(crate) fn workspace(&self) -> ApiResult<Arc<HostedWorkspace>> {
        let id = self.parameter("id")?;
        self.registry().find(&id).ok_or_else(|| ApiError::not_found("workspace not found"))
    }

    /// The engine of the workspace that `{id}` in the path names.
    pub(crate) fn engine(&self) -> ApiResult<Arc<EngineHandle>> {
        Ok(self.workspace()?.engine.clone())
    }

    /// The `{sid}` in the path. The session may not exist.
    pub(crate) fn session_id(&self) -> ApiResult<SessionId> {
        self.parameter("sid").map(SessionId)
    }

    /// Loads the session that `{sid}` in the path names.
    pub(crate) async fn session(&self) -> ApiResult<SessionView> {
        let engine = self.engine()?;
        Ok(engine.session(self.session_id()?).await?)
    }
}

/// Returns a client's id in canonical form, so that two spellings of one UUID name the same client.
pub(crate) fn parse_client_id(text: &str) -> ApiResult<String> {
    match Uuid::parse_str(text) {
        Ok(id) => Ok(id.to_string()),
        Err(_) => Err(ApiError::bad_request("client_id must be a UUID")),
    }
}
