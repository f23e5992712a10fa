//! The result of loading the config, and what happens to it when the files change during a run.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::settings::Settings;

use crate::context::ContextPaths;
use crate::merged::MergedConfig;
use crate::providers::{CachedEndpoint, Connections, ProviderSetup};
use crate::sources::ExtensionPlace;
use crate::trust::{FileKind, TrustFilter};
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
    /// The files as they were when the settings were last tightened, if they have been since the load.
    pub tightened_at: Option<WatchedFiles>,
    /// The skills, commands and sub-agents that plugins bring.
    pub places: Vec<ExtensionPlace>,
    /// The plugins that come from Claude Code, each with its id and its folder.
    pub imported_plugins: Vec<(String, PathBuf)>,
    /// The files and keys that were found and are not used, each with the reason.
    pub unused: Vec<String>,
    pub warnings: Vec<String>,
}

impl LoadedConfig {
    /// Replaces this config with `new`, unless a file that was in use has lost its trust. Leaving that file out would
    /// drop its hooks and its sandbox, so the old settings then stay and are only [tightened](Self::tighten).
    pub(crate) fn adopt(&mut self, new: Self) {
        let Some(file) = self.file_that_lost_trust(&new) else {
            *self = new;
            return;
        };
        let warning = format!(
            "{} has changed and is not trusted, so its earlier settings stay in force without its allow rules, and with any new deny and ask rules",
            file.display()
        );
        warn_once(&mut self.warnings, warning);
        self.tighten(&new.settings);
        self.endpoints.clear();
        self.trust = new.trust;
        self.watched = new.watched;
        self.tightened_at = None;
    }

    /// Adds the deny and ask rules of `new`, and takes away each permission that `new` does not give.
    pub(crate) fn tighten(&mut self, new: &Settings) {
        let settings = Arc::make_mut(&mut self.settings);
        for (rules, new_rules) in
            [(&mut settings.rules.deny, &new.rules.deny), (&mut settings.rules.ask, &new.rules.ask)]
        {
            rules.retain(|rule| !new_rules.contains(rule));
            rules.extend_from_slice(new_rules);
        }
        settings.rules.allow.retain(|rule| new.rules.allow.contains(rule));
        settings.run_approves_all &= new.run_approves_all;
    }

    /// A config file that this config uses, and that `new` leaves out although it still exists. If the user has revoked
    /// their trust in the project, they want its files left out.
    fn file_that_lost_trust(&self, new: &Self) -> Option<&PathBuf> {
        let is_revoked = self.trust.is_anything_trusted() && !new.trust.is_anything_trusted();
        if is_revoked {
            return None;
        }
        // Another agent's file stays among those in use for its deny rules, so its trust is compared directly.
        for file in self.trust.files().iter().filter(|file| file.kind == FileKind::Foreign && file.is_trusted) {
            // A command or a skill gives no settings, and its trust is checked whenever it is invoked.
            if crate::file::is_markdown(&file.shown.path) {
                continue;
            }
            if new.trust.untrusted().any(|untrusted| untrusted.shown.path == file.shown.path) {
                return Some(&file.shown.path);
            }
        }
        if !new.trust.has_untrusted_config() {
            return None;
        }
        let still_in_use = &new.settings.paths.config_files;
        self.settings.paths.config_files.iter().find(|file| file.exists() && !still_in_use.contains(file))
    }
}
