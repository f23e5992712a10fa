//! Which model a request goes to, and what has been learned about each model's limits.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::model::family;
use crush_domain::model::provider::{Endpoint, SignInMethod};
use crush_domain::model::window::Window;
use crush_domain::model::{GenerationParams, Model, ModelRef, Selection, Slot};
use crush_ports::config::{CredentialStore, Edit, ModelCatalog, SettingsStore};
use crush_ports::protocol::{ModelView, Reasoning};
use parking_lot::Mutex;

/// A model with everything that is needed to send it a request.
pub(crate) struct ResolvedModel {
    pub name: ModelRef,
    pub model: Model,
    pub endpoint: Arc<Endpoint>,
    pub params: GenerationParams,
    pub is_flat_rate: bool,
    pub sign_in: Option<SignInMethod>,
}

impl ResolvedModel {
    pub(crate) fn window(&self) -> Window {
        self.model.window()
    }
}

pub(crate) struct ModelResolver {
    settings: Arc<dyn SettingsStore>,
    credentials: Arc<dyn CredentialStore>,
    catalog: Arc<dyn ModelCatalog>,
    overrides: Mutex<Overrides>,
    limits: Mutex<LearnedLimits>,
}

/// What the user has picked while this workspace has been open. It takes precedence over the settings.
#[derive(Default)]
struct Overrides {
    large: Option<ModelRef>,
    small: Option<ModelRef>,
    reasoning: HashMap<ModelRef, Reasoning>,
}

/// What providers' errors have shown about their models.
#[derive(Default)]
struct LearnedLimits {
    without_tools: HashSet<ModelRef>,
    /// The real window of each model. The key holds the configured window too, so a new setting is tried afresh.
    windows: HashMap<(ModelRef, u64), u64>,
}

impl ModelResolver {
    pub(crate) fn new(
        settings: Arc<dyn SettingsStore>,
        credentials: Arc<dyn CredentialStore>,
        catalog: Arc<dyn ModelCatalog>,
    ) -> Self {
        Self { settings, credentials, catalog, overrides: Mutex::default(), limits: Mutex::default() }
    }

    /// Returns `preferred`, such as a session's own model, if it is still available. Otherwise it returns the
    /// workspace's model, unless that would send the session to a provider that the user did not choose for it.
    pub(crate) fn large(&self, preferred: Option<ModelRef>) -> Result<Selection, Failure> {
        let settings = self.settings.settings();
        let picked = self.overrides.lock().large.clone();
        for model in [&preferred, &picked].into_iter().flatten() {
            if settings.models.lookup(model).is_ok() {
                return Ok(self.as_large(model.clone()));
            }
        }
        let default = settings.models.default_large().map_err(invalid)?.model;
        if let Some(preferred) = &preferred {
            settings.models.check_successor(preferred, &default).map_err(invalid)?;
        }
        Ok(self.as_large(default))
    }

    /// Adds the large slot's settings, and the reasoning that the user has picked, to a model.
    pub(crate) fn as_large(&self, model: ModelRef) -> Selection {
        let mut selection = self.settings.settings().models.configured(Slot::Large, model);
        if let Some(reasoning) = self.overrides.lock().reasoning.get(&selection.model) {
            selection.reasoning_effort.clone_from(&reasoning.effort);
            selection.think = Some(reasoning.think);
        }
        selection
    }

    /// Returns the small model that goes with `large`, unless a client has `preferred` another.
    pub(crate) fn small(&self, preferred: Option<ModelRef>, large: &ModelRef) -> Selection {
        let settings = self.settings.settings();
        match preferred.or_else(|| self.overrides.lock().small.clone()) {
            Some(model) => settings.models.configured(Slot::Small, model),
            None => settings.models.default_small(large),
        }
    }

    /// Returns a model's description, with the window that it really has.
    pub(crate) fn model(&self, name: &ModelRef) -> Result<Model, Failure> {
        let settings = self.settings.settings();
        let (_, model) = settings.models.lookup(name)?;
        Ok(self.with_real_window(name, model))
    }

    pub(crate) fn view(&self, name: &ModelRef) -> Result<ModelView, Failure> {
        let settings = self.settings.settings();
        let (provider, model) = settings.models.lookup(name).map_err(invalid)?;
        let params = GenerationParams::of(model, &serde_json::Map::new(), &self.as_large(name.clone()));
        let think = params.think || (!params.is_thinking_off && family::thinks_by_default(model));
        Ok(ModelView {
            reasoning: Reasoning { effort: params.effort, think },
            provider: provider.id.clone(),
            provider_name: provider.name.clone(),
            model: Box::new(self.with_real_window(name, model)),
        })
    }

