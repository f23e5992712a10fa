//! Requests that are not for a model: their answers are small and come at once.

use std::time::Duration;

use crush_domain::model::provider::Endpoint;
use crush_net::Http;
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde_json::Value;

use crate::error::ProviderError;
use crate::target;

const MAX_BYTES: usize = 32 << 20;

pub(crate) struct SmallResponse {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl SmallResponse {
    /// Null if it is not JSON.
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// What it says of its failure.
    pub(crate) fn describe_failure(&self) -> String {
        let said = ProviderError::response(self.status, &self.headers, &self.body).message;
        format!("it answered {}: {}", self.status.as_u16(), crush_domain::text::one_line(&said, 200))
    }
}

/// An error names the host and no more of the URL.
pub(crate) async fn send(
    http: &Http,
    (method, url): (Method, Url),
    timeout: Duration,
    fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
) -> Result<SmallResponse, String> {
    let host = target::host(&url);
    let unreachable = |cause: String| format!("cannot reach {host}: {cause}");
    let client = http.client(&url).await.map_err(|error| unreachable(crush_net::root_cause(&error)))?;
    let response =
        fill(client.request(method, url)).timeout(timeout).send().await.map_err(cause).map_err(unreachable)?;
    let (status, headers) = (response.status(), response.headers().clone());
    let body = crush_net::read_all(response, MAX_BYTES).await.map_err(|error| unreachable(error.to_string()))?;
    Ok(SmallResponse { status, headers, body })
}

/// With the endpoint's key and headers. A `body` makes it a `POST`.
pub(crate) async fn ask(
    http: &Http,
    endpoint: &Endpoint,
    url: Url,
    body: Option<Value>,
    timeout: Duration,
) -> Result<SmallResponse, String> {
    let mut headers = target::credentials(endpoint, endpoint.api("")).map_err(|error| error.message)?;
    target::add_extra_headers(&mut headers, endpoint).map_err(|error| error.message)?;
    let method = if body.is_some() { Method::POST } else { Method::GET };
    send(http, (method, url), timeout, |request| body.iter().fold(request.headers(headers), RequestBuilder::json)).await
}

pub(crate) fn cause(error: reqwest::Error) -> String {
    let cause = crush_net::root_cause(&error.without_url());
    if cause.contains("UnknownIssuer") { format!("{cause}; name a private CA in SSL_CERT_FILE") } else { cause }
}
