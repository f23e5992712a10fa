//! The client of MCP servers.
//!
//! A server that fails costs only what it offers. This crate never decides whether a call may run,
//! and no type of rmcp's leaves it.

mod call;
mod connection;
mod content;
mod handler;
mod http;
mod listing;
mod oauth;
mod repair;
mod server;
mod sse;
mod tools;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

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
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use self::server::Server;

pub struct Mcp {
    deps: Arc<ServerDeps>,
    servers: Mutex<BTreeMap<String, Arc<Server>>>,
    /// The variables from which the servers got their settings and their proxy.
    env: Mutex<Environment>,
}

/// What all of a workspace's servers share.
struct ServerDeps {
    setup: Arc<dyn ServerSetup>,
    watcher: OnceLock<Watcher>,
    /// Made again after any change.
    offer: Mutex<Option<Arc<McpOffer>>>,
    closing: CancellationToken,
}

impl ServerDeps {
    fn changed(&self) {
        *lock(&self.offer) = None;
        self.watcher.get().into_iter().for_each(|watcher| watcher());
    }
}

impl Mcp {
    /// Starts nothing.
    pub fn new(setup: Arc<dyn ServerSetup>) -> Self {
        let deps =
            ServerDeps { setup, watcher: OnceLock::new(), offer: Mutex::default(), closing: CancellationToken::new() };
        let mcp = Self { deps: deps.into(), servers: Mutex::default(), env: Mutex::default() };
        mcp.follow_settings();
        mcp
    }

    /// Forgets a server's token. Says whether there was one.
    pub async fn sign_out(&self, server: &str) -> Result<bool, Failure> {
        let (setup, _) = (&self.deps.setup, self.named(server)?);
        let _held = setup.hold_grant(server).await?;
        let had_one = setup.grant(server).is_some();
        setup.keep_grant(server, None).await.map(|()| had_one)
    }

    fn follow_settings(&self) {
        let (settings, mut servers) = (self.deps.setup.settings(), lock(&self.servers));
        let wanted = &settings.integrations.mcp;
        let env = settings.own_env();
        let has_new_env = *lock(&self.env) != env;
        *lock(&self.env) = env;
        let is_stale =
            |name: &String, server: &mut Arc<Server>| has_new_env || wanted.get(name) != Some(&server.config);
        for (_, server) in servers.extract_if(.., is_stale) {
            tokio::spawn(async move { server.stop().await });
        }
        for (name, config) in wanted {
            servers.entry(name.clone()).or_insert_with(|| Server::new(name, config.clone(), self.deps.clone()));
        }
        *lock(&self.deps.offer) = None;
    }

    fn all(&self) -> Vec<Arc<Server>> {
        lock(&self.servers).values().cloned().collect()
    }

    fn named(&self, name: &str) -> Result<Arc<Server>, Failure> {
        let servers = lock(&self.servers);
        servers.get(name).cloned().ok_or_else(|| {
            let near = text::nearest(name, servers.keys().map(String::as_str));
            Failure::new(format!("there is no MCP server {name:?}"))
                .of(Kind::NotFound)
                .hint(near.map_or_else(|| "`crush mcp list` shows them".into(), |near| format!("did you mean {near}?")))
        })
    }
}

#[async_trait]
impl McpServers for Mcp {
    fn watch(&self, watcher: Watcher) {
        self.deps.watcher.get_or_init(|| watcher);
    }

    fn start(&self) {
        self.follow_settings();
        self.all().iter().for_each(Server::start);
    }

    async fn ready(&self) {
        self.all().iter().for_each(Server::start);
        join_all(self.all().iter().map(|server| server.settled())).await;
    }

    fn servers(&self) -> Vec<ServerView> {
        self.all().iter().map(|server| server.view()).collect()
    }

    fn offer(&self) -> Arc<McpOffer> {
        let known = lock(&self.deps.offer).clone();
        known.unwrap_or_else(|| {
            let offer = Arc::new(tools::offer(&self.all(), &self.deps.setup.settings().rules));
            lock(&self.deps.offer).insert(offer).clone()
        })
    }

    async fn prompt(&self, prompt: &McpPrompt, arguments: &[Argument]) -> Result<String, Failure> {
        let given =
            arguments.iter().filter_map(|it| Some((&it.name, it.value.clone().filter(|value| !value.is_empty())?)));
        let params = json!({"name": prompt.name, "arguments": given.collect::<Value>()});
        let answer = self.named(&prompt.server)?.call("prompts/get", params, None).await.map_err(Failure::new)?;
        Ok(content::prompt(&answer))
    }

    async fn resource(&self, resource: &McpResource) -> Result<Vec<Attachment>, Failure> {
        let answer = self.named(&resource.server)?.call("resources/read", json!({"uri": resource.uri}), None).await;
        Ok(content::attachments(&answer.map_err(Failure::new)?, resource))
    }

    fn refresh(&self, server: &str) -> Result<(), Failure> {
        self.named(server).map(|server| server.handler.list_again())
    }

    async fn sign_in<'a>(&self, server: &str, invite: SignInCallback<'a>) -> Result<(), Failure> {
        self.named(server)?.sign_in(invite).await
    }

    async fn shut_down(&self) {
        self.deps.closing.cancel();
        join_all(self.all().iter().map(|server| server.stop())).await;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
