//! Connects the interface to any number of sessions: in this folder, in worktrees, in other projects, and in other
//! processes.

use std::mem;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::agents::{self, Agent};
use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use crush_domain::worktree::in_main_checkout;
use crush_git::{WorktreeSessions, off_thread};
use crush_ports::agents::{Agents, Link, Race, Target};
use crush_ports::protocol::{ClientKind, Command, Connection, Overrides, Prompt, TrustRequest};
use crush_ports::worktrees::Worktrees;
use futures_util::future::join_all;
use parking_lot::Mutex;

use super::agents::{files, flags_for, read_all};
use super::handle::{ClientRequest, Location, WorkspaceHandle};
use super::local::LocalWorkspace;
use super::own::OwnWorkspaces;
use super::{config, server, worktree};
use crate::args::{GlobalArgs, StartArgs};

/// Implements the `Agents` port. Every workspace that it opens gets the flags that the interface was started with.
pub(crate) struct AgentHub {
    global: GlobalArgs,
    start: StartArgs,
    overrides: Overrides,
    /// The connection to the workspace in which the interface was started. It stays until the process exits.
    home: WorkspaceHandle,
    others: Mutex<Vec<OtherConnection>>,
    /// Whether this process can go on without its terminal.
    can_detach: bool,
}

struct OtherConnection {
    handle: WorkspaceHandle,
    /// Whether the workspace was opened for this connection, and so closes when its last connection has ended.
    has_opened_workspace: bool,
}

impl AgentHub {
    pub(crate) fn new(global: GlobalArgs, client: ClientRequest<'_>, home: WorkspaceHandle, can_detach: bool) -> Self {
        let start = client.start.clone();
        Self { global, start, overrides: client.overrides, home, others: Mutex::default(), can_detach }
    }

    pub(crate) fn own(&self) -> &OwnWorkspaces {
        &self.home.own
    }

    /// Connects to the workspace in which the session's turn is running. Returns `None` if none can be reached.
    pub(crate) async fn join_running(&self, session: &SessionId, mode: Mode) -> Result<Option<Link>, Failure> {
        let files = files()?;
        let Some(agent) = files.read(session) else { return Ok(None) };
        let Some(location) = agent.live_location() else { return Ok(None) };
        if let Some(workspace) = self.own().with_id(&location.workspace) {
            return self.connect_to(workspace, &self.client(&self.start, mode)).map(Some);
        }
        match WorkspaceHandle::join_running(&self.global, &agent, self.client(&self.start, mode)).await {
            Ok(handle) => Ok(Some(self.keep(handle, false))),
            // The turn has ended meanwhile.
            Err(_) if files.read(session).is_none_or(|agent| agent.outcome.is_some()) => Ok(None),
            Err(failure) => Err(failure),
        }
    }

    /// Ends the connections to other processes. A turn that one of them has started there ends too, unless it is in the
    /// background.
    pub(crate) async fn leave_servers(&self) {
        let others = mem::take(&mut *self.others.lock());
        let leave = async |other: &OtherConnection| {
            if let Location::Server(client) = &other.handle.location {
                if !server::is_requested(&self.global) {
                    client.abandon_turn().await;
                }
                client.leave().await;
            }
        };
        join_all(others.iter().map(leave)).await;
        if let Location::Server(client) = &self.home.location {
            client.leave().await;
        }
    }

    /// Closes the session that the first connection has open, so that its turn no longer counts as being watched.
    pub(crate) async fn leave_home_session(&self) {
        // If this fails, the workspace has gone, and so has no session open.
        let _ = self.home.connection.command(Command::LeaveSession).await;
    }

