//! The rules that follow from a family and a generation alone, wherever the model is served.

use super::{ClaudeLine, Family, Generation};
use crate::model::cache::CacheTerms;
use crate::model::provider::Api;

impl Family {
    /// Whether this is Claude of at least this generation.
    pub fn is_claude_since(self, first: Generation) -> bool {
        matches!(self, Self::Claude(_, generation) if generation >= first)
    }

    /// Whether this is GPT of at least this generation.
    pub fn is_gpt_since(self, first: Generation) -> bool {
        matches!(self, Self::Gpt(generation) if generation >= first)
    }

    /// Whether a block of the model's thinking may be valid only after exactly the conversation that it was written in.
    pub fn binds_thinking(self) -> bool {
        match self {
            Self::Claude(ClaudeLine::Fable, generation) => generation >= Generation(5, 1),
            _ => self.is_claude_since(Generation(5, 5)),
        }
    }

    /// Whether that binding is enforced for every account.
    pub(super) fn always_binds_thinking(self) -> bool {
        match self {
            Self::Claude(ClaudeLine::Fable, generation) => generation >= Generation(5, 2),
            _ => self.is_claude_since(Generation(5, 6)),
        }
    }

    /// Whether this is a Claude model that takes system messages in the middle of a conversation.
    pub(super) fn takes_later_system_messages(self) -> bool {
        match self {
            Self::Claude(ClaudeLine::Fable, _) => true,
            Self::Claude(ClaudeLine::Opus, generation) => generation >= Generation(4, 8),
            _ => self.is_claude_since(Generation(5, 5)),
        }
    }

    /// Whether the model can decide for itself how much to think. Other makers' models on the Messages API can.
    pub fn can_think_adaptively(self) -> bool {
        !matches!(self, Self::Claude(..)) || self.is_claude_since(Generation(4, 6))
    }

    /// Whether the model takes neither a budget for thinking nor sampling settings.
    pub fn only_thinks_adaptively(self) -> bool {
        self.is_claude_since(Generation(4, 7))
    }

    /// The two cache lifetimes that the vendor sells for the model, if it sells a choice.
    pub fn cache_terms(self) -> Option<CacheTerms> {
        if self.is_claude_since(Generation(4, 5)) {
            return Some(CacheTerms { short_seconds: 5 * 60, long_seconds: 60 * 60, long_write_factor: 2.0 });
        }
        if self.is_gpt_since(Generation(5, 6)) {
            return Some(CacheTerms { short_seconds: 30 * 60, long_seconds: 12 * 60 * 60, long_write_factor: 2.5 });
        }
        None
    }

    /// Whether a repeated prefix should be read from a cache, whatever prices the model is listed with.
    pub fn has_prompt_cache(self) -> bool {
        match self {
            Self::Gemini(generation) => generation >= Generation(2, 5),
            _ => self.is_claude_since(Generation(4, 0)) || self.is_gpt_since(Generation(5, 0)),
        }
    }

    /// Whether the model takes penalties for repetition. Gemini refuses them from its fourth generation on.
    pub fn takes_penalties(self) -> bool {
        !matches!(self, Self::Gemini(generation) if generation >= Generation(4, 0))
    }

    /// Whether this is a Gemini model that takes a budget of tokens for its thinking, and no level.
    pub fn takes_gemini_budget(self) -> bool {
        matches!(self, Self::Gemini(generation) if generation < Generation(3, 0))
    }

    /// Whether this is a GLM model that always thinks, at one of the levels `low`, `high` and `max`.
    pub fn is_glm_that_always_thinks(self) -> bool {
        matches!(self, Self::Glm(generation) if generation >= Generation(5, 3))
    }

    /// The id in the catalog of the provider that makes this family.
    pub fn maker(self) -> Option<&'static str> {
        match self {
            Self::Claude(..) => Some("anthropic"),
            Self::Gpt(_) => Some("openai"),
            Self::Gemini(_) => Some("gemini"),
            Self::Glm(_) => Some("zai"),
            Self::Grok(_) => Some("xai"),
            Self::Unknown => None,
        }
    }

    /// Whether anyone can run the models, so that their limits depend on the server.
    pub fn has_open_weights(self) -> bool {
        matches!(self, Self::Glm(_))
    }

    /// The API in which a gateway that passes requests on unchanged, such as OpenCode's, takes this family.
    pub fn native_api(self) -> Api {
        match self {
            Self::Claude(..) => Api::Messages,
            Self::Gpt(_) | Self::Grok(_) => Api::Responses,
            Self::Gemini(_) => Api::Gemini,
            Self::Glm(_) | Self::Unknown => Api::Chat,
        }
    }

    /// Whether the maker refuses a reasoning effort beside tools over Chat Completions.
    pub fn needs_responses_to_reason(self) -> bool {
        self.is_gpt_since(Generation(5, 4))
    }

    /// The generation, if it is recent enough for one model to say something about the next.
    pub(super) fn recent_generation(self) -> Option<Generation> {
        let (generation, first) = match self {
            Self::Claude(_, generation) | Self::Grok(generation) => (generation, Generation(4, 0)),
            Self::Gpt(generation) | Self::Glm(generation) => (generation, Generation(5, 0)),
            Self::Gemini(generation) => (generation, Generation(3, 0)),
            Self::Unknown => return None,
        };
        (generation >= first).then_some(generation)
    }
}

/// Whether the model needs a `phase` on its earlier messages. From GPT-5.3 Codex on, a model takes what it said before
/// a call for a final answer, unless that is labelled as commentary.
pub fn needs_phases(id: &str) -> bool {
    id.starts_with("gpt-5.3-codex") || Family::of(id).is_gpt_since(Generation(5, 4))
}
