//! What a model can do, as far as its family and generation tell.
//!
//! This is the one place that reads a model's id. Every rule compares generations, so a model that comes out later is
//! treated like the newest one known.

mod dialects;
mod extensions;
mod relatives;
mod rules;

pub use self::dialects::{
    identifies_gemini_calls, insists_on_earlier_reasoning, is_gemma, is_openai_reasoning_model, may_write_markup,
    needs_cache_markers, thinks_by_default,
};
pub use self::extensions::{Extensions, ToolLoading};
pub use self::relatives::{inherited, nearest_relative};
pub use self::rules::needs_phases;

/// A version such as 5.6, which is `Generation(5, 6)`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Generation(pub u16, pub u16);

/// The product lines of Anthropic's models.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClaudeLine {
    Haiku,
    Sonnet,
    Opus,
    /// Fable, and its sibling Mythos.
    Fable,
    /// A line that is newer than this list.
    Other,
}

/// The family and the generation of a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Claude(ClaudeLine, Generation),
    Gpt(Generation),
    Gemini(Generation),
    Glm(Generation),
    Grok(Generation),
    Unknown,
}

impl Family {
    /// Reads an id as any provider writes it, such as `us.anthropic.claude-opus-4-5-20251101-v1:0` or
    /// `openai/gpt-5.6-sol`.
    pub fn of(id: &str) -> Self {
        let id = id.to_ascii_lowercase();
        let rest_after = |name: &str| id.split_once(name).map(|(_, rest)| rest);
        if let Some(rest) = rest_after("claude-") {
            return claude(rest);
        }
        let generation_after = |name: &str| rest_after(name).and_then(leading_generation);
        let candidates = [
            generation_after("gpt-").map(Self::Gpt),
            generation_after("gemini-").map(Self::Gemini),
            generation_after("glm-").map(Self::Glm),
            generation_after("grok-").map(Self::Grok),
        ];
        candidates.into_iter().flatten().next().unwrap_or(Self::Unknown)
    }
}

/// Reads what follows `claude-`. The line's name may stand before or after the numbers.
fn claude(rest: &str) -> Family {
    let lines = [
        ("haiku", ClaudeLine::Haiku),
        ("sonnet", ClaudeLine::Sonnet),
        ("opus", ClaudeLine::Opus),
        ("fable", ClaudeLine::Fable),
        ("mythos", ClaudeLine::Fable),
    ];
    let line = lines.into_iter().find(|(name, _)| rest.contains(name)).map_or(ClaudeLine::Other, |(_, line)| line);
    // A longer number is a date, and a colon starts a revision or a variant.
    let name = rest.split(':').next().unwrap_or(rest);
    let words = name.split(['-', '.', '@']).filter(|word| word.len() <= 2);
    let mut numbers = words.filter_map(|word| word.parse().ok());
    match numbers.next() {
        Some(major) => Family::Claude(line, Generation(major, numbers.next().unwrap_or(0))),
        // A preview has no number, and came out with the fifth generation.
        None if line == ClaudeLine::Fable => Family::Claude(line, Generation(5, 0)),
        None => Family::Unknown,
    }
}

/// Reads the `5.6` of `5.6-sol`, or the `4` of `4o-mini`.
fn leading_generation(text: &str) -> Option<Generation> {
    let number = text.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let (major, minor) = number.split_once('.').unwrap_or((number, "0"));
    // Azure writes GPT-3.5 without its dot.
    if major == "35" {
        return Some(Generation(3, 5));
    }
    Some(Generation(major.parse().ok()?, minor.parse().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::ClaudeLine::*;
    use super::*;

    #[test]
    fn an_id_is_read_however_its_provider_writes_it() {
        for (id, family) in [
            ("claude-opus-5-6", Family::Claude(Opus, Generation(5, 6))),
            ("anthropic/claude-sonnet-5.5", Family::Claude(Sonnet, Generation(5, 5))),
            ("us.anthropic.claude-sonnet-4-20250514-v1:0", Family::Claude(Sonnet, Generation(4, 0))),
            ("claude-3-5-haiku@20241022", Family::Claude(Haiku, Generation(3, 5))),
            ("claude-mythos-preview", Family::Claude(Fable, Generation(5, 0))),
            ("claude-saga-7", Family::Claude(Other, Generation(7, 0))),
            ("openai/GPT-6.10-astra", Family::Gpt(Generation(6, 10))),
            ("team-gpt-4o", Family::Gpt(Generation(4, 0))),
            ("gpt-35-turbo", Family::Gpt(Generation(3, 5))),
            ("gpt-oss-120b", Family::Unknown),
            ("gemini-4-neon", Family::Gemini(Generation(4, 0))),
            ("qwen3.8-max", Family::Unknown),
        ] {
            assert_eq!(Family::of(id), family, "{id}");
        }
    }
}
