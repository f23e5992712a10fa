//! The client of language servers.
//!
//! It reads files and never writes one. No type of the protocol leaves it, and neither do its UTF-16 positions.
//!
//! [`Lsp`] keeps a `Server` for each language server that the workspace could use. A server starts when a file first
//! needs it, and its `Supervisor` then publishes a `Client`, through which the running process is asked.

mod client;
mod connection;
mod definitions;
mod deps;
mod diagnostics;
mod documents;
mod file_changes;
mod handshake;
mod known;
mod messages;
mod navigation;
mod positions;
mod pull;
mod rename;
mod reports;
mod server;
mod server_set;
mod supervisor;
mod typescript;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::tool::code::{Coverage, Diagnostic, FileCheck, Location, Symbol};
use crush_ports::code::{CodeIntel, QueryError, Relation};
use crush_ports::servers::{ServerSetup, ServerState, ServerView, Watcher};
use crush_ports::store::FileChange;
use crush_ports::tool::ToolError;
use futures_util::future::join_all;

use self::client::Client;
use self::deps::ServerDeps;
use self::server::Server;
use self::server_set::ServerSet;

/// The language servers of one workspace.
pub struct Lsp {
    deps: Arc<ServerDeps>,
    servers: ServerSet,
}

impl Lsp {
    /// Makes the client without starting a server, or even looking for those that are installed.
    pub fn new(setup: Arc<dyn ServerSetup>) -> Self {
        let deps = Arc::new(ServerDeps::new(setup));
        Self { servers: ServerSet::new(deps.clone()), deps }
    }

    /// Asks each server of `path` in turn, and returns the first answer that is not empty.
    ///
    /// If there is none, an empty answer from any server is preferred to another's error.
    async fn ask<T, Answer: Future<Output = Result<Vec<T>, QueryError>>>(
        &self,
        path: &Path,
        question: impl Fn(Arc<Client>) -> Answer,
    ) -> Result<Vec<T>, QueryError> {
        let mut error = QueryError::from(format!("No language server is running for {}. Use grep.", path.display()));
        let mut has_empty_answer = false;
        for server in self.servers.select_for(path) {
            let answer = match server.client_for_question(path).await {
                Ok(client) => question(client).await,
                Err(cause) => Err(cause.into()),
            };
            match answer {
                Ok(found) if found.is_empty() => has_empty_answer = true,
                Ok(found) => return Ok(found),
                Err(cause) => {
                    let message = format!("The language server {} failed: {}", server.name(), cause.message);
                    error = QueryError { message, ..cause };
                }
            }
        }
        if has_empty_answer { Ok(Vec::new()) } else { Err(error) }
    }

    /// Decides which server checks which of `paths`. With no paths, each running server checks the files it has open.
    fn plan_checks(&self, paths: &[PathBuf]) -> Vec<Check> {
        if paths.is_empty() {
            let running = self.servers.current().into_iter().filter(|server| server.is_running());
            return running.map(Check::new).collect();
        }
        let mut by_server = BTreeMap::new();
        for path in paths {
            for server in self.servers.select_for(path) {
                let check = by_server.entry(server.name().to_owned()).or_insert_with(|| Check::new(server));
                check.paths.push(path.clone());
            }
        }
        by_server.into_values().collect()
    }
}

/// The files whose diagnostics are awaited from one server.
struct Check {
    server: Arc<Server>,
    paths: Vec<PathBuf>,
}

impl Check {
    fn new(server: Arc<Server>) -> Self {
        Self { server, paths: Vec::new() }
    }

    /// A server that cannot start leaves its files unchecked. Its state tells the user why.
    async fn run(self) -> Vec<FileCheck> {
        let outcomes = match self.server.connect().await {
            Ok(client) => client.check(&self.paths).await,
            Err(_) => {
                self.paths.into_iter().filter(|path| path.is_file()).map(|path| (path, Coverage::Missing)).collect()
            }
        };
        let server = self.server.name();
        outcomes.into_iter().map(|(path, coverage)| FileCheck { server: server.into(), path, coverage }).collect()
    }
}

#[async_trait]
impl CodeIntel for Lsp {
    fn watch(&self, watcher: Watcher) {
        self.deps.set_watcher(watcher);
    }

    fn is_available(&self) -> bool {
        self.servers.current().iter().any(|server| !server.definition().config.disabled)
    }

    fn servers(&self) -> Vec<ServerView> {
        // Only servers that are configured or in use are shown, so the first frame need not wait for a search.
        if !self.servers.is_loaded() && self.deps.setup.settings().integrations.lsp.is_empty() {
            return Vec::new();
        }
        let mut views = Vec::new();
        for server in self.servers.current() {
            let view = server.view();
            if !server.definition().is_auto_detected || view.state != ServerState::Idle {
                views.push(view);
            }
        }
        views
    }

    fn serves(&self, path: &Path) -> bool {
        self.servers.current().iter().any(|server| server.definition().handles(path))
    }

    fn open(&self, path: &Path) {
        for server in self.servers.select_for(path) {
            let path = path.to_owned();
            tokio::spawn(async move {
                if let Ok(client) = server.connect().await {
                    client.open(path).await;
                }
            });
        }
    }

    async fn check(&self, paths: &[PathBuf]) -> Vec<FileCheck> {
        join_all(self.plan_checks(paths).into_iter().map(Check::run)).await.concat()
    }

    fn diagnostics(&self) -> Vec<Diagnostic> {
        let clients = self.servers.current().into_iter().filter_map(|server| server.running_client());
        clients.flat_map(|client| client.diagnostics().list()).collect()
    }

    async fn related(&self, at: &Location, relation: Relation) -> Result<Vec<(Location, String)>, QueryError> {
        self.ask(&at.path, |client| async move { navigation::related(client.connection(), at, relation).await }).await
    }

    async fn symbols(&self, path: &Path) -> Result<Vec<Symbol>, ToolError> {
        Ok(self.ask(path, |client| async move { navigation::symbols(client.connection(), path).await }).await?)
    }

    async fn rename(&self, at: &Location, new_name: &str) -> Result<Vec<FileChange>, ToolError> {
        Ok(self.ask(&at.path, |client| async move { rename::plan(client.connection(), at, new_name).await }).await?)
    }

    async fn restart(&self, name: Option<String>) -> Result<Vec<String>, ToolError> {
        let servers = match name {
            Some(name) => Vec::from_iter(self.servers.select_by_name(&name)),
            None => self.servers.current().into_iter().filter(|server| server.has_been_started()).collect(),
        };
        let results = join_all(servers.iter().map(|server| server.restart())).await;
        let mut restarted = Vec::new();
        for (server, result) in servers.iter().zip(results) {
            if let Err(cause) = result {
                return Err(format!("{} did not start: {cause}", server.name()).into());
            }
            restarted.push(server.name().to_owned());
        }
        Ok(restarted)
    }

    async fn shut_down(&self) {
        join_all(self.servers.loaded().iter().map(|server| server.stop())).await;
    }
}
