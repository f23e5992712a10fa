//! Posts a model request, and tells a response that holds a reply from one that holds an error.

use std::sync::Arc;

use bytes::Bytes;
use crush_net::Http;
use reqwest::header::HeaderMap;
use reqwest::{Response, Url};

use crate::cloud::CloudSigners;
use crate::error::{ErrorContext, ProviderError};
use crate::network;

/// How much of an error response is read.
const MAX_ERROR_BYTES: usize = 64 * 1024;

/// A request that is written, but not signed. It can be posted again for a reply that comes in several segments.
pub(crate) struct Post {
    pub http: Http,
    pub cloud_signers: Arc<CloudSigners>,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Post {
    /// Signs and sends the request, and returns once the response's headers have arrived.
    pub(crate) async fn send(&self, context: &mut ErrorContext) -> Result<Response, ProviderError> {
        let Self { http, cloud_signers, url, body, .. } = self;
        let mut headers = self.headers.clone();
        let secrets = cloud_signers.authorize(http, context.endpoint(), url, &mut headers, body).await?;
        context.add_secrets(secrets);

        let host = network::host(url);
        let client = http.client(url).await.map_err(|error| {
            ProviderError::rejected(format!("cannot set up the connection: {}", crush_net::root_cause(&error)))
        })?;
        let sent = client.post(url.clone()).headers(headers).body(body.clone()).send().await;
        let response = sent.map_err(|error| ProviderError::from_send_error(error, &host))?;

        let status = response.status();
        tracing::debug!(host, status = status.as_u16(), "model response");
        if !status.is_success() {
            let headers = response.headers().clone();
            let body = crush_net::read_start(response, MAX_ERROR_BYTES).await;
            return Err(ProviderError::from_response(status, &headers, &body));
        }
        Ok(response)
    }
}
