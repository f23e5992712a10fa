//! The rules that Claude and GPT models follow wherever they are served.

use super::{ClaudeLine, Family, Generation};
use crate::model::cache::CacheTerms;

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
}

/// Whether the model needs a `phase` on its earlier messages. From GPT-5.3 Codex on, a model takes what it said before
/// a call for a final answer, unless that is labelled as commentary.
pub fn needs_phases(id: &str) -> bool {
    id.starts_with("gpt-5.3-codex") || Family::of(id).is_gpt_since(Generation(5, 4))
}
