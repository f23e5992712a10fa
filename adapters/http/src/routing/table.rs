//! The table of routes, from which both the router and the OpenAPI description are made.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, BodyDataStream, HttpBody};
use axum::extract::{self, State};
use axum::http::header::EXPECT;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::routing::{MethodFilter, on};
use futures_util::StreamExt;

use super::body::{RequestBody, ResponseBody};
use super::context::{RequestContext, ServerState};
use super::operation::Operation;
use crate::error::{ApiError, ApiResult};
use crate::wire::Build;
use crate::workspace::Registry;

/// A client that is still sending does not see the response, so a body that is too large is read and discarded for up
/// to this long.
const DISCARD_TIMEOUT: Duration = Duration::from_secs(2);

/// Collects the routes while the server starts.
#[derive(Default)]
pub(crate) struct RouteTable {
    router: Router<Arc<ServerState>>,
    operations: Vec<Operation>,
}

impl RouteTable {
    /// Adds a route. `route` gives the method, the path and the names of the query's parameters, as in
    /// `GET /a/{id}?b&c`. In the path, `~` is short for `/v1/workspaces/{id}`.
    pub(crate) fn add<In, Out, Fut>(
        &mut self,
        route: &'static str,
        summary: &'static str,
        handler: fn(RequestContext, In) -> Fut,
    ) where
        In: RequestBody,
        Out: ResponseBody,
        Fut: Future<Output = ApiResult<Out>> + Send + 'static,
    {
        let (method, target) = route.split_once(' ').expect("a route starts with its method");
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let path = path.replace('~', "/v1/workspaces/{id}");
        let method: Method = method.parse().expect("a route's method is a standard one");
        let filter = MethodFilter::try_from(method.clone()).expect("a route's method is a standard one");

        let handle = move |State(server): State<Arc<ServerState>>, request: extract::Request| async move {
            let (mut head, body) = request.into_parts();
            let context = RequestContext::from_request(server, &mut head).await?;
            let body = read_body(body, &head.headers, In::MAX_BYTES).await?;
            // The handler runs as a task of its own, so that a client that hangs up cannot leave its work half done.
            let task = tokio::spawn(handler(context, In::decode(&body)?));
            match task.await {
                Ok(result) => Ok((Out::STATUS, result?.encode())),
                Err(_) => Err(ApiError::internal("the request hit a bug in crush")),
            }
        };
        self.router = std::mem::take(&mut self.router).route(&path, on(filter, handle));
        self.operations.push(Operation {
            method,
            path,
            query_parameters: query.split_terminator('&').collect(),
            summary,
            request: In::SCHEMA,
            status: Out::STATUS,
            response: Out::CONTENT,
        });
    }

    /// Adds a route that is left out of the API's description.
    pub(crate) fn add_undocumented<In, Out, Fut>(&mut self, route: &'static str, handler: fn(RequestContext, In) -> Fut)
    where
        In: RequestBody,
        Out: ResponseBody,
        Fut: Future<Output = ApiResult<Out>> + Send + 'static,
    {
        self.add(route, "", handler);
        self.operations.pop();
    }

    pub(crate) fn into_router(self, registry: Arc<Registry>, build: Build) -> Router {
        self.router.with_state(Arc::new(ServerState { registry, build, operations: self.operations }))
    }
}

async fn read_body(body: Body, headers: &HeaderMap, max_bytes: usize) -> ApiResult<Vec<u8>> {
    let declared_bytes = body.size_hint().lower();
    let mut chunks = body.into_data_stream();
    if declared_bytes > max_bytes as u64 {
        return Err(refuse_large_body(chunks, headers, max_bytes).await);
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.next().await {
        bytes.extend(chunk.map_err(|_| ApiError::bad_request("the body was cut short"))?);
        if bytes.len() > max_bytes {
            drop(bytes);
            return Err(refuse_large_body(chunks, headers, max_bytes).await);
        }
    }
    Ok(bytes)
}

/// Discards the rest of a body that is over the limit, and returns the error to answer with.
async fn refuse_large_body(mut chunks: BodyDataStream, headers: &HeaderMap, max_bytes: usize) -> ApiError {
    // A client that sent `Expect: 100-continue` waits for the answer, and reading would tell it to send the body.
    if !headers.contains_key(EXPECT) {
        let discard = async { while let Some(Ok(_)) = chunks.next().await {} };
        let _ = tokio::time::timeout(DISCARD_TIMEOUT, discard).await;
    }
    ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {} MiB", max_bytes >> 20))
}
