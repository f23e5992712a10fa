//! Models and providers as the REST API shows them.

use crush_domain::json::word;
use crush_domain::model::{Model, ModelRef, provider};
use crush_ports::protocol::ModelView;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::go::is_zero;

/// A model as `providers.<id>.models` in crush.json describes it.
#[derive(Serialize, JsonSchema)]
pub(crate) struct CatalogModel(#[schemars(with = "Map<String, Value>")] pub Model);

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct SelectedModel {
    model: String,
    provider: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<String>,
    #[serde(skip_serializing_if = "is_zero")]
    think: bool,
}

impl From<ModelRef> for SelectedModel {
    fn from(name: ModelRef) -> Self {
        Self { model: name.model, provider: name.provider, ..Self::default() }
    }
}

impl From<&ModelView> for SelectedModel {
    fn from(view: &ModelView) -> Self {
        Self {
            model: view.model.id.clone(),
            provider: view.provider.clone(),
            reasoning_effort: view.reasoning.effort.clone(),
            think: view.reasoning.think,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Provider {
    pub id: String,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub default_large_model_id: String,
    pub default_small_model_id: String,
    pub models: Vec<CatalogModel>,
}

impl From<provider::Provider> for Provider {
    fn from(provider: provider::Provider) -> Self {
        Self {
            id: provider.id,
            name: provider.name,
            kind: word(provider.kind),
            default_large_model_id: provider.default_large.unwrap_or_default(),
            default_small_model_id: provider.default_small.unwrap_or_default(),
            models: provider.models.into_iter().map(CatalogModel).collect(),
        }
    }
}
