//! The kinds of request body and response body that a handler can have.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Response};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::lenient_json;
use crate::error::{ApiError, ApiResult};
use crate::event_stream::EventStream;
use crate::payload::event::Event;

/// Produces a type's JSON Schema for the OpenAPI description.
pub(crate) type SchemaFn = fn(&mut SchemaGenerator) -> Schema;

/// How the OpenAPI description presents a response's body.
pub(crate) struct Content {
    pub media_type: &'static str,
    pub schema: SchemaFn,
}

/// A type that a handler can take as its second argument. A handler that ignores the body takes `()`.
pub(crate) trait RequestBody: Sized + Send + 'static {
    const SCHEMA: Option<SchemaFn> = None;
    const MAX_BYTES: usize = 32 << 20;

    fn decode(body: &[u8]) -> ApiResult<Self>;
}

/// A type that a handler can return. A handler that returns `()` answers 200 with no body.
pub(crate) trait ResponseBody: Send + 'static {
    const STATUS: StatusCode = StatusCode::OK;
    const CONTENT: Option<Content> = None;

    fn encode(self) -> Response;
}

impl RequestBody for () {
    fn decode(_: &[u8]) -> ApiResult<Self> {
        Ok(())
    }
}

impl ResponseBody for () {
    fn encode(self) -> Response {
        self.into_response()
    }
}

/// A JSON body of the REST API. It is decoded leniently, and appears in the OpenAPI description.
pub(crate) struct Json<T>(pub T);

impl<T: DeserializeOwned + JsonSchema + Send + 'static> RequestBody for Json<T> {
    const SCHEMA: Option<SchemaFn> = Some(SchemaGenerator::subschema_for::<T>);

    fn decode(body: &[u8]) -> ApiResult<Self> {
        lenient_json::decode(body).map(Self)
    }
}

impl<T: Serialize + JsonSchema + Send + 'static> ResponseBody for Json<T> {
    const CONTENT: Option<Content> =
        Some(Content { media_type: "application/json", schema: SchemaGenerator::subschema_for::<T> });

    fn encode(self) -> Response {
        json_response(&self.0)
    }
}

/// A JSON body that only our own client uses. It is decoded strictly, and has no schema.
pub(crate) struct InternalJson<T>(pub T);

impl<T: DeserializeOwned + Send + 'static> RequestBody for InternalJson<T> {
    /// This fits the largest prompt that `crush run` takes from a pipe, with room for JSON's escapes.
    const MAX_BYTES: usize = 64 << 20;

    fn decode(body: &[u8]) -> ApiResult<Self> {
        serde_json::from_slice(body).map(Self).map_err(|_| {
            ApiError::bad_request("the server does not understand this client; use the same version for both")
        })
    }
}

impl<T: Serialize + Send + 'static> ResponseBody for InternalJson<T> {
    fn encode(self) -> Response {
        json_response(&self.0)
    }
}

fn json_response(value: &impl Serialize) -> Response {
    match serde_json::to_vec(value) {
        Ok(body) => ([(CONTENT_TYPE, "application/json")], body).into_response(),
        Err(error) => ApiError::internal(error.to_string()).into_response(),
    }
}

/// An empty 202 response, for work that goes on after the request.
pub(crate) struct Accepted;

impl ResponseBody for Accepted {
    const STATUS: StatusCode = StatusCode::ACCEPTED;

    fn encode(self) -> Response {
        ().into_response()
    }
}

/// A response that stays open and carries server-sent events.
pub(crate) struct EventsResponse(pub Arc<EventStream>);

impl ResponseBody for EventsResponse {
    const CONTENT: Option<Content> =
        Some(Content { media_type: "text/event-stream", schema: SchemaGenerator::subschema_for::<Event> });

    fn encode(self) -> Response {
        ([(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")], self.0.into_body()).into_response()
    }
}

/// A page for a browser.
pub(crate) struct HtmlPage(pub String);

impl ResponseBody for HtmlPage {
    const CONTENT: Option<Content> =
        Some(Content { media_type: "text/html", schema: SchemaGenerator::subschema_for::<String> });

    fn encode(self) -> Response {
        Html(self.0).into_response()
    }
}
