//! The port through which requests are sent to language models.

use std::time::Duration;

use async_trait::async_trait;
use crush_domain::context::history::Entry;
use crush_domain::model::cache::Lifetime;
use crush_domain::model::cost::Usage;
use crush_domain::model::family::Extensions;
use crush_domain::model::provider::{Api, Endpoint};
pub use crush_domain::model::retry::ErrorKind;
use crush_domain::model::{GenerationParams, Model};
use crush_domain::session::message::{Delta, FinishReason, ReasoningSignature, ToolCall};
use crush_domain::session::sent::{Block, BlockOrder, ToolDefinition};
use futures_util::stream::BoxStream;

/// Sends requests to providers. Each call makes a single request: the caller handles retries and timeouts, and cancels
/// by dropping the future or the stream.
#[async_trait]
pub trait ModelProvider: Send + Sync {
    /// Sends a request, and returns the stream of its reply once the response's headers have arrived.
    async fn stream<'a>(&self, request: &ModelRequest<'a>) -> Result<ModelStream, ModelError>;

    /// Tests a key. It fails with [`ErrorKind::Unauthorized`] if the provider rejects the key, and with another kind if
    /// the test had no clear result.
    async fn check_key(&self, endpoint: &Endpoint) -> Result<(), ModelError>;

    /// What is left of a prepaid balance, if the provider reports one.
    async fn credits(&self, _endpoint: &Endpoint) -> Option<f64> {
        None
    }
}

/// A reply as it arrives. The stream ends after one [`ModelEvent::Finished`] or one error.
pub type ModelStream = BoxStream<'static, Result<ModelEvent, ModelError>>;

/// Everything that is sent to a model, in a form that is the same for every provider.
#[derive(Debug, Clone, Copy)]
pub struct ModelRequest<'a> {
    pub endpoint: &'a Endpoint,
    pub model: &'a Model,
    pub params: &'a GenerationParams,
    /// The system prompt. It is sent after the endpoint's prefix, in one system message.
    pub system: &'a str,
    pub tools: &'a [ToolDefinition],
    /// The tools that the history may bring in by reference. There are none unless `extensions` loads tools that way.
    pub deferred_tools: &'a [ToolDefinition],
    pub history: &'a [Entry<'a>],
    /// The session's hash, by which providers route requests to a warm cache.
    pub session: &'a str,
    /// Whether no later request will start like this one, so that writing a cache would be wasted.
    pub one_off: bool,
    /// How long the provider should keep the prompt in its cache.
    pub cache_lifetime: Lifetime,
    /// The vendor's own features that the request may use.
    pub extensions: Extensions,
}

impl ModelRequest<'_> {
    /// The wire format in which the request is sent.
    pub fn api(&self) -> Api {
        self.endpoint.api(&self.model.id)
    }
}

/// One piece of a streamed reply.
#[derive(Debug, Clone, PartialEq)]
pub enum ModelEvent {
    /// More text or reasoning. It is never empty.
    Delta(Delta),
    /// A new block of text begins. The string is OpenAI's `phase` for it, or empty.
    TextStarted(String),
    /// The provider's signature of the current reasoning block, which closes that block.
    ReasoningSignature(ReasoningSignature),
    /// The model has begun to write a call to this tool.
    CallStarted(String),
    /// A whole call. Its id is empty if the provider gave none, and its input is `{}` if it gave no arguments.
    Call(ToolCall),
    /// Something that the user should know about how the request was sent.
    Notice(String),
    /// The provider's reason for refusing to go on.
    Refusal(String),
    /// The totals that the provider has reported so far for a reply that is not complete.
    Usage(Usage),
    /// Bytes arrived that give nothing to show, such as a ping or part of a call's arguments.
    Alive,
    /// The reply is complete. `usage` is `None` if the provider reported none.
    Finished { reason: FinishReason, usage: Option<Usage> },
}

impl ModelEvent {
    /// Notes this event's place among the reply's blocks, so that they can be sent back in the same order.
    pub fn record_in(&self, order: &mut BlockOrder) {
        match self {
            Self::Delta(Delta::Text(text)) => order.add_text(text.len()),
            Self::TextStarted(phase) => order.add(Block::Text { bytes: 0, phase: phase.clone() }),
            Self::ReasoningSignature(_) => order.add(Block::Reasoning),
            Self::CallStarted(_) => order.add(Block::Call),
            _ => {}
        }
    }
}

/// Why a request failed. Its `kind` decides whether it is retried.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelError {
    pub kind: ErrorKind,
    /// The provider's own words if it gave any, cut to a bounded length and with secrets masked.
    pub message: String,
    /// The HTTP status, when the response was an error.
    pub status: Option<u16>,
    /// How long the provider asked us to wait.
    pub retry_after: Option<Duration>,
    /// For [`ErrorKind::OneToolRejected`], the name of that tool.
    pub tool: Option<String>,
}

impl ModelError {
    /// Creates an error that has no HTTP status and asks for no wait.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), status: None, retry_after: None, tool: None }
    }
}
