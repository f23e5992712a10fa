//! Model provider APIs, their credentials and the catalog.
//!
//! This crate makes one request at a time from a history that is already valid. It must never know
//! about sessions, retries or where settings come from, and no provider's JSON leaves it.

mod body;
mod catalog;
mod chat;
mod cloud;
mod error;
mod gemini;
mod hyper;
mod key_check;
mod messages;
mod ollama;
mod reply;
mod responses;
mod small_request;
mod stream;
mod target;
mod tool_calls;

#[cfg(any(test, fuzzing))]
pub use self::stream::fuzz::chunks as fuzz;

use async_trait::async_trait;
use crush_domain::environment::Environment;
use crush_domain::model::provider::{Api, Endpoint, ProviderType};
use crush_net::Http;
use crush_ports::model::{ErrorKind, ModelError, ModelEvent, ModelProvider, ModelRequest, ModelStream};
use futures_util::StreamExt;
use reqwest::header::HeaderMap;

pub use self::catalog::{Listing, StoredCatalog};
use self::cloud::CloudSigners;
use self::error::{ErrorContext, ProviderError};
use self::reply::Decoder;

const MAX_ERROR_BYTES: usize = 64 * 1024;

/// Every API that we speak, over shared connections.
#[derive(Default)]
pub struct HttpModels {
    http: Http,
    cloud_signers: CloudSigners,
}

/// A request in one API's terms, and the means to read its reply.
struct Exchange {
    /// What follows the base URL, with any query.
    path: String,
    /// The key among them.
    headers: HeaderMap,
    body: Vec<u8>,
    decoder: Box<dyn Decoder>,
    notices: Vec<String>,
}

impl HttpModels {
    /// The endpoint names the proxy and the private CA, which change when a `.env` is trusted.
    fn http_for(&self, endpoint: &Endpoint) -> &Http {
        use_network(&self.http, &endpoint.env);
        &self.http
    }

    async fn send(&self, request: &ModelRequest<'_>, context: &mut ErrorContext) -> Result<ModelStream, ProviderError> {
        let Exchange { path, mut headers, body, decoder, notices } = match request.api() {
            Api::Chat => chat::exchange(request),
            Api::Responses => responses::exchange(request),
            Api::Messages => messages::exchange(request),
            Api::Gemini => gemini::exchange(request),
        }?;
        target::add_headers(&mut headers, request)?;
        let url = target::url(request.endpoint, &path)?;
        let http = self.http_for(request.endpoint);
        if request.endpoint.kind == ProviderType::Ollama {
            ollama::check_window(http, request, body.len()).await?;
        }
        context.hide(self.cloud_signers.authorize(http, request.endpoint, &url, &mut headers, &body).await?);
        let host = target::host(&url);
        let client = http.client(&url).await.map_err(|error| {
            ProviderError::known(
                ErrorKind::Rejected,
                format!("cannot set up the connection: {}", crush_net::root_cause(&error)),
            )
        })?;

        tracing::debug!(host, path, model = request.model.id, bytes = body.len(), "model request");
        let response = client.post(url).headers(headers).body(body).send().await.map_err(|error| {
            let (kind, what) = if error.is_connect() {
                (ErrorKind::Unreachable, "cannot connect to")
            } else {
                (ErrorKind::Interrupted, "no answer from")
            };
            ProviderError::known(kind, format!("{what} {host}: {}", small_request::cause(error)))
        })?;
        let status = response.status();
        tracing::debug!(host, status = status.as_u16(), "model response");
        if status.is_success() {
            let notices = futures_util::stream::iter(notices).map(|notice| Ok(ModelEvent::Notice(notice)));
            return Ok(notices.chain(stream::read(response, decoder, context.clone())).boxed());
        }
        let headers = response.headers().clone();
        Err(ProviderError::response(status, &headers, &crush_net::read_start(response, MAX_ERROR_BYTES).await))
    }
}

#[async_trait]
impl ModelProvider for HttpModels {
    async fn stream<'a>(&self, request: &ModelRequest<'a>) -> Result<ModelStream, ModelError> {
        let mut context = ErrorContext::of(request);
        let sent = self.send(request, &mut context).await.map_err(|error| context.explain(error));
        if sent.as_ref().is_err_and(|error| error.kind == ErrorKind::Unauthorized) {
            self.cloud_signers.forget(&request.endpoint.provider);
        }
        sent
    }

    async fn check_key(&self, endpoint: &Endpoint) -> Result<(), ModelError> {
        key_check::check(self.http_for(endpoint), endpoint).await
    }

    async fn credits(&self, endpoint: &Endpoint) -> Option<f64> {
        hyper::credits(self.http_for(endpoint), endpoint).await
    }
}

fn use_network(http: &Http, env: &Environment) {
    http.configure(|name| env.get(name).map(str::to_owned));
}
