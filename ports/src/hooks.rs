//! The port that runs hooks, which are the user's commands for events such as a tool call.

use async_trait::async_trait;
use crush_domain::extension::hook::{Exit, HookInvocation};
use crush_domain::settings::Settings;

/// Runs a hook's command. The domain decides what its output means.
#[async_trait]
pub trait HookRunner: Send + Sync {
    /// Runs one hook until it exits or its time is up. The error says why it did not exit. Dropping the future ends the
    /// hook.
    async fn run<'a>(&self, invocation: &HookInvocation<'a>, settings: &Settings) -> Result<Exit, String>;
}
