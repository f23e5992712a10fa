//! The client of MCP servers.
//!
//! A server that fails costs only what it offers. This crate never decides whether a call may run,
//! and no type of rmcp's leaves it.
//!
//! [`Mcp`] keeps a `Server` for each configured server. A server's `Supervisor` holds its `Connection` open and
//! publishes its `Status`, which includes the `Listing` of its tools, prompts and resources.

mod call;
mod config;
mod connection;
mod content;
mod deps;
mod error;
mod handler;
mod http;
mod listing;
mod messages;
mod oauth;
mod offer;
mod remote;
mod repair;
mod resource_tools;
mod server;
mod sse;
mod status;
mod stdio;
mod subscription;
mod supervisor;
mod tools;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::environment::Environment;
use crush_domain::extension::command::Argument;
use crush_domain::failure::{Failure, Kind};
use crush_domain::session::message::Attachment;
use crush_domain::text;
use crush_ports::login::SignInCallback;
use crush_ports::mcp::{McpOffer, McpPrompt, McpResource, McpServers};
use crush_ports::servers::{ServerSetup, ServerView, Watcher};
use futures_util::future::join_all;
use parking_lot::Mutex;

use self::deps::ServerDeps;
use self::server::Server;

/// The MCP servers of one workspace.
pub struct Mcp {
    deps: Arc<ServerDeps>,
    servers: Mutex<BTreeMap<String, Arc<Server>>>,
    /// The variables from which the servers got their settings and their proxy.
    env: Mutex<Environment>,
}

impl Mcp {
    /// Reads which servers are configured, but starts none of them.
    pub fn new(setup: Arc<dyn ServerSetup>) -> Self {
        let mcp = Self { deps: Arc::new(ServerDeps::new(setup)), servers: Mutex::default(), env: Mutex::default() };
        mcp.apply_settings();
        mcp
    }

    /// Forgets a server's OAuth token, and returns whether there was one.
    pub async fn sign_out(&self, server: &str) -> Result<bool, Failure> {
        self.find(server)?;
        let setup = &self.deps.setup;
        let _token_lock = setup.lock_grant(server).await?;
        let had_token = setup.grant(server).is_some();
        setup.save_grant(server, None).await?;
        Ok(had_token)
    }

    /// Makes the set of servers match the settings. A server is replaced if its settings or the variables have changed.
    fn apply_settings(&self) {
        let settings = self.deps.setup.settings();
        let configured = &settings.integrations.mcp;
        let mut servers = self.servers.lock();

        let env = settings.own_env();
        let has_new_env = *self.env.lock() != env;
        *self.env.lock() = env;

        let outdated =
            servers.extract_if(.., |name, server| has_new_env || configured.get(name) != Some(server.settings()));
        for (_, server) in outdated {
            tokio::spawn(async move { server.stop().await });
        }
        for (name, server_settings) in configured {
            if !servers.contains_key(name) {
                servers.insert(name.clone(), Arc::new(Server::new(name, server_settings.clone(), self.deps.clone())));
            }
        }
        self.deps.clear_offer();
    }

    fn all(&self) -> Vec<Arc<Server>> {
        self.servers.lock().values().cloned().collect()
    }

    fn find(&self, name: &str) -> Result<Arc<Server>, Failure> {
        let servers = self.servers.lock();
        if let Some(server) = servers.get(name) {
            return Ok(server.clone());
        }
        let hint = match text::nearest(name, servers.keys().map(String::as_str)) {
            Some(nearest) => format!("did you mean {nearest}?"),
            None => "`crush mcp list` shows them".into(),
        };
        Err(Failure::new(format!("there is no MCP server {name:?}")).of(Kind::NotFound).hint(hint))
    }

    fn start_idle_servers(&self) {
        for server in self.all() {
            server.start_if_idle();
        }
    }
}

#[async_trait]
impl McpServers for Mcp {
    fn watch(&self, watcher: Watcher) {
        self.deps.set_watcher(watcher);
    }

    fn start(&self) {
        self.apply_settings();
        self.start_idle_servers();
    }

    async fn ready(&self) {
        self.start_idle_servers();
        join_all(self.all().iter().map(|server| server.wait_for_start())).await;
    }

    fn servers(&self) -> Vec<ServerView> {
        self.all().iter().map(|server| server.view()).collect()
    }

    fn offer(&self) -> Arc<McpOffer> {
        if let Some(offer) = self.deps.cached_offer() {
            return offer;
        }
        let offer = Arc::new(offer::build(&self.all(), &self.deps.setup.settings().rules));
        self.deps.cache_offer(offer.clone());
        offer
    }

    async fn prompt(&self, prompt: &McpPrompt, arguments: &[Argument]) -> Result<String, Failure> {
        let server = self.find(&prompt.server)?;
        let result = server.get_prompt(&prompt.name, arguments).await.map_err(Failure::new)?;
        Ok(content::prompt_text(result))
    }

    async fn resource(&self, resource: &McpResource) -> Result<Vec<Attachment>, Failure> {
        let server = self.find(&resource.server)?;
        let contents = server.read_resource(&resource.uri, None).await.map_err(Failure::new)?;
        let resource = resource.clone();
        let convert = move || contents.into_iter().map(|block| content::attachment(block, &resource)).collect();
        content::in_background(convert).await.map_err(Failure::new)
    }

    fn refresh(&self, server: &str) -> Result<(), Failure> {
        self.find(server)?.refresh_listing();
        Ok(())
    }

    async fn sign_in<'a>(&self, server: &str, show_prompt: SignInCallback<'a>) -> Result<(), Failure> {
        self.find(server)?.sign_in(show_prompt).await
    }

    async fn shut_down(&self) {
        self.deps.shutdown.cancel();
        join_all(self.all().iter().map(|server| server.stop())).await;
    }
}
