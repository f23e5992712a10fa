//! The model that a conversation is repaired for, and what its provider is known to reject.

use crate::model::provider::Api;
use crate::model::{Model, ModelRef};

/// The model that a request is for.
#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    pub provider: &'a str,
    pub model: &'a Model,
    pub api: Api,
    pub refused: Refused,
}

/// What the provider has rejected in this session. Each field is the number of messages, from the start of the
/// conversation, to which its remedy applies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Refused {
    /// Images in these messages are replaced with a note.
    pub images: usize,
    /// Reasoning in these messages is left out.
    pub reasoning: usize,
    /// Long prompts in these messages are shortened.
    pub prompts: usize,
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
