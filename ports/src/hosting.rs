//! The ports through which a server opens and holds workspaces for its clients.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::agents::Location;
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_domain::settings::Storage;
use crush_domain::tool::integration::Transport;

use crate::protocol::{ClientOptions, Connection, Subscription, TrustAnswer, TrustRequest};
use crate::rest_api::RestApi;

/// Opens workspaces. The binary implements it, because only the binary can build all the adapters.
#[async_trait]
pub trait Host: Send + Sync {
    /// Opens a workspace, unless the user must first say whether its config is trusted.
    async fn open(&self, options: WorkspaceOptions) -> Result<OpenOutcome, Failure>;

    /// Lends the server a workspace that this process has opened for itself. Closing it only ends the loan.
    fn lend(&self, _id: &str) -> Option<Arc<dyn OpenWorkspace>> {
        None
    }
}

/// The options with which a workspace is opened. Its first client chooses them.
#[derive(Clone, Default)]
pub struct WorkspaceOptions {
    /// The workspace's folder, as an absolute path with its links resolved.
    pub cwd: PathBuf,
    /// The workspace's environment variables, or `None` to use the server's own.
    pub env: Option<Environment>,
    /// The permission mode, such as yolo or plan.
    pub mode: Mode,
    pub debug: bool,
    pub data_dir: Option<PathBuf>,
    /// The value of `--storage` as it was typed. The host parses it.
    pub storage: Option<String>,
    /// Whether commands run in the sandbox. If set, this overrides the config.
    pub sandbox: Option<bool>,
    /// MCP servers to add to the configured ones. Their values are taken literally, and not expanded.
    pub mcp_servers: BTreeMap<String, Transport>,
    /// The user's answer to the request for trust that they were last shown.
    pub trust: Option<TrustAnswer>,
    /// Where other processes can reach the workspace's turns.
    pub location: Option<Location>,
    /// Whether the workspace is for one command alone, so that others may be open for the same folder.
    pub is_private: bool,
    /// Whether the folder is in a worktree that is to be set up, and removed afterwards if it holds no work.
    pub owns_worktree: bool,
}

/// The result of [`Host::open`].
pub enum OpenOutcome {
    /// The workspace is open.
    Workspace(Arc<dyn OpenWorkspace>),
    /// Nothing was opened, because the user must first answer this request.
    NeedsTrust(TrustRequest),
}

/// An open workspace, as its server holds it.
#[async_trait]
pub trait OpenWorkspace: Send + Sync {
    /// Adds a client, which gets the events that `subscription` covers.
    fn connect(&self, options: ClientOptions, subscription: Subscription) -> Arc<dyn Connection>;

    /// The requests that only the REST API makes.
    fn rest_api(&self) -> Arc<dyn RestApi>;

    /// The folder that holds the workspace's data.
    fn data_dir(&self) -> PathBuf;

    /// Where the workspace's sessions are stored.
    fn storage(&self) -> Storage;

    /// The environment variables that the workspace was opened with.
    fn environment(&self) -> Environment;

    /// Whether a turn that was sent to the background is running.
    fn has_background_work(&self) -> bool;

    /// Waits until no such turn is running.
    async fn wait_for_background_work(&self);

    /// Cancels every turn, waits until what they did is stored, and ends every child process.
    async fn close(&self);
}
