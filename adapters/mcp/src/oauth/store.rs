//! Loads and saves one server's grant, both for the sign-in and for rmcp, which renews the token by itself.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_net::Url;
use crush_ports::servers::ServerSetup;
use rmcp::transport::auth::{AuthError, CredentialRefreshGuard, CredentialStore, StoredCredentials};
use serde_json::json;

use super::grant::Grant;
use crate::config::ServerConfig;

/// Where one server's grant is kept. Nothing is cached here, because another process may renew the token.
pub(super) struct GrantStore {
    setup: Arc<dyn ServerSetup>,
    server_name: String,
}

impl GrantStore {
    pub(super) fn new(config: &ServerConfig) -> Self {
        Self { setup: config.setup.clone(), server_name: config.name.clone() }
    }

    pub(super) fn read(&self) -> Option<Grant> {
        serde_json::from_value(self.setup.grant(&self.server_name)?).ok()
    }

    /// Returns the grant only if it was made for the server at `url`.
    pub(super) fn read_for(&self, url: &Url) -> Option<Grant> {
        self.read().filter(|grant| grant.is_for(url))
    }

    pub(super) async fn write(&self, grant: &Grant) -> Result<(), Failure> {
        self.setup.save_grant(&self.server_name, Some(json!(grant))).await
    }

    /// Keeps other processes from renewing the token until the result is dropped.
    pub(super) async fn lock(&self) -> Result<Box<dyn Send>, Failure> {
        self.setup.lock_grant(&self.server_name).await
    }
}

#[async_trait]
impl CredentialStore for GrantStore {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read().and_then(Grant::into_credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let Some(mut grant) = self.read() else { return self.clear().await };
        let Some(token) = credentials.token_response else { return self.clear().await };
        grant.set_token(&token);
        self.write(&grant).await.map_err(store_error)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.setup.save_grant(&self.server_name, None).await.map_err(store_error)
    }

    async fn on_refresh_token_rejected(&self, _: &StoredCredentials) -> Result<(), AuthError> {
        self.clear().await
    }

    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let lock = self.lock().await.map_err(store_error)?;
        Ok(Some(CredentialRefreshGuard::new(lock)))
    }
}

fn store_error(failure: Failure) -> AuthError {
    AuthError::CredentialStoreError(failure.message)
}
