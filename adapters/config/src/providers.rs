//! Which providers can be used, and how each is reached.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crush_domain::failure::Failure;
use crush_domain::model::Model;
use crush_domain::provider::{Api, Endpoint, Provider, ProviderType};
use crush_domain::secret::Secret;
use crush_domain::settings::{Environment, Settings};
use crush_ports::catalog::{Catalog, KnownProvider};
use crush_process::Shell;

use crate::expand::Expander;
use crate::schema::ProviderConfig;
use crate::switch;

/// The usable providers' settings, with their variables and commands not yet expanded.
pub(crate) struct Connections {
    recipes: BTreeMap<String, Recipe>,
    /// Known providers that lack only a key, in the catalog's order.
    keyless: Vec<(String, Recipe)>,
    env: Environment,
    cwd: PathBuf,
    shell: Shell,
}

struct Recipe {
    api: Api,
    kind: ProviderType,
    known: Option<KnownProvider>,
    config: ProviderConfig,
}

impl Connections {
    /// Fills in `settings.providers` and `settings.unavailable`. It runs no command: a key that needs
    /// one is taken on faith until its provider is used.
    pub(crate) fn activate(
        settings: &mut Settings,
        mut configured: BTreeMap<String, ProviderConfig>,
        catalog: Option<&dyn Catalog>,
        shell: &Shell,
        warnings: &mut Vec<String>,
    ) -> Self {
        // Go Crush once stored a subscription token here, which the API no longer takes.
        configured.retain(|id, config| id != "anthropic" || config.oauth.is_none());
        let known = catalog.map(Catalog::providers).unwrap_or_default();
        let mut candidates: Vec<_> =
            known.into_iter().map(|k| (k.id.clone(), configured.remove(&k.id), Some(k))).collect();
        candidates.extend(configured.into_iter().map(|(id, config)| (id, Some(config), None)));

        let mut this = Self {
            recipes: BTreeMap::new(),
            keyless: Vec::new(),
            env: with_stand_ins(&settings.env),
            cwd: settings.cwd.clone(),
            shell: shell.clone(),
        };
        for (id, config, known) in candidates {
            let is_wanted = config.as_ref().is_some_and(|config| !config.disable);
            match this.recipe(&id, config.unwrap_or_default(), known) {
                Ok((recipe, false)) => {
                    warnings.extend(is_wanted.then(|| recipe.lacks_key(&id).message));
                    settings.unavailable.insert(id.clone(), recipe.lacks_key(&id));
                    this.keyless.push((id, recipe));
                }
                Ok((recipe, true)) => {
                    let listed = catalog.filter(|_| recipe.known.is_some()).map(|catalog| catalog.models(&id));
                    settings.providers.push(recipe.describe(&id, listed.unwrap_or_default()));
                    this.recipes.insert(id, recipe);
                }
                Err(failure) => {
                    warnings.extend(is_wanted.then(|| failure.message.clone()));
                    settings.unavailable.insert(id, failure);
                }
            }
        }
        this
    }

    /// With whether it has the key that it needs.
    fn recipe(
        &self,
        id: &str,
        config: ProviderConfig,
        known: Option<KnownProvider>,
    ) -> Result<(Recipe, bool), Failure> {
        let problem = |what: &str, hint: String| Failure::new(format!("provider \"{id}\" {what}")).hint(hint);
        if config.disable {
            return Err(problem("is disabled", format!("remove providers.{id}.disable")));
        }
        let usual_types = || format!("set providers.{id}.type to openai-compat, openai or anthropic");
        let kind = match &known {
            Some(known) => known.kind,
            None if config.kind.is_empty() => ProviderType::default(),
            None => serde_json::from_value(config.kind.to_lowercase().into())
                .map_err(|_| problem(&format!("has the unknown type {:?}", config.kind), usual_types()))?,
        };
        let unsupported = || problem("uses an API that this version does not speak", "choose another provider".into());
        let recipe = Recipe { api: kind.api().ok_or_else(unsupported)?, kind, known, config };
        let is_empty = |setting, template| {
            let value = self.expander().without_commands(&format!("providers.{id}.{setting}"), template);
            value.map(|value| value.is_some_and(|value| value.trim().is_empty()))
        };
        match recipe.known {
            Some(_) if is_empty("api_key", recipe.key())? => Ok((recipe, false)),
            None if is_empty("base_url", &recipe.config.base_url)? => Err(lacks_url(id)),
            None if recipe.config.models.iter().all(|model| model.id.is_empty()) => {
                Err(problem("lists no models", format!("add one with an id to providers.{id}.models")))
            }
            _ => Ok((recipe, true)),
        }
    }

