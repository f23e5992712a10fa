//! The table of routes. A handler's own types give both its decoding and its description.

mod lenient;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{FromRequestParts, Query, RawPathParams, Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, EXPECT};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use futures_util::StreamExt;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::ApiError;
use crate::event_stream::EventStream;
use crate::workspace::hosted::HostedWorkspace;
use crate::workspace::registry::Registry;

/// A client that is still sending sees no answer, so an oversized body is read and thrown away for this long.
const DRAIN_FOR: Duration = Duration::from_secs(2);

pub(crate) type ApiResult<T> = Result<T, ApiError>;
pub(crate) type SchemaFn = fn(&mut SchemaGenerator) -> Schema;

#[derive(Default)]
pub(crate) struct RouteTable {
    router: Router<Arc<Registry>>,
    pub operations: Vec<Operation>,
}

pub(crate) struct Operation {
    pub method: Method,
    pub path: String,
    pub query: Vec<&'static str>,
    pub summary: &'static str,
    pub request: Option<SchemaFn>,
    pub status: StatusCode,
    pub response: Option<(&'static str, SchemaFn)>,
}

/// A request's parameters, from its path and its query.
pub(crate) struct RequestContext {
    pub registry: Arc<Registry>,
    parameters: HashMap<String, String>,
}

pub(crate) trait RequestBody: Sized + Send + 'static {
    const SCHEMA: Option<SchemaFn> = None;
    const MAX_BYTES: usize = 32 << 20;

    fn decode(body: &[u8]) -> ApiResult<Self>;
}

pub(crate) trait ResponseBody: Send + 'static {
    const STATUS: StatusCode = StatusCode::OK;
    /// Its media type and its schema.
    const CONTENT: Option<(&'static str, SchemaFn)> = None;

    fn respond(self) -> Response;
}

pub(crate) struct Json<T>(pub T);
/// JSON that only our own client knows.
pub(crate) struct InternalJson<T>(pub T);
pub(crate) struct Accepted;
pub(crate) struct EventsResponse(pub Arc<EventStream>);

impl RouteTable {
    /// `route` is a method, a path and the names in its query, as in `GET /a/{id}?b&c`.
    pub(crate) fn add<I: RequestBody, O: ResponseBody, F>(
        &mut self,
        route: &'static str,
        summary: &'static str,
        handler: fn(RequestContext, I) -> F,
    ) where
        F: Future<Output = ApiResult<O>> + Send + 'static,
    {
        let (method, target) = route.split_once(' ').expect("a route starts with its method");
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let path = path.replace('~', "/v1/workspaces/{id}");
        let method: Method = method.parse().expect("a route's method is a usual one");
        let filter = MethodFilter::try_from(method.clone()).expect("a route's method is a usual one");
        let answer = move |State(registry): State<Arc<Registry>>, request: Request| async move {
            let (call, body) = read(registry, request, I::MAX_BYTES).await?;
            // On a task of its own, so that a client that hangs up cannot leave the work half done.
            let done = tokio::spawn(handler(call, I::decode(&body)?)).await;
            let output =
                done.map_err(|_| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "the request hit a bug in crush"))??;
            ApiResult::Ok((O::STATUS, output.respond()))
        };
        self.router = std::mem::take(&mut self.router).route(&path, on(filter, answer));
        let query = query.split_terminator('&').collect();
        let (request, status, response) = (I::SCHEMA, O::STATUS, O::CONTENT);
        self.operations.push(Operation { method, path, query, summary, request, status, response });
    }

    pub(crate) fn into_router(self) -> Router<Arc<Registry>> {
        self.router
    }
}

