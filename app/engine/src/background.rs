//! The work that a workspace does beside its turns: starting servers, and refreshing the catalog and credits.

use std::sync::{Arc, Weak};
use std::time::Duration;

use crush_domain::model::provider::ProviderType;
use crush_ports::config::{CredentialStore, ModelCatalog, SettingsStore};
use crush_ports::mcp::McpServers;
use crush_ports::model::ModelProvider;
use parking_lot::Mutex;

use crate::event_bus::Inbox;
use crate::services::Services;
use crate::status::WorkspaceStatus;
use crate::tasks::Tasks;

/// Background work waits this long, so that the first frame and the first request come before it.
const START_DELAY: Duration = Duration::from_millis(100);

pub(crate) struct BackgroundWork {
    settings: Arc<dyn SettingsStore>,
    credentials: Arc<dyn CredentialStore>,
    catalog: Arc<dyn ModelCatalog>,
    provider: Arc<dyn ModelProvider>,
    mcp: Arc<dyn McpServers>,
    status: Arc<WorkspaceStatus>,
    tasks: Tasks,
    /// The clients that show credits. Providers are asked for them only while there is one.
    credit_viewers: Mutex<Vec<Weak<Inbox>>>,
}

impl BackgroundWork {
    pub(crate) fn new(services: &Services, status: Arc<WorkspaceStatus>, tasks: Tasks) -> Self {
        Self {
            settings: services.settings.clone(),
            credentials: services.credentials.clone(),
            catalog: services.catalog.clone(),
            provider: services.models.clone(),
            mcp: services.mcp.clone(),
            status,
            tasks,
            credit_viewers: Mutex::default(),
        }
    }

    pub(crate) fn start_background_tasks(self: &Arc<Self>) {
        let this = self.clone();
        self.tasks.spawn_until_closed(async move {
            tokio::time::sleep(START_DELAY).await;
            this.mcp.start();
            tokio::join!(this.update_catalog(), this.discover_models(), this.fetch_credits());
        });
    }

    /// Asks the local servers which models they have.
    pub(crate) async fn discover_models(&self) {
        let has_changed = self.catalog.discover_models().await;
        if has_changed {
            self.status.announce();
        }
    }

    pub(crate) fn add_credit_viewer(&self, inbox: &Arc<Inbox>) {
        let mut viewers = self.credit_viewers.lock();
        viewers.retain(|viewer| viewer.strong_count() > 0);
        viewers.push(Arc::downgrade(inbox));
    }

    pub(crate) fn refresh_credits(self: &Arc<Self>) {
        let this = self.clone();
        self.tasks.spawn_until_closed(async move { this.fetch_credits().await });
    }

    async fn update_catalog(&self) {
        let has_changed = self.catalog.update_catalog().await;
        if has_changed {
            self.status.announce();
        }
    }

    async fn fetch_credits(&self) {
        let has_viewer = self.credit_viewers.lock().iter().any(|viewer| viewer.strong_count() > 0);
        if !has_viewer {
            return;
        }
        let settings = self.settings.settings();
        for provider in settings.models.providers.iter().filter(|provider| provider.kind == ProviderType::Hyper) {
            let Ok(endpoint) = self.credentials.endpoint(&provider.id, false).await else { continue };
            if let Some(credits) = self.provider.credits(&endpoint).await {
                self.status.set_credits(&provider.id, credits);
            }
        }
    }
}
