//! Models, and what a user asks of one.

pub mod cost;
pub mod provider;
pub mod retry;
pub mod selection;
pub mod window;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Names one provider's model.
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

/// The large model does the work; the small one writes titles.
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
    /// Despite the name, the price of writing to the cache; see [`crate::model::cost`].
    pub cost_per_1m_in_cached: f64,
    /// Despite the name, the price of reading from the cache.
    pub cost_per_1m_out_cached: f64,
    /// In tokens; 0 when unknown.
    pub context_window: u64,
    pub default_max_tokens: u64,
    pub can_reason: bool,
    pub reasoning_levels: Vec<String>,
    pub default_reasoning_effort: String,
    pub supports_attachments: bool,
    pub options: Sampling,
}

impl Model {
    pub fn display_name(&self) -> &str {
        if self.name.is_empty() { &self.id } else { &self.name }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sampling {
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub top_k: Option<u64>,
    pub frequency_penalty: Option<f64>,
    pub presence_penalty: Option<f64>,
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
    /// The selection outranks the provider's options, which outrank the model's own.
    pub fn of(model: &Model, provider_options: &Map<String, Value>, selection: &Selection) -> Self {
        let (chosen, default) = (&selection.sampling, &model.options);
        let layers = [&default.provider_options, provider_options, &chosen.provider_options];
        Self {
            max_tokens: selection.max_tokens.or(Some(model.default_max_tokens)).filter(|&tokens| tokens > 0),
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

/// A model that lists its levels gets one of them. One that lists none gets what was set, unchecked.
fn effort(model: &Model, chosen: Option<&str>) -> Option<String> {
    let levels = &model.reasoning_levels;
    let usable = |level: &&str| !level.is_empty() && (levels.is_empty() || levels.iter().any(|known| known == level));
    let candidates = [chosen, Some(model.default_reasoning_effort.as_str()), levels.first().map(String::as_str)];
    candidates.into_iter().flatten().find(usable).filter(|_| model.can_reason).map(str::to_owned)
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
