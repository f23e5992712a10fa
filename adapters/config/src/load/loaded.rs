//! The result of loading the config, and what happens to it when the files change during a run.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::settings::Settings;

use crate::context::ContextPaths;
use crate::merged::MergedConfig;
use crate::providers::{CachedEndpoint, Connections, ProviderSetup};
use crate::trust::TrustFilter;
use crate::warnings::warn_once;
use crate::watched::WatchedFiles;

/// The settings, and everything else that lasts exactly until the next load.
pub(crate) struct LoadedConfig {
    pub settings: Arc<Settings>,
    pub setup: ProviderSetup,
    pub connections: Arc<Connections>,
    /// The endpoints that have been resolved since the load, by provider.
    pub endpoints: HashMap<String, CachedEndpoint>,
    pub context_paths: ContextPaths,
    pub merged: MergedConfig,
    pub trust: TrustFilter,
    pub watched: WatchedFiles,
    pub warnings: Vec<String>,
}

impl LoadedConfig {
    /// Replaces this config with `new`, unless a file that was in use has lost its trust. Leaving that file out would
    /// drop its hooks and its sandbox, so the old settings then stay and only gain the new deny and ask rules.
    pub(crate) fn adopt(&mut self, new: Self) {
        let Some(file) = self.file_that_lost_trust(&new) else {
            *self = new;
            return;
        };
        let warning = format!(
            "{} has changed and is not trusted, so the earlier settings stay in force, with any new deny and ask rules",
            file.display()
        );
        warn_once(&mut self.warnings, warning);
        let rules = &mut Arc::make_mut(&mut self.settings).rules;
        rules.deny.extend_from_slice(&new.settings.rules.deny);
        rules.ask.extend_from_slice(&new.settings.rules.ask);
        self.endpoints.clear();
        self.trust = new.trust;
        self.watched = new.watched;
    }

    /// A config file that this config uses, and that `new` leaves out although it still exists.
    fn file_that_lost_trust(&self, new: &Self) -> Option<&PathBuf> {
        if !new.trust.has_untrusted_config() {
            return None;
        }
        let still_in_use = &new.settings.paths.config_files;
        self.settings.paths.config_files.iter().find(|file| file.exists() && !still_in_use.contains(file))
    }
}
