//! The servers that a workspace can use, kept in step with its settings.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crush_domain::settings::Settings;
use crush_domain::tool::integration::Integrations;
use parking_lot::Mutex;

use crate::definitions;
use crate::deps::ServerDeps;
use crate::server::Server;

/// Holds a `Server` for each definition. They are made on first use, because that takes a search of the disk.
pub(crate) struct ServerSet {
    deps: Arc<ServerDeps>,
    loaded: Mutex<Option<LoadedServers>>,
}

struct LoadedServers {
    /// The settings that the servers were made from.
    integrations: Integrations,
    by_name: BTreeMap<String, Arc<Server>>,
}

impl LoadedServers {
    fn matches(&self, integrations: &Integrations) -> bool {
        self.integrations.lsp == integrations.lsp && self.integrations.auto_lsp == integrations.auto_lsp
    }

    fn to_vec(&self) -> Vec<Arc<Server>> {
        self.by_name.values().cloned().collect()
    }
}

impl ServerSet {
    pub(crate) fn new(deps: Arc<ServerDeps>) -> Self {
        Self { deps, loaded: Mutex::default() }
    }

    pub(crate) fn is_loaded(&self) -> bool {
        self.loaded.lock().is_some()
    }

    /// Returns the servers that have been made so far, without looking at the settings or the disk.
    pub(crate) fn loaded(&self) -> Vec<Arc<Server>> {
        self.loaded.lock().as_ref().map(LoadedServers::to_vec).unwrap_or_default()
    }

    /// Returns the servers in the order of their names, and loads them first if the settings have changed.
    pub(crate) fn current(&self) -> Vec<Arc<Server>> {
        let settings = self.deps.setup.settings();
        let mut loaded = self.loaded.lock();
        let servers = match loaded.take() {
            Some(servers) if servers.matches(&settings.integrations) => servers,
            Some(outdated) => self.load(&settings, outdated.by_name),
            None => self.load(&settings, BTreeMap::new()),
        };
        loaded.insert(servers).to_vec()
    }

    /// A `previous` server whose definition is unchanged goes on running. The others are dropped, which stops them.
    fn load(&self, settings: &Settings, mut previous: BTreeMap<String, Arc<Server>>) -> LoadedServers {
        let mut by_name = BTreeMap::new();
        for definition in definitions::for_workspace(settings) {
            let name = definition.name.clone();
            let server = match previous.remove(&name) {
                Some(server) if *server.definition() == definition => server,
                _ => Arc::new(Server::new(definition, self.deps.clone())),
            };
            by_name.insert(name, server);
        }
        LoadedServers { integrations: settings.integrations.clone(), by_name }
    }

    /// Returns the servers that may be used for `path`. The user is asked about one that waits for trust.
    ///
    /// A file outside the workspace starts no server, but one that is running may still be asked about it.
    pub(crate) fn select_for(&self, path: &Path) -> Vec<Arc<Server>> {
        let is_in_workspace = path.starts_with(&self.deps.setup.settings().cwd);
        let mut selected = Vec::new();
        for server in self.current() {
            if !server.definition().handles(path) || !(is_in_workspace || server.is_running()) {
                continue;
            }
            if server.check_trust() {
                selected.push(server);
            }
        }
        selected
    }

    /// Returns the server with this name, if it may be used. The user is asked about it if it waits for trust.
    pub(crate) fn select_by_name(&self, name: &str) -> Option<Arc<Server>> {
        let server = self.current().into_iter().find(|server| server.name() == name)?;
        if server.definition().config.disabled {
            return None;
        }
        let is_trusted = server.check_trust();
        is_trusted.then_some(server)
    }
}
