//! Implements [`CredentialStore`]: turns a provider's config into an endpoint with a key, and handles sign-ins.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::model::provider::{Endpoint, Provider};
use crush_domain::secret::Secret;
use crush_ports::config::CredentialStore;
use crush_ports::login::{Logins, SignInCallback};

use crate::current::CurrentConfig;
use crate::known_secrets::{self, KnownSecrets};
use crate::mask;
use crate::providers::ResolvedEndpoint;
use crate::state::StateFile;
use crate::tokens::{self, TokenStore};

/// The keys and sign-ins of one workspace.
pub struct Credentials {
    config: Arc<CurrentConfig>,
    state: StateFile,
    tokens: TokenStore,
    secrets: Arc<KnownSecrets>,
    logins: Logins,
}

impl Credentials {
    pub(crate) fn new(config: Arc<CurrentConfig>, secrets: Arc<KnownSecrets>, logins: Logins) -> Self {
        Self { state: StateFile::new(config.dirs()), tokens: TokenStore::new(config.dirs()), config, secrets, logins }
    }

    /// The keys and tokens that are written out in the config files.
    pub fn secrets_in_config(&self) -> Vec<Secret> {
        mask::secrets_in(&self.config.merged().object)
    }

    pub fn is_signed_in(&self, provider: &str) -> Result<bool, Failure> {
        Ok(self.state.token(provider)?.is_some())
    }

    /// Forgets the saved token. The provider is not told.
    pub async fn sign_out(&self, provider: &str) -> Result<(), Failure> {
        self.tokens.forget(provider).await
    }

    /// Waits for a token that is being renewed. The old one is already spent, so an exit now would end the sign-in.
    pub async fn wait_for_renewal(&self) {
        self.tokens.wait_for_renewal().await;
    }

    /// Expands the provider's config, which may run commands. `rejected` is a key that the provider has refused.
    async fn resolve(&self, provider: &str, rejected: Option<Secret>) -> Result<ResolvedEndpoint, Failure> {
        let connections = self.config.connections();
        let has_account = connections.has_account(provider)?;
        let token = match self.logins.get(provider) {
            Some(login) if has_account => self.tokens.fresh_token(provider, login.clone(), rejected).await?,
            _ => None,
        };
        let endpoint = connections.endpoint(provider, token.as_ref().map(|token| &token.access)).await?;
        self.secrets.add_endpoint(&endpoint);
        if let Some(token) = &token {
            self.secrets.add(token.refresh.expose());
        }
        Ok(ResolvedEndpoint { endpoint: Arc::new(endpoint), token })
    }
}

#[async_trait]
impl CredentialStore for Credentials {
    fn credentials(&self) -> Vec<Secret> {
        let mut credentials = self.secrets_in_config();
        credentials.extend(known_secrets::in_key_files(&self.config.merged().object, self.config.dirs()));
        credentials.extend(self.secrets.all(&self.config.settings(), self.config.dirs()));
        credentials
    }

    async fn endpoint(&self, provider: &str, refresh: bool) -> Result<Arc<Endpoint>, Failure> {
        let cache = self.config.cached_endpoint(provider);
        let mut cache = cache.lock().await;
        let mut rejected = None;
        if let Some(cached) = &*cache {
            if refresh {
                rejected = cached.endpoint.api_key.clone();
            } else if !cached.token.as_ref().is_some_and(tokens::is_due) {
                return Ok(cached.endpoint.clone());
            }
        }
        let resolved = self.resolve(provider, rejected).await?;
        let endpoint = resolved.endpoint.clone();
        *cache = Some(resolved);
        Ok(endpoint)
    }

    async fn sign_in<'a>(&self, provider: &str, show_prompt: SignInCallback<'a>) -> Result<(), Failure> {
        let Some(login) = self.logins.get(provider) else {
            return self.config.connections().run_sign_in_command(provider, show_prompt).await;
        };
        let token = login.sign_in(show_prompt).await?;
        let provider = provider.to_owned();
        self.state.write(move |state| state.save_token(&provider, &token)).await?;
        self.config.reload().await
    }

    fn keyless_providers(&self) -> Vec<Provider> {
        self.config.keyless_providers()
    }

    async fn endpoint_with_key(&self, provider: &str, key: &Secret) -> Result<Endpoint, Failure> {
        self.config.connections().endpoint(provider, Some(key)).await
    }

    async fn save_key(&self, provider: &str, key: &Secret) -> Result<(), Failure> {
        let provider = provider.to_owned();
        let key = key.clone();
        self.state.write(move |state| state.save_key(&provider, &key)).await?;
        self.config.reload().await
    }
}
