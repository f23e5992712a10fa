//! The `providers` and `models` keys.

use std::collections::BTreeMap;

use crush_domain::model::{Model, ModelRef, Sampling, Selection};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;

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
    think: bool,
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
    #[schemars(schema_with = "models_schema")]
    pub models: Vec<Model>,
    /// A command that gets new AWS credentials when they are refused, such as `aws sso login`.
    pub aws_auth_refresh: String,
    /// Ask the server for its models. Unless it is set, that is done when `models` is empty.
    pub discover_models: Option<bool>,
}

/// The schema of a list of models. It is derived from an example, because the domain does not depend on `schemars`.
fn models_schema(_: &mut SchemaGenerator) -> Schema {
    let number = Some(0.5);
    let options = Sampling {
        temperature: number,
        top_p: number,
        top_k: Some(1),
        frequency_penalty: number,
        presence_penalty: number,
        provider_options: Object::new(),
    };
    let mut schema = schemars::schema_for_value!(
        [Model { options, reasoning_levels: vec![String::new()], ..Model::default() }].as_slice()
    );
    schema.remove("$schema");
    schema.remove("examples");
    schema
}
