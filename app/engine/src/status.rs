//! The state of the workspace as clients see it, and telling them when it changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use crush_ports::code::CodeIntel;
use crush_ports::config::{SettingsStore, TrustStore};
use crush_ports::jobs::Jobs;
use crush_ports::mcp::McpServers;
use crush_ports::protocol::{Event, WorkspaceView};
use parking_lot::Mutex;

use crate::client::WorkspaceMode;
use crate::event_bus::EventBus;
use crate::models::ModelResolver;
use crate::services::Services;

pub(crate) struct WorkspaceStatus {
    settings: Arc<dyn SettingsStore>,
    trust: Arc<dyn TrustStore>,
    jobs: Arc<dyn Jobs>,
    mcp: Arc<dyn McpServers>,
    code: Arc<dyn CodeIntel>,
    models: Arc<ModelResolver>,
    mode: Arc<WorkspaceMode>,
    bus: Arc<EventBus>,
    /// What is left of each provider's prepaid credits.
    credits: Mutex<BTreeMap<String, f64>>,
}

impl WorkspaceStatus {
    pub(crate) fn new(
        services: &Services,
        models: Arc<ModelResolver>,
        mode: Arc<WorkspaceMode>,
        bus: Arc<EventBus>,
    ) -> Self {
        Self {
            settings: services.settings.clone(),
            trust: services.trust.clone(),
            jobs: services.jobs.clone(),
            mcp: services.mcp.clone(),
            code: services.code.clone(),
            models,
            mode,
            bus,
            credits: Mutex::default(),
        }
    }

    pub(crate) fn view(&self) -> WorkspaceView {
        let settings = self.settings.settings();
        let large = self.models.large(None);
        let sandbox = self.jobs.sandbox(&settings);
        let mut warnings = self.settings.warnings();
        warnings.extend(sandbox.warning());
        let credits = self.credits.lock().clone();
        WorkspaceView {
            cwd: settings.cwd.clone(),
            small_model: large.as_ref().ok().map(|large| self.models.small(None, &large.model).model),
            model: large.and_then(|large| self.models.view(&large.model)),
            credits,
            mode: self.mode.get(),
            preferences: settings.preferences.clone(),
            skills: settings.skills.enabled().map(|skill| skill.name.clone()).collect(),
            mcp_servers: self.mcp.servers(),
            language_servers: self.code.servers(),
            warnings,
            sandbox,
            untrusted: self.trust.untrusted(),
        }
    }

    /// Sends the present view to every client.
    pub(crate) fn announce(&self) {
        self.bus.broadcast(Event::Workspace(self.view()));
    }

    /// Runs `read_files`, and announces any warning or need for trust that the files brought to light.
    pub(crate) fn announcing_new_warnings<T>(&self, read_files: impl FnOnce() -> T) -> T {
        let warnings_before = self.settings.warnings();
        let untrusted_before = self.trust.untrusted();
        let result = read_files();
        if self.settings.warnings() != warnings_before || self.trust.untrusted() != untrusted_before {
            self.announce();
        }
        result
    }

    pub(crate) fn set_credits(&self, provider: &str, credits: f64) {
        let previous = self.credits.lock().insert(provider.to_owned(), credits);
        if previous != Some(credits) {
            self.announce();
        }
    }
}
