//! One provider, as the config and the catalog together describe it.

use std::collections::HashSet;

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::model::Model;
use crush_domain::model::provider::{Provider, ProviderType, SignInWay};
use crush_ports::catalog::{Catalog, KnownProvider};
use sha2::{Digest, Sha256};

use crate::expand::Expander;
use crate::schema::ProviderConfig;

pub(super) struct ProviderDefinition {
    pub id: String,
    pub kind: ProviderType,
    pub known: Option<KnownProvider>,
    pub config: ProviderConfig,
    pub sign_in: Option<SignInWay>,
}

impl ProviderDefinition {
    pub(super) fn new(
        id: &str,
        mut config: ProviderConfig,
        known: Option<KnownProvider>,
        env: &Environment,
    ) -> Result<Self, Failure> {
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
        let has_accounts = known.is_some() && kind == ProviderType::Hyper;
        let sign_in = if has_accounts && env.path("HYPER_API_KEY").is_some() {
            // Signing in saves a key too, which must not hide the variable for ever.
            config.api_key.clear();
            None
        } else if has_accounts {
            Some(SignInWay::Device)
        } else {
            (!config.aws_auth_refresh.is_empty()).then_some(SignInWay::Command)
        };
        Ok(Self { id: id.into(), kind, known, config, sign_in })
    }

    /// A template.
    pub(super) fn key(&self) -> &str {
        match &self.known {
            _ if !self.config.api_key.is_empty() => &self.config.api_key,
            // A custom provider with an address of its own is not Amazon, and gets no key of Amazon's.
            known if self.kind == ProviderType::Bedrock && (known.is_some() || self.config.base_url.is_empty()) => {
                "$AWS_BEARER_TOKEN_BEDROCK"
            }
            Some(known) => &known.api_key,
            None => "",
        }
    }

    pub(super) fn needs_key(&self) -> bool {
        self.known.is_some() && !self.kind.is_cloud() && self.kind != ProviderType::Azure
    }

    pub(super) fn key_origin(&self) -> String {
        let name = self.key().strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
        let is_variable = |name: &&str| name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        name.filter(is_variable).map_or_else(|| format!("providers.{}.api_key", self.id), str::to_owned)
    }

    pub(super) fn lacks_key(&self) -> Failure {
        let otherwise = match self.kind {
            _ if self.sign_in == Some(SignInWay::Device) => ", or run `crush login`",
            ProviderType::Bedrock => ", AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
            _ => "",
        };
        Failure::new(format!("provider \"{}\" has no API key", self.id))
            .hint(format!("set {}{otherwise}", self.key_origin()))
    }

    pub(super) fn lacks_url(&self) -> Failure {
        let variable = self.known.as_ref().and_then(|known| known.api_endpoint.strip_prefix('$'));
        let setting = variable.map_or_else(|| format!("providers.{}.base_url", self.id), str::to_owned);
        Failure::new(format!("provider \"{}\" has no base URL", self.id)).hint(format!("set {setting}"))
    }

    /// Whether its server is asked which models it has.
    pub(super) fn lists_own_models(&self) -> bool {
        let has_none = self.known.is_none() && self.config.models.iter().all(|model| model.id.is_empty());
        self.config.discover_models.unwrap_or(has_none && self.kind.lists_models())
    }

    /// What its server's list is kept under. Another address has other models.
    pub(super) fn list_name(&self, expander: &Expander<'_>) -> String {
        let expanded = expander.without_commands("", &self.config.base_url).ok().flatten();
        let url = expanded.as_ref().unwrap_or(&self.config.base_url);
        format!("{:.32x}", Sha256::digest(format!("{} {:?} {url}", self.id, self.kind)))
    }

    /// Configured models come first. Of two with one id, the one from the higher layer stays.
    pub(super) fn describe(&self, catalog: &dyn Catalog, expander: &Expander<'_>) -> Provider {
        let mut models: Vec<Model> = Vec::new();
        for model in self.config.models.iter().filter(|model| !model.id.is_empty()).cloned() {
            match models.iter_mut().find(|earlier| earlier.id == model.id) {
                Some(earlier) => *earlier = model,
                None => models.push(model),
            }
        }
        let listed = self.known.as_ref().map(|known| catalog.models(&known.id));
        let found = self.lists_own_models().then(|| catalog.discovered(&self.list_name(expander))).flatten();
        let mut ids: HashSet<_> = models.iter().map(|model| model.id.clone()).collect();
        models.extend(listed.into_iter().chain(found).flatten().filter(|model| ids.insert(model.id.clone())));

        let KnownProvider { name, default_large, default_small, .. } = self.known.clone().unwrap_or_default();
        Provider {
            id: self.id.clone(),
            name: [&name, &self.config.name].into_iter().find(|name| !name.is_empty()).unwrap_or(&self.id).clone(),
            kind: self.kind,
            models,
            default_large,
            default_small,
            flat_rate: self.config.flat_rate,
            sign_in: self.sign_in,
            is_local: self.config.base_url.parse().is_ok_and(|url| crush_net::is_loopback(&url)),
        }
    }
}
