//! A workspace's settings, and what the user decides while it runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::context::system_prompt::ContextFile;
use crush_domain::extension::hook::Hook;
use crush_domain::failure::Failure;
use crush_domain::model::provider::{Endpoint, Provider};
use crush_domain::model::{ModelRef, Slot};
use crush_domain::permission::Rule;
use crush_domain::secret::Secret;
use crush_domain::settings::Settings;
use crush_domain::settings::preferences::Preference;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::login::SignInCallback;
use crate::protocol::{Reasoning, TrustRequest};

#[async_trait]
pub trait Configuration: Send + Sync {
    fn settings(&self) -> Arc<Settings>;

    /// What went wrong in loading without stopping it.
    fn warnings(&self) -> Vec<String>;

    /// Every key, token and password that is known so far. It runs no command and reads no file.
    fn credentials(&self) -> Vec<Secret>;

    /// How to reach a provider. Commands that give its key run once, and again only if `refresh` is set.
    async fn endpoint(&self, provider: &str, refresh: bool) -> Result<Arc<Endpoint>, Failure>;

    /// Gets new credentials in the provider's [`SignInWay`](crush_domain::model::provider::SignInWay), and puts them in force.
    async fn sign_in<'a>(&self, provider: &str, invite: SignInCallback<'a>) -> Result<(), Failure>;

    /// Asks the servers that list their own models, and says whether the settings have changed.
    async fn discover_models(&self) -> bool;

    /// The same for the catalog, unless the user has turned that off.
    async fn update_catalog(&self) -> bool;

    /// Saves a choice of model for later runs.
    async fn remember_model(&self, slot: Slot, model: &ModelRef) -> Result<(), Failure>;

    /// Saves `model` as the large one, with how hard it is to reason.
    async fn remember_reasoning(&self, model: &ModelRef, reasoning: &Reasoning) -> Result<(), Failure>;

    /// Saves a choice of the interface, and puts it in force.
    async fn set_preference(&self, preference: Preference) -> Result<(), Failure>;

    /// Saves whether Docker's catalog of MCP servers is used, and loads the settings again.
    async fn set_docker_mcp(&self, enabled: bool) -> Result<(), Failure>;

    /// The known providers that lack only a key.
    fn keyless_providers(&self) -> Vec<Provider>;

    /// How a usable or keyless provider would be reached with this key.
    async fn endpoint_with_key(&self, provider: &str, key: &Secret) -> Result<Endpoint, Failure>;

    /// Saves a provider's key, and loads the settings again.
    async fn save_key(&self, provider: &str, key: &Secret) -> Result<(), Failure>;

    /// Saves allow rules for this project, outside it, and puts them in force.
    async fn always_allow(&self, rules: &[Rule]) -> Result<(), Failure>;

    /// The user's and the project's instructions for every session.
    fn context_files(&self) -> Vec<ContextFile>;

    /// The instructions that lie in one subfolder of the workspace.
    fn folder_context_files(&self, folder: &Path) -> Vec<ContextFile>;

    /// The project's files that are left out until the user trusts them.
    fn untrusted(&self) -> Option<TrustRequest>;

    /// Trusts those files as they were shown, and loads the settings again.
    async fn trust(&self) -> Result<(), Failure>;

    /// Whether `path` is a file that trust covers, and as it stands is trusted, harmless or absent.
    fn is_trusted(&self, path: &Path) -> bool;

    /// Fails if a project's hook would now run a script that is not trusted, as after a checkout of another branch.
    fn check_scripts_of(&self, hook: &Hook) -> Result<(), Failure>;

    /// Keeps trust in a file that the user has just approved a change to.
    async fn renew_trust(&self, path: PathBuf) -> Result<(), Failure>;

    /// The merged config as `crush.json` spells it, with secrets masked.
    fn document(&self) -> Value;

    /// Changes a file and loads the settings again. A change with which they would not load is not kept.
    async fn edit(&self, scope: Scope, edit: Edit) -> Result<(), Failure>;

    async fn reload(&self) -> Result<(), Failure>;

    /// Loads the settings again if a config file has changed, and says whether one has.
    async fn reload_if_changed(&self) -> Result<bool, Failure>;

    /// The window that a provider has lately shown a model to have, in place of the one `claimed` for it.
    fn real_window(&self, model: &ModelRef, claimed: u64) -> Option<u64>;

    async fn remember_window(&self, model: &ModelRef, claimed: u64, real: u64) -> Result<(), Failure>;
}

/// A file of saved settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// The user's, for every project.
    Global,
    /// The one in the project's data directory.
    Workspace,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Edit {
    /// `path` is the keys from the top down. Null removes the setting.
    Set { path: Vec<String>, value: Value },
    /// The key is taken literally. `oauth` is the token that it came with.
    Key { provider: String, key: String, oauth: Option<Value> },
}

/// A value may be a secret.
impl std::fmt::Debug for Edit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Edit")
    }
}
