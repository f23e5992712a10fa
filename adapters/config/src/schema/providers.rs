//! The `providers` and `models` keys.

use std::collections::BTreeMap;

use crush_domain::model::entry::ModelEntry;
use crush_domain::model::{ModelRef, Sampling, Selection};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde_json::json;

use crate::json::Object;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(inline)]
pub(crate) struct Slots<T: Default> {
    pub large: T,
    pub small: T,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct SelectedModel {
    provider: String,
    model: String,
    reasoning_effort: String,
    think: Option<bool>,
    max_tokens: u64,
    temperature: Option<f64>,
    top_p: Option<f64>,
    top_k: Option<u64>,
    frequency_penalty: Option<f64>,
    presence_penalty: Option<f64>,
    provider_options: Object,
}

impl SelectedModel {
    /// Converts to the domain's type. The provider or the model's id may still be empty.
    pub(crate) fn into_selection(self) -> Selection {
        let Self { temperature, top_p, top_k, frequency_penalty, presence_penalty, provider_options, .. } = self;
        Selection {
            model: ModelRef::new(self.provider, self.model),
            reasoning_effort: Some(self.reasoning_effort).filter(|effort| !effort.is_empty()),
            think: self.think,
            max_tokens: Some(self.max_tokens).filter(|&tokens| tokens > 0),
            sampling: Sampling { temperature, top_p, top_k, frequency_penalty, presence_penalty, provider_options },
        }
    }
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ProviderConfig {
    /// The key in `providers` is the id that counts.
    id: String,
    pub name: String,
    /// The API, such as `openai-compat` (the default), `openai` or `anthropic`.
    #[serde(rename = "type")]
    pub kind: String,
    pub base_url: String,
    pub api_key: String,
    /// Saved by signing in.
    pub oauth: Option<Object>,
    pub disable: bool,
    pub system_prompt_prefix: String,
    pub extra_headers: BTreeMap<String, String>,
    pub extra_body: Object,
    pub provider_options: Object,
    pub flat_rate: bool,
    /// Whether to send Anthropic's cache markers. Unless it is set, they go to the servers that are known to take them.
    pub cache_markers: Option<bool>,
    #[schemars(schema_with = "models_schema")]
    pub models: Vec<ModelEntry>,
    /// A command that gets new AWS credentials when they are refused, such as `aws sso login`.
    pub aws_auth_refresh: String,
    /// Ask the server for its models. Unless it is set, that is done when `models` is empty.
    pub discover_models: Option<bool>,
}

/// The schema of a list of models. It is derived from an example, because the domain does not depend on `schemars`.
fn models_schema(_: &mut SchemaGenerator) -> Schema {
    let example = json!([{
        "id": "", "name": "", "api": "", "context_window": 1, "max_input_tokens": 1, "default_max_tokens": 1,
        "cost_per_1m_in": 0.5, "cost_per_1m_out": 0.5, "cost_per_1m_in_cached": 0.5, "cost_per_1m_out_cached": 0.5,
        "price_tiers": [{"above_tokens": 1, "input_factor": 0.5, "output_factor": 0.5}],
        "can_reason": true, "reasoning_levels": [""], "default_reasoning_effort": "", "supports_attachments": true,
        "options": {
            "temperature": 0.5, "top_p": 0.5, "top_k": 1, "frequency_penalty": 0.5, "presence_penalty": 0.5,
            "provider_options": {},
        },
        "pricing": {"input": 0.5, "output": 0.5, "cache_create": 0.5, "cache_hit": 0.5},
        "reasoning": {"thinking": "", "effort_levels": [{"value": "", "display": ""}], "default_effort_level": ""},
        "capabilities": {"vision": true, "audio": true},
    }]);
    let mut schema = schemars::schema_for_value!(example);
    schema.remove("$schema");
    schema.remove("examples");
    schema
}
