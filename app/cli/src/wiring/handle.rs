//! Connects a front end to its workspace, which runs either in this process or in a server.

use std::sync::Arc;

use crush_config::{Config, Launch};
use crush_domain::agents::Agent;
use crush_domain::environment::Environment;
use crush_domain::failure::{Failure, Kind};
use crush_domain::permission::sandbox::SandboxStatus;
use crush_domain::permission::{Mode, Rule};
use crush_domain::settings::Storage;
use crush_engine::RunningRace;
use crush_git::KeptWorktree;
use crush_http::{Client, JoinOutcome, JoinRequest, JoinTarget, Remote, RemoteOptions};
use crush_ports::agents::Link;
use crush_ports::protocol::{
    ClientKind, ClientOptions, Connection, Overrides, Prompt, Subscription, TrustAnswer, TrustRequest,
};

use super::local::{LocalWorkspace, Purpose};
use super::own::OwnWorkspaces;
use super::{config, race, server};
use crate::args::{GlobalArgs, StartArgs};

/// What a front end asks for when it connects.
#[derive(Clone)]
pub(crate) struct ClientRequest<'a> {
    pub kind: ClientKind,
    pub start: &'a StartArgs,
    /// The settings that hold only for this client's turns.
    pub overrides: Overrides,
}

impl<'a> ClientRequest<'a> {
    /// A request that overrides nothing.
    pub(crate) fn new(kind: ClientKind, start: &'a StartArgs) -> Self {
        Self { kind, start, overrides: Overrides::default() }
    }

    /// The mode for the whole workspace. A client that plans in a mode of its own does not make the others plan.
    pub(super) fn workspace_mode(&self) -> Mode {
        let mode = self.start.permissions.mode();
        Mode { plan: mode.plan && self.overrides.mode.is_none(), ..mode }
    }

    /// Whether others may go on in the client's workspace after it. What it allows must then stay with the client.
    fn keeps_its_rights(&self) -> bool {
        self.kind != ClientKind::Script
    }

    /// What the config of a workspace in this process is loaded with.
    pub(crate) fn launch(&self, global: &GlobalArgs) -> Result<Launch, Failure> {
        let mut launch = config::launch_with(global, &self.start.permissions)?;
        if self.keeps_its_rights() {
            launch.allow.clear();
        }
        Ok(launch)
    }

    /// The client's options in a workspace whose config was loaded with [`Self::launch`].
    pub(super) fn local_options(&self) -> Result<ClientOptions, Failure> {
        let mut options = ClientOptions { overrides: self.overrides.clone(), ..self.kind.into() };
        if self.keeps_its_rights() {
            options.overrides.mode.get_or_insert(self.start.permissions.mode());
            options.allow =
                self.start.permissions.allow.iter().map(|rule| Rule::parse(rule)).collect::<Result<_, _>>()?;
        }
        Ok(options)
    }
}

/// A front end's connection to an open workspace. It must be closed, so that the session is stored.
pub(crate) struct WorkspaceHandle {
    pub connection: Arc<dyn Connection>,
    /// Whether the workspace's sessions can be continued after it has closed.
    pub is_stored: bool,
    /// The workspaces in this process. This connection's is among them, unless it is in a server.
    pub(super) own: Arc<OwnWorkspaces>,
    pub(super) location: Location,
}

/// Where a workspace runs.
pub(super) enum Location {
    Local(Arc<LocalWorkspace>),
    Server(Arc<Client>),
}

impl WorkspaceHandle {
    /// Opens the first workspace of this process.
    pub(crate) async fn open_local(config: Config, client: ClientRequest<'_>) -> Result<Self, Failure> {
        Self::open_among(Arc::default(), config, client).await
    }

    pub(super) async fn open_among(
        own: Arc<OwnWorkspaces>,
        config: Config,
        client: ClientRequest<'_>,
    ) -> Result<Self, Failure> {
        let purpose = if client.kind == ClientKind::Person { Purpose::Interactive } else { Purpose::Command };
        let workspace = own.open(config, client.workspace_mode(), purpose, client.start.worktree.is_some()).await?;
        Self::connect(own, workspace, &client)
    }

    /// Adds a client to a workspace that is open in this process.
    pub(super) fn connect(
        own: Arc<OwnWorkspaces>,
        workspace: Arc<LocalWorkspace>,
        client: &ClientRequest<'_>,
    ) -> Result<Self, Failure> {
        let is_stored = workspace.config.settings().storage != Storage::Memory;
        let connection = workspace.connect(client.local_options()?, Subscription::OpenSession);
        Ok(Self { connection, is_stored, own, location: Location::Local(workspace) })
    }

