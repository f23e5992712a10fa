//! Which providers can be used, and which models are chosen among theirs.

mod auth_command;
mod choice;
mod cloud;
mod definition;
mod endpoint;
mod key_variables;

use std::collections::BTreeMap;
use std::path::PathBuf;

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::model::provider::{Provider, ProviderType, SignInWay};
use crush_domain::model::{Selection, Slot};
use crush_domain::settings::Settings;
use crush_ports::catalog::{Catalog, KnownProvider};
use crush_ports::login::SignInCallback;
use crush_process::Shell;

use self::definition::ProviderDefinition;
pub(crate) use self::endpoint::{CachedEndpoint, ResolvedEndpoint};
use crate::expand::Expander;
use crate::schema::{ProviderConfig, Slots};

/// The large and the small model, as far as the config names them.
type Chosen = Slots<Option<Selection>>;

/// What the config says of providers and models. It is applied again when a list of models changes.
pub(crate) struct ProviderSetup {
    pub configured: BTreeMap<String, ProviderConfig>,
    pub chosen: Chosen,
    pub uses_catalog: bool,
    pub updates_catalog: bool,
}

/// The providers' settings, with their variables and commands not yet expanded.
pub(crate) struct Connections {
    /// Those that can be reached, even if they have no models yet.
    usable: Vec<ProviderDefinition>,
    /// Known providers that lack only a key, in the order in which they are offered.
    keyless: Vec<ProviderDefinition>,
    env: Environment,
    cwd: PathBuf,
    shell: Shell,
}

/// A provider whose server is asked for its models.
pub(crate) struct ModelServer {
    pub provider: String,
    /// The name under which the catalog stores the answer.
    pub list_name: String,
}

impl ProviderSetup {
    /// Fills in the providers and the chosen models. It runs no command: a key that needs one is
    /// taken on faith until its provider is used.
    pub(crate) fn apply(
        &self,
        settings: &mut Settings,
        catalog: &dyn Catalog,
        shell: &Shell,
        warnings: &mut Vec<String>,
    ) -> Connections {
        let mut configured = self.configured.clone();
        // Go Crush once stored a subscription token here, which the API no longer takes.
        configured.retain(|id, config| id != "anthropic" || config.oauth.is_none());
        let mut known = catalog.providers();
        settings.key_variables = key_variables::names(&known, &configured, &settings.own_env());
        if !self.uses_catalog {
            known.clear();
        }
        let mut candidates: Vec<_> =
            known.into_iter().map(|k| (k.id.clone(), configured.remove(&k.id), Some(k))).collect();
        candidates.extend(configured.into_iter().map(|(id, config)| (id, Some(config), None)));

        let env = with_stand_ins(&settings.own_env());
        catalog.use_network(&env);
        let mut connections = Connections {
            usable: Vec::new(),
            keyless: Vec::new(),
            env,
            cwd: settings.cwd.clone(),
            shell: shell.clone(),
        };
        settings.models.providers.clear();
        settings.models.unavailable.clear();
        settings.models.configured_providers.clear();
        for (id, config, known) in candidates {
            let is_wanted = config.as_ref().is_some_and(|config| !config.disable);
            if is_wanted {
                settings.models.configured_providers.push(id.clone());
            }
            let definition = ProviderDefinition::new(&id, config.unwrap_or_default(), known, &connections.env);
            match definition.and_then(|definition| connections.admit(definition, catalog)) {
                // A server that has not been asked yet is no cause for a warning.
                Ok(provider) if provider.models.is_empty() => {
                    drop(settings.models.unavailable.insert(id.clone(), no_models(&id)))
                }
                Ok(provider) => settings.models.providers.push(provider),
                Err(failure) => {
                    warnings.extend(is_wanted.then(|| failure.message.clone()));
                    settings.models.unavailable.insert(id, failure);
                }
            }
        }
        // Whoever has no key yet most likely has one of a vendor's.
        connections.keyless.sort_by_key(|definition| definition.kind == ProviderType::Hyper);

        choose(settings, &self.chosen);
        connections
    }
}

