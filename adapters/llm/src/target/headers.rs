//! A request's headers: the API key, those that every model request gets, and the user's `extra_headers`.

use crush_domain::model::provider::{Api, Endpoint, ProviderType};
use crush_ports::model::{ErrorKind, ModelRequest};
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};

use crate::error::ProviderError;

/// Returns the header that carries the API key, and the API's version where a header must name it.
///
/// The key goes in the provider's own header. It goes as a bearer token if the provider has no such header, or if the
/// user wrote `Bearer ` before it.
pub(crate) fn auth_headers(endpoint: &Endpoint, api: Api) -> Result<HeaderMap, ProviderError> {
    let mut headers = HeaderMap::new();
    if is_direct_messages_api(endpoint, api) {
        headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
    }
    let key = endpoint.api_key.as_ref().map_or("", |key| key.expose().trim());
    if key.is_empty() {
        return Ok(headers);
    }
    let (name, value) = match (key.strip_prefix("Bearer "), key_header_name(endpoint, api)) {
        (Some(token), _) => (AUTHORIZATION, format!("Bearer {token}")),
        (None, Some(name)) => (HeaderName::from_static(name), key.to_owned()),
        (None, None) => (AUTHORIZATION, format!("Bearer {key}")),
    };
    let Some(value) = sensitive_value(&value) else {
        let message = "the API key holds a line break or another control character";
        return Err(ProviderError::new(ErrorKind::Unauthorized, message));
    };
    headers.insert(name, value);
    Ok(headers)
}

/// Whether the request uses the Messages API without a cloud in between.
fn is_direct_messages_api(endpoint: &Endpoint, api: Api) -> bool {
    api == Api::Messages && !endpoint.kind.is_cloud()
}

fn key_header_name(endpoint: &Endpoint, api: Api) -> Option<&'static str> {
    match endpoint.kind {
        ProviderType::Azure => Some("api-key"),
        kind if api == Api::Gemini && !kind.is_cloud() => Some("x-goog-api-key"),
        _ if is_direct_messages_api(endpoint, api) && !endpoint.provider.starts_with("minimax") => Some("x-api-key"),
        _ => None,
    }
}

/// Adds the headers that a model request has under every API, and then the user's, which replace ours.
pub(crate) fn add_model_headers(headers: &mut HeaderMap, request: &ModelRequest<'_>) -> Result<(), ProviderError> {
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    let accepted = match request.endpoint.kind {
        // Bedrock reads `Accept` as the type of the events inside its own stream.
        ProviderType::Bedrock => "application/json",
        _ => "text/event-stream, application/json",
    };
    headers.insert(ACCEPT, HeaderValue::from_static(accepted));
    if let Ok(session) = HeaderValue::from_str(request.session)
        && !session.is_empty()
    {
        // OpenCode refuses a request without its own header.
        if is_opencode(request.endpoint) {
            headers.insert("x-opencode-session", session.clone());
        }
        headers.insert("x-session-id", session.clone());
        headers.insert("x-session-affinity", session);
    }
    add_extra_headers(headers, request.endpoint)
}

fn is_opencode(endpoint: &Endpoint) -> bool {
    endpoint.provider.starts_with("opencode") || endpoint.base_url.contains("//opencode.ai/")
}

/// Adds the user's `extra_headers`.
pub(crate) fn add_extra_headers(headers: &mut HeaderMap, endpoint: &Endpoint) -> Result<(), ProviderError> {
    for (name, value) in &endpoint.headers {
        let invalid = || ProviderError::rejected(format!("the header {name:?} in extra_headers is not valid in HTTP"));
        let name = HeaderName::try_from(name.trim()).map_err(|_| invalid())?;
        let mut value = sensitive_value(value.expose().trim()).ok_or_else(invalid)?;
        // This header lists features, so the user's are added to those that the request needs.
        if name == "anthropic-beta"
            && let Some(ours) = headers.get(&name)
        {
            let both = [value.as_bytes(), b",", ours.as_bytes()].concat();
            value = HeaderValue::from_bytes(&both).unwrap_or(value);
        }
        headers.insert(name, value);
    }
    Ok(())
}

/// Makes a header value that logs do not show. Returns `None` if HTTP does not allow the text in a header.
fn sensitive_value(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}
