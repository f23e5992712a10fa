//! Makes a provider's error safe to show, by masking the secrets that its request carried.

use std::sync::Arc;

use crush_domain::context::history::Entry;
use crush_domain::model::family::Extensions;
use crush_domain::model::provider::Endpoint;
use crush_domain::secret::Secret;
use crush_domain::text;
use crush_ports::model::{ErrorKind, ModelError, ModelRequest};
use reqwest::Url;

use super::blamed_tool;
use super::classify::{RequestContents, classify};
use super::provider_error::ProviderError;

const MAX_MESSAGE_CHARS: usize = 600;

/// What is kept of a request to explain its errors, since the reply's stream outlives the request.
#[derive(Clone)]
pub(crate) struct ErrorContext {
    endpoint: Arc<Endpoint>,
    /// The secrets that were sent beside the endpoint's own, such as a cloud's token.
    added_secrets: Vec<Secret>,
    sent: RequestContents,
    /// The names of the tools in the request's list, and then of those that its conversation adds.
    tools: Arc<[String]>,
}

impl ErrorContext {
    /// `tools` names the tools in the request's list, in their order.
    pub(crate) fn new(request: &ModelRequest<'_>, mut tools: Vec<String>) -> Self {
        let mut sent = RequestContents {
            images: request.history.iter().any(Entry::has_image),
            reasoning: request.history.iter().any(Entry::has_reasoning),
            tools: !request.tools.is_empty(),
            extensions: request.extensions != Extensions::default(),
            system_messages: false,
        };
        for entry in request.history {
            if let Entry::System(update) = entry {
                sent.system_messages = true;
                tools.extend(update.tools.iter().map(|tool| tool.name.clone()));
            }
        }
        Self { endpoint: Arc::new(request.endpoint.clone()), added_secrets: Vec::new(), sent, tools: tools.into() }
    }

    pub(crate) fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Adds to the secrets that are masked.
    pub(crate) fn add_secrets(&mut self, secrets: Vec<Secret>) {
        self.added_secrets.extend(secrets);
    }

    /// Classifies the error, masks its secrets and shortens its message.
    pub(crate) fn explain(&self, error: ProviderError) -> ModelError {
        let blamed_tool = blamed_tool::find(&format!("{} {}", error.message, error.parameter), &self.tools);
        let kind = error.kind.unwrap_or_else(|| classify(&error, self.sent, blamed_tool.is_some()));
        let tool = if kind == ErrorKind::OneToolRejected { blamed_tool.map(str::to_owned) } else { None };
        // The message is masked before it is shortened, or the cut could leave the start of a key.
        let message = text::one_line(&self.redact(&error.message), MAX_MESSAGE_CHARS);
        tracing::debug!(
            provider = self.endpoint.provider,
            ?kind,
            status = error.status,
            error = message,
            "model error"
        );
        ModelError { kind, message, status: error.status, retry_after: error.retry_after, tool }
    }

    /// Masks what servers echo: the key and the headers as they were sent, which is trimmed, and the URL's secrets.
    fn redact(&self, message: &str) -> String {
        let header_values = self.endpoint.headers.iter().map(|(_, value)| value);
        let configured = self.endpoint.api_key.iter().chain(header_values).chain(&self.added_secrets);
        let mut secrets: Vec<_> = configured.map(|secret| Secret::new(secret.expose().trim())).collect();

        let mut message = self.endpoint.redact(message);
        if let Ok(url) = Url::parse(&self.endpoint.base_url) {
            if let Some(query) = url.query() {
                message = message.replace(&format!("?{query}"), "");
            }
            secrets.extend(url.query_pairs().map(|(_, value)| Secret::new(value)));
            secrets.push(Secret::new(url.username()));
            secrets.push(Secret::new(url.password().unwrap_or_default()));
        }
        for secret in &secrets {
            message = secret.redact(&message);
        }
        message
    }
}
