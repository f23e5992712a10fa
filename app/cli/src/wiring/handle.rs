//! Connects a front end to its workspace, which runs either in this process or in a server.

use std::sync::Arc;

use crush_config::Config;
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_domain::permission::sandbox::SandboxStatus;
use crush_domain::settings::Storage;
use crush_http::{Client, JoinOutcome, JoinRequest, RemoteOptions};
use crush_ports::protocol::{
    ClientKind, ClientOptions, Connection, Overrides, Subscription, TrustAnswer, TrustRequest,
};

use super::local::{LocalWorkspace, Purpose};
use super::{config, server};
use crate::args::{GlobalArgs, StartArgs};

/// What a front end asks for when it connects.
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
    fn workspace_mode(&self) -> Mode {
        let mode = self.start.permissions.mode();
        Mode { plan: mode.plan && self.overrides.mode.is_none(), ..mode }
    }
}

/// A front end's connection to an open workspace. It must be closed, so that the session is stored.
pub(crate) struct WorkspaceHandle {
    pub connection: Arc<dyn Connection>,
    /// Whether the workspace's sessions can be continued after it has closed.
    pub is_stored: bool,
    location: Location,
}

/// Where a workspace runs.
enum Location {
    Local(Box<LocalWorkspace>),
    Server(Arc<Client>),
}

impl WorkspaceHandle {
    /// Opens a workspace in this process.
    pub(crate) async fn open_local(config: Config, client: ClientRequest<'_>) -> Result<Self, Failure> {
        let is_stored = config.settings().storage != Storage::Memory;
        let purpose = if client.kind == ClientKind::Person { Purpose::Interactive } else { Purpose::Command };
        let workspace = LocalWorkspace::open(config, client.workspace_mode(), purpose).await?;
        let options = ClientOptions { overrides: client.overrides, ..client.kind.into() };
        let connection = workspace.connect(options, Subscription::OpenSession);
        Ok(Self { connection, is_stored, location: Location::Local(Box::new(workspace)) })
    }

    /// Joins a workspace in a server, and starts the server if need be. `ask_trust` decides on untrusted project files.
    pub(crate) async fn join_server(
        global: &GlobalArgs,
        client: ClientRequest<'_>,
        mut ask_trust: impl AsyncFnMut(&TrustRequest) -> Result<bool, Failure>,
    ) -> Result<Self, Failure> {
        let (env, dirs) = config::user_environment()?;
        let remote = server::remote(global, client.kind, &env, &dirs)?;
        if client.start.worktree.is_some() && !remote.address.is_local() {
            return Err(Failure::new("--worktree needs a server on this machine"));
        }
        let mut request = join_request(global, &client, &env)?;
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
        if request.sandbox == Some(true) && !has_sandbox(&*joined).await {
            joined.leave().await;
            return Err(Failure::new("this workspace is already open in a server, without a sandbox")
                .hint("set `option sandbox workspace`, or close its other clients"));
        }
        Ok(Self { connection: joined.clone(), is_stored: joined.is_stored(), location: Location::Server(joined) })
    }

    /// Returns once what was done is stored, unless other clients keep the workspace open.
    pub(crate) async fn close(self) {
        match self.location {
            Location::Local(workspace) => workspace.close().await,
            Location::Server(client) => client.leave().await,
        }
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
    })
}

/// A workspace that cannot be asked counts as having no sandbox.
async fn has_sandbox(connection: &dyn Connection) -> bool {
    connection.workspace().await.is_ok_and(|view| view.sandbox != SandboxStatus::Off)
}
