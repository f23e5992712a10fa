//! What the ports of MCP servers and of language servers have in common: their setup and their state.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::settings::Settings;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The part of the configuration that the MCP and language server adapters need.
#[async_trait]
pub trait ServerSetup: Send + Sync {
    /// The settings as they are now.
    fn settings(&self) -> Arc<Settings>;

    /// Expands the variables and commands in the value of a setting. An error names `setting`.
    async fn expand(&self, setting: &str, template: &str) -> Result<String, Failure>;

    /// Whether the project is trusted to run language servers that nobody configured. If not, the user will be asked.
    fn trusts_found_servers(&self) -> bool;

    /// An MCP server's OAuth token, as any process last saved it.
    fn grant(&self, server: &str) -> Option<Value>;

    /// Saves an MCP server's OAuth token. `None` removes it.
    async fn save_grant(&self, server: &str, grant: Option<Value>) -> Result<(), Failure>;

    /// Keeps other processes from renewing an MCP server's token, until the result is dropped.
    async fn lock_grant(&self, server: &str) -> Result<Box<dyn Send>, Failure>;
}

/// A callback that is called when the state of a server has changed.
pub type Watcher = Arc<dyn Fn() + Send + Sync>;

/// What a front end shows about one MCP server or language server.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerView {
    pub name: String,
    pub state: ServerState,
    /// The local time at which the server became ready, as `HH:MM:SS`.
    pub since: String,
    /// When the server became ready, or 0 if it has not.
    pub ready_at: crush_domain::session::Timestamp,
    /// How many tools an MCP server offers. This and the next two counts are 0 for a language server.
    pub tools: usize,
    pub prompts: usize,
    pub resources: usize,
    /// Which of an MCP server's tools are left out because of a limit, and why.
    pub left_out: Vec<String>,
    /// How many errors a language server reports. This and the next count are 0 for an MCP server.
    pub errors: usize,
    pub warnings: usize,
}

/// How far a server has come in starting.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerState {
    /// The settings turn the server off.
    Disabled,
    /// The server has not been needed yet.
    #[default]
    Idle,
    /// The server has been started, and is not ready yet.
    Starting,
    /// The server takes requests.
    Ready,
    /// The server refuses to connect until the user signs in.
    NeedsSignIn,
    /// The server could not start or has stopped, for the given reason.
    Failed(String),
}

impl std::fmt::Display for ServerState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Disabled => f.write_str("disabled"),
            Self::Idle => f.write_str("not started"),
            Self::Starting => f.write_str("starting"),
            Self::Ready => f.write_str("connected"),
            Self::NeedsSignIn => f.write_str("needs auth"),
            Self::Failed(cause) => write!(f, "error: {cause}"),
        }
    }
}
