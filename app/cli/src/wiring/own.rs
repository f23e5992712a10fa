//! The workspaces that a front end runs in its own process, and the socket through which other processes reach them.

use std::path::Path;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use crush_config::Config;
use crush_domain::agents::Location;
use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_git::KeptWorktree;
use crush_http::{Address, Role, Server};
use crush_ports::hosting::{Host, OpenOutcome, OpenWorkspace, WorkspaceOptions};
use crush_ports::tool::CancellationToken;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, watch};
use tokio::task::JoinHandle;

use super::agents::Locator;
use super::host::ServedWorkspace;
use super::local::{LocalWorkspace, Purpose};
use super::{config, server, worktree};

#[derive(Default)]
pub(crate) struct OwnWorkspaces {
    open: Mutex<Vec<Entry>>,
    /// The address of the server, which starts when a turn is first published. It is `None` if that failed.
    address: OnceCell<Option<String>>,
    server: Mutex<Option<JoinHandle<()>>>,
    stop_server: CancellationToken,
    /// The server holds a receiver for each workspace that has a client in another process.
    loans: watch::Sender<()>,
    /// The worktrees that closed workspaces have left in place.
    kept: Mutex<Vec<KeptWorktree>>,
}

struct Entry {
    id: String,
    workspace: Arc<LocalWorkspace>,
}

impl OwnWorkspaces {
    /// Opens a workspace. With `owns_worktree`, the worktree that it is in is made ready first.
    pub(super) async fn open(
        self: &Arc<Self>,
        config: Config,
        mode: Mode,
        purpose: Purpose,
        owns_worktree: bool,
    ) -> Result<Arc<LocalWorkspace>, Failure> {
        let id = uuid::Uuid::new_v4().to_string();
        let workspace = Arc::new(LocalWorkspace::open(config, mode, purpose, self.locator(id.clone())).await?);
        self.open.lock().push(Entry { id, workspace: workspace.clone() });
        if owns_worktree && let Err(failure) = workspace.adopt_worktree().await {
            self.close(&workspace).await;
            return Err(failure);
        }
        Ok(workspace)
    }

    pub(super) fn with_id(&self, id: &str) -> Option<Arc<LocalWorkspace>> {
        self.open.lock().iter().find(|entry| entry.id == id).map(|entry| entry.workspace.clone())
    }

    pub(super) fn in_folder(&self, cwd: &Path) -> Option<Arc<LocalWorkspace>> {
        self.all().into_iter().find(|workspace| workspace.config.settings().cwd == cwd)
    }

    fn all(&self) -> Vec<Arc<LocalWorkspace>> {
        self.open.lock().iter().map(|entry| entry.workspace.clone()).collect()
    }

    fn locator(self: &Arc<Self>, id: String) -> Locator {
        let own = Arc::downgrade(self);
        Arc::new(move || {
            let own = own.upgrade();
            let workspace = id.clone();
            Box::pin(async move { Some(Location { address: own?.address().await?, workspace }) })
        })
    }

    async fn address(self: Arc<Self>) -> Option<String> {
        let start = async || match self.start_server().await {
            Ok(address) => Some(address),
            Err(failure) => {
                tracing::warn!(error = %failure.message, "other processes cannot reach this one's turns");
                None
            }
        };
        self.address.get_or_init(start).await.clone()
    }

    async fn start_server(self: &Arc<Self>) -> Result<String, Failure> {
        let (env, _) = config::user_environment()?;
        let lifetimes = server::lifetimes(&env, Role::Embedded)?;
        let address = Address::for_user(&env, &format!("-{}", worktree::random_name()));
        let server = Server::bind(&address, lifetimes.role).await?;
        let stop = self.stop_server.clone().cancelled_owned();
        let host = Arc::new(Lender(Arc::downgrade(self)));
        *self.server.lock() = Some(tokio::spawn(server.run(host, server::build(), None, lifetimes, stop)));
        Ok(address.to_string())
    }

    /// Lets every running turn go on after its clients have left.
    pub(super) async fn send_to_background(&self) -> Result<(), Failure> {
        for workspace in self.all() {
            workspace.engine.send_to_background().await?;
        }
        Ok(())
    }

    pub(crate) fn abandon_foreground_turns(&self) {
        for workspace in self.all() {
            workspace.engine.abandon_foreground_turns();
        }
    }

    pub(crate) fn has_background_work(&self) -> bool {
        self.all().iter().any(|workspace| workspace.engine.has_background_work())
    }

    /// Whether another process has a client in any of the workspaces.
    pub(super) fn has_guests(&self) -> bool {
        !self.loans.is_closed()
    }

    /// Waits until no turn is running in the background, and no other process has a client here.
    pub(crate) async fn wait_until_unused(&self) {
        while self.has_background_work() || self.has_guests() {
            for workspace in self.all() {
                workspace.engine.wait_for_background_work().await;
            }
            self.loans.closed().await;
        }
    }

    /// Closes the workspaces that have no turn in the background, and so ends their jobs and servers.
    pub(crate) async fn close_unused(&self) {
        for workspace in self.all() {
            if !workspace.engine.has_background_work() {
                self.close(&workspace).await;
            }
        }
    }

    pub(super) async fn close(&self, workspace: &Arc<LocalWorkspace>) {
        self.open.lock().retain(|entry| !Arc::ptr_eq(&entry.workspace, workspace));
        let Some(worktree) = workspace.close().await else { return };
        let mut kept = self.kept.lock();
        kept.retain(|earlier| earlier.path != worktree.path);
        kept.push(worktree);
    }

    /// Cancels every turn, and returns once everything is stored. The worktrees that stay are returned.
    pub(crate) async fn close_all(&self) -> Vec<KeptWorktree> {
        join_all(self.all().iter().map(|workspace| self.close(workspace))).await;
        self.stop_server.cancel();
        let server = self.server.lock().take();
        if let Some(server) = server {
            // The task can only fail by a panic, which has been logged.
            let _ = server.await;
        }
        let mut kept = std::mem::take(&mut *self.kept.lock());
        kept.retain(|worktree| worktree.path.exists());
        kept.sort_by(|one, other| one.path.cmp(&other.path));
        kept
    }
}

/// Implements the `Host` port for the server that runs beside a front end.
struct Lender(Weak<OwnWorkspaces>);

#[async_trait]
impl Host for Lender {
    async fn open(&self, _: WorkspaceOptions) -> Result<OpenOutcome, Failure> {
        Err(Failure::new("this address belongs to another Crush, which opens no workspace for others"))
    }

    fn lend(&self, id: &str) -> Option<Arc<dyn OpenWorkspace>> {
        let own = self.0.upgrade()?;
        Some(Arc::new(ServedWorkspace::on_loan(own.with_id(id)?, own.loans.subscribe())))
    }
}