async fn read(registry: Arc<Registry>, request: Request, max_bytes: usize) -> ApiResult<(RequestContext, Vec<u8>)> {
    let (mut head, body) = request.into_parts();
    let Query(mut parameters) =
        Query::<HashMap<_, _>>::try_from_uri(&head.uri).map_err(|it| ApiError::invalid(it.body_text()))?;
    let in_path =
        RawPathParams::from_request_parts(&mut head, &()).await.map_err(|it| ApiError::invalid(it.body_text()))?;
    parameters.extend(in_path.iter().map(|(name, value)| (name.to_owned(), value.to_owned())));
    let mut is_too_large = axum::body::HttpBody::size_hint(&body).lower() > max_bytes as u64;
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while !is_too_large && let Some(chunk) = chunks.next().await {
        bytes.extend(chunk.map_err(|_| ApiError::invalid("the body was cut short"))?);
        is_too_large = bytes.len() > max_bytes;
    }
    if !is_too_large {
        return Ok((RequestContext { registry, parameters }, bytes));
    }
    drop(bytes);
    if !head.headers.contains_key(EXPECT) {
        let _ = tokio::time::timeout(DRAIN_FOR, async { while let Some(Ok(_)) = chunks.next().await {} }).await;
    }
    Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {} MiB", max_bytes >> 20)))
}

/// A client's id in its usual form.
pub(crate) fn client_id(text: &str) -> ApiResult<String> {
    uuid::Uuid::parse_str(text).map(|id| id.to_string()).map_err(|_| ApiError::invalid("client_id must be a UUID"))
}

impl RequestContext {
    pub(crate) fn parameter(&self, name: &str) -> ApiResult<String> {
        let given = self.parameters.get(name).filter(|value| !value.is_empty());
        given.cloned().ok_or_else(|| ApiError::invalid(format!("{name} is required")))
    }

    pub(crate) fn client(&self) -> ApiResult<String> {
        client_id(&self.parameter("client_id")?)
    }

    pub(crate) fn space(&self) -> ApiResult<Arc<HostedWorkspace>> {
        self.registry.find(&self.parameter("id")?).ok_or_else(|| ApiError::missing("workspace not found"))
    }
}

impl RequestBody for () {
    fn decode(_: &[u8]) -> ApiResult<Self> {
        Ok(())
    }
}

impl<T: DeserializeOwned + JsonSchema + Send + 'static> RequestBody for Json<T> {
    const SCHEMA: Option<SchemaFn> = Some(SchemaGenerator::subschema_for::<T>);

    fn decode(body: &[u8]) -> ApiResult<Self> {
        lenient::decode(body).map(Self)
    }
}

impl<T: DeserializeOwned + Send + 'static> RequestBody for InternalJson<T> {
    /// The most that `crush run` takes from a pipe, with room for its escapes.
    const MAX_BYTES: usize = 64 << 20;

    fn decode(body: &[u8]) -> ApiResult<Self> {
        let version_mismatch =
            |_| ApiError::invalid("the server does not understand this client; use the same version for both");
        serde_json::from_slice(body).map(Self).map_err(version_mismatch)
    }
}

impl ResponseBody for () {
    fn respond(self) -> Response {
        self.into_response()
    }
}

impl ResponseBody for Accepted {
    const STATUS: StatusCode = StatusCode::ACCEPTED;

    fn respond(self) -> Response {
        ().into_response()
    }
}

impl<T: Serialize + JsonSchema + Send + 'static> ResponseBody for Json<T> {
    const CONTENT: Option<(&'static str, SchemaFn)> = Some(("application/json", SchemaGenerator::subschema_for::<T>));

    fn respond(self) -> Response {
        InternalJson(self.0).respond()
    }
}

impl<T: Serialize + Send + 'static> ResponseBody for InternalJson<T> {
    fn respond(self) -> Response {
        match serde_json::to_vec(&self.0) {
            Ok(body) => ([(CONTENT_TYPE, "application/json")], body).into_response(),
            Err(error) => ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        }
    }
}

impl ResponseBody for EventsResponse {
    const CONTENT: Option<(&'static str, SchemaFn)> =
        Some(("text/event-stream", SchemaGenerator::subschema_for::<crate::api::Event>));

    fn respond(self) -> Response {
        ([(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")], self.0.body()).into_response()
    }
}
