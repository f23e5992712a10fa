//! Requests that are not for a model, such as a sign-in or a list of models. Their responses are read whole.

use std::time::Duration;

use crush_domain::model::provider::Endpoint;
use crush_domain::text;
use crush_net::Http;
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde_json::Value;

use crate::error::ProviderError;
use crate::{network, target};

const MAX_RESPONSE_BYTES: usize = 32 << 20;

/// A response of any status, with its whole body.
pub(crate) struct SmallResponse {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl SmallResponse {
    /// Returns the body as JSON, or null if it is not JSON.
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// Gives the status and the server's own message on one line.
    pub(crate) fn describe_failure(&self) -> String {
        let message = ProviderError::from_response(self.status, &self.headers, &self.body).message;
        format!("it answered {}: {}", self.status.as_u16(), text::one_line(&message, 200))
    }
}

/// Sends a request, to which `customize` adds the headers and the body. An error names the host and no more of the URL.
pub(crate) async fn send(
    http: &Http,
    method: Method,
    url: Url,
    timeout: Duration,
    customize: impl FnOnce(RequestBuilder) -> RequestBuilder,
) -> Result<SmallResponse, String> {
    let host = network::host(&url);
    let unreachable = |cause: String| format!("cannot reach {host}: {cause}");
    let client = http.client(&url).await.map_err(|error| unreachable(crush_net::root_cause(&error)))?;
    let request = customize(client.request(method, url)).timeout(timeout);
    let response = request.send().await.map_err(|error| unreachable(network::describe_error(error)))?;
    let status = response.status();
    let headers = response.headers().clone();
    let body =
        crush_net::read_all(response, MAX_RESPONSE_BYTES).await.map_err(|error| unreachable(error.to_string()))?;
    Ok(SmallResponse { status, headers, body })
}

/// Sends a request with the endpoint's key and headers. It is a `POST` if it has a `body`, and otherwise a `GET`.
pub(crate) async fn send_authorized(
    http: &Http,
    endpoint: &Endpoint,
    url: Url,
    body: Option<Value>,
    timeout: Duration,
) -> Result<SmallResponse, String> {
    let mut headers = target::auth_headers(endpoint, endpoint.api("")).map_err(|error| error.message)?;
    target::add_extra_headers(&mut headers, endpoint).map_err(|error| error.message)?;
    let method = if body.is_some() { Method::POST } else { Method::GET };
    let customize = |request: RequestBuilder| match &body {
        Some(body) => request.headers(headers).json(body),
        None => request.headers(headers),
    };
    send(http, method, url, timeout, customize).await
}
