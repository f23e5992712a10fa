//! Model provider APIs, their credentials and the catalog.
//!
//! This crate makes one request at a time from a history that is already valid. It must never know
//! about sessions, retries or where settings come from, and no provider's JSON leaves it.
//!
//! Each API has a module (`chat`, `responses`, `messages` and `gemini`) that turns a request into an `Exchange`.
//! [`HttpModels`] sends it, and `stream` feeds the response to the exchange's `Decoder`. `markup` then finds the
//! reasoning and the calls that a server has left in the text.

mod body;
mod catalog;
mod chat;
mod cloud;
mod error;
mod exchange;
mod gemini;
mod hyper;
mod key_check;
mod markup;
mod messages;
mod network;
mod ollama;
mod reply;
mod responses;
mod small_request;
mod stream;
mod target;
mod tool_calls;
mod tool_schema;
mod transport;

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::model::provider::{Api, Endpoint};
use crush_net::Http;
use crush_ports::model::{ErrorKind, ModelError, ModelEvent, ModelProvider, ModelRequest, ModelStream};
use futures_util::StreamExt;

pub use self::catalog::{Listing, StoredCatalog};
use self::cloud::CloudSigners;
use self::error::{ErrorContext, ProviderError};
use self::exchange::Exchange;
use self::ollama::WindowGuard;
use self::stream::Continuation;
#[cfg(any(test, fuzzing))]
pub use self::stream::fuzz::chunks as fuzz;
use self::transport::Post;

/// Sends requests to every API that we speak, over shared connections.
#[derive(Default)]
pub struct HttpModels {
    http: Http,
    cloud_signers: Arc<CloudSigners>,
}

impl HttpModels {
    /// Applies the endpoint's proxy and private CA on every use, because they change when a `.env` is trusted.
    fn http_for(&self, endpoint: &Endpoint) -> &Http {
        network::configure(&self.http, &endpoint.env);
        &self.http
    }

    /// Sends the request, and returns once the response's headers have arrived.
    async fn send(&self, request: &ModelRequest<'_>, context: &mut ErrorContext) -> Result<ModelStream, ProviderError> {
        let Exchange { path, mut headers, body, mut decoder, notices } = match request.api() {
            Api::Chat => chat::exchange(request),
            Api::Responses => responses::exchange(request),
            Api::Messages => messages::exchange(request),
            Api::Gemini => gemini::exchange(request),
        }?;
        target::add_model_headers(&mut headers, request)?;
        let url = target::model_url(request.endpoint, request.api(), &path)?;
        let http = self.http_for(request.endpoint);
        if request.endpoint.is_ollama()
            && request.api() == Api::Chat
            && let Some(window) = ollama::check_window(http, request, &body).await?
        {
            decoder = Box::new(WindowGuard { decoder, window });
        }

        let host = network::host(&url);
        tracing::debug!(host, path, model = request.model.id, bytes = body.len(), "model request");
        let cloud_signers = self.cloud_signers.clone();
        let post = Post { http: http.clone(), cloud_signers, url, headers, body: body.into() };
        let response = post.send(context).await?;

        let continuation = (request.api() == Api::Gemini).then(|| Continuation::new(post));
        let events = markup::read(stream::read(response, decoder, continuation, context.clone()), request);
        let notices = futures_util::stream::iter(notices).map(|notice| Ok(ModelEvent::Notice(notice)));
        Ok(notices.chain(events).boxed())
    }
}

/// Returns the names of the tools that the request declares, in the order in which its API lists them.
fn declared_tools(request: &ModelRequest<'_>) -> Vec<String> {
    let is_gemini = request.api() == Api::Gemini;
    let tools = request.tools.iter().chain(request.deferred_tools);
    tools.filter(|tool| !is_gemini || gemini::can_declare(tool)).map(|tool| tool.name.clone()).collect()
}

#[async_trait]
impl ModelProvider for HttpModels {
    async fn stream<'a>(&self, request: &ModelRequest<'a>) -> Result<ModelStream, ModelError> {
        let mut context = ErrorContext::new(request, declared_tools(request));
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
