//! What MCP servers and language servers have in common.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::settings::Settings;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What their adapters need of the configuration.
#[async_trait]
pub trait ServerSetup: Send + Sync {
    fn settings(&self) -> Arc<Settings>;

    /// A value with its variables and commands expanded. An error names `setting`.
    async fn expand(&self, setting: &str, template: &str) -> Result<String, Failure>;

    /// Whether the project is trusted to run language servers that nobody configured. If not, the user will be asked.
    fn trusts_found_servers(&self) -> bool;

    /// An MCP server's `oauth_token`, as any process last saved it.
    fn grant(&self, server: &str) -> Option<Value>;

    async fn keep_grant(&self, server: &str, grant: Option<Value>) -> Result<(), Failure>;

    /// Keeps other processes from renewing that token, until the result is dropped.
    async fn hold_grant(&self, server: &str) -> Result<Box<dyn Send>, Failure>;
}

/// Called when the state of a server has changed.
pub type Watcher = Arc<dyn Fn() + Send + Sync>;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerView {
    pub name: String,
    pub state: ServerState,
    /// The local time at which it became ready, as `HH:MM:SS`.
    pub since: String,
    /// The same moment, or 0.
    pub ready_at: crush_domain::session::Timestamp,
    /// Of an MCP server.
    pub tools: usize,
    pub prompts: usize,
    pub resources: usize,
    /// Its tools that are past a limit, and why.
    pub left_out: Vec<String>,
    /// Of a language server.
    pub errors: usize,
    pub warnings: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerState {
    Disabled,
    #[default]
    Idle,
    Starting,
    Ready,
    NeedsSignIn,
    Failed(String),
}

impl std::fmt::Display for ServerState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Disabled => "disabled",
            Self::Idle => "not started",
            Self::Starting => "starting",
            Self::Ready => "connected",
            Self::NeedsSignIn => "needs auth",
            Self::Failed(cause) => return write!(f, "error: {cause}"),
        })
    }
}
