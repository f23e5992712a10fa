//! The port to the shell, for everything but the model's own calls: background jobs, the user's commands and the
//! project's check.

use std::time::Duration;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::permission::sandbox::SandboxStatus;
use crush_domain::session::SessionId;
use crush_domain::session::message::ShellCommand;
use crush_domain::settings::Settings;

use crate::protocol::JobView;
use crate::tool::ToolContext;

/// Runs and watches a workspace's shell commands. A job is a command that goes on in the background.
#[async_trait]
pub trait Jobs: Send + Sync {
    /// The background jobs, oldest first.
    fn list(&self) -> Vec<JobView>;

    /// Ends a job. It stays listed, so that the model can still read what it printed.
    async fn stop(&self, id: &str) -> Result<(), Failure>;

    /// Runs the user's own command until it ends or is cancelled.
    async fn run(&self, command: &str, context: &ToolContext) -> Result<ShellCommand, Failure>;

    /// Runs the project's verify command, with a time limit. It runs code that the agent wrote, so it runs in the
    /// agent's sandbox.
    async fn check(&self, command: &str, context: &ToolContext) -> Result<ShellCommand, Failure>;

    /// Whether a command of the session became a job for being slow, and the model has not been told of its end.
    fn has_slow_commands(&self, session: &SessionId) -> bool;

    /// Waits for the slow commands of the context's session, and stops any that outlasts `limit` or is cancelled.
    async fn finish_slow_commands(&self, limit: Duration, context: &ToolContext) -> Vec<ShellCommand>;

    /// Returns the sandbox's status. It sets the sandbox up if the settings want one, since only that shows whether it
    /// works.
    fn sandbox(&self, settings: &Settings) -> SandboxStatus;
}
