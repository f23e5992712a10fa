//! One provider, as the config and the catalog describe it together.

use std::collections::BTreeMap;

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::model::Model;
use crush_domain::model::provider::{Api, Endpoint, Provider, ProviderType, SignInMethod};
use crush_domain::secret::Secret;
use crush_ports::catalog::{Catalog, KnownProvider};
use sha2::{Digest, Sha256};

use super::cloud;
use super::models::ModelList;
use crate::expand::Expander;
use crate::launch::switch;
use crate::schema::ProviderConfig;

/// A provider's settings, with their variables and commands not yet expanded.
pub(super) struct ProviderDefinition {
    id: String,
    kind: ProviderType,
    /// The catalog's entry. A provider without one is called a custom provider.
    known: Option<KnownProvider>,
    config: ProviderConfig,
    sign_in: Option<SignInMethod>,
    model_apis: BTreeMap<String, Api>,
}

impl ProviderDefinition {
    /// Fails if the provider is disabled or has an unknown type.
    pub(super) fn new(
        id: &str,
        mut config: ProviderConfig,
        known: Option<KnownProvider>,
        env: &Environment,
    ) -> Result<Self, Failure> {
        if config.disable {
            let hint = format!("remove providers.{id}.disable");
            return Err(Failure::new(format!("provider \"{id}\" is disabled")).hint(hint));
        }
        let kind = match &known {
            Some(known) => known.kind,
            None => parse_type(id, &config.kind)?,
        };
        let has_accounts = known.is_some() && kind == ProviderType::Hyper;
        let sign_in = if has_accounts && env.path("HYPER_API_KEY").is_some() {
            // Signing in saves a key too, which must not hide the variable for ever.
            config.api_key.clear();
            None
        } else if has_accounts {
            Some(SignInMethod::Device)
        } else if !config.aws_auth_refresh.is_empty() {
            Some(SignInMethod::Command)
        } else {
            None
        };
        Ok(Self { id: id.into(), kind, known, config, sign_in, model_apis: BTreeMap::new() })
    }

    pub(super) fn id(&self) -> &str {
        &self.id
    }

    pub(super) fn is_hyper(&self) -> bool {
        self.kind == ProviderType::Hyper
    }

    /// Whether the provider's models come from a catalog that it serves itself.
    pub(super) fn has_own_catalog(&self) -> bool {
        self.known.is_some() && self.is_hyper()
    }

    pub(super) fn has_account(&self) -> bool {
        self.sign_in == Some(SignInMethod::Device)
    }

    /// The command that gets new credentials. It is empty if there is none.
    pub(super) fn sign_in_command(&self) -> &str {
        &self.config.aws_auth_refresh
    }

    /// Whether the provider has the credentials that it needs, as far as that shows without running a command. It is
    /// an error if something other than a key is missing.
    pub(super) fn has_credentials(&self, expander: &Expander<'_>) -> Result<bool, Failure> {
        match self.kind {
            ProviderType::GoogleVertex => {
                cloud::check_vertex(&self.id, expander.env)?;
                Ok(true)
            }
            ProviderType::Bedrock => Ok(self.known.is_none()
                || self.may_have_key(expander)?
                || !self.config.aws_auth_refresh.is_empty()
                || cloud::has_aws_credentials(expander.env)),
            kind => {
                let needs_own_url = self.known.is_none() || kind == ProviderType::Azure;
                if needs_own_url && !self.may_have_url(expander)? {
                    return Err(self.missing_url());
                }
                Ok(!self.needs_key() || self.may_have_key(expander)?)
            }
        }
    }

    fn may_have_key(&self, expander: &Expander<'_>) -> Result<bool, Failure> {
        self.may_have_value(expander, "api_key", self.key_template())
    }

    fn may_have_url(&self, expander: &Expander<'_>) -> Result<bool, Failure> {
        let default_url = self.known.as_ref().map_or("", |known| &known.api_endpoint);
        Ok(self.may_have_value(expander, "base_url", &self.config.base_url)?
            || self.may_have_value(expander, "base_url", default_url)?)
    }