impl Connections {
    fn admit(&mut self, definition: ProviderDefinition, catalog: &dyn Catalog) -> Result<Provider, Failure> {
        let ProviderDefinition { id, kind, known, config, .. } = &definition;
        let is_empty = |setting, template: &str| {
            let value = self.expander().without_commands(&format!("providers.{id}.{setting}"), template);
            value.map(|value| value.is_some_and(|value| value.trim().is_empty()))
        };
        let lacks_url = || -> Result<bool, Failure> {
            let usual = known.as_ref().map_or("", |known: &KnownProvider| &known.api_endpoint);
            Ok(is_empty("base_url", &config.base_url)? && is_empty("base_url", usual)?)
        };
        let has_access = match kind {
            ProviderType::GoogleVertex => cloud::check_vertex(id, &self.env).map(|()| true)?,
            ProviderType::Bedrock => {
                known.is_none()
                    || !is_empty("api_key", definition.key())?
                    || !config.aws_auth_refresh.is_empty()
                    || cloud::has_aws_credentials(&self.env)
            }
            _ if (known.is_none() || *kind == ProviderType::Azure) && lacks_url()? => {
                return Err(definition.lacks_url());
            }
            _ => !definition.needs_key() || !is_empty("api_key", definition.key())?,
        };
        if !has_access {
            let failure = definition.lacks_key();
            self.keyless.push(definition);
            return Err(failure);
        }
        let provider = definition.describe(catalog, &self.expander());
        if provider.models.is_empty() && !definition.lists_own_models() {
            return Err(no_models(id));
        }
        self.usable.push(definition);
        Ok(provider)
    }

    pub(crate) fn keyless(&self, catalog: &dyn Catalog) -> Vec<Provider> {
        self.keyless.iter().map(|definition| definition.describe(catalog, &self.expander())).collect()
    }

    /// Whether its server may yet turn out to have a model that is not known.
    pub(crate) fn awaits_models(&self, id: &str) -> bool {
        self.definition(id).is_ok_and(ProviderDefinition::lists_own_models)
    }

    /// The servers that are asked for their models. Hyper has a catalog of its own, which counts as one of them if
    /// `updates_catalog` is set.
    pub(crate) fn model_servers(&self, updates_catalog: bool) -> Vec<ModelServer> {
        let mut servers = Vec::new();
        for definition in &self.usable {
            let has_own_catalog = definition.known.is_some() && definition.kind == ProviderType::Hyper;
            if definition.lists_own_models() || (updates_catalog && has_own_catalog) {
                servers.push(ModelServer {
                    provider: definition.id.clone(),
                    list_name: definition.list_name(&self.expander()),
                });
            }
        }
        servers
    }

    /// Whether the user signs in to the provider with a code, which gives a token that must be renewed.
    pub(crate) fn has_account(&self, id: &str) -> Result<bool, Failure> {
        Ok(self.definition(id)?.sign_in == Some(SignInWay::Device))
    }

    /// Runs the provider's `aws_auth_refresh` command.
    pub(crate) async fn run_sign_in_command(&self, id: &str, show_prompt: SignInCallback<'_>) -> Result<(), Failure> {
        let script = &self.definition(id)?.config.aws_auth_refresh;
        if script.is_empty() {
            return Err(Failure::new(format!("provider \"{id}\" has no sign-in")).hint("give it an API key"));
        }
        auth_command::run(script, &self.expander(), show_prompt).await
    }

    fn definition(&self, id: &str) -> Result<&ProviderDefinition, Failure> {
        let definition = self.usable.iter().chain(&self.keyless).find(|definition| definition.id == id);
        definition.ok_or_else(|| Failure::new(format!("provider \"{id}\" is not configured")))
    }

    fn expander(&self) -> Expander<'_> {
        Expander { env: &self.env, cwd: &self.cwd, shell: &self.shell }
    }
}

fn no_models(id: &str) -> Failure {
    Failure::new(format!("provider \"{id}\" lists no models"))
        .hint(format!("add one with an id to providers.{id}.models"))
}

fn choose(settings: &mut Settings, chosen: &Chosen) {
    settings.models.large = None;
    settings.models.small = None;
    // The small model is completed from the large one.
    settings.models.large = completed(settings, Slot::Large, &chosen.large);
    settings.models.small = completed(settings, Slot::Small, &chosen.small);
}

fn completed(settings: &Settings, slot: Slot, configured: &Option<Selection>) -> Option<Selection> {
    let selection = configured.clone()?;
    Some(Selection { model: settings.models.complete(slot, selection.model.clone())?, ..selection })
}

/// For providers, `CRUSH_X` stands in for `X`, so that we can have a key that other programs do not use.
fn with_stand_ins(env: &Environment) -> Environment {
    let stand_ins =
        env.iter().filter_map(|(name, value)| Some((name.to_str()?.strip_prefix("CRUSH_")?.as_ref(), value)));
    env.iter()
        .map(|(name, value)| (name.as_os_str(), value))
        .chain(stand_ins)
        .filter(|(name, _)| !name.is_empty())
        .collect()
}
