//! The server's workspaces: joining, tearing down, and exiting when there are none.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use axum::http::StatusCode;
use crush_ports::hosting::{Host, Opened, WorkspaceOptions};
use crush_ports::protocol::TrustRequest;
use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use crate::Lifetimes;
use crate::error::ApiError;
use crate::routing::ApiResult;
use crate::workspace::hosted::HostedWorkspace;
use crate::{Build, Request, lock};

/// Retiring guards against a request that was already on its way, so old ids can be forgotten.
const MAX_RETIRED: usize = 4096;

pub(crate) struct Registry {
    host: Arc<dyn Host>,
    pub build: Build,
    pub lifetimes: Lifetimes,
    pub stopping: CancellationToken,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    workspaces: Vec<Arc<HostedWorkspace>>,
    /// Each is held while its folder's workspace opens or closes. So one that is slow holds up no other.
    folder_locks: HashMap<PathBuf, Weak<tokio::sync::Mutex<()>>>,
    retired: VecDeque<String>,
    has_had_one: bool,
    idle_timer: Option<tokio_util::sync::DropGuard>,
}

pub(crate) enum JoinResult {
    Joined(Arc<HostedWorkspace>),
    NeedsTrust(TrustRequest),
}

impl State {
    fn is_idle(&mut self) -> bool {
        self.folder_locks.retain(|_, folder_lock| folder_lock.strong_count() > 0);
        self.workspaces.is_empty() && self.folder_locks.is_empty()
    }
}

impl Registry {
    pub(crate) fn new(host: Arc<dyn Host>, build: Build, lifetimes: Lifetimes) -> Arc<Self> {
        let stopping = CancellationToken::new();
        let registry = Arc::new(Self { host, build, lifetimes, stopping, state: Mutex::default() });
        registry.watch_for_idleness();
        registry
    }

    pub(crate) fn all(&self) -> Vec<Arc<HostedWorkspace>> {
        lock(&self.state).workspaces.clone()
    }

    pub(crate) fn find(&self, id: &str) -> Option<Arc<HostedWorkspace>> {
        lock(&self.state).workspaces.iter().find(|space| space.id == id).cloned()
    }

    async fn with_folder_lock<T>(self: &Arc<Self>, path: &Path, work: impl Future<Output = T>) -> T {
        let folder_lock = {
            let folder_locks = &mut lock(&self.state).folder_locks;
            let folder_lock = folder_locks.get(path).and_then(Weak::upgrade).unwrap_or_default();
            folder_locks.insert(path.to_owned(), Arc::downgrade(&folder_lock));
            folder_lock
        };
        let held = folder_lock.lock_owned().await;
        let outcome = work.await;
        drop(held);
        self.watch_for_idleness();
        outcome
    }

    pub(crate) async fn join(
        self: &Arc<Self>,
        client: &str,
        request: Request,
        channels: Vec<String>,
    ) -> ApiResult<JoinResult> {
        let opening = opening_of(request)?;
        let path = opening.cwd.clone();
        let join = async {
            self.check_client(client)?;
            let open = self.all().into_iter().find(|space| space.path == path);
            let space = match open {
                Some(space) => space.check_compatible(&opening, &channels).map(|()| space)?,
                None => match self.host.open(opening.clone()).await? {
                    Opened::NeedsTrust(request) => return Ok(JoinResult::NeedsTrust(request)),
                    Opened::Workspace(hosted) => {
                        let (space, state) =
                            (HostedWorkspace::new(hosted, opening, channels, self), &mut *lock(&self.state));
                        state.workspaces.push(space.clone());
                        state.has_had_one = true;
                        space
                    }
                },
            };
            // Opening takes time, in which the client may have retired or the server begun to stop.
            if let Err(fault) = self.check_client(client) {
                self.close_if_unclaimed(&space).await;
                return Err(fault);
            }
            space.admit(client);
            Ok(JoinResult::Joined(space))
        };
        self.with_folder_lock(&path, join).await
    }

    pub(crate) fn check_client(&self, client: &str) -> ApiResult<()> {
        if self.stopping.is_cancelled() {
            Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "the server is shutting down"))
        } else if lock(&self.state).retired.iter().any(|retired| retired == client) {
            Err(ApiError::conflict("that client has been retired; use a new client_id"))
        } else {
            Ok(())
        }
    }

    pub(crate) async fn retire(self: &Arc<Self>, client: String) {
        let mut held = self.all();
        held.retain(|space| space.disconnect(&client));
        {
            let retired = &mut lock(&self.state).retired;
            retired.push_front(client);
            retired.truncate(MAX_RETIRED);
        }
        join_all(held.iter().map(|space| self.tear_down_if_unclaimed(space))).await;
    }

    pub(crate) async fn tear_down_if_unclaimed(self: &Arc<Self>, space: &Arc<HostedWorkspace>) {
        self.with_folder_lock(&space.path, self.close_if_unclaimed(space)).await;
    }

    /// The caller holds its gate.
    async fn close_if_unclaimed(&self, space: &Arc<HostedWorkspace>) {
        if space.begin_closing_if_unclaimed() {
            space.close().await;
            lock(&self.state).workspaces.retain(|other| !Arc::ptr_eq(other, space));
        }
    }

    pub(crate) async fn close_all(self: &Arc<Self>) {
        self.stopping.cancel();
        let close = async |space: Arc<HostedWorkspace>| self.with_folder_lock(&space.path, space.close()).await;
        join_all(self.all().into_iter().map(close)).await;
    }

    pub(crate) fn stop_if_idle(&self) -> bool {
        lock(&self.state).is_idle().then(|| self.stopping.cancel()).is_some()
    }

    fn watch_for_idleness(self: &Arc<Self>) {
        let (Lifetimes { create_grace, idle, is_on_demand, .. }, mut state) = (self.lifetimes, lock(&self.state));
        state.idle_timer = None;
        if state.is_idle() && (state.has_had_one || is_on_demand) {
            let wait = if state.has_had_one { idle } else { idle.max(create_grace) };
            let (timer, registry) = (CancellationToken::new(), self.clone());
            state.idle_timer = Some(timer.clone().drop_guard());
            tokio::spawn(timer.run_until_cancelled_owned(async move {
                tokio::time::sleep(wait).await;
                registry.stop_if_idle();
            }));
        }
    }
}

fn opening_of(request: Request) -> ApiResult<WorkspaceOptions> {
    let (env, Request { path, mode, debug, data_dir, storage, sandbox, trust, .. }) = (request.environment(), request);
    if path.as_os_str().is_empty() {
        return Err(ApiError::invalid("path is required"));
    }
    let cwd = crush_files::canonical(&path).and_then(|cwd| cwd.read_dir().map(|_| cwd));
    let cwd =
        cwd.map_err(|error| ApiError::invalid(format!("failed to change directory: {}: {error}", path.display())))?;
    Ok(WorkspaceOptions { cwd, env, mode, debug, data_dir, storage, sandbox, trust, ..WorkspaceOptions::default() })
}
