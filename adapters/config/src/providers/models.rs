//! The models of one provider: those of the config, of the catalog and of its server, each completed by what is known.

use std::collections::{HashMap, HashSet};

use crush_domain::model::Model;
use crush_domain::model::entry::ModelEntry;
use crush_domain::model::family::{self, Family};
use crush_domain::model::provider::{Api, ProviderType};
use crush_ports::catalog::Catalog;

/// Builds the list of one provider's models.
pub(super) struct ModelList<'a> {
    catalog: &'a dyn Catalog,
    kind: ProviderType,
    /// Whether the provider is in the catalog.
    is_known: bool,
    /// The models of each maker that has been asked for, so that none is parsed twice or without need.
    makers: HashMap<&'static str, Vec<Model>>,
}

impl<'a> ModelList<'a> {
    pub(super) fn new(catalog: &'a dyn Catalog, kind: ProviderType, is_known: bool) -> Self {
        Self { catalog, kind, is_known, makers: HashMap::new() }
    }

    /// The `configured` models, then the `listed` ones, then those that the server has named. Each id appears once.
    pub(super) fn build(mut self, configured: &[ModelEntry], mut listed: Vec<Model>, named: Vec<Model>) -> Vec<Model> {
        for model in named {
            let is_bare = model == Model { id: model.id.clone(), ..Model::default() };
            listed.push(if is_bare { self.guess(&model.id, None) } else { model });
        }
        let mut models: Vec<Model> = Vec::new();
        for entry in configured.iter().filter(|entry| !entry.id.is_empty()) {
            let known = match listed.iter().find(|model| model.id == entry.id) {
                Some(model) => model.clone(),
                None => self.guess(&entry.id, entry.api),
            };
            let model = entry.clone().complete(known);
            // Of two configured models with one id, the one from the higher layer counts.
            match models.iter_mut().find(|earlier| earlier.id == model.id) {
                Some(earlier) => *earlier = model,
                None => models.push(model),
            }
        }
        let mut ids: HashSet<_> = models.iter().map(|model| model.id.clone()).collect();
        for model in listed {
            let is_new = ids.insert(model.id.clone());
            if is_new {
                models.push(model);
            }
        }
        models
    }

    /// Describes a model of which only the id is known, and perhaps the API, by the models of its maker.
    fn guess(&mut self, id: &str, api: Option<Api>) -> Model {
        let family = Family::of(id);
        let bare = Model { id: id.to_owned(), ..Model::default() };
        let Some(maker) = family.maker() else { return bare };
        if family.has_open_weights() && !self.is_known {
            return bare;
        }
        let relatives = self.makers.entry(maker).or_insert_with(|| self.catalog.models(maker));
        let Some(relative) = family::nearest_relative(id, relatives) else { return bare };
        let mut model = family::inherited(id, relative);

        // The user's own server may pass requests on to the maker unchanged. Without levels, no effort is sent unasked.
        let is_plain_chat = !self.is_known && self.kind == ProviderType::OpenaiCompat && api != Some(Api::Responses);
        if is_plain_chat && family.needs_responses_to_reason() {
            model.reasoning_levels.clear();
            model.default_reasoning_effort.clear();
        }
        model
    }
}
