//! The server's list of workspaces. It opens one for a folder's first client, closes one that has lost its last
//! client and has no turn in the background, and stops the server when none has been open for a while.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use axum::http::StatusCode;
use crush_domain::agents::Location;
use crush_ports::hosting::{Host, OpenOutcome, OpenWorkspace, WorkspaceOptions};
use crush_ports::protocol::TrustRequest;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};
use tokio_util::sync::{CancellationToken, DropGuard};

use uuid::Uuid;

use super::differences;
use super::hosted::HostedWorkspace;
use super::lifetimes::{Lifetimes, Role};
use crate::error::{ApiError, ApiResult};
use crate::wire::{JoinRequest, JoinTarget, parse_environment};

/// A retired id is remembered only to refuse requests that were already on their way, so old ids can be forgotten.
const MAX_RETIRED_CLIENTS: usize = 4096;

/// Owns every open workspace.
pub(crate) struct Registry {
    host: Arc<dyn Host>,
    /// The address at which the server listens.
    address: String,
    lifetimes: Lifetimes,
    /// Cancelled when the server begins to shut down.
    stopping: CancellationToken,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    workspaces: Vec<Arc<HostedWorkspace>>,
    /// A folder's lock is held while its workspace is joined or closed. Each folder has its own, so that a slow
    /// workspace holds up no other.
    folder_locks: HashMap<PathBuf, Weak<AsyncMutex<()>>>,
    /// The ids of the clients that have left for good, newest first.
    retired_clients: VecDeque<String>,
    has_had_workspace: bool,
    /// The timer that stops an idle server. Dropping the guard stops the timer.
    idle_timer: Option<DropGuard>,
}

impl State {
    /// Whether no workspace is open, opening or closing.
    fn is_idle(&self) -> bool {
        self.workspaces.is_empty() && self.folder_locks.values().all(|lock| lock.strong_count() == 0)
    }
}

/// Proves that a folder's lock is held.
type FolderGuard = OwnedMutexGuard<()>;

pub(crate) enum JoinResult {
    Joined(Arc<HostedWorkspace>),
    /// The workspace cannot open until the user has said whether to trust the project's config.
    NeedsTrust(TrustRequest),
}

impl Registry {
    /// Makes an empty registry and starts its idle timer, which cancels `stopping` when it runs out.
    pub(crate) fn start(
        host: Arc<dyn Host>,
        address: String,
        lifetimes: Lifetimes,
        stopping: CancellationToken,
    ) -> Arc<Self> {
        let registry = Arc::new(Self { host, address, lifetimes, stopping, state: Mutex::default() });
        registry.restart_idle_timer();
        registry
    }

    pub(crate) fn lifetimes(&self) -> Lifetimes {
        self.lifetimes
    }

    /// The workspaces that any client of their folder may join.
    pub(crate) fn shared(&self) -> Vec<Arc<HostedWorkspace>> {
        let mut workspaces = self.all();
        workspaces.retain(|workspace| !workspace.options.is_private);
        workspaces
    }

    fn all(&self) -> Vec<Arc<HostedWorkspace>> {
        self.state.lock().workspaces.clone()
    }

    pub(crate) fn find(&self, id: &str) -> Option<Arc<HostedWorkspace>> {
        self.state.lock().workspaces.iter().find(|workspace| workspace.id == id).cloned()
    }

    fn find_by_path(&self, path: &Path) -> Option<Arc<HostedWorkspace>> {
        self.shared().into_iter().find(|workspace| workspace.path == path)
    }

    /// Gives a client a claim on a folder's workspace, and opens the workspace first if need be.
    pub(crate) async fn join(
        self: &Arc<Self>,
        client: &str,
        request: JoinRequest,
        channels: Vec<String>,
    ) -> ApiResult<JoinResult> {
        let target = request.target.clone();
        let options = workspace_options(request)?;
        let guard = self.lock_folder(&options.cwd).await;
        let result = self.join_locked(&guard, client, target, options, channels).await;
        self.unlock_folder(guard);
        result
    }

