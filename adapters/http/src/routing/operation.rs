//! The facts about one route that the API's description is made from.

use axum::http::{Method, StatusCode};

use super::body::{Content, SchemaFn};

/// One route, as the OpenAPI description presents it.
pub(crate) struct Operation {
    pub method: Method,
    pub path: String,
    pub query_parameters: Vec<&'static str>,
    pub summary: &'static str,
    pub request: Option<SchemaFn>,
    pub status: StatusCode,
    pub response: Option<Content>,
}
