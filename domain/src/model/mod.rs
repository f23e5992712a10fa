//! Language models: how they are named and described, and the parameters with which one is asked.

pub mod cache;
pub mod cost;
pub mod entry;
pub mod family;
pub mod provider;
pub mod retry;
pub mod selection;
pub mod window;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::cost::PriceTier;
use self::provider::Api;
use self::window::Window;
use crate::failure::Failure;

/// A conversation is not kept below a tier that starts earlier than this. It would have to be summarised every few
/// steps, which costs more than the tier does.
const MIN_AVOIDED_TIER_TOKENS: u64 = 64_000;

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

/// All that is known of a model. The catalog and the config describe one with a [`entry::ModelEntry`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Model {
    pub id: String,
    pub name: String,
    /// The API in which the model is asked, if that does not follow from its provider's type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api: Option<Api>,
    pub cost_per_1m_in: f64,
    pub cost_per_1m_out: f64,
    /// Despite its name, this is the price of writing to the cache; see [`cost::Usage::cost`].
    pub cost_per_1m_in_cached: f64,
    /// Despite its name, this is the price of reading from the cache.
    pub cost_per_1m_out_cached: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub price_tiers: Vec<PriceTier>,
    /// What the prices are multiplied by at a cloud's regional endpoint, if they differ from those at its global one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regional_price_factor: Option<f64>,
    /// The size of the context window in tokens, or 0 if it is not known.
    pub context_window: u64,
    /// The longest prompt that the model takes, if that is less than its window.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_input_tokens: Option<u64>,
    /// Whether the user lets conversations grow into the dearer tiers. This is the setting `long-context`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allows_long_context: bool,
    pub default_max_tokens: u64,
    pub can_reason: bool,
    pub reasoning_levels: Vec<String>,
    pub default_reasoning_effort: String,
    pub supports_attachments: bool,
    pub options: Sampling,
}

impl Model {
    /// Fails if the model has no such level of reasoning.
    pub fn check_reasoning_level(&self, level: &str) -> Result<(), Failure> {
        if self.reasoning_levels.iter().any(|known| known == level) {
            return Ok(());
        }
        let hint = match &self.reasoning_levels[..] {
            [] => "leave out --reasoning-effort".to_owned(),
            levels => format!("choose one of {}", levels.join(", ")),
        };
        Err(Failure::new(format!("{} has no reasoning level {level:?}", self.id)).hint(hint))
    }

    /// The room that a conversation with this model may take. Unless the user allows more, it ends where a dearer tier
    /// begins. A request that cannot be made smaller may still use all of [`Self::capacity`].
    pub fn window(&self) -> Window {
        if self.allows_long_context {
            return self.capacity();
        }
        let avoided = self.price_tiers.iter().filter(|tier| tier.is_dearer()).map(|tier| tier.above_tokens);
        self.capacity().at_most(avoided.filter(|&tokens| tokens >= MIN_AVOIDED_TIER_TOKENS).min())
    }

    /// The longest prompt that the provider accepts.
    pub fn capacity(&self) -> Window {
        Window(self.context_window).at_most(self.max_input_tokens)
    }

    /// Changes the prices to those of a cloud's regional endpoint.
    pub fn use_regional_prices(&mut self) {
        let Some(factor) = self.regional_price_factor.take() else { return };
        self.cost_per_1m_in *= factor;
        self.cost_per_1m_out *= factor;
        self.cost_per_1m_in_cached *= factor;
        self.cost_per_1m_out_cached *= factor;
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
    /// `None` leaves it to the model whether it thinks.
    pub think: Option<bool>,
    pub max_tokens: Option<u64>,
    pub sampling: Sampling,
}

impl From<ModelRef> for Selection {
    fn from(model: ModelRef) -> Self {
        Self { model, reasoning_effort: None, think: None, max_tokens: None, sampling: Sampling::default() }
    }
}

/// What one request asks of a model, once every layer of settings is applied.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct GenerationParams {
    /// `None` leaves the limit to the provider.
    pub max_tokens: Option<u64>,
    pub effort: Option<String>,
    pub think: bool,
    /// Whether thinking was turned off, as opposed to left at the default.
    pub is_thinking_off: bool,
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
            think: selection.think == Some(true),
            is_thinking_off: selection.think == Some(false),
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
    fn the_window_ends_at_the_input_limit_or_the_first_tier_worth_avoiding() {
        let tier = |above_tokens| PriceTier { above_tokens, input_factor: 2.0, output_factor: 1.5 };
        let plain = Model { context_window: 1_050_000, max_input_tokens: Some(922_000), ..Model::default() };
        assert_eq!(plain.window(), Window(922_000));
        let tiered = Model { price_tiers: vec![tier(512_000), tier(32_000), tier(272_000)], ..plain };
        assert_eq!((tiered.window(), tiered.capacity()), (Window(272_000), Window(922_000)));
        assert_eq!(Model { context_window: 8000, ..tiered.clone() }.window(), Window(8000));
        assert_eq!(Model { allows_long_context: true, ..tiered }.window(), Window(922_000));
        assert_eq!(Model::default().window(), Window(0));
    }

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
