//! The ports that run hooks, which are the user's commands and requests for events such as a tool call. The domain
//! decides what their output means. Each error continues a sentence that starts with the hook's name.

use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::extension::hook::{Exit, HookEndpoint, HookInvocation, Transcript};
use crush_domain::session::SessionId;
use crush_domain::settings::Settings;

/// Runs a hook's command.
#[async_trait]
pub trait HookRunner: Send + Sync {
    /// Runs one hook until it exits or its time is up. The error says why it did not exit. Dropping the future ends the
    /// hook.
    async fn run(&self, invocation: &HookInvocation, settings: &Settings) -> Result<Exit, String>;

    /// Runs the shell lines that hooks have written to `file`, and returns the variables that they export.
    async fn read_exports(&self, file: &Path, settings: &Settings) -> Result<Vec<(String, String)>, String>;
}

/// Sends the request of an `http` hook.
#[async_trait]
pub trait HookClient: Send + Sync {
    /// Posts the JSON `body`, and returns the body of a successful response. An error quotes no part of `endpoint`.
    async fn post(
        &self,
        endpoint: HookEndpoint,
        body: String,
        time_limit: Duration,
        settings: &Settings,
    ) -> Result<String, String>;
}

/// Keeps the files that hooks in Claude Code's form expect. Only the user can read them.
#[async_trait]
pub trait HookFiles: Send + Sync {
    /// Brings a session's transcript up to date, and returns its path.
    async fn write_transcript(&self, transcript: Transcript) -> Result<PathBuf, String>;

    /// Creates an empty file in which the hooks of a session can export variables, and returns its path.
    async fn create_env_file(&self, session: &SessionId) -> Result<PathBuf, String>;

    /// Removes a session's files.
    async fn remove(&self, session: &SessionId);

    /// Removes every file, as the workspace closes.
    async fn remove_all(&self);
}
