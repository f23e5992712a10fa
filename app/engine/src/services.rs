//! The ports through which the engine reaches the world.

use std::sync::Arc;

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
}
