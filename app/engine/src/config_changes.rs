//! Changing the settings of an open workspace, and bringing its servers and clients up to date.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::settings::import::Import;
use crush_domain::settings::preferences::Preference;
use crush_ports::config::{Edit, Scope, SettingsStore, TrustStore};
use crush_ports::mcp::McpServers;

use crate::background::BackgroundWork;
use crate::models::ModelResolver;
use crate::services::Services;
use crate::status::WorkspaceStatus;

pub(crate) struct ConfigChanges {
    settings: Arc<dyn SettingsStore>,
    trust: Arc<dyn TrustStore>,
    mcp: Arc<dyn McpServers>,
    models: Arc<ModelResolver>,
    status: Arc<WorkspaceStatus>,
    background: Arc<BackgroundWork>,
}

impl ConfigChanges {
    pub(crate) fn new(
        services: &Services,
        models: Arc<ModelResolver>,
        status: Arc<WorkspaceStatus>,
        background: Arc<BackgroundWork>,
    ) -> Self {
        Self {
            settings: services.settings.clone(),
            trust: services.trust.clone(),
            mcp: services.mcp.clone(),
            models,
            status,
            background,
        }
    }

    /// The preference holds for this run even if it cannot be saved, so clients are told of it in either case.
    pub(crate) async fn set_preference(&self, preference: Preference) -> Result<(), Failure> {
        let saved = self.settings.set_preference(preference).await;
        self.status.announce();
        saved
    }

    pub(crate) async fn set_docker_mcp(&self, enabled: bool) -> Result<(), Failure> {
        self.settings.set_docker_mcp(enabled).await?;
        self.apply_new_settings();
        Ok(())
    }

    pub(crate) fn import_offer(&self) -> Vec<Import> {
        self.settings.import_offer()
    }

    pub(crate) async fn answer_import_offer(&self, offered: Vec<Import>, accepted: Vec<Import>) -> Result<(), Failure> {
        let has_accepted = !accepted.is_empty();
        self.settings.answer_import_offer(offered, accepted).await?;
        if has_accepted {
            self.apply_new_settings();
        }
        Ok(())
    }

    pub(crate) async fn trust_project(&self) -> Result<(), Failure> {
        self.trust.trust().await?;
        self.apply_new_settings();
        Ok(())
    }

    pub(crate) async fn edit(&self, scope: Scope, edit: Edit) -> Result<(), Failure> {
        self.settings.edit(scope, edit.clone()).await?;
        self.models.clear_model_override(&edit);
        self.apply_new_settings();
        Ok(())
    }

    pub(crate) async fn reload(&self) -> Result<(), Failure> {
        self.settings.reload().await?;
        self.apply_new_settings();
        Ok(())
    }

    /// Picks up config files that have changed on disk.
    pub(crate) async fn reload_if_changed(&self) -> Result<(), Failure> {
        let has_changed = self.settings.reload_if_changed().await?;
        if has_changed {
            self.apply_new_settings();
            self.background.discover_models().await;
        }
        Ok(())
    }

    fn apply_new_settings(&self) {
        self.mcp.start();
        self.status.announce();
    }
}
