//! Who may call.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use crush_domain::secret::Secret;
use subtle::ConstantTimeEq;

use crate::Address;
use crate::error::ApiError;

pub(super) struct AccessPolicy {
    token: Option<Secret>,
    /// `Host` is no guide to this, since a page can make its own name lead here.
    origin: Option<String>,
}

impl AccessPolicy {
    pub(super) fn new(address: &Address, token: Option<Secret>) -> Self {
        let origin = if let Address::Tcp(url) = address { Some(url.origin().ascii_serialization()) } else { None };
        Self { token, origin }
    }

    fn admits(&self, authorization: Option<&HeaderValue>) -> bool {
        let given = authorization.and_then(|value| value.to_str().ok()?.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        let matches =
            |token: &Secret| given.is_some_and(|given| given.as_bytes().ct_eq(token.expose().as_bytes()).into());
        self.token.as_ref().is_none_or(matches)
    }
}

pub(super) async fn check(State(guard): State<Arc<AccessPolicy>>, request: Request, next: Next) -> Response {
    let is_foreign = |origin: &HeaderValue| guard.origin.as_ref().is_none_or(|own| origin != own);
    if request.headers().get_all(ORIGIN).iter().any(is_foreign) {
        return ApiError::new(StatusCode::FORBIDDEN, "pages of another origin may not call this server")
            .into_response();
    }
    if !guard.admits(request.headers().get(AUTHORIZATION)) {
        let fault = ApiError::new(StatusCode::UNAUTHORIZED, "send the server's token as `Authorization: Bearer TOKEN`");
        return ([(WWW_AUTHENTICATE, "Bearer")], fault).into_response();
    }
    next.run(request).await
}
