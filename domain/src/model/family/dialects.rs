//! How models differ in the fields that they take over Chat Completions and over Gemini's API.

use super::{Family, Generation};
use crate::model::Model;
use crate::model::provider::Api;

fn mentions(id: &str, names: &[&str]) -> bool {
    let id = id.to_ascii_lowercase();
    names.iter().any(|name| id.contains(name))
}

/// Whether the model is one of OpenAI's that reason. Those name the output limit differently and refuse sampling.
pub fn is_openai_reasoning_model(id: &str) -> bool {
    let is_series = |word: &str| ["o1", "o3", "o4", "oss"].iter().any(|series| word.starts_with(series));
    Family::of(id).is_gpt_since(Generation(5, 0)) || id.to_ascii_lowercase().split(['-', '/']).any(is_series)
}

/// Whether the model caches only what a request marks. A gateway's name for Claude may have no generation in it.
pub fn needs_cache_markers(id: &str) -> bool {
    mentions(id, &["claude"])
}

/// Whether the model wants a field for its reasoning on every earlier reply, even where that is empty.
pub fn insists_on_earlier_reasoning(id: &str) -> bool {
    mentions(id, &["kimi", "deepseek"])
}

/// Whether the model has a switch for thinking in place of levels, and thinks while that is not set.
pub fn thinks_by_default(model: &Model) -> bool {
    model.can_reason && model.reasoning_levels.is_empty() && mentions(&model.id, &["glm", "qwen", "deepseek"])
}

/// Whether the model is Gemma, which has no role for the system prompt.
pub fn is_gemma(id: &str) -> bool {
    mentions(id, &["gemma"])
}

/// Whether a model on Gemini's API wants an id and a signature on each call. Those before Gemini 3 may refuse an id.
pub fn identifies_gemini_calls(id: &str) -> bool {
    !Family::of(id).takes_gemini_budget() && !is_gemma(id)
}

/// Whether reasoning or tool calls may arrive as tags in the model's text. The large vendors' own APIs always parse
/// them, and Claude must get its text back unchanged.
pub fn may_write_markup(id: &str, api: Api) -> bool {
    match Family::of(id) {
        Family::Claude(..) => false,
        Family::Gpt(_) | Family::Gemini(_) => api == Api::Chat,
        _ => true,
    }
}
