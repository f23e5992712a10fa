//! Model provider APIs and the catalog.
//!
//! This crate makes one request at a time from a history that is already valid. It must never know
//! about sessions, retries or where settings come from, and no provider's JSON leaves it.

mod body;
mod calls;
mod catalog;
mod chat;
mod fault;
mod key_check;
mod messages;
mod reply;
mod stream;
mod target;

use async_trait::async_trait;
use crush_domain::provider::{Api, Endpoint};
use crush_net::Http;
use crush_ports::model::{ErrorKind, ModelError, ModelProvider, ModelRequest, ModelStream};
use reqwest::header::HeaderMap;

pub use self::catalog::EmbeddedCatalog;
use self::fault::{Context, Fault};
use self::reply::Decoder;

const MAX_ERROR_BYTES: usize = 64 * 1024;

/// Every API that we speak, over shared connections.
#[derive(Default)]
pub struct HttpModels {
    http: Http,
}

/// A request in one API's terms, and the means to read its reply.
struct Exchange {
    /// What follows the base URL.
    path: &'static str,
    /// The key among them.
    headers: HeaderMap,
    body: Vec<u8>,
    decoder: Box<dyn Decoder>,
}

impl HttpModels {
    pub fn new() -> Self {
        Self::default()
    }

    async fn send(&self, request: &ModelRequest<'_>) -> Result<(reqwest::Response, Box<dyn Decoder>), Fault> {
        let Exchange { path, mut headers, body, decoder } = match request.endpoint.api {
            Api::Chat => chat::exchange(request),
            Api::Messages => messages::exchange(request),
        }?;
        target::add_headers(&mut headers, request)?;
        let url = target::url(request.endpoint, path)?;
        let host = target::host(&url);
        let client = self.http.client(&url).await.map_err(|error| {
            Fault::known(ErrorKind::Rejected, format!("cannot set up TLS: {}", crush_net::root_cause(&error)))
        })?;

        tracing::debug!(host, path, model = request.model.id, bytes = body.len(), "model request");
        let response = client.post(url).headers(headers).body(body).send().await.map_err(|error| {
            let (kind, what) = if error.is_connect() {
                (ErrorKind::Unreachable, "cannot connect to")
            } else {
                (ErrorKind::Interrupted, "no answer from")
            };
            Fault::known(kind, format!("{what} {host}: {}", crush_net::root_cause(&error.without_url())))
        })?;
        let status = response.status();
        tracing::debug!(host, status = status.as_u16(), "model response");
        if status.is_success() {
            return Ok((response, decoder));
        }
        let headers = response.headers().clone();
        Err(Fault::response(status, &headers, &crush_net::read_start(response, MAX_ERROR_BYTES).await))
    }
}

#[async_trait]
impl ModelProvider for HttpModels {
    async fn stream<'a>(&self, request: &ModelRequest<'a>) -> Result<ModelStream, ModelError> {
        let context = Context::of(request);
        match self.send(request).await {
            Ok((response, decoder)) => Ok(stream::read(response, decoder, context)),
            Err(fault) => Err(context.explain(fault)),
        }
    }

    async fn check_key(&self, endpoint: &Endpoint) -> Result<(), ModelError> {
        key_check::check(&self.http, endpoint).await
    }
}
