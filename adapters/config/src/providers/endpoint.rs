//! How a provider is reached, with its variables and commands expanded.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::model::provider::Endpoint;
use crush_domain::secret::Secret;
use crush_ports::login::Token;

use super::Connections;
use super::definition::ProviderDefinition;
use crate::switch;

/// An endpoint that is in use, and the token of the account that it was made with, if any.
pub(crate) struct ResolvedEndpoint {
    pub endpoint: Arc<Endpoint>,
    pub token: Option<Token>,
}

/// One provider's entry in the cache of endpoints. It is locked while a key's command runs, so that a password
/// manager is not asked twice at once.
pub(crate) type CachedEndpoint = Arc<tokio::sync::Mutex<Option<ResolvedEndpoint>>>;

impl Connections {
    /// `key` takes the place of the configured one.
    pub(crate) async fn endpoint(&self, id: &str, key: Option<&Secret>) -> Result<Endpoint, Failure> {
        let definition = self.definition(id)?;
        let (ProviderDefinition { kind, known, config, .. }, expander) = (definition, self.expander());
        let expand = async |setting: &str, template: &str| {
            expander.expand(&format!("providers.{id}.{setting}"), template).await.map(|value| value.trim().to_owned())
        };

        let mut base_url = expand("base_url", &config.base_url).await?;
        if let Some(known) = known.as_ref().filter(|_| base_url.is_empty() && !kind.is_cloud()) {
            base_url = expand("base_url", &known.api_endpoint).await?;
        }
        if base_url.is_empty() && !kind.is_cloud() {
            // A custom provider never gets a vendor's address, since its key is not that vendor's.
            base_url =
                kind.default_base_url().filter(|_| known.is_some()).ok_or_else(|| definition.lacks_url())?.into();
        }

        let api_key =
            if let Some(key) = key { key.expose().to_owned() } else { expand("api_key", definition.key()).await? };
        let api_key = Some(api_key).filter(|key| !key.is_empty());
        if api_key.is_none() && definition.needs_key() {
            return Err(definition.lacks_key());
        }

        let mut headers = known.as_ref().map(|known| known.headers.clone()).unwrap_or_default();
        for (name, template) in &config.extra_headers {
            headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
            headers.push((name.clone(), expand(&format!("extra_headers.{name}"), template).await?));
        }
        let headers = headers.into_iter().filter(|(_, value)| !value.is_empty());

        Ok(Endpoint {
            api_key: api_key.map(Secret::new),
            key_origin: definition.key_origin(),
            headers: headers.map(|(name, value)| (name, Secret::new(value))).collect(),
            extra_body: config.extra_body.clone(),
            provider_options: config.provider_options.clone(),
            system_prompt_prefix: config.system_prompt_prefix.clone(),
            cache_markers: switch(&self.env, "CRUSH_DISABLE_ANTHROPIC_CACHE") != Some(true),
            env: self.env.clone(),
            ..Endpoint::new(id, *kind, base_url)
        })
    }
}