    /// Whether a template gives a value that is not blank, or depends on a command which might.
    fn may_have_value(&self, expander: &Expander<'_>, key: &str, template: &str) -> Result<bool, Failure> {
        let value = expander.without_commands(&self.setting_name(key), template)?;
        Ok(value.is_none_or(|value| !value.trim().is_empty()))
    }

    /// How the provider is reached. This may run the commands in its config. `key` replaces the configured key.
    pub(super) async fn endpoint(&self, expander: &Expander<'_>, key: Option<&Secret>) -> Result<Endpoint, Failure> {
        let base_url = self.base_url(expander).await?;
        let api_key = match key {
            Some(key) => key.expose().to_owned(),
            None => self.expand(expander, "api_key", self.key_template()).await?,
        };
        if api_key.is_empty() && self.needs_key() {
            return Err(self.missing_key());
        }
        // The type `openai` chooses between two APIs by the model, whereas `responses` names one.
        let names_responses = self.known.is_none() && self.config.kind.eq_ignore_ascii_case("responses");
        Ok(Endpoint {
            model_apis: self.model_apis.clone(),
            default_api: names_responses.then_some(Api::Responses),
            api_key: if api_key.is_empty() { None } else { Some(Secret::new(api_key)) },
            key_origin: self.key_origin(),
            headers: self.headers(expander).await?,
            extra_body: self.config.extra_body.clone(),
            provider_options: self.config.provider_options.clone(),
            system_prompt_prefix: self.config.system_prompt_prefix.clone(),
            cache_markers: switch(expander.env, "CRUSH_DISABLE_ANTHROPIC_CACHE") != Some(true)
                && self.config.cache_markers != Some(false),
            takes_cache_markers: self.config.cache_markers == Some(true),
            env: expander.env.clone(),
            ..Endpoint::new(&self.id, self.kind, base_url)
        })
    }

    /// The config's URL, or else the catalog's, or else the vendor's. A cloud's may be empty, since it follows from the
    /// region.
    async fn base_url(&self, expander: &Expander<'_>) -> Result<String, Failure> {
        let configured = self.expand(expander, "base_url", &self.config.base_url).await?;
        if !configured.is_empty() || self.kind.is_cloud() {
            return Ok(configured);
        }
        // A custom provider never gets a vendor's address, since its key is not that vendor's.
        let Some(known) = &self.known else { return Err(self.missing_url()) };
        let from_catalog = self.expand(expander, "base_url", &known.api_endpoint).await?;
        if !from_catalog.is_empty() {
            return Ok(from_catalog);
        }
        let default = self.kind.default_base_url().ok_or_else(|| self.missing_url())?;
        Ok(default.into())
    }

    /// The catalog's headers and the config's. A configured header replaces one of the same name, and an empty one
    /// removes it.
    async fn headers(&self, expander: &Expander<'_>) -> Result<Vec<(String, Secret)>, Failure> {
        let mut headers = self.known.as_ref().map(|known| known.headers.clone()).unwrap_or_default();
        for (name, template) in &self.config.extra_headers {
            let value = self.expand(expander, &format!("extra_headers.{name}"), template).await?;
            headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
            headers.push((name.clone(), value));
        }
        headers.retain(|(_, value)| !value.is_empty());
        Ok(headers.into_iter().map(|(name, value)| (name, Secret::new(value))).collect())
    }

    async fn expand(&self, expander: &Expander<'_>, key: &str, template: &str) -> Result<String, Failure> {
        let value = expander.expand(&self.setting_name(key), template).await?;
        Ok(value.trim().to_owned())
    }

    fn setting_name(&self, key: &str) -> String {
        format!("providers.{}.{key}", self.id)
    }

    fn key_template(&self) -> &str {
        if !self.config.api_key.is_empty() {
            return &self.config.api_key;
        }
        // A custom provider with an address of its own is not Amazon, and gets no key of Amazon's.
        let is_amazon = self.kind == ProviderType::Bedrock && (self.known.is_some() || self.config.base_url.is_empty());
        if is_amazon {
            return "$AWS_BEARER_TOKEN_BEDROCK";
        }
        self.known.as_ref().map_or("", |known| &known.api_key)
    }

    /// A custom provider may need no key, and a cloud has other kinds of credentials.
    fn needs_key(&self) -> bool {
        self.known.is_some() && !self.kind.is_cloud() && self.kind != ProviderType::Azure
    }

