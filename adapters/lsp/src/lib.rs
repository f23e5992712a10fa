//! The client of language servers.
//!
//! It reads files and never writes one. No type or unit of the protocol's leaves it.

mod client;
mod connection;
mod definitions;
mod documents;
mod file_changes;
mod known;
mod navigation;
mod positions;
mod reports;
mod server;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use async_trait::async_trait;
use crush_domain::settings::Settings;
use crush_domain::settings::integration::Integrations;
use crush_domain::tool::code::{Diagnostic, Location, Symbol};
use crush_ports::code::{CodeIntel, Relation};
use crush_ports::servers::{ServerSetup, ServerState, ServerView, Watcher};
use crush_ports::store::FileChange;
use crush_ports::tool::ToolError;
use futures_util::future::{TryFutureExt, join_all};

use self::client::Client;
use self::server::Server;

pub struct Lsp {
    deps: Arc<ServerDeps>,
    server_set: Mutex<Option<ServerSet>>,
}

/// What all of a workspace's servers share.
struct ServerDeps {
    setup: Arc<dyn ServerSetup>,
    watcher: OnceLock<Watcher>,
}

struct ServerSet {
    made_from: Integrations,
    servers: BTreeMap<String, Arc<Server>>,
}

impl ServerDeps {
    fn changed(&self) {
        self.watcher.get().into_iter().for_each(|watcher| watcher());
    }
}

impl Lsp {
    /// Starts nothing, and looks for nothing.
    pub fn new(setup: Arc<dyn ServerSetup>) -> Self {
        Self { deps: Arc::new(ServerDeps { setup, watcher: OnceLock::new() }), server_set: Mutex::default() }
    }

    fn all(&self) -> Vec<Arc<Server>> {
        let (settings, mut server_set) = (self.deps.setup.settings(), lock(&self.server_set));
        let Integrations { lsp, auto_lsp, .. } = &settings.integrations;
        if server_set.as_ref().is_none_or(|it| (&it.made_from.lsp, &it.made_from.auto_lsp) != (lsp, auto_lsp)) {
            *server_set = Some(self.enlist(&settings, server_set.take().map(|it| it.servers).unwrap_or_default()));
        }
        server_set.iter().flat_map(|server_set| server_set.servers.values().cloned()).collect()
    }

    /// A server whose definition is unchanged goes on running.
    fn enlist(&self, settings: &Settings, mut earlier: BTreeMap<String, Arc<Server>>) -> ServerSet {
        let server = |definition: definitions::Definition| {
            let kept = earlier.remove(&definition.name).filter(|server| server.definition == definition);
            (definition.name.clone(), kept.unwrap_or_else(|| Server::new(definition, self.deps.clone())))
        };
        ServerSet {
            made_from: settings.integrations.clone(),
            servers: definitions::of(settings).into_iter().map(server).collect(),
        }
    }

    /// Those that may be started for `path`. The user is asked about one that waits for trust.
    fn serving(&self, path: &Path) -> Vec<Arc<Server>> {
        let is_inside = path.starts_with(&self.deps.setup.settings().cwd);
        let mut servers = self.all();
        servers.retain(|server| {
            server.definition.takes(path) && (is_inside || server.running().is_some()) && server.may_start()
        });
        servers
    }

    /// The first answer from the servers of `path` that holds anything.
    async fn ask<T, Answer: Future<Output = Result<Vec<T>, String>>>(
        &self,
        path: &Path,
        question: impl Fn(Arc<Client>) -> Answer,
    ) -> Result<Vec<T>, ToolError> {
        let mut answer = Err(format!("No language server is running for {}. Use grep.", path.display()));
        for server in self.serving(path) {
            let asked = match server.client().await {
                Ok(client) => client.prepare(path).and_then(|()| question(client.clone())).await,
                Err(cause) => Err(cause),
            };
            match asked {
                Ok(found) if !found.is_empty() => return Ok(found),
                Ok(none) => answer = Ok(none),
                Err(cause) => {
                    answer = answer.or(Err(format!("The language server {} failed: {cause}", server.definition.name)))
                }
            }
        }
        Ok(answer?)
    }
}

#[async_trait]
impl CodeIntel for Lsp {
    fn watch(&self, watcher: Watcher) {
        self.deps.watcher.get_or_init(|| watcher);
    }

    fn is_available(&self) -> bool {
        self.all().iter().any(|server| !server.definition.config.disabled)
    }

    fn servers(&self) -> Vec<ServerView> {
        // Only those that are configured or in use are shown, so the first frame waits for no search.
        if lock(&self.server_set).is_none() && self.deps.setup.settings().integrations.lsp.is_empty() {
            return Vec::new();
        }
        let views = self.all().into_iter().map(|server| (server.definition.is_found, server.view()));
        views.filter(|(is_found, view)| !is_found || view.state != ServerState::Idle).map(|(_, view)| view).collect()
    }

    fn serves(&self, path: &Path) -> bool {
        self.all().iter().any(|server| server.definition.takes(path))
    }

    fn open(&self, path: &Path) {
        for server in self.serving(path) {
            let path = path.to_owned();
            tokio::spawn(async move { server.client().await.map(|client| client.show(&[path])) });
        }
    }

    async fn check(&self, paths: &[PathBuf]) {
        let mut work: BTreeMap<_, _> = self
            .all()
            .into_iter()
            .filter(|it| paths.is_empty() && it.running().is_some())
            .map(|it| (it.definition.name.clone(), (it, Vec::new())))
            .collect();
        for path in paths {
            for server in self.serving(path) {
                work.entry(server.definition.name.clone()).or_insert((server, Vec::new())).1.push(path.clone());
            }
        }
        let check = async |(server, paths): (Arc<Server>, Vec<PathBuf>)| {
            if let Ok(client) = server.client().await {
                client.wait_for_diagnostics(&paths).await;
            }
        };
        join_all(work.into_values().map(check)).await;
    }

    fn diagnostics(&self) -> Vec<Diagnostic> {
        self.all().iter().filter_map(|server| server.running()).flat_map(|client| client.diagnostics()).collect()
    }

    async fn related(&self, at: &Location, relation: Relation) -> Result<Vec<(Location, String)>, ToolError> {
        self.ask(&at.path, |client| async move { client.related(at, relation).await }).await
    }

    async fn symbols(&self, path: &Path) -> Result<Vec<Symbol>, ToolError> {
        self.ask(path, |client| async move { client.symbols(path).await }).await
    }

    async fn rename(&self, at: &Location, new_name: &str) -> Result<Vec<FileChange>, ToolError> {
        self.ask(&at.path, |client| async move { client.rename(at, new_name).await }).await
    }

    async fn restart(&self, name: Option<String>) -> Result<Vec<String>, ToolError> {
        let is_meant = |server: &Arc<Server>| match &name {
            Some(name) => server.definition.name == *name && !server.definition.config.disabled && server.may_start(),
            None => !matches!(server.view().state, ServerState::Idle | ServerState::Disabled),
        };
        let restart = async |server: Arc<Server>| {
            server.stop().await;
            let name = &server.definition.name;
            server.client().await.map(|_| name.clone()).map_err(|cause| format!("{name} did not start: {cause}").into())
        };
        join_all(self.all().into_iter().filter(is_meant).map(restart)).await.into_iter().collect()
    }

    async fn shut_down(&self) {
        let servers: Vec<_> =
            lock(&self.server_set).iter().flat_map(|server_set| server_set.servers.values().cloned()).collect();
        join_all(servers.iter().map(|server| server.stop())).await;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
