//! The model that a conversation is repaired for, and what its provider is known to reject.

use crate::model::family::Extensions;
use crate::model::provider::Api;
use crate::model::{Model, ModelRef};
use crate::session::sent::{Refused, Update};

/// The model that a request is for.
#[derive(Debug, Clone)]
pub struct Target<'a> {
    pub provider: &'a str,
    pub model: &'a Model,
    pub api: Api,
    pub refused: Refused,
    pub appended: Appended<'a>,
}

/// Says which of the stored updates are still in force, and how they are written.
#[derive(Debug, Clone, Copy, Default)]
pub struct Appended<'a> {
    /// The position of the reply that holds the prefix. What earlier replies record no longer counts.
    pub start: usize,
    /// Thinking before this position is left out for a model that binds it to its conversation.
    pub broken_at: usize,
    /// The update that ends the conversation.
    pub next: Option<&'a Update>,
    pub extensions: Extensions,
}

impl Target<'_> {
    /// Whether `author` is this very model at this very provider.
    pub(super) fn wrote(&self, author: Option<&ModelRef>) -> bool {
        author.is_some_and(|author| author.provider == self.provider && author.model == self.model.id)
    }

    /// Whether this is one of Mistral's models. They take only call ids of nine characters, and no user message
    /// straight after a tool result.
    pub(super) fn is_mistral(&self) -> bool {
        let name = format!("{}/{}", self.provider, self.model.id).to_ascii_lowercase();
        ["mistral", "mixtral", "codestral", "devstral", "pixtral", "magistral", "ministral"]
            .iter()
            .any(|family| name.contains(family))
    }
}
