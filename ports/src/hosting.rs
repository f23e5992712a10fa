//! Opening workspaces on behalf of a server's clients.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_domain::settings::Storage;
use crush_domain::settings::integration::Transport;

use crate::protocol::{ClientOptions, Connection, Subscription, TrustRequest};
use crate::rest_api::RestApi;

#[async_trait]
pub trait Host: Send + Sync {
    async fn open(&self, options: WorkspaceOptions) -> Result<Opened, Failure>;
}

/// What a workspace's first client asks for.
#[derive(Clone, Default)]
pub struct WorkspaceOptions {
    /// Absolute, with links resolved.
    pub cwd: PathBuf,
    /// `None` for the server's own.
    pub env: Option<Environment>,
    pub mode: Mode,
    pub debug: bool,
    pub data_dir: Option<PathBuf>,
    pub storage: Option<String>,
    /// Outranks the config.
    pub sandbox: Option<bool>,
    /// Beside the configured ones. Their values are taken literally.
    pub mcp_servers: BTreeMap<String, Transport>,
    /// What the user said when last shown the project's config.
    pub trust: Option<(TrustRequest, bool)>,
}

pub enum Opened {
    Workspace(Arc<dyn Hosted>),
    /// Nothing is open until the user has been asked.
    NeedsTrust(TrustRequest),
}

#[async_trait]
pub trait Hosted: Send + Sync {
    fn connect(&self, options: ClientOptions, subscription: Subscription) -> Arc<dyn Connection>;

    fn rest_api(&self) -> Arc<dyn RestApi>;

    fn data_dir(&self) -> PathBuf;

    fn storage(&self) -> Storage;

    /// The variables that it was opened with.
    fn environment(&self) -> Environment;

    /// Cancels every turn, waits until what they did is stored, and ends every child process.
    async fn close(&self);
}
