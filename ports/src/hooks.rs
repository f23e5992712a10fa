//! Running the user's hooks.

use async_trait::async_trait;
use crush_domain::extension::hook::{Exit, HookInvocation};
use crush_domain::settings::Settings;

#[async_trait]
pub trait HookRunner: Send + Sync {
    /// Runs one hook to its end or its time limit. The error says why there is no exit. Dropping the future ends it.
    async fn run<'a>(&self, invocation: &HookInvocation<'a>, settings: &Settings) -> Result<Exit, String>;
}