    /// Looks up the provider's address and key. This may run the command that gives the key.
    pub(crate) async fn resolve_model(&self, selection: Selection) -> Result<ResolvedModel, Failure> {
        let settings = self.settings.settings();
        let (provider, model) = settings.models.lookup(&selection.model)?;
        let endpoint = self.credentials.endpoint(&provider.id, false).await?;
        let params = GenerationParams::of(model, &endpoint.provider_options, &selection);
        Ok(ResolvedModel {
            model: self.with_real_window(&selection.model, model),
            name: selection.model,
            endpoint,
            params,
            is_flat_rate: provider.flat_rate,
            sign_in: provider.sign_in,
        })
    }

    pub(crate) fn select(&self, slot: Slot, model: ModelRef) {
        let mut overrides = self.overrides.lock();
        match slot {
            Slot::Large => overrides.large = Some(model),
            Slot::Small => overrides.small = Some(model),
        }
    }

    pub(crate) fn set_reasoning(&self, model: ModelRef, reasoning: Reasoning) {
        self.overrides.lock().reasoning.insert(model, reasoning);
    }

    /// Forgets the picked model of each slot that `edit` sets, since the user means the config to apply.
    pub(crate) fn clear_model_override(&self, edit: &Edit) {
        let Edit::Set { path, .. } = edit else { return };
        let sets_slot = |slot| path.iter().zip(["models", slot]).all(|(key, wanted)| key == wanted);
        let mut overrides = self.overrides.lock();
        if sets_slot("small") {
            overrides.small = None;
        }
        if sets_slot("large") {
            overrides.large = None;
            overrides.reasoning.clear();
        }
    }

    pub(crate) fn takes_tools(&self, model: &ModelRef) -> bool {
        !self.limits.lock().without_tools.contains(model)
    }

    pub(crate) fn record_tools_rejected(&self, model: &ModelRef) {
        self.limits.lock().without_tools.insert(model.clone());
    }

    /// Uses a smaller window for a model from now on, in this process and in later ones.
    pub(crate) async fn record_window(&self, name: &ModelRef, real: u64) {
        let settings = self.settings.settings();
        let Ok((_, model)) = settings.models.lookup(name) else { return };
        self.limits.lock().windows.insert((name.clone(), model.context_window), real);
        if let Err(failure) = self.catalog.remember_window(name, model.context_window, real).await {
            tracing::warn!(error = %failure.message, "could not remember a model's window");
        }
    }

    fn with_real_window(&self, name: &ModelRef, model: &Model) -> Model {
        let allows_long_context = self.settings.settings().models.allows_long_context;
        let configured = model.context_window;
        let mut limits = self.limits.lock();
        let entry = limits.windows.entry((name.clone(), configured));
        let context_window = *entry.or_insert_with(|| self.catalog.real_window(name, configured).unwrap_or(configured));
        Model { context_window, allows_long_context, ..model.clone() }
    }
}

fn invalid(failure: Failure) -> Failure {
    failure.of(Kind::Invalid)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::test_support::{model, resolver};

    #[test]
    fn a_sessions_model_comes_before_the_picked_one_while_it_exists() {
        let models = resolver();
        models.select(Slot::Large, model("little"));
        assert_eq!(models.large(Some(model("big"))).unwrap().model, model("big"));
        assert_eq!(models.large(Some(model("gone"))).unwrap().model, model("little"));
    }

    #[test]
    fn setting_a_slot_in_the_config_clears_only_that_slots_pick() {
        let models = resolver();
        models.select(Slot::Large, model("little"));
        let edit_of = |slot: &str| Edit::Set { path: vec!["models".into(), slot.into()], value: Value::Null };
        models.clear_model_override(&edit_of("small"));
        assert_eq!(models.large(None).unwrap().model, model("little"));
        models.clear_model_override(&edit_of("large"));
        assert_eq!(models.large(None).unwrap().model, model("big"));
    }

    #[tokio::test]
    async fn a_learned_window_replaces_the_configured_one() {
        let models = resolver();
        models.record_window(&model("big"), 4000).await;
        assert_eq!(models.model(&model("big")).unwrap().context_window, 4000);
        assert_eq!(models.model(&model("little")).unwrap().context_window, 10_000);
    }
}
