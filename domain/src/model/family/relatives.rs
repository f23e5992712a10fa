//! Describes a model that no catalog lists yet by its nearest relative that one does.

use std::cmp::Reverse;

use super::{ClaudeLine, Family, Generation};
use crate::model::Model;

/// An id with one of these words names a special model, whose limits are not those of its generation.
const SPECIAL_WORDS: [&str; 10] =
    ["audio", "chat", "embedding", "image", "live", "non", "realtime", "search", "transcribe", "tts"];

/// The one of `models` that is most like the model `id`: itself, or else the newest that is not newer, and of the same
/// line if there is one. A model never takes after a newer one, which may have features that it lacks.
pub fn nearest_relative<'a>(id: &str, models: &'a [Model]) -> Option<&'a Model> {
    if let Some(same) = models.iter().find(|model| model.id == id) {
        return Some(same);
    }
    let wanted = Lineage::of(id)?;
    let mut candidates = Vec::new();
    for model in models {
        let Some(other) = Lineage::of(&model.id) else { continue };
        let is_same_line = wanted.line.is_some() && wanted.line == other.line;
        // Claude's lines get a feature in different generations, so one says nothing about another.
        let needs_same_line = matches!(wanted.family, Family::Claude(line, _) if line != ClaudeLine::Other);
        let is_ancestor = other.family.maker() == wanted.family.maker() && other.generation <= wanted.generation;
        if is_ancestor && (is_same_line || !needs_same_line) {
            // Of two models of one generation, that with the shorter id is the plain one.
            candidates.push(((is_same_line, other.generation, Reverse(model.id.len())), model));
        }
    }
    candidates.into_iter().max_by_key(|(rank, _)| *rank).map(|(_, model)| model)
}

/// The model `id`, with the limits and abilities of `relative`. It has no prices, since those change with each model
/// and each seller. Its tiers are factors, and so apply to whatever prices the user gives it.
pub fn inherited(id: &str, relative: &Model) -> Model {
    Model {
        id: id.to_owned(),
        price_tiers: relative.price_tiers.clone(),
        context_window: relative.context_window,
        max_input_tokens: relative.max_input_tokens,
        default_max_tokens: relative.default_max_tokens,
        can_reason: relative.can_reason,
        reasoning_levels: relative.reasoning_levels.clone(),
        default_reasoning_effort: relative.default_reasoning_effort.clone(),
        supports_attachments: relative.supports_attachments,
        ..Model::default()
    }
}

/// Where a model stands in its family.
struct Lineage {
    family: Family,
    generation: Generation,
    /// The first word of the id after the family's name, such as `opus`, `sol` or `flash`.
    line: Option<String>,
}

impl Lineage {
    /// Returns `None` for a model that is old, special or of no known family.
    fn of(id: &str) -> Option<Self> {
        let family = Family::of(id);
        let generation = family.recent_generation()?;
        let id = id.to_ascii_lowercase();
        let is_family_name = |word: &&str| ["claude", "gpt", "gemini", "glm", "grok"].contains(word);
        let all_words = id.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() > 1);
        let words: Vec<_> = all_words.skip_while(|word| !is_family_name(word)).skip(1).collect();
        if words.iter().any(|word| SPECIAL_WORDS.contains(word)) {
            return None;
        }
        let line = match family {
            Family::Claude(ClaudeLine::Fable, _) => Some("fable"),
            _ => words.first().copied(),
        };
        Some(Self { family, generation, line: line.map(str::to_owned) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_relative_is_the_newest_of_the_line_that_is_not_newer() {
        let ids = "claude-opus-5-6 claude-opus-4-5 claude-sonnet-4-6 claude-fable-5-2 gpt-6.3-astra gpt-6.2-sol \
            gpt-5.5-pro gpt-5.5 gpt-5.4-mini gpt-4o gemini-4-neon gemini-3.1-pro-preview";
        let models: Vec<_> = ids.split_whitespace().map(|id| Model { id: id.into(), ..Model::default() }).collect();
        for (id, expected) in [
            ("claude-opus-7", Some("claude-opus-5-6")),
            ("us.anthropic.claude-opus-4-7-v1:0", Some("claude-opus-4-5")),
            ("claude-mythos-6", Some("claude-fable-5-2")),
            ("claude-saga-7", Some("claude-opus-5-6")),
            ("claude-sonnet-4-5", None),
            ("gpt-7", Some("gpt-6.3-astra")),
            ("openai/GPT-7-Sol", Some("gpt-6.2-sol")),
            ("gpt-7-mini", Some("gpt-5.4-mini")),
            ("team-gpt-5.5", Some("gpt-5.5")),
            ("gpt-4o", Some("gpt-4o")),
            ("gpt-4", None),
            ("gpt-7-chat-latest", None),
            ("gemini-5-pro", Some("gemini-3.1-pro-preview")),
            ("gemini-5-xenon", Some("gemini-4-neon")),
            ("grok-5", None),
            ("qwen5", None),
        ] {
            assert_eq!(nearest_relative(id, &models).map(|model| model.id.as_str()), expected, "{id}");
        }
    }
}
