//! The result of the latest load, which all of this crate's ports share. A reload replaces it in one step, so the
//! settings, the warnings and the state of trust always belong together.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::model::provider::Provider;
use crush_domain::settings::Settings;
use crush_ports::catalog::Catalog;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::context::ContextPaths;
use crate::dirs::Dirs;
use crate::expand::Expander;
use crate::launch::Launch;
use crate::load::{LoadedConfig, load};
use crate::merged::MergedConfig;
use crate::providers::{CachedEndpoint, Connections};
use crate::sources::ExtensionPlace;
use crate::trust::TrustFilter;

/// Owns the loaded configuration and knows how to load it again.
pub(crate) struct CurrentConfig {
    launch: Launch,
    dirs: Dirs,
    catalog: Arc<dyn Catalog>,
    loaded: Mutex<LoadedConfig>,
}

impl CurrentConfig {
    pub(crate) async fn load(launch: Launch, catalog: Arc<dyn Catalog>) -> Result<Self, Failure> {
        let dirs = Dirs::find(&launch)?;
        let loaded = load(&launch, &dirs, &*catalog).await?;
        Ok(Self { launch, dirs, catalog, loaded: Mutex::new(loaded) })
    }

    pub(crate) async fn reload(&self) -> Result<(), Failure> {
        let loaded = load(&self.launch, &self.dirs, &*self.catalog).await?;
        *self.loaded.lock() = loaded;
        Ok(())
    }

    /// Reloads if a config file has changed, and returns whether one has.
    pub(crate) async fn reload_if_changed(&self) -> Result<bool, Failure> {
        if !self.loaded.lock().watched.have_changed() {
            return Ok(false);
        }
        let loaded = load(&self.launch, &self.dirs, &*self.catalog).await?;
        self.loaded.lock().adopt(loaded);
        Ok(true)
    }

    /// Applies the restrictions of config files that have changed. The rest waits for [`Self::reload_if_changed`].
    pub(crate) async fn tighten_if_changed(&self) -> Result<(), Failure> {
        let has_changed = {
            let loaded = self.loaded.lock();
            loaded.tightened_at.as_ref().unwrap_or(&loaded.watched).have_changed()
        };
        if has_changed {
            let new = load(&self.launch, &self.dirs, &*self.catalog).await?;
            let mut loaded = self.loaded.lock();
            loaded.tighten(&new.settings);
            loaded.tightened_at = Some(new.watched);
        }
        Ok(())
    }

    pub(crate) fn launch(&self) -> &Launch {
        &self.launch
    }

    pub(crate) fn dirs(&self) -> &Dirs {
        &self.dirs
    }

    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.loaded.lock().settings.clone()
    }

    /// Changes the settings in memory, until the next reload.
    pub(crate) fn change_settings(&self, change: impl FnOnce(&mut Settings)) {
        change(Arc::make_mut(&mut self.loaded.lock().settings));
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        self.loaded.lock().warnings.clone()
    }

    pub(crate) fn unused(&self) -> Vec<String> {
        self.loaded.lock().unused.clone()
    }

    pub(crate) fn imported_plugins(&self) -> Vec<(String, std::path::PathBuf)> {
        self.loaded.lock().imported_plugins.clone()
    }

    /// The merged JSON of all config layers. The configuration is locked until the result is dropped.
    pub(crate) fn merged(&self) -> MappedMutexGuard<'_, MergedConfig> {
        MutexGuard::map(self.loaded.lock(), |loaded| &mut loaded.merged)
    }

    /// The files that need trust. The configuration is locked until the result is dropped.
    pub(crate) fn trust_filter(&self) -> MappedMutexGuard<'_, TrustFilter> {
        MutexGuard::map(self.loaded.lock(), |loaded| &mut loaded.trust)
    }

    /// Runs work that may come upon files which need trust, or add warnings. The configuration is locked meanwhile.
    pub(crate) fn with_trust_and_warnings<T>(&self, work: impl FnOnce(&mut TrustFilter, &mut Vec<String>) -> T) -> T {
        let loaded = &mut *self.loaded.lock();
        work(&mut loaded.trust, &mut loaded.warnings)
    }

    pub(crate) fn context_paths(&self) -> ContextPaths {
        self.loaded.lock().context_paths.clone()
    }

    pub(crate) fn places(&self) -> Vec<ExtensionPlace> {
        self.loaded.lock().places.clone()
    }

    /// Expands the variables and commands in the value of a setting. An error names `setting`.
    pub(crate) async fn expand(&self, setting: &str, template: &str) -> Result<String, Failure> {
        let settings = self.settings();
        let expander = Expander { env: &settings.own_env(), cwd: &settings.cwd, shell: &self.launch.shell };
        expander.expand(setting, template).await
    }

    pub(crate) fn connections(&self) -> Arc<Connections> {
        self.loaded.lock().connections.clone()
    }

    /// The known providers that lack only a key, with their models.
    pub(crate) fn keyless_providers(&self) -> Vec<Provider> {
        self.connections().keyless(&*self.catalog)
    }

    /// Where a provider's endpoint is cached. A reload empties the cache.
    pub(crate) fn cached_endpoint(&self, provider: &str) -> CachedEndpoint {
        self.loaded.lock().endpoints.entry(provider.to_owned()).or_default().clone()
    }

    /// Whether the config lets the list of well-known providers be updated.
    pub(crate) fn allows_catalog_updates(&self) -> bool {
        self.loaded.lock().setup.updates_catalog()
    }

    /// Builds the providers again after a list of models has changed, and returns whether they differ from before.
    pub(crate) fn rebuild_providers(&self) -> bool {
        let loaded = &mut *self.loaded.lock();
        let before = loaded.settings.clone();
        let settings = Arc::make_mut(&mut loaded.settings);
        loaded.connections = loaded.setup.apply(settings, &*self.catalog, &self.launch.shell, &mut Vec::new()).into();
        // An earlier reason may be the server's own error, which tells the user more than "lists no models".
        for (id, reason) in &mut settings.models.unavailable {
            if let Some(earlier) = before.models.unavailable.get(id) {
                reason.clone_from(earlier);
            }
        }
        settings.models.providers != before.models.providers
    }

    /// Records why a provider cannot be used, also as a warning. Returns whether the reason is new.
    pub(crate) fn mark_unavailable(&self, provider: String, reason: Failure) -> bool {
        let loaded = &mut *self.loaded.lock();
        if loaded.warnings.contains(&reason.message) {
            return false;
        }
        loaded.warnings.push(reason.message.clone());
        Arc::make_mut(&mut loaded.settings).models.unavailable.insert(provider, reason);
        true
    }
}
