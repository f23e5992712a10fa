//! Language models: how they are named and described, and the parameters with which one is asked.

pub mod cache;
pub mod cost;
pub mod family;
pub mod provider;
pub mod retry;
pub mod selection;
pub mod window;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::window::Window;

/// The name of a model, together with the id of the provider that serves it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ModelRef {
    pub provider: String,
    pub model: String,
}

impl ModelRef {
    pub fn new(provider: impl Into<String>, model: impl Into<String>) -> Self {
        Self { provider: provider.into(), model: model.into() }
    }
}

impl fmt::Display for ModelRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.model)
    }
}

/// The two roles that a model can be chosen for. The large model does the work, and the small one writes titles.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Slot {
    Large,
    Small,
}

/// A model as the catalog and `providers.<id>.models` describe it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Model {
    pub id: String,
    pub name: String,
    pub cost_per_1m_in: f64,
    pub cost_per_1m_out: f64,
    /// Despite its name, this is the price of writing to the cache; see [`cost::Usage::cost`].
    pub cost_per_1m_in_cached: f64,
    /// Despite its name, this is the price of reading from the cache.
    pub cost_per_1m_out_cached: f64,
    /// The size of the context window in tokens, or 0 if it is not known.
    pub context_window: u64,
    pub default_max_tokens: u64,
    pub can_reason: bool,
    pub reasoning_levels: Vec<String>,
    pub default_reasoning_effort: String,
    pub supports_attachments: bool,
    pub options: Sampling,
}

impl Model {
    /// The room that a conversation with this model may take.
    pub fn window(&self) -> Window {
        Window(self.context_window)
    }

    pub fn display_name(&self) -> &str {
        if self.name.is_empty() { &self.id } else { &self.name }
    }
}

/// The options that steer how a model picks its tokens. One that is `None` is left to the provider.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sampling {
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub top_k: Option<u64>,
    pub frequency_penalty: Option<f64>,
    pub presence_penalty: Option<f64>,
    /// Further options, which only the provider understands.
    pub provider_options: Map<String, Value>,
}

/// A chosen model with the user's settings for it: `models.large` or `models.small`.
#[derive(Debug, Clone, PartialEq)]
pub struct Selection {
    pub model: ModelRef,
    pub reasoning_effort: Option<String>,
    pub think: bool,
    pub max_tokens: Option<u64>,
    pub sampling: Sampling,
}

impl From<ModelRef> for Selection {
    fn from(model: ModelRef) -> Self {
        Self { model, reasoning_effort: None, think: false, max_tokens: None, sampling: Sampling::default() }
    }
}

/// What one request asks of a model, once every layer of settings is applied.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct GenerationParams {
    /// `None` leaves the limit to the provider.
    pub max_tokens: Option<u64>,
    pub effort: Option<String>,
    pub think: bool,
    pub sampling: Sampling,
}

impl GenerationParams {
    /// Merges the layers. The user's selection overrides the provider's options, which override the model's own.
    pub fn of(model: &Model, provider_options: &Map<String, Value>, selection: &Selection) -> Self {
        let chosen = &selection.sampling;
        let default = &model.options;
        let max_tokens = selection.max_tokens.unwrap_or(model.default_max_tokens);
        let layers = [&default.provider_options, provider_options, &chosen.provider_options];
        Self {
            max_tokens: if max_tokens > 0 { Some(max_tokens) } else { None },
            effort: effort(model, selection.reasoning_effort.as_deref()),
            think: selection.think,
            sampling: Sampling {
                temperature: chosen.temperature.or(default.temperature),
                top_p: chosen.top_p.or(default.top_p),
                top_k: chosen.top_k.or(default.top_k),
                frequency_penalty: chosen.frequency_penalty.or(default.frequency_penalty),
                presence_penalty: chosen.presence_penalty.or(default.presence_penalty),
                provider_options: layers.into_iter().flat_map(Map::clone).collect(),
            },
        }
    }
}

/// The reasoning effort to ask for. A model that lists its levels gets one of them, and a model that lists none gets
/// whatever was set.
fn effort(model: &Model, chosen: Option<&str>) -> Option<String> {
    if !model.can_reason {
        return None;
    }
    let levels = &model.reasoning_levels;
    let is_usable =
        |level: &&str| !level.is_empty() && (levels.is_empty() || levels.iter().any(|known| known == level));
    let candidates = [chosen, Some(model.default_reasoning_effort.as_str()), levels.first().map(String::as_str)];
    candidates.into_iter().flatten().find(is_usable).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn effort_falls_back_to_a_level_that_the_model_has() {
        let model = |levels: &[&str], default: &str| Model {
            can_reason: true,
            reasoning_levels: levels.iter().map(|&level| level.to_owned()).collect(),
            default_reasoning_effort: default.into(),
            ..Model::default()
        };
        assert_eq!(effort(&model(&["low", "high"], "high"), Some("low")).unwrap(), "low");
        assert_eq!(effort(&model(&["low", "high"], "high"), Some("max")).unwrap(), "high");
        assert_eq!(effort(&model(&["low", "high"], ""), None).unwrap(), "low");
        assert_eq!(effort(&model(&[], ""), Some("max")).unwrap(), "max");
        assert_eq!(effort(&model(&[], ""), None), None);
        assert_eq!(effort(&Model::default(), Some("high")), None);
    }
}
