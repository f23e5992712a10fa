//! The ports through which the engine reaches the world.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_ports::agents::AgentRecords;
use crush_ports::checkpoints::Checkpoints;
use crush_ports::clock::Clock;
use crush_ports::code::CodeIntel;
use crush_ports::config::{ContextFiles, CredentialStore, ModelCatalog, SettingsStore, TrustStore};
use crush_ports::extensions::Extensions;
use crush_ports::files::ProjectFiles;
use crush_ports::git::GitStatusSource;
use crush_ports::hooks::{HookClient, HookFiles, HookRunner};
use crush_ports::jobs::Jobs;
use crush_ports::mcp::McpServers;
use crush_ports::model::ModelProvider;
use crush_ports::output::OutputStore;
use crush_ports::recall::Recall;
use crush_ports::store::SessionStore;
use crush_ports::tool::Tool;
use crush_ports::worktrees::Worktrees;

/// The adapters that a workspace works with. A component's constructor takes from it only the ports that it uses.
pub struct Services {
    pub settings: Arc<dyn SettingsStore>,
    pub credentials: Arc<dyn CredentialStore>,
    pub trust: Arc<dyn TrustStore>,
    pub context_files: Arc<dyn ContextFiles>,
    pub catalog: Arc<dyn ModelCatalog>,
    pub extensions: Arc<dyn Extensions>,
    pub hooks: Arc<dyn HookRunner>,
    pub hook_client: Arc<dyn HookClient>,
    pub hook_files: Arc<dyn HookFiles>,
    pub jobs: Arc<dyn Jobs>,
    pub outputs: Arc<dyn OutputStore>,
    pub files: Arc<dyn ProjectFiles>,
    pub mcp: Arc<dyn McpServers>,
    pub code: Arc<dyn CodeIntel>,
    pub store: Arc<dyn SessionStore>,
    pub checkpoints: Arc<dyn Checkpoints>,
    pub recall: Arc<dyn Recall>,
    pub models: Arc<dyn ModelProvider>,
    pub tools: Vec<Arc<dyn Tool>>,
    pub clock: Arc<dyn Clock>,
    pub git: Arc<dyn GitStatusSource>,
    pub worktrees: Arc<dyn Worktrees>,
    pub worktree_opener: Arc<dyn WorktreeOpener>,
    pub agent_records: Arc<dyn AgentRecords>,
}

/// Makes a worktree for a sub-agent, from the workspace's files as they are now. This port is defined here because
/// it returns [`Services`].
#[async_trait]
pub trait WorktreeOpener: Send + Sync {
    async fn open(&self) -> Result<(Services, Box<dyn OpenWorktree>), Failure>;
}

/// What remains to be done to a worktree that was made for a sub-agent.
#[async_trait]
pub trait OpenWorktree: Send + Sync {
    /// Records that the set-up command has run, so that what it has made does not count as work.
    async fn finish_setup(&self) -> Result<(), Failure>;

    /// Removes the worktree if it holds no work. Otherwise it returns the worktree's top folder.
    async fn close(self: Box<Self>) -> Option<std::path::PathBuf>;
}
