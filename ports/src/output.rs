//! The port to the files that keep output which is too long to show.

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;

use crate::tool::ToolContext;

/// Keeps long output where the model can read it without asking.
#[async_trait]
pub trait OutputStore: Send + Sync {
    /// Saves `text` with its credentials masked. Returns its two ends, around a line that names the file or says why
    /// there is none.
    async fn save_and_shorten(&self, text: String, context: &ToolContext) -> String;

    /// Removes what a session and its sub-agents have saved.
    async fn forget(&self, session: &SessionId) -> Result<(), Failure>;
}
