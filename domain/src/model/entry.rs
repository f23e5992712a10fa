//! A model as a catalog or the config writes it, in the keys of Crush before 1.0 or in those of 1.0.

use serde::Deserialize;

use super::cost::PriceTier;
use super::provider::Api;
use super::{Model, Sampling};

/// What one entry says about a model. A key that is `None` was left out. See [`Model`] for the keys' meanings.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct ModelEntry {
    pub id: String,
    pub name: Option<String>,
    pub api: Option<Api>,
    pub cost_per_1m_in: Option<f64>,
    pub cost_per_1m_out: Option<f64>,
    pub cost_per_1m_in_cached: Option<f64>,
    pub cost_per_1m_out_cached: Option<f64>,
    pub price_tiers: Option<Vec<PriceTier>>,
    pub regional_price_factor: Option<f64>,
    pub context_window: Option<u64>,
    pub max_input_tokens: Option<u64>,
    pub default_max_tokens: Option<u64>,
    pub can_reason: Option<bool>,
    pub reasoning_levels: Option<Vec<String>>,
    pub default_reasoning_effort: Option<String>,
    pub supports_attachments: Option<bool>,
    pub options: Option<Sampling>,
    // These three are the keys of Crush 1.0. They outrank the older keys that mean the same.
    pub pricing: Pricing,
    pub reasoning: Reasoning,
    pub capabilities: Capabilities,
}

/// Prices in US dollars for a million tokens.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Pricing {
    pub input: Option<f64>,
    pub output: Option<f64>,
    pub cache_create: Option<f64>,
    pub cache_hit: Option<f64>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Reasoning {
    /// This is `always`, `toggleable` or `never`.
    pub thinking: Option<String>,
    pub effort_levels: Option<Vec<EffortLevel>>,
    pub default_effort_level: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct EffortLevel {
    pub value: String,
    /// Crush 1.0's label for the level. Our interface shows the value, which is what the user types in the config.
    pub display: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Capabilities {
    pub vision: Option<bool>,
    /// Whether the model could hear audio. No request of ours holds any.
    pub audio: Option<bool>,
}

impl Reasoning {
    fn can_reason(&self) -> Option<bool> {
        match self.thinking.as_deref() {
            Some("never") => Some(false),
            Some(thinking) if !thinking.is_empty() => Some(true),
            _ => self.effort_levels.as_ref().map(|levels| !levels.is_empty()),
        }
    }
}

impl ModelEntry {
    /// The model that this entry describes. What the entry leaves out is taken from `known`.
    pub fn complete(self, mut known: Model) -> Model {
        let input_price = self.pricing.input.or(self.cost_per_1m_in);
        // Some facts hold only together with another, and go when that one is replaced.
        if let Some(price) = input_price {
            known.regional_price_factor = None;
            if price != known.cost_per_1m_in {
                known.cost_per_1m_in_cached = 0.0;
                known.cost_per_1m_out_cached = 0.0;
            }
        }
        if self.context_window.is_some_and(|tokens| tokens > known.context_window) {
            known.max_input_tokens = None;
        }

        let can_reason = self.reasoning.can_reason().or(self.can_reason);
        let levels = self.reasoning.effort_levels.map(|levels| levels.into_iter().map(|level| level.value).collect());
        let default_effort = self.reasoning.default_effort_level.or(self.default_reasoning_effort);
        let cache_write_price = self.pricing.cache_create.or(self.cost_per_1m_in_cached);
        let cache_read_price = self.pricing.cache_hit.or(self.cost_per_1m_out_cached);
        let takes_images = self.capabilities.vision.or(self.supports_attachments);
        Model {
            id: self.id,
            name: self.name.unwrap_or(known.name),
            api: self.api.or(known.api),
            cost_per_1m_in: input_price.unwrap_or(known.cost_per_1m_in),
            cost_per_1m_out: self.pricing.output.or(self.cost_per_1m_out).unwrap_or(known.cost_per_1m_out),
            cost_per_1m_in_cached: cache_write_price.unwrap_or(known.cost_per_1m_in_cached),
            cost_per_1m_out_cached: cache_read_price.unwrap_or(known.cost_per_1m_out_cached),
            price_tiers: self.price_tiers.unwrap_or(known.price_tiers),
            regional_price_factor: self.regional_price_factor.or(known.regional_price_factor),
            context_window: self.context_window.unwrap_or(known.context_window),
            max_input_tokens: self.max_input_tokens.or(known.max_input_tokens),
            allows_long_context: known.allows_long_context,
            default_max_tokens: self.default_max_tokens.unwrap_or(known.default_max_tokens),
            can_reason: can_reason.unwrap_or(known.can_reason),
            reasoning_levels: levels.or(self.reasoning_levels).unwrap_or(known.reasoning_levels),
            default_reasoning_effort: default_effort.unwrap_or(known.default_reasoning_effort),
            supports_attachments: takes_images.unwrap_or(known.supports_attachments),
            options: self.options.unwrap_or(known.options),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn complete(entry: Value, known: &Model) -> Model {
        serde_json::from_value::<ModelEntry>(entry).unwrap().complete(known.clone())
    }

    fn known() -> Model {
        let old_keys = json!({
            "id": "m", "cost_per_1m_in": 2, "cost_per_1m_out": 10, "cost_per_1m_in_cached": 2.5,
            "cost_per_1m_out_cached": 0.1, "context_window": 400_000, "max_input_tokens": 272_000, "can_reason": true,
            "reasoning_levels": ["low", "high"], "default_reasoning_effort": "high", "supports_attachments": true,
        });
        complete(old_keys, &Model::default())
    }

    #[test]
    fn both_sets_of_keys_describe_the_same_model() {
        let levels = json!([{"value": "low", "display": "Low"}, {"value": "high"}]);
        let new_keys = json!({
            "id": "m", "context_window": 400_000, "max_input_tokens": 272_000, "capabilities": {"vision": true},
            "pricing": {"input": 2, "output": 10, "cache_create": 2.5, "cache_hit": 0.1},
            "reasoning": {"thinking": "toggleable", "effort_levels": levels, "default_effort_level": "high"},
        });
        assert_eq!(complete(new_keys, &Model::default()), known());
        assert_eq!((known().cost_per_1m_out_cached, known().reasoning_levels.len()), (0.1, 2));
        assert!(!complete(json!({"reasoning": {"thinking": "never"}}), &known()).can_reason);
    }

    #[test]
    fn what_an_entry_sets_wins_even_if_it_is_false_or_zero() {
        assert_eq!(complete(json!({"id": "m"}), &known()), known());
        let entry = json!({"supports_attachments": false, "cost_per_1m_in": 0, "context_window": 900_000});
        let model = complete(entry, &known());
        assert!(!model.supports_attachments && model.can_reason);
        assert_eq!((model.cost_per_1m_in, model.cost_per_1m_out_cached, model.window().0), (0.0, 0.0, 900_000));
    }
}
