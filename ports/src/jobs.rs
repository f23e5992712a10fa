//! The port to the shell, for everything but the model's own calls: background jobs, the user's commands and the
//! project's check.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::permission::sandbox::SandboxStatus;
use crush_domain::session::SessionId;
use crush_domain::session::message::ShellCommand;
use crush_domain::settings::Settings;
use crush_domain::tool::custom::CustomTool;
use crush_domain::turn::ended_job::EndedJob;

use crate::protocol::JobView;
use crate::tool::{Tool, ToolContext};

/// Runs and watches a workspace's shell commands. A job is a command that goes on in the background.
#[async_trait]
pub trait Jobs: Send + Sync {
    /// The background jobs, oldest first.
    fn list(&self) -> Vec<JobView>;

    /// Ends a job. It stays listed, so that the model can still read what it printed.
    async fn stop(&self, id: &str) -> Result<(), Failure>;

    /// Makes the calls that wait for a command, in the session or its sub-agents, return at once. The command goes on
    /// as a job. It fails if no call is waiting.
    fn move_to_background(&self, session: &SessionId) -> Result<(), Failure>;

    /// Whether a job of the session has ended, and the model has not been told.
    fn has_ended_jobs(&self, session: &SessionId) -> bool;

    /// Returns those jobs of the context's session, which then count as reported.
    fn take_ended_jobs(&self, context: &ToolContext) -> Vec<EndedJob>;

    /// Waits until one of the session's unreported jobs has ended without being stopped. Returns `None` as soon as no
    /// job is left that could.
    async fn wait_for_own_end(&self, session: &SessionId) -> Option<()>;

    /// Gives the jobs of a sub-agent that has finished to its parent, which is then told of their end.
    fn hand_over(&self, subagent: &SessionId, parent: &SessionId);

    /// Runs the user's own command until it ends or is cancelled.
    async fn run(&self, command: &str, context: &ToolContext) -> Result<ShellCommand, Failure>;

    /// Runs the project's verify command, with a time limit. It runs code that the agent wrote, so it runs in the
    /// agent's sandbox.
    async fn check(&self, command: &str, context: &ToolContext) -> Result<ShellCommand, Failure>;

    /// Whether a command of the session became a job for being slow, and the model has not been told of its end.
    fn has_slow_commands(&self, session: &SessionId) -> bool;

    /// Waits for the slow commands of the context's session, and stops any that outlasts `limit` or is cancelled.
    async fn finish_slow_commands(&self, limit: Duration, context: &ToolContext) -> Vec<EndedJob>;

    /// Makes the tool through which the model runs one of the config's commands.
    fn custom_tool(&self, tool: &CustomTool) -> Arc<dyn Tool>;

    /// Returns the sandbox's status. It sets the sandbox up if the settings want one, since only that shows whether it
    /// works.
    fn sandbox(&self, settings: &Settings) -> SandboxStatus;
}
