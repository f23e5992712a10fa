//! Decides who may call the server. A caller needs the token if there is one, and must not be a web page from
//! another origin.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use crush_domain::secret::Secret;
use subtle::ConstantTimeEq;

use crate::address::Address;
use crate::error::ApiError;

pub(super) struct AccessPolicy {
    token: Option<Secret>,
    /// The server's own origin, which only a TCP address has. It is not taken from the `Host` header, because a page
    /// can make its own host name resolve to this machine.
    origin: Option<String>,
}

impl AccessPolicy {
    pub(super) fn new(address: &Address, token: Option<Secret>) -> Self {
        let origin = match address {
            Address::Tcp(url) => Some(url.origin().ascii_serialization()),
            Address::Socket(_) | Address::Pipe(_) => None,
        };
        Self { token, origin }
    }

    fn is_own_origin(&self, origin: &HeaderValue) -> bool {
        self.origin.as_ref().is_some_and(|own| origin == own)
    }

    fn is_authorized(&self, headers: &HeaderMap) -> bool {
        let Some(expected) = &self.token else { return true };
        let Some(given) = bearer_token(headers) else { return false };
        given.as_bytes().ct_eq(expected.expose().as_bytes()).into()
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = authorization.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("bearer") {
        return None;
    }
    Some(token.trim())
}

/// The middleware that every request passes before it reaches a handler.
pub(super) async fn check(State(policy): State<Arc<AccessPolicy>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    if headers.get_all(ORIGIN).iter().any(|origin| !policy.is_own_origin(origin)) {
        return ApiError::new(StatusCode::FORBIDDEN, "pages of another origin may not call this server")
            .into_response();
    }
    if !policy.is_authorized(headers) {
        let error = ApiError::new(StatusCode::UNAUTHORIZED, "send the server's token as `Authorization: Bearer TOKEN`");
        return ([(WWW_AUTHENTICATE, "Bearer")], error).into_response();
    }
    next.run(request).await
}
