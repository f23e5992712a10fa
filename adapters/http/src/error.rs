//! The error that a handler returns, and the HTTP response that it becomes.

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use crush_domain::failure::{Failure, Kind};

use crate::wire::ErrorBody;

pub(crate) type ApiResult<T> = Result<T, ApiError>;

/// A failure together with its HTTP status.
pub(crate) struct ApiError {
    status: StatusCode,
    failure: Failure,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, failure: Failure::new(message) }
    }

    pub(crate) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// The error for a parameter or field that is missing or empty.
    pub(crate) fn required(name: &str) -> Self {
        Self::bad_request(format!("{name} is required"))
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub(crate) fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    /// The error for a request whose workspace closed while the request waited for an event.
    pub(crate) fn workspace_closed() -> Self {
        Self::conflict("the workspace has closed")
    }

    pub(crate) fn internal(message: impl Into<String>) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }
}

impl From<Failure> for ApiError {
    fn from(failure: Failure) -> Self {
        let status = match failure.kind {
            Kind::Invalid => StatusCode::BAD_REQUEST,
            Kind::NotFound => StatusCode::NOT_FOUND,
            Kind::Busy | Kind::Late | Kind::Conflict => StatusCode::CONFLICT,
            Kind::Other | Kind::Stop(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { status, failure }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let body = serde_json::json!(ErrorBody { message: self.failure.message, hint: self.failure.hint });
        (self.status, [(CONTENT_TYPE, "application/json")], body.to_string()).into_response()
    }
}
