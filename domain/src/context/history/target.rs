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

/// What a provider has rejected in this session, each as the number of leading messages it covers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Refused {
    pub images: usize,
    pub reasoning: usize,
    /// Long prompts are cut short.
    pub prompts: usize,
}

impl Target<'_> {
    pub(super) fn wrote(&self, author: Option<&ModelRef>) -> bool {
        author.is_some_and(|author| author.provider == self.provider && author.model == self.model.id)
    }

    /// Mistral's models take only nine-character call ids, and no user message straight after a result.
    pub(super) fn is_mistral(&self) -> bool {
        let name = format!("{}/{}", self.provider, self.model.id).to_ascii_lowercase();
        ["mistral", "mixtral", "codestral", "devstral", "pixtral", "magistral", "ministral"]
            .iter()
            .any(|family| name.contains(family))
    }
}
