//! Implements [`ModelCatalog`]: keeps the providers' lists of models up to date.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::model::ModelRef;
use crush_domain::model::provider::Provider;
use crush_ports::catalog::Catalog;
use crush_ports::config::{CredentialStore, ModelCatalog};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use crate::context_windows::LearnedWindows;
use crate::current::CurrentConfig;
use crate::providers::ModelServer;

/// Fetches lists of models and applies them to the settings.
pub struct ModelLists {
    config: Arc<CurrentConfig>,
    catalog: Arc<dyn Catalog>,
    credentials: Arc<dyn CredentialStore>,
    windows: LearnedWindows,
}

impl ModelLists {
    pub(crate) fn new(
        config: Arc<CurrentConfig>,
        catalog: Arc<dyn Catalog>,
        credentials: Arc<dyn CredentialStore>,
    ) -> Self {
        Self { windows: LearnedWindows::new(config.dirs()), config, catalog, credentials }
    }

    /// Every known provider that cannot be used, with its models.
    pub fn unconfigured_providers(&self) -> Vec<Provider> {
        let settings = self.config.settings();
        let mut providers = Vec::new();
        for known in self.catalog.providers() {
            if settings.models.unavailable.contains_key(&known.id) {
                let models = self.catalog.models(&known.id);
                providers.push(Provider { id: known.id, name: known.name, models, ..Provider::default() });
            }
        }
        providers
    }

    /// If there is no model to work with, asks the servers until there is one or all have answered. Otherwise it
    /// returns at once, and the engine asks them in the background.
    pub async fn wait_for_a_model(&self) {
        let mut answers = self.ask_servers();
        while self.config.settings().models.default_large().is_err() {
            if answers.next().await.is_none() {
                break;
            }
        }
    }

    /// One request for each server. They run at the same time once the result is polled.
    fn ask_servers(&self) -> FuturesUnordered<impl Future<Output = bool>> {
        let servers = self.config.connections().model_servers(self.config.allows_catalog_updates());
        servers.into_iter().map(|server| self.ask_server(server)).collect()
    }

    /// Applies one server's answer as soon as it comes, so that a silent server holds up no other. Returns whether
    /// the settings have changed.
    async fn ask_server(&self, server: ModelServer) -> bool {
        let id = &server.provider;
        let fetched = self.fetch_models(&server).await;
        let is_usable = !self.config.settings().models.unavailable.contains_key(id);
        match fetched {
            // An unchanged list is still news to an unusable provider: another process may have stored that list.
            Ok(has_changed) if has_changed || !is_usable => self.config.rebuild_providers(),
            Ok(_) => false,
            Err(cause) => {
                let message = format!("provider \"{id}\" could not list its models: {}", cause.message);
                tracing::warn!("{message}");
                if is_usable {
                    return false;
                }
                let reason = Failure::new(message).hint(format!("start its server, or check providers.{id}.base_url"));
                self.config.mark_unavailable(server.provider, reason)
            }
        }
    }

    /// Stores the server's list in the catalog, and returns whether it differs from the stored one.
    async fn fetch_models(&self, server: &ModelServer) -> Result<bool, Failure> {
        let endpoint = self.credentials.endpoint(&server.provider, false).await?;
        self.catalog.discover(&server.list_name, &endpoint).await
    }
}

#[async_trait]
impl ModelCatalog for ModelLists {
    async fn discover_models(&self) -> bool {
        let changes: Vec<bool> = self.ask_servers().collect().await;
        changes.contains(&true)
    }

    async fn update_catalog(&self) -> bool {
        if !self.config.allows_catalog_updates() {
            return false;
        }
        match self.catalog.update().await {
            Ok(true) => self.config.rebuild_providers(),
            Ok(false) => false,
            Err(failure) => {
                tracing::warn!(error = %failure.message, "could not update the catalog");
                false
            }
        }
    }

    fn real_window(&self, model: &ModelRef, claimed: u64) -> Option<u64> {
        self.windows.get(model, claimed)
    }

    async fn remember_window(&self, model: &ModelRef, claimed: u64, real: u64) -> Result<(), Failure> {
        self.windows.save(model, claimed, real)
    }
}
