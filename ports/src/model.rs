//! Asking a model.

use std::time::Duration;

use async_trait::async_trait;
use crush_domain::context::history::Entry;
use crush_domain::model::cost::Usage;
use crush_domain::model::provider::{Api, Endpoint};
pub use crush_domain::model::retry::ErrorKind;
use crush_domain::model::{GenerationParams, Model};
use crush_domain::session::message::{Delta, FinishReason, ReasoningSignature, ToolCall};
use futures_util::stream::BoxStream;

use crate::tool::ToolSpec;

/// Makes one request and no more. Retries and timeouts are the caller's, who cancels by dropping.
#[async_trait]
pub trait ModelProvider: Send + Sync {
    /// Returns once the response's headers have arrived.
    async fn stream<'a>(&self, request: &ModelRequest<'a>) -> Result<ModelStream, ModelError>;

    /// Fails with [`ErrorKind::Unauthorized`] if the provider rejects the key, and otherwise only if it cannot tell.
    async fn check_key(&self, endpoint: &Endpoint) -> Result<(), ModelError>;

    /// What is left of a prepaid balance, where the provider tells.
    async fn credits(&self, _endpoint: &Endpoint) -> Option<f64> {
        None
    }
}

/// Ends after one [`ModelEvent::Finished`] or one error.
pub type ModelStream = BoxStream<'static, Result<ModelEvent, ModelError>>;

#[derive(Debug, Clone, Copy)]
pub struct ModelRequest<'a> {
    pub endpoint: &'a Endpoint,
    pub model: &'a Model,
    pub tuning: &'a GenerationParams,
    /// Goes after the endpoint's prefix, in one system message.
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub history: &'a [Entry<'a>],
    /// The session's hash, by which providers route requests to a warm cache.
    pub session: &'a str,
    /// Set when no later request will share this one's start, so writing a cache would be wasted.
    pub one_off: bool,
}

impl ModelRequest<'_> {
    pub fn api(&self) -> Api {
        self.endpoint.api(&self.model.id)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum ModelEvent {
    /// Never empty.
    Delta(Delta),
    /// Closes the current reasoning block.
    ReasoningSignature(ReasoningSignature),
    /// The model has begun to write a call to this tool.
    CallStarted(String),
    /// A whole call. Its id is empty if the provider gave none, and its input is `{}` if it gave no arguments.
    Call(ToolCall),
    /// Something that the user should know of how the request was sent.
    Notice(String),
    /// The totals that the provider has reported so far for a reply that is not complete.
    Usage(Usage),
    /// Bytes arrived that give nothing to show, such as a ping or part of a call's arguments.
    Alive,
    /// The reply is complete. `usage` is `None` if the provider reported none.
    Finished { reason: FinishReason, usage: Option<Usage> },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelError {
    pub kind: ErrorKind,
    /// The provider's own words where it gave any: of bounded length, and with secrets masked.
    pub message: String,
    /// The HTTP status, when the response was an error.
    pub status: Option<u16>,
    /// How long the provider asked us to wait.
    pub retry_after: Option<Duration>,
}

impl ModelError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), status: None, retry_after: None }
    }
}
