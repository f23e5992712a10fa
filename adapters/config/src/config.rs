//! The entry point of this crate: it loads a workspace's configuration and builds the parts that serve it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
use crush_domain::settings::Settings;
use crush_ports::catalog::Catalog;
use crush_ports::login::Logins;

use crate::current::CurrentConfig;
use crate::dirs::Dirs;
use crate::known_secrets::{self, KnownSecrets};
use crate::launch::Launch;
use crate::ports::{
    ConfiguredServers, Credentials, DiskContextFiles, DiskExtensions, ModelLists, ProjectTrust, SettingsFiles,
};
use crate::trust::ProjectRecord;

/// The configuration of one workspace. It hands out one implementation of each port.
pub struct Config {
    current: Arc<CurrentConfig>,
    settings_store: Arc<SettingsFiles>,
    credential_store: Arc<Credentials>,
    trust_store: Arc<ProjectTrust>,
    model_catalog: Arc<ModelLists>,
    context_files: Arc<DiskContextFiles>,
    extensions: Arc<DiskExtensions>,
    server_setup: Arc<ConfiguredServers>,
}

impl Config {
    /// Loads everything except the files that still need trust.
    pub async fn load(launch: Launch, catalog: Arc<dyn Catalog>, logins: Logins) -> Result<Self, Failure> {
        let current = Arc::new(CurrentConfig::load(launch, catalog.clone()).await?);
        let secrets = Arc::new(KnownSecrets::default());
        let trust_store = Arc::new(ProjectTrust::new(current.clone()));
        let credential_store = Arc::new(Credentials::new(current.clone(), secrets.clone(), logins));
        Ok(Self {
            settings_store: Arc::new(SettingsFiles::new(current.clone(), trust_store.clone())),
            model_catalog: Arc::new(ModelLists::new(current.clone(), catalog, credential_store.clone())),
            context_files: Arc::new(DiskContextFiles::new(current.clone())),
            extensions: Arc::new(DiskExtensions::new(current.clone())),
            server_setup: Arc::new(ConfiguredServers::new(current.clone(), secrets)),
            credential_store,
            trust_store,
            current,
        })
    }

    /// Ends trust in the project, and returns its root. It works even when the config does not load.
    pub fn revoke_trust(launch: &Launch) -> Result<PathBuf, Failure> {
        let dirs = Dirs::find(launch)?;
        ProjectRecord::update(&dirs, |record| record.files.clear())?;
        Ok(dirs.root().to_owned())
    }

    /// The keys and tokens that are written out in the JSON files of a project that is not loaded. Nothing is run.
    pub fn secrets_of(project: &Path, data_dir: &Path) -> Vec<Secret> {
        known_secrets::in_project_files(project, data_dir)
    }

    /// What the config was loaded with.
    pub fn launch(&self) -> &Launch {
        self.current.launch()
    }

    pub fn dirs(&self) -> &Dirs {
        self.current.dirs()
    }

    /// The settings as they are now.
    pub fn settings(&self) -> Arc<Settings> {
        self.current.settings()
    }

    /// The problems that were found while loading, but did not stop it.
    pub fn warnings(&self) -> Vec<String> {
        self.current.warnings()
    }

    /// The files and keys that were found and are not used, each with the reason.
    pub fn unused(&self) -> Vec<String> {
        [self.current.unused(), self.extensions.unused()].concat()
    }

    /// The plugins that come from Claude Code, each with its id and its folder.
    pub fn imported_plugins(&self) -> Vec<(String, PathBuf)> {
        self.current.imported_plugins()
    }

    pub fn settings_store(&self) -> Arc<SettingsFiles> {
        self.settings_store.clone()
    }

    pub fn credential_store(&self) -> Arc<Credentials> {
        self.credential_store.clone()
    }

    pub fn trust_store(&self) -> Arc<ProjectTrust> {
        self.trust_store.clone()
    }

    pub fn model_catalog(&self) -> Arc<ModelLists> {
        self.model_catalog.clone()
    }

    pub fn context_files(&self) -> Arc<DiskContextFiles> {
        self.context_files.clone()
    }

    pub fn extensions(&self) -> Arc<DiskExtensions> {
        self.extensions.clone()
    }

    pub fn server_setup(&self) -> Arc<ConfiguredServers> {
        self.server_setup.clone()
    }
}
