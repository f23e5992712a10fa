//! Fills in the providers and the chosen models of the settings.

use std::collections::BTreeMap;

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::model::selection::ModelSettings;
use crush_domain::settings::Settings;
use crush_ports::catalog::{Catalog, KnownProvider};
use crush_process::Shell;

use super::choice::{self, ModelChoice};
use super::connections::Connections;
use super::definition::{ProviderDefinition, no_models};
use super::key_variables;
use crate::merged::MergedConfig;
use crate::schema::{Options, ProviderConfig, SelectedModel, Slots};
use crate::trust::{FileKind, TrustFilter};

/// What the config says about providers and models. It is kept, to be applied again when a list of models changes.
pub(crate) struct ProviderSetup {
    configured: BTreeMap<String, ProviderConfig>,
    choice: ModelChoice,
    uses_catalog: bool,
    updates_catalog: bool,
}

/// A provider that the config or the catalog names. It may turn out not to be usable.
struct Candidate {
    id: String,
    config: Option<ProviderConfig>,
    known: Option<KnownProvider>,
}

impl ProviderSetup {
    pub(crate) fn new(
        mut configured: BTreeMap<String, ProviderConfig>,
        models: Slots<Option<SelectedModel>>,
        options: &Options,
    ) -> Self {
        // Go Crush once stored a subscription token for Anthropic, which the API no longer takes.
        configured.retain(|id, config| id != "anthropic" || config.oauth.is_none());
        let uses_catalog = !options.disable_default_providers;
        let updates_catalog = uses_catalog && !options.disable_provider_auto_update;
        Self { configured, choice: ModelChoice::new(models), uses_catalog, updates_catalog }
    }

    /// Whether the config lets the catalog be fetched.
    pub(crate) fn updates_catalog(&self) -> bool {
        self.updates_catalog
    }

    /// Fills in the providers and the chosen models, and returns how to reach the providers. This runs no command: a
    /// key that comes from one is assumed to exist until its provider is used.
    pub(crate) fn apply(
        &self,
        settings: &mut Settings,
        catalog: &dyn Catalog,
        shell: &Shell,
        warnings: &mut Vec<String>,
    ) -> Connections {
        let known = catalog.providers();
        let own_env = settings.own_env();
        settings.key_variables = key_variables::names(&known, &self.configured, &own_env);
        let env = with_crush_overrides(&own_env);
        catalog.use_network(&env);
        let mut connections = Connections::new(env, settings.cwd.clone(), shell.clone());

        let models = &mut settings.models;
        models.providers.clear();
        models.unavailable.clear();
        models.configured_providers.clear();
        for Candidate { id, config, known } in self.candidates(known) {
            let is_wanted = config.as_ref().is_some_and(|config| !config.disable);
            if is_wanted {
                models.configured_providers.push(id.clone());
            }
            let added = match ProviderDefinition::new(&id, config.unwrap_or_default(), known, connections.env()) {
                Ok(definition) => connections.add(definition, catalog),
                Err(failure) => Err(failure),
            };
            match added {
                // Its server has not been asked for its models yet, which is no cause for a warning.
                Ok(provider) if provider.models.is_empty() => {
                    models.unavailable.insert(id, no_models(&provider.id));
                }
                Ok(provider) => models.providers.push(provider),
                Err(failure) => {
                    if is_wanted {
                        warnings.push(failure.message.clone());
                    }
                    models.unavailable.insert(id, failure);
                }
            }
        }
        self.choice.apply(models);
        connections
    }

    /// The `known` providers in the catalog's order, followed by those that only the config has.
    fn candidates(&self, known: Vec<KnownProvider>) -> Vec<Candidate> {
        let mut configured = self.configured.clone();
        let mut candidates = Vec::new();
        if self.uses_catalog {
            for provider in known {
                let config = configured.remove(&provider.id);
                candidates.push(Candidate { id: provider.id.clone(), config, known: Some(provider) });
            }
        }
        for (id, config) in configured {
            candidates.push(Candidate { id, config: Some(config), known: None });
        }
        candidates
    }

    /// Goes back to the user's own models if a project's file would send prompts to another provider and is not
    /// trusted. The rest of that file, such as its deny rules, still applies.
    pub(crate) fn revert_untrusted_choice(
        &mut self,
        models: &mut ModelSettings,
        merged: &MergedConfig,
        trust: &mut TrustFilter,
    ) -> Result<(), Failure> {
        let files = trust.take_model_choices();
        if files.is_empty() {
            return Ok(());
        }
        let origins: Vec<_> = files.iter().map(|file| file.shown.path.display().to_string()).collect();
        let user_choice = ModelChoice::without_sources(merged, &origins)?;
        let mut user_models = models.clone();
        user_models.fallback_models = choice::fallbacks_without_sources(merged, &origins);
        user_choice.apply(&mut user_models);

        // A project's choice needs no trust while the prompts stay with the providers that the user chose.
        let has_same_provider = models.default_provider() == user_models.default_provider();
        if has_same_provider && models.recipients().is_subset(&user_models.recipients()) {
            return Ok(());
        }
        let mut are_all_trusted = true;
        for file in files {
            are_all_trusted &= trust.admit(file.shown, FileKind::Config, file.hash);
        }
        if !are_all_trusted {
            *models = user_models;
            self.choice = user_choice;
        }
        Ok(())
    }
}

/// The environment of providers, in which `CRUSH_X` overrides `X`. That lets Crush have a key which other programs do
/// not use.
fn with_crush_overrides(env: &Environment) -> Environment {
    let mut variables: Vec<_> = env.iter().map(|(name, value)| (name.as_os_str(), value)).collect();
    for (name, value) in env.iter() {
        if let Some(overridden) = name.to_str().and_then(|name| name.strip_prefix("CRUSH_")) {
            variables.push((overridden.as_ref(), value));
        }
    }
    variables.into_iter().filter(|(name, _)| !name.is_empty()).collect()
}