    async fn join_locked(
        self: &Arc<Self>,
        guard: &FolderGuard,
        client: &str,
        target: JoinTarget,
        mut options: WorkspaceOptions,
        channels: Vec<String>,
    ) -> ApiResult<JoinResult> {
        self.check_client(client)?;
        let shared = if target == JoinTarget::Shared { self.find_by_path(&options.cwd) } else { None };
        let workspace = if let JoinTarget::Existing(id) = target {
            self.find_or_borrow(id, options)?
        } else if let Some(workspace) = shared {
            differences::check_compatible(&workspace, &options, &channels)?;
            workspace
        } else {
            let id = Uuid::new_v4().to_string();
            options.location = Some(Location { address: self.address.clone(), workspace: id.clone() });
            match self.host.open(options.clone()).await? {
                OpenOutcome::Workspace(hosted) => self.register(id, hosted, options, channels),
                OpenOutcome::NeedsTrust(request) => return Ok(JoinResult::NeedsTrust(request)),
            }
        };
        // Opening takes time, in which the client may have retired or the server may have begun to stop.
        if let Err(error) = self.check_client(client) {
            self.close_if_unclaimed_locked(guard, &workspace).await;
            return Err(error);
        }
        workspace.claims.add(client);
        Ok(JoinResult::Joined(workspace))
    }

    /// Returns the open workspace with this id. The host may have opened it for itself.
    fn find_or_borrow(self: &Arc<Self>, id: String, options: WorkspaceOptions) -> ApiResult<Arc<HostedWorkspace>> {
        if let Some(workspace) = self.find(&id) {
            return Ok(workspace);
        }
        let hosted = self.host.lend(&id).ok_or_else(|| ApiError::not_found("that workspace has closed"))?;
        Ok(self.register(id, hosted, options, Vec::new()))
    }

    fn register(
        self: &Arc<Self>,
        id: String,
        hosted: Arc<dyn OpenWorkspace>,
        options: WorkspaceOptions,
        channels: Vec<String>,
    ) -> Arc<HostedWorkspace> {
        let workspace = Arc::new(HostedWorkspace::start(id, hosted, options, channels, self.lifetimes));
        tokio::spawn(self.clone().close_when_claims_expire(workspace.clone()));
        let mut state = self.state.lock();
        state.workspaces.push(workspace.clone());
        state.has_had_workspace = true;
        workspace
    }

    async fn close_when_claims_expire(self: Arc<Self>, workspace: Arc<HostedWorkspace>) {
        while workspace.claims.next_expiry().await.is_some() {
            workspace.engine.wait_for_background_work().await;
            self.close_if_unclaimed(&workspace).await;
        }
    }

