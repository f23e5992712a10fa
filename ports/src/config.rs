//! The ports through which the engine reads a workspace's configuration and saves what the user decides.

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
use crush_domain::session::SessionId;
use crush_domain::session::model_choice::ModelChoice;
use crush_domain::settings::Settings;
use crush_domain::settings::import::Import;
use crush_domain::settings::preferences::Preference;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::login::SignInCallback;
use crate::protocol::{Reasoning, TrustRequest};

/// The settings of one workspace, and the choices that the user saves for later runs.
#[async_trait]
pub trait SettingsStore: Send + Sync {
    /// The settings as they are now. A later change makes a new value and leaves this one as it is.
    fn settings(&self) -> Arc<Settings>;

    /// The problems that were found while loading, but did not stop it.
    fn warnings(&self) -> Vec<String>;

    /// Saves a choice of model for later runs.
    async fn remember_model(&self, slot: Slot, model: &ModelRef) -> Result<(), Failure>;

    /// The model to which a session has been switched, if it has been.
    fn session_model(&self, session: &SessionId) -> Option<ModelChoice>;

    /// Saves that a session has been switched to another model.
    async fn remember_session_model(&self, session: &SessionId, choice: ModelChoice) -> Result<(), Failure>;

    /// Saves `model` as the large model, together with how hard it should reason.
    async fn remember_reasoning(&self, model: &ModelRef, reasoning: &Reasoning) -> Result<(), Failure>;

    /// Saves a preference of the user interface, and applies it at once.
    async fn set_preference(&self, preference: Preference) -> Result<(), Failure>;

    /// Saves whether Docker's catalog of MCP servers is used, and reloads the settings.
    async fn set_docker_mcp(&self, enabled: bool) -> Result<(), Failure>;

    /// The agents whose set-up the user has not imported, and has not been asked about.
    fn import_offer(&self) -> Vec<Import>;

    /// Saves that the user has been asked about the `offered` agents. It imports the `accepted` ones, and then reloads.
    async fn answer_import_offer(&self, offered: Vec<Import>, accepted: Vec<Import>) -> Result<(), Failure>;

    /// Saves allow rules for this project and applies them at once. They are stored outside the project.
    async fn always_allow(&self, rules: &[Rule]) -> Result<(), Failure>;

    /// The merged config in the format of `crush.json`, with secrets masked.
    fn document(&self) -> Value;

    /// Changes a config file and reloads the settings. If they no longer load, the change is undone.
    async fn edit(&self, scope: Scope, edit: Edit) -> Result<(), Failure>;

    /// Reads every config file again. If that fails, the current settings stay.
    async fn reload(&self) -> Result<(), Failure>;

    /// Reloads the settings if a config file has changed, and returns whether one has.
    async fn reload_if_changed(&self) -> Result<bool, Failure>;

    /// Applies the new deny and ask rules of config files that have changed, and drops the allow rules that they have
    /// lost. It never permits more, so a model that edits the config gains nothing within its turn.
    async fn tighten_if_changed(&self) -> Result<(), Failure>;
}

/// The API keys and sign-ins with which providers are reached.
#[async_trait]
pub trait CredentialStore: Send + Sync {
    /// Every key, token and password that is known so far, so that it can be masked. This runs no command.
    fn credentials(&self) -> Vec<Secret>;

    /// How to reach a provider. A command that gives its key runs once, and again only if `refresh` is set.
    async fn endpoint(&self, provider: &str, refresh: bool) -> Result<Arc<Endpoint>, Failure>;

    /// Gets new credentials in the provider's [`SignInMethod`](crush_domain::model::provider::SignInMethod), and starts
    /// to use them.
    async fn sign_in<'a>(&self, provider: &str, show_prompt: SignInCallback<'a>) -> Result<(), Failure>;

    /// The known providers that lack only a key.
    fn keyless_providers(&self) -> Vec<Provider>;

    /// How a usable or keyless provider would be reached with `key`. Nothing is saved.
    async fn endpoint_with_key(&self, provider: &str, key: &Secret) -> Result<Endpoint, Failure>;

    /// Saves a provider's key, and reloads the settings.
    async fn save_key(&self, provider: &str, key: &Secret) -> Result<(), Failure>;
}

/// Which of a project's files the user trusts. A file that could run code or send data elsewhere has no effect
/// until it is trusted.
#[async_trait]
pub trait TrustStore: Send + Sync {
    /// The project's files that are left out until the user trusts them.
    fn untrusted(&self) -> Option<TrustRequest>;

    /// Trusts those files with the content that was shown, and reloads the settings.
    async fn trust(&self) -> Result<(), Failure>;

    /// Whether `path` is a file that trust applies to, and is at present trusted, harmless or absent.
    fn is_trusted(&self, path: &Path) -> bool;

    /// Fails if a project's hook would now run a script that is not trusted, as after a checkout of another branch.
    fn check_scripts_of(&self, hook: &Hook) -> Result<(), Failure>;

    /// The same for the command of a project's custom tool.
    fn check_scripts_in(&self, command: &str) -> Result<(), Failure>;

    /// Keeps a file trusted after a change to it that the user has just approved.
    async fn renew_trust(&self, path: PathBuf) -> Result<(), Failure>;
}

/// The instructions that users and projects write for agents, such as `AGENTS.md`.
pub trait ContextFiles: Send + Sync {
    /// The user's and the project's instructions for every session. Here and below, a file that they import is left
    /// out if `settings` guard it.
    fn context_files(&self, settings: &Settings) -> Vec<ContextFile>;

    /// The instructions in one subfolder of the workspace.
    fn folder_context_files(&self, folder: &Path, settings: &Settings) -> Vec<ContextFile>;

    /// The rules for work on one file, out of the conditional rules that the calls above have come upon.
    fn rules_for(&self, file: &Path, settings: &Settings) -> Vec<ContextFile>;
}

/// Keeps what the settings say about models up to date.
#[async_trait]
pub trait ModelCatalog: Send + Sync {
    /// Asks the servers that list their own models, and returns whether the settings have changed.
    async fn discover_models(&self) -> bool;

    /// Updates the list of well-known providers, unless the user has turned that off. Returns whether the settings
    /// have changed.
    async fn update_catalog(&self) -> bool;

    /// The context window that a provider has lately shown a model to have, in place of the one `claimed` for it.
    fn real_window(&self, model: &ModelRef, claimed: u64) -> Option<u64>;

    /// Saves that a model's context window is `real` tokens, although the settings claim `claimed`.
    async fn remember_window(&self, model: &ModelRef, claimed: u64, real: u64) -> Result<(), Failure>;
}

/// Which file an [`Edit`] is saved in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// The user's state file, which applies to every project.
    Global,
    /// The config file in the project's data directory.
    Workspace,
}

/// A change to a config file that a client asks for.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Edit {
    /// Sets the value that the keys in `path` lead to. Null removes the setting.
    Set { path: Vec<String>, value: Value },
    /// Sets a provider's API key, which is taken literally. `oauth` is the token that the key came with, if any.
    Key { provider: String, key: String, oauth: Option<Value> },
}

/// The content is left out, because a value may be a secret.
impl std::fmt::Debug for Edit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Edit")
    }
}
