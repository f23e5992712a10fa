//! A front end's place in a workspace, whether that is in this process or in a server.

use std::sync::Arc;
use std::time::Duration;

use crush_config::{Config, Dirs};
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_domain::permission::sandbox::SandboxStatus;
use crush_domain::settings::Storage;
use crush_http::{Address, Client, JoinOutcome, JoinRequest, Launcher, Remote, RemoteOptions};
use crush_ports::protocol::{ClientKind, ClientOptions, Connection, Overrides, Subscription, TrustRequest};

use crate::args::{Global, Start};
use crate::logging::{self, Sink};
use crate::serve::setup;
use crate::wiring::{self, Project};

/// How long `crush run` waits for a lost server. A person can quit when they like.
const SCRIPT_PATIENCE: Duration = Duration::from_secs(20);

pub(crate) struct Seat {
    pub connection: Arc<dyn Connection>,
    /// Whether its sessions outlast the workspace.
    pub is_stored: bool,
    place: Place,
}

enum Place {
    Here(Box<Project>),
    Server(Arc<Client>),
}

pub(crate) fn is_in_a_server(global: &Global) -> bool {
    let env = std::env::vars_os().filter(|(name, _)| name == "CRUSH_CLIENT_SERVER").collect();
    global.host.is_some() || crush_config::switch(&env, "CRUSH_CLIENT_SERVER") == Some(true)
}

impl Seat {
    pub(crate) async fn here(
        config: Config,
        start: &Start,
        (client_kind, overrides): (ClientKind, Overrides),
        log_to_stderr: bool,
    ) -> Result<Self, Failure> {
        let settings = config.settings();
        let sink = if log_to_stderr { Sink::Stderr } else { Sink::File(settings.data_dir.join("logs/crush.log")) };
        logging::start(sink, settings.debug);
        let project = Project::open(config, shared_mode(start, &overrides), client_kind == ClientKind::Person).await?;
        let connection = project.connect(ClientOptions { overrides, ..client_kind.into() }, Subscription::OpenSession);
        Ok(Self { connection, is_stored: settings.storage != Storage::Memory, place: Place::Here(project.into()) })
    }

    pub(crate) async fn in_server(
        global: &Global,
        start: &Start,
        (client_kind, overrides): (ClientKind, Overrides),
        mut is_trusted: impl AsyncFnMut(&TrustRequest) -> Result<bool, Failure>,
    ) -> Result<Self, Failure> {
        let (env, places) = wiring::surroundings()?;
        let remote = remote(global, client_kind, &env, &places)?;
        if start.worktree.is_some() && !remote.address.is_local() {
            return Err(Failure::new("--worktree needs a server on this machine"));
        }
        let path = std::path::absolute(global.cwd.as_deref().unwrap_or(".".as_ref()));
        let variables = env.iter().filter_map(|(name, value)| Some(format!("{}={}", name.to_str()?, value.to_str()?)));
        let mut request = JoinRequest {
            path: path.map_err(|error| Failure::new(format!("failed to change directory: {error}")))?,
            env: variables.collect(),
            mode: shared_mode(start, &overrides),
            sandbox: start.latitude.is_confined(),
            debug: global.debug,
            data_dir: global.data_dir.clone(),
            storage: global.storage.clone(),
            trust: None,
        };
        let terms = RemoteOptions {
            client_kind,
            allow: start.latitude.allow.clone(),
            deny: start.latitude.deny.clone(),
            overrides,
        };
        loop {
            match remote.join(request.clone(), terms.clone()).await? {
                JoinOutcome::NeedsTrust(asked) => request.trust = Some((asked.clone(), is_trusted(&asked).await?)),
                JoinOutcome::Joined(client) => {
                    let client = Arc::new(client);
                    if request.sandbox == Some(true) && is_unconfined(&*client).await {
                        client.leave().await;
                        let open = Failure::new("this workspace is already open in a server, without a sandbox");
                        return Err(open.hint("set `option sandbox workspace`, or close its other clients"));
                    }
                    return Ok(Self {
                        connection: client.clone(),
                        is_stored: client.is_stored(),
                        place: Place::Server(client),
                    });
                }
            }
        }
    }

    /// Returns once what was done is stored, unless other clients keep the workspace open.
    pub(crate) async fn leave(self) {
        match self.place {
            Place::Here(project) => project.close().await,
            Place::Server(client) => client.leave().await,
        }
    }
}

fn shared_mode(start: &Start, overrides: &Overrides) -> Mode {
    Mode { plan: start.latitude.plan && overrides.mode.is_none(), ..start.latitude.mode() }
}

async fn is_unconfined(connection: &dyn Connection) -> bool {
    !connection.workspace().await.is_ok_and(|view| view.sandbox != SandboxStatus::Off)
}

fn remote(global: &Global, client_kind: ClientKind, env: &Environment, places: &Dirs) -> Result<Remote, Failure> {
    let address = setup::address(global, env)?;
    let ready_within = setup::duration(env, "CRUSH_SERVER_READY_TIMEOUT", 10)?;
    let launcher =
        std::env::current_exe().ok().filter(|_| !matches!(address, Address::Tcp(_))).map(|program| Launcher {
            program,
            arguments: ["serve", "--on-demand", "--host", &address.to_string()].map(String::from).into(),
            folder: address.folder(&places.cache),
            ready_within,
        });
    Ok(Remote {
        token: setup::client_token(&address, env, places),
        address,
        build: setup::build(),
        launcher,
        reconnect_timeout: (client_kind == ClientKind::Script).then_some(SCRIPT_PATIENCE),
    })
}