    /// Where the user sets the key: a variable if the template is just that, and otherwise the setting.
    fn key_origin(&self) -> String {
        if let Some(reference) = self.key_template().strip_prefix('$') {
            let name = reference.trim_matches(['{', '}']);
            if name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_') {
                return name.to_owned();
            }
        }
        self.setting_name("api_key")
    }

    pub(super) fn missing_key(&self) -> Failure {
        let alternatives = if self.has_account() {
            ", or run `crush login`"
        } else if self.kind == ProviderType::Bedrock {
            ", AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        } else {
            ""
        };
        Failure::new(format!("provider \"{}\" has no API key", self.id))
            .hint(format!("set {}{alternatives}", self.key_origin()))
    }

    fn missing_url(&self) -> Failure {
        let origin = match self.known.as_ref().and_then(|known| known.api_endpoint.strip_prefix('$')) {
            Some(variable) => variable.to_owned(),
            None => self.setting_name("base_url"),
        };
        Failure::new(format!("provider \"{}\" has no base URL", self.id)).hint(format!("set {origin}"))
    }

    /// Whether the provider's server is asked which models it has.
    pub(super) fn lists_own_models(&self) -> bool {
        let has_no_models = self.known.is_none() && self.config.models.iter().all(|model| model.id.is_empty());
        self.config.discover_models.unwrap_or(has_no_models && self.kind.lists_models())
    }

    /// The name under which the server's list of models is stored. It depends on the address, because another address
    /// has other models.
    pub(super) fn list_name(&self, expander: &Expander<'_>) -> String {
        let expanded = expander.without_commands("", &self.config.base_url).ok().flatten();
        let url = expanded.as_ref().unwrap_or(&self.config.base_url);
        format!("{:.32x}", Sha256::digest(format!("{} {:?} {url}", self.id, self.kind)))
    }

    /// The provider as the settings have it, without anything secret.
    pub(super) fn describe(&self, catalog: &dyn Catalog, expander: &Expander<'_>) -> Provider {
        let KnownProvider { name, default_large, default_small, retired, .. } = self.known.clone().unwrap_or_default();
        let name = [&name, &self.config.name].into_iter().find(|name| !name.is_empty()).unwrap_or(&self.id);
        Provider {
            id: self.id.clone(),
            name: name.clone(),
            kind: self.kind,
            models: self.models(catalog, expander),
            default_large,
            default_small,
            retired,
            flat_rate: self.config.flat_rate,
            sign_in: self.sign_in,
            is_local: self.config.base_url.parse().is_ok_and(|url| crush_net::is_loopback(&url)),
        }
    }

    fn models(&self, catalog: &dyn Catalog, expander: &Expander<'_>) -> Vec<Model> {
        let mut listed = match &self.known {
            Some(known) => catalog.models(&known.id),
            None => Vec::new(),
        };
        if self.kind == ProviderType::GoogleVertex && cloud::is_vertex_regional(expander.env) {
            for model in &mut listed {
                model.use_regional_prices();
            }
        }
        let discovered = if self.lists_own_models() { catalog.discovered(&self.list_name(expander)) } else { None };
        let list = ModelList::new(catalog, self.kind, self.known.is_some());
        list.build(&self.config.models, listed, discovered.unwrap_or_default())
    }

    /// Notes which of the provider's `models` name an API of their own, for its endpoint.
    pub(super) fn note_apis(&mut self, models: &[Model]) {
        self.model_apis = models.iter().filter_map(|model| Some((model.id.clone(), model.api?))).collect();
    }
}

/// Parses the `type` of the custom provider `id`.
fn parse_type(id: &str, name: &str) -> Result<ProviderType, Failure> {
    if name.is_empty() {
        return Ok(ProviderType::default());
    }
    serde_json::from_value(name.to_lowercase().into()).map_err(|_| {
        Failure::new(format!("provider \"{id}\" has the unknown type {name:?}"))
            .hint(format!("set providers.{id}.type to openai-compat, openai or anthropic"))
    })
}

pub(super) fn no_models(id: &str) -> Failure {
    Failure::new(format!("provider \"{id}\" lists no models"))
        .hint(format!("add one with an id to providers.{id}.models"))
}
