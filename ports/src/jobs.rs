//! Commands as the user sees and runs them, apart from the model's calls.

use std::time::Duration;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::permission::sandbox::SandboxStatus;
use crush_domain::session::SessionId;
use crush_domain::session::message::ShellCommand;
use crush_domain::settings::Settings;

use crate::protocol::JobView;
use crate::tool::ToolContext;

#[async_trait]
pub trait Jobs: Send + Sync {
    /// The background jobs, oldest first.
    fn list(&self) -> Vec<JobView>;

    /// Ends a job. It stays listed, so that the model can still read what it printed.
    async fn stop(&self, id: &str) -> Result<(), Failure>;

    /// Runs the user's own command until it ends or is cancelled.
    async fn run(&self, command: &str, context: &ToolContext) -> Result<ShellCommand, Failure>;

    /// The same for the project's check, which runs the agent's code and so in its sandbox. It has a time limit.
    async fn check(&self, command: &str, context: &ToolContext) -> Result<ShellCommand, Failure>;

    /// Whether a command of the session became a job for being slow, and the model has not been told of its end.
    fn has_slow_commands(&self, session: &SessionId) -> bool;

    /// Waits for those commands of the context's session, and stops any that outlasts `limit` or is cancelled.
    async fn finish_slow_commands(&self, limit: Duration, context: &ToolContext) -> Vec<ShellCommand>;

    /// Sets the sandbox up if it is wanted, since only that shows whether it works.
    fn sandbox(&self, settings: &Settings) -> SandboxStatus;
}