    fn client<'a>(&self, start: &'a StartArgs, mode: Mode) -> ClientRequest<'a> {
        let overrides = Overrides { mode: Some(mode), ..self.overrides.clone() };
        ClientRequest { kind: ClientKind::Person, start, overrides }
    }

    fn keep(&self, handle: WorkspaceHandle, has_opened_workspace: bool) -> Link {
        let link = handle.link();
        self.others.lock().push(OtherConnection { handle, has_opened_workspace });
        link
    }

    fn connect_to(&self, workspace: Arc<LocalWorkspace>, client: &ClientRequest<'_>) -> Result<Link, Failure> {
        Ok(self.keep(WorkspaceHandle::connect(self.home.own.clone(), workspace, client)?, false))
    }

    /// Connects to the workspace of the folder that `global` names, and opens it if need be.
    async fn connect_in(&self, global: &GlobalArgs, client: ClientRequest<'_>) -> Result<Link, Failure> {
        if server::is_requested(global) {
            // The workspace opens without the files that need trust, and warns about them.
            let decline = |_: &TrustRequest| std::future::ready(Ok(false));
            return Ok(self.keep(WorkspaceHandle::join_server(global, client, decline).await?, false));
        }
        let launch = client.launch(global)?;
        if let Some(workspace) = self.own().in_folder(&launch.cwd) {
            return self.connect_to(workspace, &client);
        }
        let config = config::load_from(launch).await?;
        Ok(self.keep(WorkspaceHandle::open_among(self.home.own.clone(), config, client).await?, true))
    }

    /// Connects to the workspace in the worktree of this name, or in a new one, of the project that `global` names.
    async fn connect_in_worktree(&self, global: GlobalArgs, name: Option<String>, mode: Mode) -> Result<Link, Failure> {
        let start = StartArgs { worktree: Some(name), ..self.start.clone() };
        let flags = start.clone();
        let (global, entered) = off_thread(move || {
            let mut global = global;
            let entered = worktree::enter(&mut global, &flags, |warning| tracing::warn!("{warning}"))?;
            Ok((global, entered))
        })
        .await?;
        let connected = self.connect_in(&global, self.client(&start, mode)).await;
        if connected.is_err()
            && let Some(entered) = entered
        {
            worktree::discard(entered).await;
        }
        connected
    }

    async fn connect_to_session(&self, session: &SessionId, folder: &Path, mode: Mode) -> Result<Link, Failure> {
        if let Some(link) = self.join_running(session, mode).await? {
            return Ok(link);
        }
        let home = crush_files::canonical(self.global.folder()).unwrap_or_else(|_| folder.to_owned());
        let is_home_project = in_main_checkout(folder) == in_main_checkout(&home);
        let global = match files()?.read(session) {
            _ if is_home_project => self.global.clone(),
            Some(agent) => flags_for(&agent, &self.global).await,
            None => GlobalArgs { cwd: Some(in_main_checkout(folder)), data_dir: None, ..self.global.clone() },
        };
        let worktrees = WorktreeSessions::new(if is_home_project { &home } else { folder });
        match worktrees.worktree_of(session) {
            Some(name) if !is_home_project || worktrees.current() != Some(&name) => {
                self.connect_in_worktree(global, Some(name), mode).await
            }
            _ => self.connect_in(&global, self.client(&self.start, mode)).await,
        }
    }
}

#[async_trait]
impl Agents for AgentHub {
    async fn list(&self) -> Vec<Agent> {
        off_thread(|| Ok(agents::to_list(read_all(&files()?)))).await.unwrap_or_default()
    }

    async fn connect(&self, target: Target, mode: Mode) -> Result<Link, Failure> {
        match target {
            Target::NewSession { replaces_a_session } => {
                let mut client = self.client(&self.start, mode);
                client.overrides.replaces_a_session = replaces_a_session;
                self.connect_in(&self.global, client).await
            }
            Target::NewWorktree => self.connect_in_worktree(self.global.clone(), None, mode).await,
            Target::Session { session, folder } => self.connect_to_session(&session, &folder, mode).await,
        }
    }

    async fn disconnect(&self, connection: Arc<dyn Connection>) {
        if Arc::ptr_eq(&connection, &self.home.connection) {
            return self.leave_home_session().await;
        }
        let is_it = |other: &mut OtherConnection| Arc::ptr_eq(&other.handle.connection, &connection);
        let Some(ended) = self.others.lock().extract_if(.., is_it).next() else { return };
        let workspace = match ended.handle.location {
            Location::Server(client) => return client.leave().await,
            Location::Local(workspace) if ended.has_opened_workspace => workspace,
            Location::Local(_) => return,
        };
        let uses_it = |other: &&mut OtherConnection| match &other.handle.location {
            Location::Local(used) => Arc::ptr_eq(used, &workspace),
            Location::Server(_) => false,
        };
        if let Some(heir) = self.others.lock().iter_mut().find(uses_it) {
            heir.has_opened_workspace = true;
            return;
        }
        if !workspace.engine.has_background_work() && !self.own().has_guests() {
            self.own().close(&workspace).await;
        }
    }

    async fn start_race(&self, models: Vec<String>, prompt: Prompt, mode: Mode) -> Result<Arc<dyn Race>, Failure> {
        let client = ClientRequest { kind: ClientKind::RaceEntry, ..self.client(&self.start, mode) };
        Ok(Arc::new(self.home.start_race(&self.global, &models, &prompt, client).await?))
    }

    async fn send_to_background(&self) -> Result<(), Failure> {
        if !self.can_detach && !server::is_requested(&self.global) {
            let failure = Failure::new("on this system, only a server can go on without the terminal");
            return Err(failure.hint("start Crush with CRUSH_CLIENT_SERVER=1, or use `crush run --bg`"));
        }
        self.own().send_to_background().await
    }
}
