//! Commands as the user sees and runs them, apart from the model's calls.

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::message::ShellCommand;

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
}
