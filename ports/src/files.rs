//! The workspace's files, as a user mentions them in a prompt.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::session::Digest;
use crush_domain::session::message::Attachment;
use crush_domain::settings::Settings;

#[async_trait]
pub trait ProjectFiles: Send + Sync {
    /// What is not ignored, relative to the workspace, shallowest first. Folders end in `/`.
    async fn list(&self, settings: Arc<Settings>) -> Vec<String>;

    async fn attach(&self, path: String, settings: Arc<Settings>) -> Result<Attachment, Failure>;

    /// The file that a text attachment is a copy of, if there is one, with the digest of that copy.
    fn origin(&self, attachment: &Attachment, settings: &Settings) -> Option<(PathBuf, Digest)>;
}