    /// Refuses a client that has retired, and every client once the server is stopping.
    pub(crate) fn check_client(&self, client: &str) -> ApiResult<()> {
        if self.stopping.is_cancelled() {
            return Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "the server is shutting down"));
        }
        if self.state.lock().retired_clients.iter().any(|retired| retired == client) {
            return Err(ApiError::conflict("that client has been retired; use a new client_id"));
        }
        Ok(())
    }

    /// Ends all of a client's claims and refuses its id from now on. Returns once the workspaces that only this
    /// client held have closed.
    pub(crate) async fn retire(self: &Arc<Self>, client: String) {
        let mut left = Vec::new();
        for workspace in self.all() {
            let had_claim = workspace.claims.disconnect(&client);
            if had_claim {
                left.push(workspace);
            }
        }
        {
            let mut state = self.state.lock();
            state.retired_clients.push_front(client);
            state.retired_clients.truncate(MAX_RETIRED_CLIENTS);
        }
        join_all(left.iter().map(|workspace| self.close_if_unclaimed(workspace))).await;
    }

    pub(crate) async fn close_if_unclaimed(self: &Arc<Self>, workspace: &Arc<HostedWorkspace>) {
        let guard = self.lock_folder(&workspace.path).await;
        self.close_if_unclaimed_locked(&guard, workspace).await;
        self.unlock_folder(guard);
    }

    async fn close_if_unclaimed_locked(&self, _guard: &FolderGuard, workspace: &Arc<HostedWorkspace>) {
        if workspace.engine.has_background_work() {
            workspace.claims.check_again();
            return;
        }
        let should_close = workspace.claims.begin_closing_if_unclaimed();
        if should_close {
            workspace.close().await;
            self.state.lock().workspaces.retain(|other| !Arc::ptr_eq(other, workspace));
        }
    }

    /// Refuses new clients and closes every workspace, whether or not it has claims.
    pub(crate) async fn shut_down(self: &Arc<Self>) {
        self.stopping.cancel();
        let closings = self.all().into_iter().map(|workspace| async move {
            let guard = self.lock_folder(&workspace.path).await;
            workspace.close().await;
            self.unlock_folder(guard);
        });
        join_all(closings).await;
    }

    /// Begins to stop the server if it is idle. Returns whether it did.
    pub(crate) fn stop_if_idle(&self) -> bool {
        let state = self.state.lock();
        if !state.is_idle() {
            return false;
        }
        self.stopping.cancel();
        true
    }

    async fn lock_folder(&self, path: &Path) -> FolderGuard {
        let folder_lock = {
            let mut state = self.state.lock();
            let folder_lock = state.folder_locks.get(path).and_then(Weak::upgrade).unwrap_or_default();
            state.folder_locks.insert(path.to_owned(), Arc::downgrade(&folder_lock));
            folder_lock
        };
        folder_lock.lock_owned().await
    }

    /// Workspaces open and close only under a folder's lock, so this is where the server may become idle.
    fn unlock_folder(self: &Arc<Self>, guard: FolderGuard) {
        drop(guard);
        self.state.lock().folder_locks.retain(|_, lock| lock.strong_count() > 0);
        self.restart_idle_timer();
    }

    fn restart_idle_timer(self: &Arc<Self>) {
        let mut state = self.state.lock();
        state.idle_timer = None;
        if !state.is_idle() {
            return;
        }
        let timeout = match (self.lifetimes.role, state.has_had_workspace) {
            (Role::Embedded, _) | (Role::Standalone, false) => return,
            // The client that started the server needs time to join.
            (Role::OnDemand, false) => self.lifetimes.idle.max(self.lifetimes.create_grace),
            (_, true) => self.lifetimes.idle,
        };
        let stopped = CancellationToken::new();
        state.idle_timer = Some(stopped.clone().drop_guard());
        let registry = self.clone();
        tokio::spawn(stopped.run_until_cancelled_owned(async move {
            tokio::time::sleep(timeout).await;
            registry.stop_if_idle();
        }));
    }
}

/// Checks a request's folder, and turns the request into the options that the host takes.
fn workspace_options(request: JoinRequest) -> ApiResult<WorkspaceOptions> {
    let JoinRequest { path, env, mode, debug, data_dir, storage, sandbox, trust, target, owns_worktree } = request;
    if path.as_os_str().is_empty() {
        return Err(ApiError::required("path"));
    }
    let unusable = |error| ApiError::bad_request(format!("failed to change directory: {}: {error}", path.display()));
    let cwd = crush_files::canonical(&path).map_err(unusable)?;
    cwd.read_dir().map_err(unusable)?;
    let env = parse_environment(&env);
    Ok(WorkspaceOptions {
        cwd,
        env,
        mode,
        debug,
        data_dir,
        storage,
        sandbox,
        trust,
        is_private: target != JoinTarget::Shared,
        owns_worktree,
        ..WorkspaceOptions::default()
    })
}

#[cfg(test)]
mod tests;
