//! The port to the workspace's files, which a user mentions in a prompt with `@`.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::session::Digest;
use crush_domain::session::message::Attachment;
use crush_domain::settings::Settings;

/// Lists the workspace's files, and turns them into attachments.
#[async_trait]
pub trait ProjectFiles: Send + Sync {
    /// The paths that are not ignored, relative to the workspace and shallowest first. Folders end in `/`.
    async fn list(&self, settings: Arc<Settings>) -> Vec<String>;

    /// Reads a file as an attachment to a prompt.
    async fn attach(&self, path: String, settings: Arc<Settings>) -> Result<Attachment, Failure>;

    /// The file that a text attachment is a copy of, if there is one, with the digest of that copy.
    fn origin(&self, attachment: &Attachment, settings: &Settings) -> Option<(PathBuf, Digest)>;
}
