//! The config's choice of a large and a small model.

use crush_domain::failure::Failure;
use crush_domain::model::selection::ModelSettings;
use crush_domain::model::{Selection, Slot};
use serde_json::Value;

use crate::json::{self, Object};
use crate::merged::{MergedConfig, Source};
use crate::schema::{SelectedModel, Slots, validate};

/// The two models, as far as the config names them. Either may lack its provider or its id.
pub(super) struct ModelChoice {
    large: Option<Selection>,
    small: Option<Selection>,
}

impl ModelChoice {
    pub(super) fn new(models: Slots<Option<SelectedModel>>) -> Self {
        Self {
            large: models.large.map(SelectedModel::into_selection),
            small: models.small.map(SelectedModel::into_selection),
        }
    }

    /// The choice that the config would make without the files at `origins`.
    pub(super) fn without_sources(merged: &MergedConfig, origins: &[String]) -> Result<Self, Failure> {
        let mut config = Object::new();
        for source in other_sources(merged, origins) {
            if let Some(models) = source.layer.get("models") {
                json::merge_entry(&mut config, "models".into(), models.clone());
            }
        }
        Ok(Self::new(validate::typed(&config)?.models))
    }

    /// Sets the large and the small model, and completes a partial name from the providers in `models`.
    pub(super) fn apply(&self, models: &mut ModelSettings) {
        // An earlier choice must not influence the new one.
        models.large = None;
        models.small = None;
        // The large model comes first, because the small one is completed from it.
        models.large = complete(models, Slot::Large, self.large.as_ref());
        models.small = complete(models, Slot::Small, self.small.as_ref());
    }
}

fn complete(models: &ModelSettings, slot: Slot, partial: Option<&Selection>) -> Option<Selection> {
    let partial = partial?.clone();
    Some(Selection { model: models.complete(slot, partial.model.clone())?, ..partial })
}

/// The fallback models that the config would have without the files at `origins`.
pub(super) fn fallbacks_without_sources(merged: &MergedConfig, origins: &[String]) -> Vec<String> {
    // A crushrc can empty the list, so a source's fallback counts only if the merged config still has it.
    let remaining = fallbacks_in(&merged.object);
    let mut fallbacks = Vec::new();
    for source in other_sources(merged, origins) {
        for name in fallbacks_in(&source.layer) {
            if remaining.contains(&name) {
                fallbacks.push(name.to_owned());
            }
        }
    }
    fallbacks
}

fn fallbacks_in(layer: &Object) -> Vec<&str> {
    json::items_at(layer, &["options", "fallback_models"]).iter().filter_map(Value::as_str).collect()
}

fn other_sources<'a>(merged: &'a MergedConfig, origins: &'a [String]) -> impl Iterator<Item = &'a Source> {
    merged.sources.iter().filter(|source| !origins.contains(&source.origin))
}
