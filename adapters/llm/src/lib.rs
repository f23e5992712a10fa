//! Model provider APIs, their credentials and the catalog.
//!
//! This crate makes one request at a time from a history that is already valid. It must never know
//! about sessions, retries or where settings come from, and no provider's JSON leaves it.
//!
//! Each API has a module (`chat`, `responses`, `messages` and `gemini`) that turns a request into an `Exchange`.
//! [`HttpModels`] sends it, and `stream` feeds the response to the exchange's `Decoder`.

mod body;
mod catalog;
mod chat;
mod cloud;
mod error;
mod exchange;
mod gemini;
mod hyper;
mod key_check;
mod messages;
mod network;
mod ollama;
mod reply;
mod responses;
mod small_request;
mod stream;
mod target;
mod tool_calls;

use async_trait::async_trait;
use crush_domain::model::provider::{Api, Endpoint, ProviderType};
use crush_net::Http;
use crush_ports::model::{ErrorKind, ModelError, ModelEvent, ModelProvider, ModelRequest, ModelStream};
use futures_util::StreamExt;

pub use self::catalog::{Listing, StoredCatalog};
use self::cloud::CloudSigners;
use self::error::{ErrorContext, ProviderError};
use self::exchange::Exchange;
#[cfg(any(test, fuzzing))]
pub use self::stream::fuzz::chunks as fuzz;

/// How much of an error response is read.
const MAX_ERROR_BYTES: usize = 64 * 1024;

/// Sends requests to every API that we speak, over shared connections.
#[derive(Default)]
pub struct HttpModels {
    http: Http,
    cloud_signers: CloudSigners,
}

impl HttpModels {
    /// Applies the endpoint's proxy and private CA on every use, because they change when a `.env` is trusted.
    fn http_for(&self, endpoint: &Endpoint) -> &Http {
        network::configure(&self.http, &endpoint.env);
        &self.http
    }

    /// Sends the request, and returns once the response's headers have arrived.
    async fn send(&self, request: &ModelRequest<'_>, context: &mut ErrorContext) -> Result<ModelStream, ProviderError> {
        let Exchange { path, mut headers, body, decoder, notices } = match request.api() {
            Api::Chat => chat::exchange(request),
            Api::Responses => responses::exchange(request),
            Api::Messages => messages::exchange(request),
            Api::Gemini => gemini::exchange(request),
        }?;
        target::add_model_headers(&mut headers, request)?;
        let url = target::model_url(request.endpoint, request.api(), &path)?;
        let http = self.http_for(request.endpoint);
        if request.endpoint.kind == ProviderType::Ollama {
            ollama::check_window(http, request, body.len()).await?;
        }
        let secrets = self.cloud_signers.authorize(http, request.endpoint, &url, &mut headers, &body).await?;
        context.add_secrets(secrets);

        let host = network::host(&url);
        let client = http.client(&url).await.map_err(|error| {
            ProviderError::rejected(format!("cannot set up the connection: {}", crush_net::root_cause(&error)))
        })?;
        tracing::debug!(host, path, model = request.model.id, bytes = body.len(), "model request");
        let sent = client.post(url).headers(headers).body(body).send().await;
        let response = sent.map_err(|error| ProviderError::from_send_error(error, &host))?;

        let status = response.status();
        tracing::debug!(host, status = status.as_u16(), "model response");
        if !status.is_success() {
            let headers = response.headers().clone();
            let body = crush_net::read_start(response, MAX_ERROR_BYTES).await;
            return Err(ProviderError::from_response(status, &headers, &body));
        }
        let notices = futures_util::stream::iter(notices).map(|notice| Ok(ModelEvent::Notice(notice)));
        Ok(notices.chain(stream::read(response, decoder, context.clone())).boxed())
    }
}

#[async_trait]
impl ModelProvider for HttpModels {
    async fn stream<'a>(&self, request: &ModelRequest<'a>) -> Result<ModelStream, ModelError> {
        let mut context = ErrorContext::new(request);
        let error = match self.send(request, &mut context).await {
            Ok(stream) => return Ok(stream),
            Err(error) => context.explain(error),
        };
        if error.kind == ErrorKind::Unauthorized {
            self.cloud_signers.forget(&request.endpoint.provider);
        }
        Err(error)
    }

    async fn check_key(&self, endpoint: &Endpoint) -> Result<(), ModelError> {
        key_check::check(self.http_for(endpoint), endpoint).await
    }

    async fn credits(&self, endpoint: &Endpoint) -> Option<f64> {
        hyper::credits(self.http_for(endpoint), endpoint).await
    }
}