    /// Joins a workspace in a server, and starts the server if need be. `ask_trust` decides on untrusted project files.
    /// A client whose turns start in the background gets a workspace to itself, and so keeps its whole environment.
    pub(crate) async fn join_server(
        global: &GlobalArgs,
        client: ClientRequest<'_>,
        ask_trust: impl AsyncFnMut(&TrustRequest) -> Result<bool, Failure>,
    ) -> Result<Self, Failure> {
        let (env, dirs) = config::user_environment()?;
        let mut request = join_request(global, &client, &env)?;
        let remote = if client.overrides.background.is_some() {
            request.target = JoinTarget::Private;
            server::remote_for_background(global, &env, &dirs).await?
        } else {
            server::remote(server::address(global, &env)?, client.kind, &env, &dirs)?
        };
        if client.start.worktree.is_some() && !remote.address.is_local() {
            return Err(Failure::new("--worktree needs a server on this machine"));
        }
        let wants_sandbox = request.sandbox == Some(true);
        let handle = Self::join(&remote, request, client, ask_trust).await?;
        if wants_sandbox && !has_sandbox(&*handle.connection).await {
            handle.close().await;
            return Err(Failure::new("this workspace is already open in a server, without a sandbox")
                .hint("set `option sandbox workspace`, or close its other clients"));
        }
        Ok(handle)
    }

    /// Joins the workspace in which an agent's turn is running, whichever process that is in.
    pub(crate) async fn join_running(
        global: &GlobalArgs,
        agent: &Agent,
        client: ClientRequest<'_>,
    ) -> Result<Self, Failure> {
        let Some(location) = agent.live_location() else {
            let reason = if agent.outcome.is_some() { "has ended" } else { "runs in a program that takes no clients" };
            return Err(Failure::new(format!("that turn {reason}")).hint("see `crush agents`").of(Kind::NotFound));
        };
        let (env, dirs) = config::user_environment()?;
        let remote = server::remote_of_turn(&location.address, global, &env, &dirs)?;
        let target = JoinTarget::Existing(location.workspace.clone());
        let request = JoinRequest { path: agent.cwd.clone(), target, ..join_request(global, &client, &env)? };
        Self::join(&remote, request, client, async |request: &TrustRequest| Err(request.into())).await
    }

    async fn join(
        remote: &Remote,
        mut request: JoinRequest,
        client: ClientRequest<'_>,
        mut ask_trust: impl AsyncFnMut(&TrustRequest) -> Result<bool, Failure>,
    ) -> Result<Self, Failure> {
        let options = RemoteOptions {
            client_kind: client.kind,
            allow: client.start.permissions.allow.clone(),
            deny: client.start.permissions.deny.clone(),
            overrides: client.overrides,
        };
        let joined = loop {
            match remote.join(request.clone(), options.clone()).await? {
                JoinOutcome::Joined(joined) => break Arc::new(joined),
                JoinOutcome::NeedsTrust(files) => {
                    let is_trusted = ask_trust(&files).await?;
                    request.trust = Some(TrustAnswer { shown: files, is_trusted });
                }
            }
        };
        let is_stored = joined.is_stored();
        Ok(Self { connection: joined.clone(), is_stored, own: Arc::default(), location: Location::Server(joined) })
    }

    pub(crate) fn link(&self) -> Link {
        Link { connection: self.connection.clone(), is_local: matches!(self.location, Location::Local(_)) }
    }

    /// Starts a race from the files of this workspace. Its entries run in this process, as clients like `client`.
    pub(crate) async fn start_race(
        &self,
        global: &GlobalArgs,
        models: &[String],
        prompt: &Prompt,
        client: ClientRequest<'_>,
    ) -> Result<RunningRace, Failure> {
        let entries =
            race::Entries { own: self.own.clone(), launch: client.launch(global)?, options: client.local_options()? };
        race::start(&*self.connection, entries, client.workspace_mode(), models, prompt).await
    }

    /// Returns once what was done is stored, unless other clients keep the workspace open. The worktrees that stay
    /// are returned.
    pub(crate) async fn close(self) -> Vec<KeptWorktree> {
        if let Location::Server(client) = &self.location {
            client.leave().await;
        }
        self.own.close_all().await
    }
}

fn join_request(global: &GlobalArgs, client: &ClientRequest<'_>, env: &Environment) -> Result<JoinRequest, Failure> {
    // The server resolves the path's links, since the folder may exist only on its machine.
    let path = std::path::absolute(global.folder())
        .map_err(|error| Failure::new(format!("failed to change directory: {error}")))?;
    let variables = env.iter().filter_map(|(name, value)| Some(format!("{}={}", name.to_str()?, value.to_str()?)));
    Ok(JoinRequest {
        path,
        env: variables.collect(),
        mode: client.workspace_mode(),
        sandbox: client.start.permissions.wants_sandbox(),
        debug: global.debug,
        data_dir: global.data_dir.clone(),
        storage: global.storage.clone(),
        trust: None,
        target: JoinTarget::Shared,
        owns_worktree: client.start.worktree.is_some(),
    })
}

/// A workspace that cannot be asked counts as having no sandbox.
async fn has_sandbox(connection: &dyn Connection) -> bool {
    connection.workspace().await.is_ok_and(|view| view.sandbox != SandboxStatus::Off)
}
