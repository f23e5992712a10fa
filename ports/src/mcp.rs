//! A workspace's MCP servers.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::extension::command::Argument;
use crush_domain::failure::Failure;
use crush_domain::session::message::Attachment;

use crate::login::SignInCallback;
use crate::servers::{ServerView, Watcher};
use crate::tool::{Tool, ToolSpec};

#[async_trait]
pub trait McpServers: Send + Sync {
    fn watch(&self, watcher: Watcher);

    /// Starts and stops servers to match the settings, and does not wait for them.
    fn start(&self);

    /// Starts them, and waits until each is ready or has failed.
    async fn ready(&self);

    fn servers(&self) -> Vec<ServerView>;

    /// What they offer now.
    fn offer(&self) -> Arc<McpOffer>;

    /// The text of a prompt that is on offer.
    async fn prompt(&self, prompt: &McpPrompt, arguments: &[Argument]) -> Result<String, Failure>;

    /// The content of a resource that is on offer.
    async fn resource(&self, resource: &McpResource) -> Result<Vec<Attachment>, Failure>;

    /// Has a server asked again what it offers, and does not wait.
    fn refresh(&self, server: &str) -> Result<(), Failure>;

    /// Connects anew, by way of a sign-in if the server wants one.
    async fn sign_in<'a>(&self, server: &str, show_prompt: SignInCallback<'a>) -> Result<(), Failure>;

    async fn shut_down(&self);
}

#[derive(Default)]
pub struct McpOffer {
    pub tools: Vec<McpTool>,
    /// Of all the tools' descriptions and schemas.
    pub tool_bytes: usize,
    pub prompts: Vec<McpPrompt>,
    pub resources: Vec<McpResource>,
    /// For the system prompt, or empty.
    pub instructions: String,
}

pub struct McpTool {
    /// Empty for the tools that serve every server's resources.
    pub server: String,
    pub spec: ToolSpec,
    pub tool: Arc<dyn Tool>,
}

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct McpPrompt {
    pub server: String,
    pub name: String,
    pub description: String,
    pub arguments: Vec<Argument>,
}

impl McpPrompt {
    pub fn id(&self) -> String {
        crush_domain::extension::command::of_server(&self.server, &self.name)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct McpResource {
    pub server: String,
    pub name: String,
    pub uri: String,
}

impl McpResource {
    /// What follows an `@`.
    pub fn mention(&self) -> String {
        format!("{}/{}", self.server, self.name)
    }
}
