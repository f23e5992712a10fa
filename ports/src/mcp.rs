//! The port to a workspace's MCP servers, which offer tools, prompts and resources through the Model Context Protocol.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::extension::command::Argument;
use crush_domain::failure::Failure;
use crush_domain::session::message::Attachment;

use crate::login::SignInCallback;
use crate::servers::{ServerView, Watcher};
use crate::tool::{Tool, ToolSpec};

/// The MCP servers of one workspace.
#[async_trait]
pub trait McpServers: Send + Sync {
    /// Registers a callback for changes in the state of any server.
    fn watch(&self, watcher: Watcher);

    /// Starts and stops servers to match the settings, and does not wait for them.
    fn start(&self);

    /// Starts the servers, and waits until each is ready or has failed.
    async fn ready(&self);

    /// The state of each server, for a front end to show.
    fn servers(&self) -> Vec<ServerView>;

    /// Everything that the servers offer now.
    fn offer(&self) -> Arc<McpOffer>;

    /// Fetches the text of a prompt that a server offers.
    async fn prompt(&self, prompt: &McpPrompt, arguments: &[Argument]) -> Result<String, Failure>;

    /// Fetches the content of a resource that a server offers.
    async fn resource(&self, resource: &McpResource) -> Result<Vec<Attachment>, Failure>;

    /// Asks a server again what it offers, and does not wait for the answer.
    fn refresh(&self, server: &str) -> Result<(), Failure>;

    /// Connects to a server again, after signing in if the server requires that.
    async fn sign_in<'a>(&self, server: &str, show_prompt: SignInCallback<'a>) -> Result<(), Failure>;

    /// Stops every server, as the workspace closes.
    async fn shut_down(&self);
}

/// What all the connected servers offer at one moment.
#[derive(Default)]
pub struct McpOffer {
    pub tools: Vec<McpTool>,
    /// The total size of the tools' descriptions and schemas.
    pub tool_bytes: usize,
    pub prompts: Vec<McpPrompt>,
    pub resources: Vec<McpResource>,
    /// The servers' instructions for the system prompt. It is empty if they give none.
    pub instructions: String,
}

/// A server's tool, which the engine calls like any other.
pub struct McpTool {
    /// The server's name. It is empty for the tools that list and read the resources of every server.
    pub server: String,
    pub spec: ToolSpec,
    pub tool: Arc<dyn Tool>,
}

/// A prompt template that a server offers. The user picks it like a custom command.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct McpPrompt {
    pub server: String,
    pub name: String,
    pub description: String,
    pub arguments: Vec<Argument>,
}

impl McpPrompt {
    /// The prompt's id among the custom commands.
    pub fn id(&self) -> String {
        crush_domain::extension::command::of_server(&self.server, &self.name)
    }
}

/// A document that a server offers. The user attaches it like a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct McpResource {
    pub server: String,
    pub name: String,
    pub uri: String,
}

impl McpResource {
    /// The text that follows an `@` to mention the resource in a prompt.
    pub fn mention(&self) -> String {
        format!("{}/{}", self.server, self.name)
    }
}
