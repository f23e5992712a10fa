//! The parts of an API that only its own vendor's models have. Requests work without them, at some loss.

use serde::{Deserialize, Serialize};

use super::{Family, Generation};
use crate::model::provider::{Api, Endpoint, ProviderType};

/// How a tool is added to a conversation that has begun, without changing the list that the prompt starts with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolLoading {
    /// The model is given the tool's schema as text, and calls it through one fixed tool. This works on any API.
    #[default]
    Wrapper,
    /// Anthropic's way: the tool is declared as deferred, and a reference in the conversation brings it in.
    References,
    /// OpenAI's way: an `additional_tools` item in the conversation defines it.
    AdditionalTools,
}

/// The extensions that a request may use. The default is none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extensions {
    pub tool_loading: ToolLoading,
    /// Whether new instructions can be appended with the system's role. If not, they are appended as the user's text.
    pub system_messages: bool,
    /// Whether Anthropic can be asked to drop thinking that no longer fits the conversation, rather than refuse it.
    pub block_binding: bool,
    /// Whether Anthropic can be asked to stream a call's arguments as they are written.
    pub eager_input: bool,
    /// Whether OpenAI's `prompt_cache_options` are understood.
    pub cache_options: bool,
}

impl Extensions {
    /// The extensions of the model with this id at this endpoint.
    pub fn of(endpoint: &Endpoint, id: &str) -> Self {
        let family = Family::of(id);
        match (endpoint.api(id), endpoint.kind, family) {
            (Api::Messages, ProviderType::Anthropic | ProviderType::GoogleVertex, Family::Claude(..)) => {
                Self::of_claude(family)
            }
            (Api::Messages, ProviderType::Bedrock, Family::Claude(..)) => Self {
                system_messages: false,
                eager_input: family.is_claude_since(Generation(4, 6)),
                ..Self::of_claude(family)
            },
            (Api::Responses, ProviderType::Openai | ProviderType::Azure, Family::Gpt(generation)) => {
                let is_recent = generation >= Generation(5, 6);
                let tool_loading = if is_recent { ToolLoading::AdditionalTools } else { ToolLoading::Wrapper };
                Self { tool_loading, system_messages: true, cache_options: is_recent, ..Self::default() }
            }
            _ => Self::default(),
        }
    }

    fn of_claude(family: Family) -> Self {
        let has_references = family.is_claude_since(Generation(4, 5));
        Self {
            tool_loading: if has_references { ToolLoading::References } else { ToolLoading::Wrapper },
            system_messages: family.takes_later_system_messages(),
            // Asking for this also turns the binding on, so it is asked for only where that is on anyway.
            block_binding: family.always_binds_thinking(),
            eager_input: true,
            cache_options: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ToolLoading::*;
    use super::*;
    use crate::model::provider::ProviderType::*;

    #[test]
    fn the_platform_and_the_generation_decide() {
        for (kind, id, expected) in [
            (Anthropic, "claude-opus-5-6", (References, true, true)),
            (Anthropic, "claude-opus-7", (References, true, true)),
            (Anthropic, "claude-fable-5-1", (References, true, false)),
            (Anthropic, "claude-sonnet-5", (References, false, false)),
            (Anthropic, "claude-3-5-haiku", (Wrapper, false, false)),
            (Anthropic, "kimi-k3", (Wrapper, false, false)),
            (Bedrock, "us.anthropic.claude-opus-5-6", (References, false, true)),
            (Openrouter, "anthropic/claude-opus-5.6", (Wrapper, false, false)),
            (Openai, "gpt-6.3-astra", (AdditionalTools, true, false)),
            (Openai, "gpt-5.2", (Wrapper, true, false)),
        ] {
            let found = Extensions::of(&Endpoint::new("p", kind, ""), id);
            assert_eq!((found.tool_loading, found.system_messages, found.block_binding), expected, "{id}");
        }
    }
}