    pub(crate) fn keyless(&self, catalog: &dyn Catalog) -> Vec<Provider> {
        self.keyless.iter().map(|(id, recipe)| recipe.describe(id, catalog.models(id))).collect()
    }

    /// `key` takes the place of the configured one.
    pub(crate) async fn endpoint(&self, id: &str, key: Option<&Secret>) -> Result<Endpoint, Failure> {
        let keyless = || self.keyless.iter().find(|(other, _)| other == id).map(|(_, recipe)| recipe);
        let recipe = self
            .recipes
            .get(id)
            .or_else(keyless)
            .ok_or_else(|| Failure::new(format!("provider \"{id}\" is not configured")))?;
        let (Recipe { api, kind, known, config }, expander) = (recipe, self.expander());
        let expand = async |setting: &str, template: &str| {
            expander.expand(&format!("providers.{id}.{setting}"), template).await.map(|value| value.trim().to_owned())
        };

        let mut base_url = expand("base_url", &config.base_url).await?;
        if let Some(known) = known.as_ref().filter(|_| base_url.is_empty()) {
            base_url = expand("base_url", &known.api_endpoint).await?;
        }
        // A custom provider never gets a vendor's address, since its key is not that vendor's.
        let usual = kind.default_base_url().filter(|_| known.is_some()).map(str::to_owned);
        let base_url = Some(base_url).filter(|url| !url.is_empty()).or(usual).ok_or_else(|| lacks_url(id))?;

        let api_key =
            if let Some(key) = key { key.expose().to_owned() } else { expand("api_key", recipe.key()).await? };
        let api_key = Some(api_key).filter(|key| !key.is_empty());
        if api_key.is_none() && known.is_some() {
            return Err(recipe.lacks_key(id));
        }
        let mut headers = known.as_ref().map(|known| known.headers.clone()).unwrap_or_default();
        for (name, template) in &config.extra_headers {
            headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
            headers.push((name.clone(), expand(&format!("extra_headers.{name}"), template).await?));
        }
        let headers = headers.into_iter().filter(|(_, value)| !value.is_empty());
        Ok(Endpoint {
            api_key: api_key.map(Secret::new),
            key_origin: recipe.key_origin(id),
            headers: headers.map(|(name, value)| (name, Secret::new(value))).collect(),
            extra_body: config.extra_body.clone(),
            provider_options: config.provider_options.clone(),
            system_prompt_prefix: config.system_prompt_prefix.clone(),
            cache_markers: switch(&self.env, "CRUSH_DISABLE_ANTHROPIC_CACHE") != Some(true),
            ..Endpoint::new(id, *kind, *api, base_url)
        })
    }

    fn expander(&self) -> Expander<'_> {
        Expander { env: &self.env, cwd: &self.cwd, shell: &self.shell }
    }
}

impl Recipe {
    fn key(&self) -> &str {
        self.known
            .as_ref()
            .filter(|_| self.config.api_key.is_empty())
            .map_or(&self.config.api_key, |known| &known.api_key)
    }

    fn key_origin(&self, id: &str) -> String {
        let name = self.key().strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
        let is_variable = |name: &&str| name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        name.filter(is_variable).map_or_else(|| format!("providers.{id}.api_key"), str::to_owned)
    }

    fn lacks_key(&self, id: &str) -> Failure {
        Failure::new(format!("provider \"{id}\" has no API key")).hint(format!("set {}", self.key_origin(id)))
    }

    /// Configured models come first. Of two with one id, the one from the higher layer stays.
    fn describe(&self, id: &str, listed: Vec<Model>) -> Provider {
        let mut models: Vec<Model> = Vec::new();
        for model in self.config.models.iter().filter(|model| !model.id.is_empty()).cloned() {
            match models.iter_mut().find(|earlier| earlier.id == model.id) {
                Some(earlier) => *earlier = model,
                None => models.push(model),
            }
        }
        let unlisted: Vec<_> = listed.into_iter().filter(|known| models.iter().all(|own| own.id != known.id)).collect();
        models.extend(unlisted);
        let KnownProvider { name, default_large, default_small, .. } = self.known.clone().unwrap_or_default();
        let name = [&name, &self.config.name, id].into_iter().find(|name| !name.is_empty()).unwrap_or(id).to_owned();
        Provider {
            id: id.into(),
            name,
            kind: self.kind,
            models,
            default_large,
            default_small,
            flat_rate: self.config.flat_rate,
        }
    }
}

fn lacks_url(id: &str) -> Failure {
    Failure::new(format!("provider \"{id}\" has no base URL")).hint(format!("set providers.{id}.base_url"))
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
